//! Cuts a paragraph into sentences, and tells which are whole and clean.

use saytag_common::word_classes::{is_function_word, is_in, is_offensive};

/// Stands where a template or formula was left out.
pub const HOLE: char = '\u{FFFD}';
const ABBREVIATIONS: &str =
    "mr mrs ms dr st mt ft jr sr vs no etc inc ltd co gen col lt sgt capt prof rev gov sen rep ca approx fig vol pp al";
const WORDS: std::ops::RangeInclusive<usize> = 5..=45;
/// What is left where something was cut out, or of markup.
const SCARS: [&str; 17] =
    [" ,", " .", " ;", " :", "  ", "( ", " )", "()", "\"\"", ",,", ",.", "..", ":.", "''", "&nbsp", "formula_", "http"];
const POINTERS: [&str; 12] = [
    "see also",
    ", see ",
    "refer to:",
    "may refer to",
    "can refer to",
    "may mean",
    "can mean",
    "could mean",
    "this article",
    "this page",
    "the following",
    "is a list",
];

pub fn split(paragraph: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (space, _) in paragraph.match_indices(' ') {
        let (before, after) = (paragraph[start..space].trim_end_matches(['"', '”', ')', ' ']), &paragraph[space + 1..]);
        let Some(body) = before.strip_suffix(['.', '!', '?']) else { continue };
        let last = body.rsplit([' ', '(', '"', '.']).next().unwrap_or_default();
        let is_initial = last.chars().count() == 1 && last.starts_with(char::is_alphabetic);
        let is_short = before.ends_with('.') && (is_initial || is_in(ABBREVIATIONS, last));
        if !is_short && after.trim_start_matches(['"', '“']).starts_with(|c: char| c.is_uppercase() || c.is_numeric())
        {
            sentences.push(paragraph[start..space].trim());
            start = space + 1;
        }
    }
    sentences.extend(Some(paragraph[start..].trim()).filter(|rest| !rest.is_empty()));
    sentences
}

/// Without the brackets that held a pronunciation or a template.
pub fn tidy(sentence: &str) -> String {
    let (mut kept, mut rest) = (String::new(), sentence);
    while let Some((open, close)) = rest.find('(').and_then(|open| Some((open, open + rest[open..].find(')')?))) {
        let inside = &rest[open + 1..close];
        let is_debris = !inside.starts_with(|c: char| c.is_alphanumeric() || c == '"')
            || inside.contains(HOLE)
            || SCARS.iter().any(|scar| rest[open..=close].contains(scar));
        kept += if is_debris { rest[..open].trim_end() } else { &rest[..=close] };
        rest = &rest[close + 1..];
    }
    kept + rest
}

pub fn is_clean(sentence: &str) -> bool {
    let (lower, words) = (sentence.to_lowercase(), sentence.split(' ').count());
    let Some(body) = sentence.trim_end_matches(['"', '”', ')']).strip_suffix('.') else { return false };
    let last = body.rsplit(' ').next().unwrap_or_default();
    let is_cut = (last.chars().count() == 1 && last.starts_with(char::is_uppercase))
        || ["of", "the", "a", "and", "or", "about", "to", "is", "than"].contains(&last);
    let mut plain = lower.split(|c: char| !c.is_alphabetic());
    WORDS.contains(&words)
        && sentence.trim_start_matches(['"', '“']).starts_with(char::is_uppercase)
        && !is_cut
        && !sentence.contains(['<', '>', '{', '}', '[', ']', '|', '=', '*', '\\', HOLE])
        && !sentence.contains(char::is_control)
        && sentence.matches('(').count() == sentence.matches(')').count()
        && sentence.matches('"').count().is_multiple_of(2)
        && !SCARS.iter().chain(&POINTERS).any(|mark| lower.contains(mark))
        && !lower.starts_with("see ")
        && plain.clone().any(is_function_word)
        && !plain.any(|word| is_offensive(word) && word != "tit" && word != "tits")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sentence_is_cut_at_an_initial_or_an_abbreviation() {
        let text = "It beat Franklin D. Roosevelt in St. Louis, U.S. \"Really?\" Dr. No asked. 3.5 is a number";
        assert_eq!(
            split(text),
            ["It beat Franklin D. Roosevelt in St. Louis, U.S. \"Really?\"", "Dr. No asked.", "3.5 is a number"]
        );
    }

    #[test]
    fn fragments_pointers_and_sentences_with_holes_are_not_clean() {
        assert_eq!(tidy("Rome (; Italian: Roma) is a city (the capital)."), "Rome is a city (the capital).");
        assert!(is_clean("The red panda eats mostly bamboo."));
        for sentence in [
            "President Bill Clinton.",
            "For the basketball player, see Jeffrey Jordan.",
            "He was the first to win since Franklin D.",
            "The duck weighs , and is black.",
            "It is a <br> duck of the sea.",
        ] {
            assert!(!is_clean(sentence), "{sentence}");
        }
    }
}
