//! The words and names of the text around a picture, each weighted by where it stands.

use std::collections::HashMap;

use saytag_common::counts::{Counts, PairCounts};
use saytag_common::inflection::singular;
use saytag_common::lexicon::{Lexicon, Noun};
use saytag_common::word_classes::{is_function_word, is_offensive};
use saytag_common::{Tag, starter, tag};
use saytag_proto::v1::{Passage, Place};

const LONGEST_PHRASE: usize = 3;
/// They speak of the picture as a file, or of who made it.
const ABOUT_THE_FILE: &str = "image img photo photograph pic picture thumb thumbnail jpg jpeg png gif svg webp file px dsc \
    copyright credit courtesy caption getty reuters afp ap epa flickr shutterstock hero crop enlarge click download mr ms mrs dr left right \
    gallery monday tuesday wednesday thursday friday saturday sunday";

pub struct Term {
    pub tag: Tag,
    pub frequency: f32,
}

fn weight(place: Place) -> f32 {
    match place {
        Place::Alt | Place::Caption | Place::Unspecified => 4.0,
        Place::FileName => 2.0,
        Place::Heading => 1.5,
        Place::Title => 1.0,
        Place::Paragraph => 0.5,
    }
}

pub fn is_same(a: &str, b: &str) -> bool {
    singular(a) == singular(b)
}

pub fn of(passages: &[Passage], counts: &PairCounts) -> Vec<Term> {
    let (lexicon, mut terms, mut places) = (starter::lexicon(), Vec::<Term>::new(), HashMap::new());
    for passage in passages {
        let items: Vec<&str> = passage.text.split([',', ';', '\n']).filter(|item| !item.trim().is_empty()).collect();
        let is_list = items.len() > 2 && items.iter().all(|item| item.split_whitespace().count() <= LONGEST_PHRASE);
        let reader = Reader { lexicon: &lexicon, counts, is_list, place: passage.place() };
        let (mut repeats, text) = (HashMap::<String, f32>::new(), passage.text.replace('’', "'"));
        let clauses = text.split(|c: char| !c.is_alphanumeric() && !" '-\u{a0}".contains(c));
        for tag in clauses.flat_map(|clause| reader.tags(clause)) {
            let key = singular(tag.key()).into_owned();
            // Each repetition within one passage says less.
            let times = *repeats.entry(key.clone()).and_modify(|times| *times += 1.0).or_insert(1.0);
            let at = *places.entry(key).or_insert(terms.len());
            terms.extend((at == terms.len()).then_some(Term { tag, frequency: 0.0 }));
            terms[at].frequency += weight(passage.place()) / times;
        }
    }
    join_surnames(terms, &places)
}

/// "Obama" counts for "Barack Obama".
fn join_surnames(mut terms: Vec<Term>, places: &HashMap<String, usize>) -> Vec<Term> {
    for at in 0..terms.len() {
        let last = terms[at].tag.key().rsplit_once(' ').and_then(|(_, last)| places.get(last)).copied();
        if let Some(last) = last.filter(|&last| is_capitalised(terms[last].tag.spelling())) {
            terms[at].frequency += std::mem::take(&mut terms[last].frequency);
        }
    }
    terms.retain(|term| term.frequency > 0.0);
    terms
}

fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

struct Reader<'a> {
    lexicon: &'a Lexicon,
    counts: &'a PairCounts,
    /// In a list of keywords every word counts; in prose only things and names do.
    is_list: bool,
    place: Place,
}

impl Reader<'_> {
    fn tags(&self, clause: &str) -> Vec<Tag> {
        let words = clause.split(|c: char| c.is_whitespace() || (c == '-' && !self.is_list));
        let words: Vec<&str> = words
            .map(|word| word.trim_end_matches("'s").trim_matches(['\'', '-']))
            .filter(|word| !word.is_empty())
            .collect();
        // In a headline, capitals tell nothing.
        let is_headline = words.len() > LONGEST_PHRASE
            && words
                .iter()
                .all(|word| is_capitalised(word) || is_function_word(word) || !word.starts_with(char::is_alphabetic));
        let (mut tags, mut at) = (Vec::new(), 0);
        while at < words.len() {
            // A participle may be a noun too: "are fed by".
            if !self.is_list && matches!(words[at..], ["is" | "are" | "was" | "were" | "been", _, "by", ..]) {
                at += 2;
            }
            let lengths = (1..=LONGEST_PHRASE.min(words.len() - at)).rev();
            let found = lengths
                .into_iter()
                .find_map(|length| Some((length, self.tag(&words[at..at + length], at == 0 || is_headline)?)));
            at += found.as_ref().map_or(1, |(length, _)| *length);
            tags.extend(found.map(|(_, tag)| tag));
        }
        tags
    }

    /// `any_capital` is true where a word would have one even if it were no name.
    fn tag(&self, words: &[&str], any_capital: bool) -> Option<Tag> {
        let (text, keys) = (words.join(" "), words.iter().map(|word| tag::key(word)).collect::<Vec<_>>());
        let key = keys.join(" ");
        let is_noise = |key: &String| {
            is_function_word(key)
                || !key.contains(char::is_alphabetic)
                || key.len() < 2
                || ABOUT_THE_FILE.split(' ').any(|word| is_same(word, key))
        };
        let (entry, is_a_tag) = (self.lexicon.get(&key), self.counts.count(&key) > 1);
        if is_noise(&keys[0])
            || is_noise(&keys[keys.len() - 1])
            || key.len() > 60
            || (is_offensive(&key) && !self.is_list)
        {
            return None;
        }
        let could_name = |key: &String| self.lexicon.get(key).is_none_or(|entry| entry.name);
        let is_name = words.iter().all(|word| is_capitalised(word))
            && !keys.iter().any(is_noise)
            && if any_capital { could_name(&keys[0]) } else { keys.iter().any(could_name) };
        let looks_like_verb = key.ends_with("ing") || key.ends_with("ed");
        match entry {
            Some(entry)
                if self.is_list
                    || entry.noun == Noun::Mostly
                    || (entry.noun == Noun::Sometimes && is_a_tag && !looks_like_verb) =>
            {
                Some(Tag::new(if entry.name && is_capitalised(&text) { text } else { key }))
            }
            Some(_) => None,
            None if self.is_list => (words.len() == 1 || is_name || is_a_tag).then(|| Tag::new(text)),
            None if key.len() < 4 || key.contains(|c: char| c.is_ascii_digit()) => None,
            None => {
                // In a picture's own text, a word of no dictionary is mostly its subject: "a quokka".
                let is_own = matches!(self.place, Place::Alt | Place::Caption | Place::Unspecified);
                let is_subject = is_own && !key.contains('\'') && !looks_like_verb && !key.ends_with("ly");
                let is_name = is_name && !(self.place == Place::FileName && words.len() > 2);
                (is_name || (words.len() == 1 && (is_a_tag || is_subject))).then(|| Tag::new(text))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<String> {
        of(&[Passage { text: text.into(), place: 0 }], &starter::counts())
            .iter()
            .map(|term| format!("{} {}", term.tag, term.frequency))
            .collect()
    }

    #[test]
    fn prose_gives_its_things_and_names_and_a_list_all_its_words() {
        let prose = "Hungry giant pandas are fed by Zelda Quarmby. Quarmby's photo shows a giant panda in 2019.";
        assert_eq!(terms(prose)[..2], ["giant pandas 6", "Zelda Quarmby 8"]);
        assert_eq!(terms("a quokka with a piñata"), ["quokka 4", "piñata 4"]);
        assert_eq!(terms("hungry, d80, golden retriever"), ["hungry 4", "d80 4", "golden retriever 4"]);
    }
}
