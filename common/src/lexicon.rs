//! The words and compound nouns of English, with the little that tagging needs to know of each.

use std::borrow::Cow;
use std::collections::BTreeMap;

use fst::Map;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Entry {
    pub noun: Noun,
    /// Its usual sense is written with a capital.
    pub name: bool,
    /// It is only a form of another entry, such as a plural.
    pub inflected: bool,
    /// How unusual it is in the text that Whisper learned from: the sum, over its tokens, of the
    /// logarithm of their rank.
    pub rarity: u8,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Noun {
    #[default]
    Never,
    Sometimes,
    Mostly,
}

/// Read in place, so that it costs nothing at start-up.
#[derive(Default)]
pub struct Lexicon(Option<Map<Cow<'static, [u8]>>>);

impl Lexicon {
    /// Keys are as [`crate::tag::key`] makes them.
    pub fn encode(entries: &BTreeMap<String, Entry>) -> Vec<u8> {
        let pack = |entry: &Entry| {
            u64::from(entry.rarity) << 4
                | u64::from(entry.inflected) << 3
                | u64::from(entry.name) << 2
                | entry.noun as u64
        };
        let map = Map::from_iter(entries.iter().map(|(key, entry)| (key, pack(entry))));
        map.expect("a B-tree's keys are in order").into_fst().into_inner()
    }

    pub fn decode(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self, fst::Error> {
        Ok(Self(Some(Map::new(bytes.into())?)))
    }

    pub fn get(&self, key: &str) -> Option<Entry> {
        let packed = self.0.as_ref()?.get(key)?;
        let noun = match packed & 3 {
            0 => Noun::Never,
            1 => Noun::Sometimes,
            _ => Noun::Mostly,
        };
        Some(Entry { noun, name: packed & 4 != 0, inflected: packed & 8 != 0, rarity: (packed >> 4) as u8 })
    }

    /// Whether some entry starts with `prefix`.
    pub fn continues(&self, prefix: &str) -> bool {
        self.0.as_ref().map(Map::as_fst).is_some_and(|fst| {
            let step = |node: fst::raw::Node, byte| Some(fst.node(node.transition_addr(node.find_input(byte)?)));
            prefix.bytes().try_fold(fst.root(), step).is_some()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_and_prefixes_survive_encoding() {
        let entry = Entry { noun: Noun::Mostly, name: true, inflected: true, rarity: 29 };
        let lexicon = Lexicon::decode(Lexicon::encode(&[("new york".to_owned(), entry)].into())).unwrap();
        assert_eq!(lexicon.get("new york"), Some(entry));
        assert_eq!(lexicon.get("new"), None);
        assert!(lexicon.continues("new y") && !lexicon.continues("new z"));
    }
}
