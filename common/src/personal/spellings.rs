//! How the user writes each tag: its letter case, its accents and its position in the hierarchy.

use std::collections::HashMap;

use super::Keyword;
use crate::counts::{Counts, TagSets};
use crate::profile::Profile;
use crate::word_classes::is_function_word;
use crate::{Tag, starter, tag};

/// One position of a word in a keyword hierarchy, with its spelling there.
#[derive(Debug, Clone, PartialEq)]
pub struct Sense {
    pub tag: Tag,
    /// From the root.
    pub parents: Vec<String>,
}

impl Sense {
    /// Whether one path only leaves out levels of the other, as an export without its headings does.
    fn is_same_as(&self, other: &Self) -> bool {
        let is_subsequence = |short: &[String], long: &[String]| {
            let mut remaining = long.iter();
            short.iter().all(|level| remaining.any(|candidate| tag::key(candidate) == tag::key(level)))
        };
        is_subsequence(&self.parents, &other.parents) || is_subsequence(&other.parents, &self.parents)
    }

    fn is_ancestor_of(&self, other: &Self) -> bool {
        let path = self.parents.iter().map(|level| tag::key(level)).chain([self.tag.key().to_owned()]);
        other.parents.iter().take(self.parents.len() + 1).map(|level| tag::key(level)).eq(path)
    }
}

struct Word {
    /// The latest spelling.
    tag: Tag,
    /// Empty for a flat word, and several for a homonym.
    senses: Vec<Sense>,
    is_person: bool,
}

impl Word {
    /// Adds the senses that one list or spelling gives. They replace earlier versions of the same senses.
    fn add_senses(&mut self, senses: Vec<Sense>) {
        self.tag = senses[0].tag.clone();
        if matches!(&senses[..], [only] if only.parents.is_empty()) {
            return;
        }
        if let [new] = &senses[..] {
            let mut same_senses = self.senses.iter_mut().filter(|old| !old.parents.is_empty() && old.is_same_as(new));
            match (same_senses.next(), same_senses.next()) {
                (None, _) => self.senses.extend(senses),
                (Some(old), None) => *old = new.clone(),
                // A shortened path that fits several senses adds nothing.
                (Some(_), Some(_)) => {}
            }
            return;
        }
        self.senses.retain(|old| !senses.iter().any(|new| !new.parents.is_empty() && new.is_same_as(old)));
        self.senses.retain(|old| !senses.contains(old));
        self.senses.extend(senses);
    }

    /// A homonym such as "Turkey" and "turkey" keeps the spelling of `tag`, if one of its senses has it.
    fn spell(&self, tag: &Tag) -> Tag {
        let is_own_spelling =
            self.senses.len() > 1 && self.senses.iter().any(|sense| sense.tag.spelling() == tag.spelling());
        if is_own_spelling { tag.clone() } else { self.tag.clone() }
    }
}

#[derive(Default)]
pub struct Spellings {
    words: HashMap<String, Word>,
    /// From a key without accents to the only key of `words` that it can mean.
    accented_keys: HashMap<String, String>,
}

impl Spellings {
    /// From the tags of the profile's lists, and those that `sets` has on a shot.
    pub fn new(profile: &Profile, sets: &TagSets) -> Self {
        let mut mentions = Vec::new();
        for spelling in profile.spellings().filter(|spelling| sets.count(spelling.tag.key()) > 0) {
            let sense = Sense { tag: spelling.tag.clone(), parents: spelling.parents.clone() };
            mentions.push((spelling.clock, vec![sense], false));
        }
        for (clock, entry) in profile.lists().flat_map(|list| list.dated_entries()) {
            mentions.push((*clock, entry.senses(), entry.person.is_some()));
        }
        mentions.sort_by_key(|(clock, ..)| *clock);

        let mut words: HashMap<String, Word> = HashMap::new();
        for (_, senses, is_person) in mentions {
            let tag = &senses[0].tag;
            let new_word = || Word { tag: tag.clone(), senses: Vec::new(), is_person: false };
            let word = words.entry(tag.key().to_owned()).or_insert_with(new_word);
            word.is_person |= is_person;
            word.add_senses(senses);
        }
        Self { accented_keys: index_accented_keys(&words), words }
    }

    pub fn tags(&self) -> impl Iterator<Item = &Tag> {
        self.words.values().map(|word| &word.tag)
    }

    fn find_word(&self, tag: &Tag) -> Option<&Word> {
        self.words.get(tag.key()).or_else(|| self.words.get(self.accented_keys.get(tag.key())?))
    }

    pub fn spell(&self, tag: &Tag) -> Tag {
        self.find_word(tag).map_or_else(|| tag.clone(), |word| word.spell(tag))
    }

    pub fn resolve_keyword(&self, tag: &Tag, shot_tags: &[Tag]) -> Keyword {
        let Some(word) = self.find_word(tag) else { return Keyword::plain(tag) };
        let mut keyword = Keyword { tag: word.spell(tag), parents: Vec::new(), is_person: word.is_person };
        if let [only] = &word.senses[..] {
            keyword.parents = only.parents.clone();
        } else if let Some(sense) = self.select_sense(word, shot_tags) {
            keyword.tag = sense.tag.clone();
            keyword.parents = sense.parents.clone();
        }
        keyword
    }

    /// Only ancestors and descendants count. A sibling proves little: "turkey, Italy" may be a dinner.
    fn select_sense<'a>(&self, word: &'a Word, shot_tags: &[Tag]) -> Option<&'a Sense> {
        let is_related = |sense: &Sense, other_tag: &Tag| {
            let other_tag = self.spell(other_tag);
            let other_senses = self.find_word(&other_tag).map_or(&[][..], |other| &other.senses);
            let is_above = sense.parents.iter().any(|parent| tag::key(parent) == other_tag.key());
            other_tag != word.tag && (is_above || other_senses.iter().any(|other| sense.is_ancestor_of(other)))
        };
        let count_related = |sense: &Sense| shot_tags.iter().filter(|other_tag| is_related(sense, other_tag)).count();
        let counts: Vec<usize> = word.senses.iter().map(count_related).collect();
        let max_count = counts.iter().copied().max()?;
        let mut best_senses = word.senses.iter().zip(counts).filter(|(_, count)| *count == max_count);
        let (best_sense, _) = best_senses.next()?;
        best_senses.next().is_none().then_some(best_sense)
    }
}

/// Leaves out a key that two accented words share, and one that is an ordinary word itself: "rose" is not "rosé".
fn index_accented_keys(words: &HashMap<String, Word>) -> HashMap<String, String> {
    let mut keys_by_plain_key: HashMap<String, Vec<&String>> = HashMap::new();
    for key in words.keys().filter(|key| !key.is_ascii()) {
        keys_by_plain_key.entry(to_plain_letters(key)).or_default().push(key);
    }
    let lexicon = starter::lexicon();
    let mut accented_keys = HashMap::new();
    for (plain_key, keys) in keys_by_plain_key {
        let is_common_word = is_function_word(&plain_key) || lexicon.get(&plain_key).is_some_and(|entry| !entry.name);
        if keys.len() == 1 && !is_common_word {
            accented_keys.insert(plain_key, keys[0].clone());
        }
    }
    accented_keys
}

/// Also replaces the Latin letters whose mark is no combining accent, such as ø and ł.
fn to_plain_letters(key: &str) -> String {
    let mut plain_key = String::new();
    for letter in tag::strip_accents(key).chars() {
        match deunicode::deunicode_char(letter) {
            Some(replacement) if ('ß'..='ž').contains(&letter) => plain_key.push_str(replacement),
            _ => plain_key.push(letter),
        }
    }
    plain_key
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::personal::Personal;
    use crate::profile::{Entry, Event};

    fn parse_sense(path: &str) -> Sense {
        let Keyword { tag, parents, .. } = Keyword::typed(path).unwrap();
        Sense { tag, parents }
    }

    /// Each item is one entry, in a list of its own. Several paths in it are the senses of a homonym.
    fn build_personal(entries: &[&str]) -> Personal {
        let mut profile = Profile::default();
        for (clock, paths) in (1..).zip(entries) {
            let senses: Vec<Sense> = paths.split(',').map(parse_sense).collect();
            let entry = match &senses[..] {
                [only] => Entry { parents: only.parents.clone(), ..Entry::keyword(only.tag.clone()) },
                _ => Entry::homonym(senses[0].tag.clone(), &senses),
            };
            profile.apply(clock, Event::Entry { list: format!("list {clock}"), entry });
        }
        Personal::of(&profile)
    }

    fn resolve_first_path(personal: &Personal, tags: &str) -> String {
        let tags: Vec<Tag> = tags.split(',').map(Tag::new).collect();
        let Keyword { tag, mut parents, .. } = personal.resolve_keywords(&tags).remove(0);
        parents.push(tag.to_string());
        parents.join("|")
    }

    #[test]
    fn homonym_is_settled_by_an_ancestor_or_descendant_and_is_otherwise_flat() {
        let personal = build_personal(&[
            "World|China,Kitchen|china",
            "World|China|Xian",
            "World|France|Paris,World|Texas|Paris",
            "Jaguar,Cats|jaguar",
            "Jaguar|E-Type",
        ]);
        for (tags, expected) in [
            ("china,Xian", "World|China"),
            ("China,kitchen", "Kitchen|china"),
            ("Paris,cafe,Texas", "World|Texas|Paris"),
            ("jaguar,E-Type", "Jaguar"),
            ("jaguar,cats", "Cats|jaguar"),
            ("china", "china"),
            ("China", "China"),
            ("china,Paris", "china"),
            ("china,Xian,kitchen", "china"),
            ("Paris,world", "Paris"),
            ("Xian", "World|China|Xian"),
        ] {
            assert_eq!(resolve_first_path(&personal, tags), expected, "{tags}");
        }
        assert!(personal.keyword(&Tag::new("Paris")).parents.is_empty());
    }

    #[test]
    fn word_under_other_parents_in_two_lists_is_a_homonym_unless_one_path_shortens_the_other() {
        let personal = build_personal(&["World|China", "Kitchen|china", "Dogs|pug", "ANIMALS|Dogs|pug", "Pug"]);
        assert_eq!(resolve_first_path(&personal, "China"), "China");
        assert_eq!(resolve_first_path(&personal, "china,world"), "World|China");
        assert_eq!(resolve_first_path(&personal, "pug"), "ANIMALS|Dogs|Pug");
    }

    #[test]
    fn spoken_word_gets_the_accents_of_the_profile_unless_it_is_common_or_ambiguous() {
        let personal = build_personal(&["Swiss|Zürich", "Tromsø", "rosé", "thé", "Malmö", "Malmo", "Léna", "Lëna"]);
        for (spoken, expected) in [
            ("Zurich", "Zürich"),
            ("Tromso", "Tromsø"),
            ("rose", "rose"),
            ("the", "the"),
            ("Malmo", "Malmo"),
            ("Lena", "Lena"),
        ] {
            assert_eq!(personal.spell(&Tag::new(spoken)).spelling(), expected);
        }
        assert_eq!(resolve_first_path(&personal, "Zurich"), "Swiss|Zürich");
    }
}
