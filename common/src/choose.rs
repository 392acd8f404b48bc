//! Picks one tag, or a null, for each N-best list.

use std::collections::HashSet;
use std::f32::consts::LN_10;

use crate::branch_and_bound::Strategy;
use crate::hints::Hints;
use crate::word_classes::{is_never_a_tag, is_offensive};
use crate::{Candidate, Models, Slot, Tag};

/// A slot whose best candidate is less probable than this becomes a null.
pub const DOUBTFUL: f32 = 0.4;
/// From this probability of the recognizer's own, a word was clearly said, and is kept.
const CLEAR: f32 = 0.75;
/// So is a word from this probability on, if no rival has a tenth of it. A new name rarely gets
/// more, because the recognizer spreads its doubt over many spellings.
const UNRIVALLED: f32 = 0.4;
/// Nothing overrules such a word. An offensive one needs that much, unless it is in the user's own vocabulary.
const BEYOND_DOUBT: f32 = 0.9;
/// Longer memos are chosen in parts: the search is exponential at worst, and far words say little.
pub const SLOTS_AT_ONCE: usize = 16;
/// A sequence that is so far behind the best is not worth rescoring.
const OUT_OF_REACH: f32 = 3.0;

/// A second look at the M best sequences.
pub struct Rescoring<'a, 't> {
    pub m: usize,
    /// What the tags of a sequence add to its score.
    pub gain: &'a mut dyn FnMut(&[&'t Tag]) -> f32,
}

pub fn choose(lists: &[Vec<Candidate>], models: &Models) -> Vec<Slot> {
    choose_with(lists, &Hints::default(), models, None)
}

pub fn choose_with<'t>(
    lists: &'t [Vec<Candidate>],
    hints: &Hints,
    models: &Models,
    mut rescoring: Option<Rescoring<'_, 't>>,
) -> Vec<Slot> {
    let mut written = HashSet::new();
    let odds = lists.chunks(SLOTS_AT_ONCE).flat_map(|part| probabilities(part, hints, models, rescoring.as_mut()));
    let slot = |(list, (chosen, odds)): (&Vec<Candidate>, (usize, Vec<f32>))| {
        let believed = believe(list, chosen, &odds, models);
        Slot {
            tag: believed.map(|(best, _)| models.personal.spell(&best.tag)).filter(|tag| written.insert(tag.clone())),
            confidence: believed
                .map_or_else(|| odds[..list.len()].iter().copied().fold(0.0, f32::max), |(_, confidence)| confidence),
            candidates: list.clone(),
        }
    };
    lists.iter().zip(odds).map(slot).collect()
}

/// The candidate to write, and the confidence in it.
fn believe<'a>(list: &'a [Candidate], chosen: usize, odds: &[f32], models: &Models) -> Option<(&'a Candidate, f32)> {
    let likely = list.get(chosen).map(|best| (best, odds[chosen])).filter(|&(_, confidence)| confidence >= DOUBTFUL);
    let is_clear = |word: &Candidate| {
        let is_rival = |other: &Candidate| other.tag != word.tag && other.log_prob > word.log_prob - LN_10;
        word.log_prob.exp() >= if list.iter().any(is_rival) { CLEAR } else { UNRIVALLED }
    };
    let clear = list
        .iter()
        .zip(odds)
        .find(|(each, _)| is_clear(each))
        .map(|(each, odds)| (each, odds.max(each.log_prob.exp())));
    // The counts may choose between two tags that they know ("son", "sun"), but not against a new one.
    let firm =
        clear.filter(|(each, _)| models.global_count(each.tag.key()) < 1.0 || each.log_prob.exp() >= BEYOND_DOUBT);
    firm.or(likely).or(clear).filter(|(best, _)| {
        let key = best.tag.key();
        !is_never_a_tag(key)
            && (!is_offensive(key) || best.log_prob.exp() >= BEYOND_DOUBT || models.personal.knows(key))
    })
}

/// For each list, the place that the best sequence takes, and the probability of every place given
/// the rest of that sequence. The last place is the null.
pub fn probabilities<'t>(
    lists: &'t [Vec<Candidate>],
    hints: &Hints,
    models: &Models,
    mut rescoring: Option<&mut Rescoring<'_, 't>>,
) -> Vec<(usize, Vec<f32>)> {
    let terms = models.terms(lists, hints);
    let sequences = terms.best(rescoring.as_ref().map_or(1, |rescoring| rescoring.m), Strategy::default());
    let mut gain = |entries: &[usize]| {
        let Some(rescoring) = &mut rescoring else { return 0.0 };
        let places = entries.iter().zip(terms.lists()).map(|(entry, list)| entry - list.start);
        let tags: Vec<&Tag> = places.zip(lists).filter_map(|(place, list)| Some(&list.get(place)?.tag)).collect();
        (rescoring.gain)(&tags)
    };
    let near = sequences.iter().take_while(|sequence| sequence.score > sequences[0].score - OUT_OF_REACH);
    let (best, best_gain) = (near.map(|sequence| (sequence, gain(&sequence.entries))))
        .min_by(|(a, a_gain), (b, b_gain)| (b.score + b_gain).total_cmp(&(a.score + a_gain)))
        .map(|(sequence, gain)| (&sequence.entries, gain))
        .expect("every list has its null");
    let of_list = |(list, &taken): (usize, &usize)| {
        // A word that another slot took still counts against its rivals here: when a speaker says
        // "dog" twice, the second one is neither "dock" nor "duck". It goes with itself as well as any rival does.
        let pair = |entry: usize, other: usize| match terms.pairs(entry)[other] {
            ..0.0 => terms.list(list).map(|rival| terms.pairs(rival)[other]).fold(0.0, f32::max),
            term => term,
        };
        let in_context = |entry: usize| {
            let pairs = best.iter().filter(|&&other| other != taken).map(|&other| pair(entry, other));
            terms.single(entry) + pairs.sum::<f32>()
        };
        let bar = in_context(taken) - OUT_OF_REACH;
        let rescored = |entry: usize| match in_context(entry) {
            score if entry == taken || score < bar => score,
            score => score + gain(&[&best[..list], &[entry], &best[list + 1..]].concat()) - best_gain,
        };
        let scores: Vec<f32> = terms.list(list).map(rescored).collect();
        let highest = scores.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = scores.iter().map(|score| (score - highest).exp()).sum();
        (taken - terms.list(list).start, scores.iter().map(|score| (score - highest).exp() / total).collect())
    };
    best.iter().enumerate().map(of_list).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::tests::counts;

    fn chosen(lists: &[&[(&str, f32)]]) -> Vec<String> {
        let photos = [["dog,pet"; 30], ["mine,pit"; 30], ["duck,pond"; 30]].concat();
        let models = Models { counts: counts(&photos, 1).into(), ..Models::default() };
        let lists: Vec<Vec<Candidate>> =
            lists.iter().map(|list| list.iter().map(|&(tag, p)| Candidate::new(tag, p.ln())).collect()).collect();
        choose(&lists, &models).into_iter().map(|slot| slot.tag.map_or("null".into(), String::from)).collect()
    }

    #[test]
    fn the_other_tags_settle_a_close_call() {
        let unclear: &[_] = &[("pit", 0.5), ("pet", 0.4)];
        assert_eq!(chosen(&[unclear]), ["pit"]);
        assert_eq!(chosen(&[&[("dog", 0.9)], unclear]), ["dog", "pet"]);
    }

    #[test]
    fn a_clear_word_that_no_model_knows_is_kept() {
        assert_eq!(chosen(&[&[("dog", 0.9)], &[("Pett", 0.9), ("pet", 0.05)]]), ["dog", "Pett"]);
    }

    #[test]
    fn a_hint_settles_a_close_call_but_not_a_clear_word() {
        let (mut hints, models) =
            (Hints::default(), Models { counts: counts(&["pit,pet"; 30], 1).into(), ..Models::default() });
        *hints.entry(&Tag::new("pet")) = crate::hints::Hint { moment: 6.0, picture: 4.0 };
        let with = |p: f32| {
            let list = vec![Candidate::new("pit", p.ln()), Candidate::new("pet", (0.99 - p).ln())];
            choose_with(&[list], &hints, &models, None).remove(0).tag.map(String::from)
        };
        assert_eq!([with(0.6), with(0.92)], [Some("pet".into()), Some("pit".into())]);
    }

    #[test]
    fn a_doubtful_or_empty_slot_is_a_null() {
        assert_eq!(chosen(&[&[("flib", 0.02), ("flob", 0.02), ("flub", 0.02)], &[]]), ["null", "null"]);
    }

    #[test]
    fn a_word_said_twice_is_one_tag_and_not_its_runner_up() {
        let twice: &[_] = &[("dog", 0.9), ("duck", 0.05)];
        let mut tags = chosen(&[twice; 20]);
        tags.retain(|tag| tag != "null");
        assert_eq!(tags, ["dog"]);
    }

    #[test]
    fn a_faint_partner_of_a_repeated_word_is_no_tag() {
        assert_eq!(chosen(&[&[("dog", 0.9)], &[("dog", 0.4), ("dock", 0.2), ("pet", 0.01)]]), ["dog", "null"]);
    }

    #[test]
    fn an_offensive_word_has_to_be_beyond_doubt() {
        assert_eq!(chosen(&[&[("shit", 0.8)]]), ["null"]);
        assert_eq!(chosen(&[&[("shit", 0.97)]]), ["shit"]);
    }
}
