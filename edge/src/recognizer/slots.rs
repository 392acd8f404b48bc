//! Which words of a transcript are meant as tags: all of a list, and the names and things of a sentence.

use saytag_common::lexicon::{Lexicon, Noun};
use saytag_common::names;
use saytag_common::word_classes::{Class, class, is_function_word, is_never_a_tag};
use saytag_common::{Candidate, Models};

use super::transcription::Spoken;

/// A clause with a function word is still a list if it is shorter: "the beach", "sad and lonely".
const SHORTEST_SENTENCE: usize = 4;

pub fn lists(words: &[Spoken], models: &Models) -> Vec<Vec<Candidate>> {
    let mut lists: Vec<Option<Vec<Candidate>>> = Vec::new();
    let mut settings = Vec::new();
    for clause in words.split_inclusive(|word| word.mark.is_some()) {
        let is_sentence = clause.len() >= SHORTEST_SENTENCE && clause.iter().any(|word| is_function_word(&word.key));
        for (at, word) in clause.iter().enumerate() {
            let wanted = match clause.len() {
                1 => !is_never_a_tag(&word.key),
                _ => !is_function_word(&word.key) && (!is_sentence || is_thing(clause, at, &models.lexicon)),
            };
            // The next word has a slot of its own, so "fifth" before "avenue" is not "Fifth Avenue".
            let next = words.get(lists.len() + 1).map(|next| format!(" {}", next.key));
            let runs_on = |key: &str| key != word.key && next.as_ref().is_some_and(|next| key.ends_with(next));
            let allowed = |each: &&Candidate| {
                !runs_on(each.tag.key()) && (clause.len() == 1 || !is_function_word(each.tag.key()))
            };
            lists.push(wanted.then(|| word.candidates.iter().filter(allowed).cloned().collect()));
            settings.push((&word.candidates[..], at + 1 == clause.len()));
        }
    }
    names::substitute(lists, models.personal.names.find(&settings, models))
}

fn is_thing(clause: &[Spoken], at: usize, lexicon: &Lexicon) -> bool {
    let noun = |word: &Spoken| lexicon.get(&word.key).map_or(Noun::Mostly, |entry| entry.noun);
    let word = &clause[at];
    match noun(word) {
        Noun::Mostly => !word.text.trim().chars().all(|c| c.is_ascii_digit()) || word.key.len() > 1,
        Noun::Never => false,
        // "a red swing", but neither "a red helmet" nor "dogs run".
        Noun::Sometimes => {
            let mut before =
                clause[..at].iter().rev().skip_while(|each| !is_function_word(&each.key) && noun(each) != Noun::Mostly);
            let announced = before.next().is_some_and(|each| class(&each.key) == Some(Class::Determiner));
            let describes =
                clause.get(at + 1).is_some_and(|next| !is_function_word(&next.key) && noun(next) == Noun::Mostly);
            (announced && !describes) || (at > 0 && word.text.trim().starts_with(char::is_uppercase))
        }
    }
}
