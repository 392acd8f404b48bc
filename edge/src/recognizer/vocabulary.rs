//! What the search knows of tags before it hears them, and how a heard word is written.

use std::sync::OnceLock;

use saytag_common::trie::Trie;
use saytag_common::word_classes::is_function_word;
use saytag_common::{Models, Tag, tag};

const MOST_WORDS_IN_A_NAME: usize = 3;

pub struct Vocabulary {
    pub models: Models,
    /// Made at first need: a run that has nothing to hear does without.
    known: OnceLock<Trie>,
}

impl Vocabulary {
    pub fn new(models: Models) -> Self {
        Self { models, known: OnceLock::new() }
    }

    pub fn known(&self) -> &Trie {
        self.known.get_or_init(|| {
            let models = &self.models;
            let own = models.personal.tags().map(Tag::key).filter(|key| models.personal.knows(key));
            Trie::new(models.counts.keys().chain(own).map(|key| (key, models.prior(key))))
        })
    }

    /// About the best prior of any tag that starts so.
    pub fn promise(&self, prefix: &str) -> f32 {
        self.known()
            .best(prefix)
            .unwrap_or(f32::MIN)
            .max(self.models.usual_prior(self.models.lexicon.continues(prefix)))
    }

    pub fn knows(&self, key: &str) -> bool {
        self.models.familiarity(key) > 0.0 || self.models.lexicon.get(key).is_some()
    }

    /// Whether several words, the last of them perhaps unfinished, could become one tag.
    pub fn may_become_phrase(&self, text: &str) -> bool {
        let key = tag::key(text);
        self.known().best(&key).is_some()
            || self.models.lexicon.continues(&key)
            || is_capitalised(text)
            || self.closed_compound(&key).is_some()
    }

    /// Whisper often writes "sea shore" for "seashore".
    fn closed_compound(&self, key: &str) -> Option<String> {
        let (first, second) = key.split_once(' ')?;
        let closed = [first, second].concat();
        (!is_function_word(second) && self.models.lexicon.get(&closed).is_some()).then_some(closed)
    }

    /// Whether the words are one tag: a single word, a known phrase, or a name such as "Jane Smith".
    pub fn is_one_tag(&self, text: &str) -> bool {
        let key = tag::key(text);
        let is_name = |word: &str| self.models.lexicon.get(word).is_none_or(|entry| entry.name);
        let words = || key.split(' ');
        !key.contains(' ')
            || self.knows(&key)
            || self.closed_compound(&key).is_some()
            || (is_capitalised(text) && words().any(is_name) && !words().any(is_function_word))
    }

    /// Whisper capitalises by position and by whim. A tag is always written the same way.
    pub fn spell(&self, heard: &str) -> Tag {
        let heard = heard.trim_matches([' ', '-', '\'', '&']);
        let key = tag::key(heard);
        if let Some(closed) =
            self.closed_compound(&key).filter(|closed| self.models.prior(closed) >= self.models.prior(&key))
        {
            return self.spell(&closed);
        }
        Tag::new(match self.models.lexicon.get(&key) {
            Some(entry) if entry.name && heard == key => key.split(' ').map(capitalise).collect::<Vec<_>>().join(" "),
            Some(entry) if !entry.name => key,
            _ => heard.to_owned(),
        })
    }
}

fn is_capitalised(text: &str) -> bool {
    text.split_whitespace().count() <= MOST_WORDS_IN_A_NAME
        && text.split_whitespace().all(|word| word.starts_with(char::is_uppercase))
}

fn capitalise(word: &str) -> String {
    let skip = if is_function_word(word) { 0 } else { 1 };
    word.chars().take(skip).flat_map(char::to_uppercase).chain(word.chars().skip(skip)).collect()
}
