//! What a text is found by. A searched word matches if the shot has all of the word's terms.

use saytag_common::inflection::{plain_words, singular};

/// Each word, each two words that follow each other, and each step down a hierarchy: `Places|New York`
/// gives `place`, `new`, `york`, `new york` and `place|new york`.
pub fn of(text: &str) -> Vec<String> {
    let to_terms = |words: Vec<String>| words.iter().map(|word| singular(word).into_owned()).collect();
    let levels: Vec<Vec<String>> = split_levels(text).into_iter().map(to_terms).collect();
    let pairs = levels.iter().flat_map(|words| words.windows(2)).map(|pair| pair.join(" "));
    let steps = levels.array_windows().filter(|[above, below]| !above.is_empty() && !below.is_empty());
    let steps = steps.map(|[above, below]| format!("{}|{}", above.join(" "), below.join(" ")));
    let terms: Vec<String> = levels.iter().flatten().cloned().chain(pairs).chain(steps).collect();
    // A tag like `***` has no word.
    if terms.is_empty() && !text.trim().is_empty() { vec![text.trim().to_owned()] } else { terms }
}

/// The plain words of each level of a hierarchy, without a possessive ending.
pub fn split_levels(text: &str) -> Vec<Vec<String>> {
    let strip_possessive = |word: &String| word.trim_end_matches("'s").trim_matches('\'').to_owned();
    text.split('|').map(|level| plain_words(level).iter().map(strip_possessive).collect()).collect()
}

#[cfg(test)]
mod tests {
    fn finds(word: &str, text: &str) -> bool {
        super::of(word).iter().all(|term| super::of(text).contains(term))
    }

    #[test]
    fn case_accents_and_plurals_do_not_matter_but_order_and_other_endings_do() {
        assert!(finds("MULLER", "Jan Müller's dogs") && finds("dog", "Jan Müller's dogs"));
        assert!(finds("italy", "Places|Italy|Rome") && finds("places | italy", "Places|Italy|Rome"));
        assert!(!finds("Places|Rome", "Places|Italy|Rome") && !finds("york new", "New York"));
        assert!(!finds("animal", "animation") && !finds("***", "dog") && finds("***", "***"));
    }
}
