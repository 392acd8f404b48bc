//! Expands a searched word to its other forms and its synonyms. The index holds each word in one form only.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use saytag_common::inflection::singular;
use saytag_common::profile::Profile;
use saytag_files::locked;

use super::terms;
use super::word_forms::list_terms;
use crate::profile_file::ProfileFile;

/// Of the ways to combine the forms of a phrase's words, so many are searched.
const MAX_COMBINATIONS: usize = 64;

/// A condition on the terms of a shot.
pub enum Pattern {
    Term(String),
    Any(Vec<Pattern>),
    All(Vec<Pattern>),
}

impl Pattern {
    pub fn new(text: &str, synonyms: &Synonyms) -> Self {
        let mut alternatives = vec![Self::for_forms(text)];
        alternatives.extend(synonyms.find(text).into_iter().map(Self::for_forms));
        Self::Any(alternatives)
    }

    /// As [`terms::of`], with the alternatives of each term.
    fn for_forms(text: &str) -> Self {
        let levels = list_alternatives(text);
        let any_term = |terms: Vec<String>| Self::Any(terms.into_iter().map(Self::Term).collect());
        let mut conditions = Vec::new();
        for words in &levels {
            conditions.extend(words.iter().cloned().map(any_term));
            conditions.extend(words.windows(2).map(|pair| any_term(combine(pair, " "))));
        }
        for [above, below] in levels.array_windows() {
            if !above.is_empty() && !below.is_empty() {
                conditions.push(any_term(combine(&[combine(above, " "), combine(below, " ")], "|")));
            }
        }
        if conditions.is_empty() { any_term(terms::of(text)) } else { Self::All(conditions) }
    }

    pub fn matches(&self, terms: &HashSet<String>) -> bool {
        match self {
            Self::Term(term) => terms.contains(term),
            Self::Any(patterns) => patterns.iter().any(|pattern| pattern.matches(terms)),
            Self::All(patterns) => patterns.iter().all(|pattern| pattern.matches(terms)),
        }
    }
}

/// For each level of the text, and each word of that, the terms that the word may have in the index.
fn list_alternatives(text: &str) -> Vec<Vec<Vec<String>>> {
    let levels = terms::split_levels(text);
    levels.iter().map(|words| words.iter().map(|word| list_terms(word)).collect()).collect()
}

/// The texts that have one alternative of each part. The first has the first of each.
fn combine(parts: &[Vec<String>], separator: &str) -> Vec<String> {
    let Some((first_part, other_parts)) = parts.split_first() else { return Vec::new() };
    let mut texts = first_part.clone();
    for alternatives in other_parts {
        let extend =
            |text: &String| alternatives.iter().map(|next| format!("{text}{separator}{next}")).collect::<Vec<_>>();
        texts = texts.iter().flat_map(extend).take(MAX_COMBINATIONS).collect();
    }
    texts
}

/// Each keyword with its synonyms, from the keyword lists that are on.
#[derive(Default)]
pub struct Synonyms {
    groups: Vec<Vec<String>>,
    /// By the terms of a member's words, with spaces between them.
    group_indices: HashMap<String, Vec<usize>>,
}

impl Synonyms {
    fn new(profile: &Profile) -> Self {
        let mut synonyms = Self::default();
        for entry in profile.lists().filter(|list| list.is_on()).flat_map(|list| list.entries()) {
            if entry.person.is_some() || entry.synonyms().next().is_none() {
                continue;
            }
            let group: Vec<String> = entry.synonyms().chain([&entry.tag]).map(|tag| tag.key().to_owned()).collect();
            for member in &group {
                let words = terms::split_levels(member).concat();
                let key = words.iter().map(|word| singular(word)).collect::<Vec<_>>().join(" ");
                synonyms.group_indices.entry(key).or_default().push(synonyms.groups.len());
            }
            synonyms.groups.push(group);
        }
        synonyms
    }

    /// The members of all groups that have the text, in any of its forms.
    fn find(&self, text: &str) -> BTreeSet<&str> {
        let keys = combine(&list_alternatives(text).concat(), " ");
        let indices = keys.iter().filter_map(|key| self.group_indices.get(key)).flatten();
        indices.flat_map(|&index| &self.groups[index]).map(String::as_str).collect()
    }
}

/// The synonyms of the profile on disk, read again only after that has been saved.
pub struct SynonymCache(Mutex<(ProfileFile, Arc<Synonyms>)>);

impl SynonymCache {
    pub fn new(home: &Path) -> Self {
        Self(Mutex::new((ProfileFile::unread(home), Arc::default())))
    }

    pub fn load(&self) -> Result<Arc<Synonyms>> {
        let (file, synonyms) = &mut *locked(&self.0);
        let previous_stamp = file.stamp().to_vec();
        file.refresh()?;
        if file.stamp() != previous_stamp {
            // This copy of the file is never saved, so it need not keep the profile in memory.
            *synonyms = Arc::new(Synonyms::new(&std::mem::take(&mut file.profile)));
        }
        Ok(synonyms.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(word: &str, text: &str) -> bool {
        Pattern::new(word, &Synonyms::default()).matches(&terms::of(text).into_iter().collect())
    }

    #[test]
    fn plurals_and_british_and_american_spellings_find_each_other() {
        let pairs = "ski/skis bus/buses lens/lenses menu/menus taxi/taxis gas/gases iris/irises canoe/canoes \
            headache/headaches quiz/quizzes loaf/loaves cactus/cacti cactus/cactuses tomato/tomatoes \
            mold/mould molds/mould watercolor/watercolours harbor/harbour theater/theatres gray/grey \
            jewelry/jewellery traveler/travellers organization/organisation airplanes/aeroplane tire/tyres \
            school_bus/school_buses gray_harbor_seal/grey_harbour_seals Colors|Skis/Colour|ski";
        for pair in pairs.split_whitespace() {
            let pair = pair.replace('_', " ");
            let (first, second) = pair.split_once('/').unwrap();
            assert!(finds(first, second) && finds(second, first), "{pair}");
        }
    }

    #[test]
    fn similar_words_with_other_meanings_do_not_find_each_other() {
        let pairs = "four/for tour/tor prize/prise caves/cafe planes/plan copses/cop Paris/pari toe/to uses/us \
            skiing/ski timber/timbre bus_school/school_buses";
        for pair in pairs.split_whitespace() {
            let pair = pair.replace('_', " ");
            let (first, second) = pair.split_once('/').unwrap();
            assert!(!finds(first, second) && !finds(second, first), "{pair}");
        }
    }
}
