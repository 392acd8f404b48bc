//! Tells which keywords are names, and takes removed names out of a transcript.

use std::collections::{BTreeSet, HashSet};

use saytag_common::personal::Keyword;
use saytag_common::word_classes::is_function_word;
use saytag_common::{Tag, starter};

use super::digest::Digest;

const MAX_NAME_WORDS: usize = 6;
const REDACTION_MARK: &str = "…";

/// False only for one word in lower case, or a number. A wrong `true` costs only the text in the ledger.
pub fn may_be_a_name(keyword: &Keyword) -> bool {
    let spelling = keyword.tag.spelling();
    let is_name_character =
        |character: char| character == ' ' || (character.is_alphabetic() && !character.is_lowercase());
    keyword.is_person || spelling.contains(is_name_character)
}

/// A roster's name, or capitalized words that the dictionary lacks.
pub fn is_probably_a_person(keyword: &Keyword) -> bool {
    let words: Vec<&str> = keyword.tag.spelling().split_whitespace().collect();
    let is_capitalized = |word: Option<&&str>| word.is_some_and(|word| word.starts_with(char::is_uppercase));
    let is_in_dictionary = starter::lexicon().get(keyword.tag.key()).is_some();
    keyword.is_person || (is_capitalized(words.first()) && is_capitalized(words.last()) && !is_in_dictionary)
}

/// Replaces the `names` and their single words. The recognizer may have spelled a name another way, so every other
/// capitalized word is replaced too, unless it is part of `kept_keywords`.
pub fn redact_transcript(transcript: &str, names: &BTreeSet<Digest>, kept_keywords: &[Tag]) -> String {
    let kept_words: HashSet<Tag> = kept_keywords.iter().flat_map(split_into_words).collect();
    let tokens: Vec<&str> = transcript.split_whitespace().collect();
    let words: Vec<&str> = tokens.iter().map(|token| trim_word(token)).collect();
    let mut is_redacted = Vec::new();
    for word in &words {
        let tag = Tag::new(*word);
        let is_other_name =
            word.starts_with(char::is_uppercase) && !is_function_word(tag.key()) && !kept_words.contains(&tag);
        is_redacted.push(is_other_name);
    }
    for word_count in 1..=MAX_NAME_WORDS {
        for (start, phrase) in words.windows(word_count).enumerate() {
            if names.contains(&Digest::of_tag(&Tag::new(phrase.join(" ")))) {
                is_redacted[start..start + word_count].fill(true);
            }
        }
    }
    let mut redacted: Vec<String> = Vec::new();
    for (token, is_redacted) in tokens.into_iter().zip(is_redacted) {
        if is_redacted {
            redacted.pop_if(|previous| previous == REDACTION_MARK);
            let punctuation = &token[token.trim_end_matches([',', '.', '!', '?', ';', ':']).len()..];
            redacted.push(format!("{REDACTION_MARK}{punctuation}"));
        } else {
            redacted.push(token.to_owned());
        }
    }
    redacted.join(" ")
}

fn trim_word(token: &str) -> &str {
    let word = token.trim_matches(|character: char| !character.is_alphanumeric());
    word.strip_suffix("'s").unwrap_or(word)
}

fn split_into_words(tag: &Tag) -> impl Iterator<Item = Tag> {
    tag.spelling().split_whitespace().map(trim_word).filter(|word| !word.is_empty()).map(Tag::new)
}

pub fn hash_words(tag: &Tag) -> impl Iterator<Item = Digest> {
    split_into_words(tag).filter(|word| !is_function_word(word.key())).map(|word| Digest::of_tag(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redaction_removes_a_name_in_every_spelling_and_keeps_the_rest() {
        let name = Tag::new("Jacob Miller");
        let kept = [Tag::new("Rome")];
        let with_words = hash_words(&name).collect();
        let transcript = "The miller's dog, Jakob Miler, in Rome.";
        assert_eq!(redact_transcript(transcript, &with_words, &kept), "The … dog, …, in Rome.");
        let digest_only = BTreeSet::from([Digest::of_tag(&name)]);
        assert_eq!(redact_transcript("beach, jacob miller.", &digest_only, &kept), "beach, ….");
    }
}
