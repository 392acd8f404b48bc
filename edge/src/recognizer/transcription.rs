//! Walks through one stretch of speech, word by word, and decides where it ends.

use anyhow::Result;
use saytag_common::word_classes::is_function_word;
use saytag_common::{Candidate, tag};

use super::decoder::{Decoder, Kind, Step, Token};
use super::spotting::Spotter;
use super::vocabulary::Vocabulary;
use super::word_search::{Setting, next_word};

/// Faster than anybody speaks. It bounds the time that a runaway decoder can take.
const TOKENS_A_SECOND: f32 = 9.0;
/// So many words of the opening, heard again, are an echo.
const ECHO: usize = 6;
/// In a list a comma is favoured so many times, which keeps the decoder from drifting into a sentence.
const COMMA_FAVOUR: f32 = 8.0;
/// In seconds.
const SHORTEST_SEGMENT: f32 = 1.2;
const UNHEARD: f32 = 2.0;

/// A word of the transcript.
#[derive(Debug, Clone)]
pub struct Spoken {
    /// As the decoder wrote it, with the space before it.
    pub text: String,
    pub key: String,
    /// The comma or full stop after it.
    pub mark: Option<String>,
    pub candidates: Vec<Candidate>,
}

/// With the time at which the decoder stopped, if that is well before the end.
pub fn transcribe(
    decoder: &mut impl Decoder,
    vocabulary: &Vocabulary,
    spotter: &mut Spotter,
    seconds: f32,
) -> Result<(Vec<Spoken>, Option<f32>)> {
    let (mut words, mut tokens): (Vec<Spoken>, Vec<Token>) = Default::default();
    let (mut next, mut after_last) = (Some(decoder.step(&tokens)?), None);
    while let Some(step) = next.filter(|_| (tokens.len() as f32) < TOKENS_A_SECOND * (seconds + 1.0)) {
        let setting = if words.last().is_none_or(|last| last.mark.is_some()) { Setting::List } else { Setting::Prose };
        spotter.listen(decoder, &tokens, &step, 0.0)?;
        let Some(word) = next_word(decoder, vocabulary, &tokens, &step, setting)? else { break };
        let text = decoder.tokens().text(&word.tokens);
        let key = tag::key(&text);
        tokens.extend(word.tokens);

        after_last = Some((
            [&tokens[..], &[word.next.likeliest(Kind::Comma)]].concat(),
            word.next.chance(Kind::Comma) + word.next.chance(Kind::WordStart),
        ));
        let closing = closing(&word.next, setting == Setting::List && !is_function_word(&key));
        let mark = closing.map(|kind| word.next.likeliest(kind));
        words.push(Spoken {
            text,
            key,
            mark: mark.map(|mark| decoder.tokens().text(&[mark])),
            candidates: word.candidates,
        });
        if let Some(first_pass) = before_echo(&words) {
            words.truncate(first_pass);
            break;
        }
        next = match closing {
            None => Some(word.next),
            Some(Kind::End) => after_segment(decoder, &mut tokens, word.next, seconds)?,
            Some(_) => {
                tokens.extend(mark);
                match decoder.step(&tokens)? {
                    step if step.chance(Kind::End) > 0.5 => after_segment(decoder, &mut tokens, step, seconds)?,
                    step => Some(step),
                }
            }
        };
    }
    // The decoder may have stopped a word too soon.
    if let Some((tokens, chance)) = after_last.filter(|_| spotter.is_on()) {
        let step = decoder.step(&tokens)?;
        spotter.listen(decoder, &tokens, &step, chance.ln())?;
    }
    // An echo may also stop by itself after one word.
    if let [first @ .., before, last] = &words[..]
        && before.mark.is_some()
        && [first.first().unwrap_or(before), before].iter().any(|word| word.key == last.key)
    {
        words.pop();
    }
    let is_cut = |time: &f32| *time < seconds - UNHEARD;
    Ok((words, tokens.last().and_then(|&last| decoder.seconds(last)).filter(is_cut)))
}

/// What closes a word, or `None` if the next word follows straight on.
fn closing(step: &Step, in_list: bool) -> Option<Kind> {
    let [comma, stop, end, word] = [Kind::Comma, Kind::Stop, Kind::End, Kind::WordStart].map(|kind| step.chance(kind));
    let favour = if in_list { COMMA_FAVOUR } else { 1.0 };
    match () {
        _ if word > favour * comma + stop + end => None,
        _ if comma + word > stop + end => Some(Kind::Comma),
        _ if stop > end => Some(Kind::Stop),
        _ => Some(Kind::End),
    }
}

/// A timestamp well before the end of the sound closes a segment, and a second one may open the
/// next. Returns the first step of that one.
fn after_segment(
    decoder: &mut impl Decoder,
    tokens: &mut Vec<Token>,
    mut step: Step,
    seconds: f32,
) -> Result<Option<Step>> {
    for _ in 0..2 {
        let stamp = step.likeliest(Kind::End);
        if decoder.seconds(stamp).is_none_or(|time| time > seconds - SHORTEST_SEGMENT) {
            return Ok(None);
        }
        tokens.push(stamp);
        step = decoder.step(tokens)?;
    }
    Ok(Some(step).filter(|step| step.chance(Kind::WordStart) > 0.5))
}

/// With a short window the decoder may miss the end and start again, or get stuck on a few words.
/// Returns the length of the first pass if that has happened.
fn before_echo(words: &[Spoken]) -> Option<usize> {
    let keys: Vec<&str> = words.iter().map(|word| word.key.as_str()).collect();
    let echoes = |&length: &usize| {
        let (first, tail) = keys.split_at(keys.len() - length);
        let is_list = words[first.len() - 1..keys.len() - 1].iter().all(|word| word.mark.is_some());
        match length {
            1 => first.ends_with(&[tail[0]; 2]),
            2 if is_list => tail[0] != tail[1] && tail.iter().all(|key| first.contains(key)),
            _ => first.ends_with(tail) || (length == ECHO && first.starts_with(tail)),
        }
    };
    (1..=ECHO.min(keys.len() / 2)).find(echoes).map(|length| keys.len() - length)
}

#[cfg(test)]
mod tests {
    use saytag_common::counts::{PairCounts, Support, TagSets};
    use saytag_common::triage::Rule;
    use saytag_common::{Models, Tag};

    use super::super::Watchlist;
    use super::super::decoder::Tokens;
    use super::*;

    const PIECES: [&str; 13] =
        ["", ",", ".", " dog", " Dog", " dock", " cat", " car", "ousel", " ice", " cream", " sky", "rp"];

    /// A decoder whose probabilities depend on how the text so far ends. The empty piece ends it.
    struct Table(Tokens, &'static [(&'static str, &'static [(&'static str, f32)])]);

    impl Decoder for Table {
        fn step(&mut self, tokens: &[Token]) -> Result<Step> {
            let text = format!("^{}", self.0.text(tokens));
            let row = self.1.iter().find(|(ending, _)| text.ends_with(ending)).map_or(&[("", 1.0)][..], |(_, row)| row);
            let logits = PIECES.map(|piece| row.iter().find(|(each, _)| *each == piece).map_or(-99.0, |(_, p)| p.ln()));
            Ok(Step::new(&logits, &self.0))
        }

        fn seconds(&self, _: Token) -> Option<f32> {
            None
        }

        fn tokens(&self) -> &Tokens {
            &self.0
        }
    }

    /// Each word's candidates, with their probabilities in percent.
    fn lists(rows: &'static [(&str, &[(&str, f32)])]) -> Vec<String> {
        with_spotted(rows, &[])
    }

    /// The same, and then each of the watched words that was found.
    fn with_spotted(rows: &'static [(&str, &[(&str, f32)])], watched: &[&str]) -> Vec<String> {
        let known = TagSets::new([["dog", "dock", "carousel", "ice cream"]]);
        let models = Models { counts: PairCounts::of(&known, Support { tag: 1, pair: 1 }).into(), ..Models::default() };
        let tokens = Tokens::new(
            PIECES.iter().map(|piece| if piece.is_empty() { Err(Kind::End) } else { Ok(piece.as_bytes()) }),
        );
        let watchlist = Watchlist::new(
            &[Rule { any: watched.iter().copied().map(Tag::new).collect(), ..Rule::default() }],
            &models.lexicon,
        );
        let mut spotter = Spotter::new(&watchlist);
        let (words, _) = transcribe(&mut Table(tokens, rows), &Vocabulary::new(models), &mut spotter, 5.0).unwrap();
        let describe = |each: &Candidate| format!("{} {:.0}", each.tag, 100.0 * each.log_prob.exp());
        words
            .iter()
            .map(|word| word.candidates.iter().map(describe).collect::<Vec<_>>().join(", "))
            .chain(spotter.into_candidates().iter().map(describe))
            .collect()
    }

    #[test]
    fn a_watched_word_is_scored_where_the_search_does_not_go_and_after_the_last_word() {
        let rows: &[(_, &[_])] = &[
            ("^", &[(" dog", 1.0)]),
            (" dog", &[(".", 0.9), (",", 0.1)]),
            (",", &[(" car", 0.5), (" sky", 0.5)]),
            (" car", &[("ousel", 0.4), (".", 0.6)]),
        ];
        assert_eq!(with_spotted(rows, &["carousel", "cat"]), ["dog 100", "carousel 2"]);
    }

    #[test]
    fn upper_and_lower_case_are_one_candidate() {
        assert_eq!(lists(&[("^", &[(" dock", 0.4), (" dog", 0.35), (" Dog", 0.25)])]), ["dog 60, dock 40"]);
    }

    #[test]
    fn a_candidate_pays_for_ending_where_it_does() {
        let found = lists(&[("^", &[(" car", 1.0)]), (" car", &[("ousel", 0.5), ("rp", 0.3), (".", 0.2)])]);
        assert_eq!(found, ["carousel 50, carrp 30, car 20"]);
    }

    #[test]
    fn a_known_phrase_is_one_slot_and_other_neighbours_are_two() {
        let found = lists(&[("^", &[(" ice", 1.0)]), (" ice", &[(" cream", 1.0)]), (" cream", &[(" sky", 1.0)])]);
        assert!(found.len() == 2 && found[0].starts_with("ice cream") && found[1] == "sky 100", "{found:?}");
    }

    #[test]
    fn a_decoder_that_starts_again_is_cut_after_its_first_pass() {
        let found =
            lists(&[("^", &[(" dog", 1.0)]), ("dog,", &[(" cat", 1.0)]), (",", &[(" dog", 1.0)]), ("", &[(",", 1.0)])]);
        assert_eq!(found, ["dog 100", "cat 100"]);
    }

    #[test]
    fn a_word_that_never_ends_is_given_up() {
        assert_eq!(lists(&[("^", &[(" car", 1.0)]), ("", &[("rp", 1.0)])]).len(), 1);
    }
}
