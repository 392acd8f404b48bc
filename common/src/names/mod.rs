//! Finds, among the words of a memo, what stands for an entry of the user's lists: a name by its
//! sound, a surname, a shirt number, a synonym, or a mishearing that the user has corrected.

mod shirts;
mod sound;

use std::collections::HashMap;
use std::ops::Range;

use self::shirts::Shirt;
pub use self::sound::Sound;
use crate::counts::Counts;
use crate::profile::Profile;
use crate::word_classes::is_function_word;
use crate::{Candidate, Models, Tag, tag};

pub const MOST_WORDS: usize = 5;
/// A word's candidates are tried down to this log-probability below its best.
const RIVALS: f32 = 2.5;

/// The log-odds that some words are a name. `scripts/bench DATA fit` finds these again.
#[derive(Debug, Clone, Copy)]
pub struct Odds {
    /// For each unit of the name's sound.
    pub heard: f32,
    /// For each unit of difference.
    pub edit: f32,
    /// Of the evidence that the words are just what they seem.
    pub ordinary: f32,
    /// Of the logarithm of the number of names.
    pub crowd: f32,
    pub base: f32,
    /// The most difference that is allowed at all, as a share of the longer sound.
    pub unlike: f32,
}

impl Default for Odds {
    fn default() -> Self {
        Self { heard: 1.09, edit: 1.11, ordinary: 0.63, crowd: 2.12, base: 5.17, unlike: 0.43 }
    }
}

/// What an exact alias or shirt number scores, for each word of it.
const EXACT: f32 = 6.0;
/// A mishearing that was corrected counts so much more than a name that sounds alike.
const CORRECTED: f32 = 5.0;

/// Several words that fill one item of a list ("Arthur cattle") are seldom what they seem.
const RUN_ON: f32 = 0.25;
/// They may also differ by this share more, and each difference counts for twice this share less.
const RUN_ON_LEEWAY: f32 = 0.15;
/// Even a roster of one competes with the names that are on no roster.
const STRANGERS: f32 = 100.0;
/// A word that is the tag of so many photos is, by itself, never taken for a surname or nickname.
const COMMON: u32 = 20;

#[derive(Default)]
pub struct Names {
    pub odds: Odds,
    /// Full names, surnames and nicknames.
    sounds: Vec<(Sound, Tag)>,
    aliases: HashMap<String, Tag>,
    misheard: HashMap<String, Tag>,
    shirts: Vec<Shirt>,
}

/// Some words that are one tag.
#[derive(Debug, PartialEq)]
pub struct Found {
    pub words: Range<usize>,
    pub candidates: Vec<Candidate>,
}

/// Each word's list, or `None` if it is no tag, with the finds in the place of their words.
pub fn substitute(mut lists: Vec<Option<Vec<Candidate>>>, finds: Vec<Found>) -> Vec<Vec<Candidate>> {
    for Found { words, candidates } in finds {
        lists[words.clone()].fill(None);
        lists[words.start] = Some(candidates);
    }
    lists.into_iter().flatten().collect()
}

impl Names {
    pub fn of(profile: &Profile) -> Self {
        let mut names = Self {
            misheard: profile.misheard().map(|(heard, tag)| (heard.to_owned(), tag.clone())).collect(),
            ..Self::default()
        };
        for (list, entry) in
            profile.lists().filter(|list| list.is_on()).flat_map(|list| list.entries().map(move |entry| (list, entry)))
        {
            let Some(person) = &entry.person else {
                names.aliases.extend(entry.synonyms().map(|alias| (alias.key().to_owned(), entry.tag.clone())));
                continue;
            };
            let forms = [entry.tag.spelling(), &person.surname]
                .into_iter()
                .chain(entry.aliases.iter().map(Tag::spelling))
                .filter(|form| !form.is_empty());
            names.sounds.extend(forms.map(|form| (Sound::of(form), entry.tag.clone())));
            let team = tag::key(&format!("{} {}", person.team, list.name))
                .split(|c: char| !c.is_alphanumeric())
                .map(str::to_owned)
                .collect();
            let initial =
                person.team.split(' ').next().filter(|code| (1..=3).contains(&code.len())).map(str::to_lowercase);
            names.shirts.extend(person.number.map(|number| Shirt { player: entry.tag.clone(), number, team, initial }));
        }
        names
    }

    /// Takes each word's candidates, best first, and whether a comma or full stop
    /// follows it. The finds do not overlap, and are in order.
    pub fn find(&self, words: &[(&[Candidate], bool)], models: &Models) -> Vec<Found> {
        if self.sounds.is_empty() && self.aliases.is_empty() && self.misheard.is_empty() {
            return Vec::new();
        }
        let spans = (0..words.len())
            .flat_map(|start| (start + 1..=words.len().min(start + MOST_WORDS)).map(move |end| start..end));
        let mut scored: Vec<_> =
            spans.map(|span| (self.readings(&words[span.clone()], words[..span.start].last(), models), span)).collect();
        scored.retain(|(readings, _)| readings.first().is_some_and(|(_, odds)| *odds > 0.0));
        scored.sort_by(|a, b| b.0[0].1.total_cmp(&a.0[0].1));
        let mut found: Vec<Found> = Vec::new();
        for (readings, span) in scored {
            if found.iter().all(|other| other.words.end <= span.start || span.end <= other.words.start) {
                let total = readings.iter().map(|(_, odds)| odds.exp()).sum::<f32>().ln_1p();
                let mut candidates: Vec<_> = readings
                    .into_iter()
                    .map(|(tag, odds)| Candidate { tag: tag.clone(), log_prob: odds - total })
                    .collect();
                let as_heard = words[span.start]
                    .0
                    .iter()
                    .filter(|each| span.len() == 1 && candidates.iter().all(|name| name.tag != each.tag));
                candidates.extend(
                    as_heard
                        .map(|each| Candidate { log_prob: each.log_prob - total, ..each.clone() })
                        .collect::<Vec<_>>(),
                );
                candidates.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob));
                found.push(Found { words: span, candidates });
            }
        }
        found.sort_by_key(|each| each.words.start);
        found
    }

    /// The entries that these words may mean, with their log-odds, best first.
    fn readings(
        &self,
        words: &[(&[Candidate], bool)],
        before: Option<&(&[Candidate], bool)>,
        models: &Models,
    ) -> Vec<(&Tag, f32)> {
        let Odds { heard, edit, ordinary, crowd, base, unlike } = self.odds;
        let best: Vec<&Candidate> = words.iter().filter_map(|(candidates, _)| candidates.first()).collect();
        let word_before = before.and_then(|(candidates, _)| candidates.first()).map_or("", |word| word.tag.key());
        let is_item = before.is_none_or(|(_, marked)| *marked)
            && words.iter().position(|(_, marked)| *marked) == Some(words.len() - 1);
        let against = if is_item && words.len() > 1 { RUN_ON } else { 1.0 }
            * ordinary
            * best.iter().map(|each| ordinariness(each, models)).sum::<f32>();
        let leeway = if is_item && words.len() > 1 { RUN_ON_LEEWAY } else { 0.0 };
        let is_common_tag = matches!(best[..], [word] if word.log_prob > -1.0 && is_word(word.tag.key(), models) && models.counts.count(word.tag.key()) >= COMMON);
        let mut readings: Vec<(&Tag, f32)> = Vec::new();
        // The best guesses, and each close rival in the place of one of them.
        let rivals = words.iter().zip(&best).enumerate().flat_map(|(at, ((candidates, _), best))| {
            let close =
                candidates.iter().skip(usize::from(at > 0)).take_while(|each| each.log_prob > best.log_prob - RIVALS);
            close.take(4).map(move |each| (at, each, best.log_prob - each.log_prob))
        });
        for (at, rival, doubt) in rivals {
            let keys: Vec<&str> = best
                .iter()
                .enumerate()
                .map(|(place, &each)| if place == at { rival } else { each }.tag.key())
                .collect();
            let text = keys.join(" ");
            // A number within a phrase is no shirt: "two dogs", "room 7".
            let shirt = shirts::wearer(&self.shirts, word_before, &text).filter(|_| is_item || text.contains(' '));
            let exact = EXACT * text.split(' ').count() as f32 - EXACT * doubt;
            readings.extend(self.aliases.get(&text).or(shirt).map(|tag| (tag, exact)));
            readings
                .extend(self.misheard.get(&text).map(|tag| (tag, CORRECTED + words.len() as f32 - against - doubt)));

            let sound = Sound::of(&text);
            let start = base - crowd * (self.sounds.len() as f32 + STRANGERS).ln() - against - doubt;
            let odds = |name: &Sound, distance: usize| {
                let is_alike = distance as f32 <= (unlike + leeway) * name.length().max(sound.length()) as f32;
                if !is_alike {
                    return f32::MIN;
                }
                start + heard * name.length().min(sound.length()) as f32 - edit * (1.0 - 2.0 * leeway) * distance as f32
            };
            if !is_common_tag && start + heard * sound.length() as f32 > -1.0 {
                let near = self.sounds.iter().filter(|(name, _)| odds(name, sound.least_distance(name)) > -1.0);
                readings.extend(
                    near.map(|(name, tag)| (tag, odds(name, sound.distance(name)))).filter(|(_, odds)| *odds > -1.0),
                );
            }
        }
        readings.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut seen = std::collections::HashSet::new();
        readings.retain(|(tag, _)| seen.len() < 5 && seen.insert(tag.key()));
        readings
    }
}

/// Whether it is an ordinary word, as opposed to a name or a stray sound.
fn is_word(key: &str, models: &Models) -> bool {
    is_function_word(key) || models.lexicon.get(key).map_or(models.counts.count(key) >= COMMON, |entry| !entry.name)
}

/// The evidence that a word is no part of a name: it is a common word or tag, and clearly heard.
fn ordinariness(word: &Candidate, models: &Models) -> f32 {
    let key = word.tag.key();
    let is_person = models.personal.keyword(&word.tag).is_person;
    let count = models.global_count(key) as u32 + if is_person { 0 } else { 10 * models.personal.sets.count(key) };
    ((count as f32).ln_1p() + if is_word(key, models) { 3.0 } else { 0.0 }) * (0.5 + word.log_prob.exp())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::tests::counts;
    use crate::profile::{Entry, Event, Person};

    /// The best candidate of each find, where it is likely.
    fn found(spoken: &str) -> Vec<String> {
        let mut profile = Profile::default();
        let players = [
            ("Siobhan Kowalczyk", "Reds", 7),
            ("Ada Green", "b", 7),
            ("Mia Lindqvist", "Reds", 23),
            ("Eva Lindqvist", "b", 4),
            ("Ines Duarte", "Reds", 0),
            ("Noor Malik", "Reds", Person::DOUBLE_ZERO),
        ];
        for (name, team, number) in players {
            let person =
                Person { surname: name.split(' ').nth(1).unwrap().into(), team: team.into(), number: Some(number) };
            profile.apply(
                1,
                Event::Entry {
                    list: "final".into(),
                    entry: Entry { person: Some(person), ..Entry::keyword(Tag::new(name)) },
                },
            );
        }
        profile.apply(1, Event::Misheard { heard: Tag::new("shove on"), tag: Tag::new("Siobhan Kowalczyk") });
        let models = Models { counts: counts(&["green,grass"; 2000], 1).into(), ..Models::default() };
        let lists: Vec<[Candidate; 1]> = spoken.split(' ').map(|word| [Candidate::new(word, -0.1)]).collect();
        let finds = Names::of(&profile).find(&lists.iter().map(|list| (&list[..], true)).collect::<Vec<_>>(), &models);
        finds
            .iter()
            .filter(|each| each.candidates[0].log_prob > -0.5)
            .map(|each| format!("{:?} {}", each.words, each.candidates[0].tag))
            .collect()
    }

    #[test]
    fn a_team_and_a_number_give_the_player() {
        assert_eq!(
            found("goal red seven blue 7 number twenty three"),
            ["1..3 Siobhan Kowalczyk", "3..5 Ada Green", "5..8 Mia Lindqvist"]
        );
    }

    #[test]
    fn shirts_zero_and_double_zero_give_different_players() {
        assert_eq!(found("red zero"), ["0..2 Ines Duarte"]);
        assert_eq!(found("red 00"), ["0..2 Noor Malik"]);
        assert_eq!(found("red double zero"), ["0..3 Noor Malik"]);
    }

    #[test]
    fn a_name_is_found_by_its_sound_its_surname_or_an_earlier_correction() {
        assert_eq!(found("goal Kovalchik"), ["1..2 Siobhan Kowalczyk"]);
        assert_eq!(found("Mia Lindquist grass"), ["0..2 Mia Lindqvist"]);
        assert_eq!(found("shove on"), ["0..2 Siobhan Kowalczyk"]);
    }

    #[test]
    fn what_fits_two_players_or_is_a_common_tag_is_not_guessed() {
        for spoken in ["seven", "Lindqvist", "green grass", "red four", "yellow number 4"] {
            assert_eq!(found(spoken), [""; 0], "{spoken}");
        }
    }
}
