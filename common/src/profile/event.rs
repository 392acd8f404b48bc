//! The only ways in which a profile changes. They are also its export format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Tag;
use crate::personal::Sense;

/// A shot's identity, in numbers that every JSON reader keeps exact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ShotKey(pub [u32; 4]);

impl From<blake3::Hash> for ShotKey {
    fn from(hash: blake3::Hash) -> Self {
        hash.as_bytes().as_chunks::<16>().0[0].into()
    }
}

impl From<[u8; 16]> for ShotKey {
    fn from(bytes: [u8; 16]) -> Self {
        Self(std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at])))
    }
}

impl ShotKey {
    /// Reads what [`fmt::Display`] writes, and hashes any other name.
    pub fn named(name: &str) -> Self {
        match u128::from_str_radix(name, 16) {
            Ok(number) if name.len() == 32 => Self([3, 2, 1, 0].map(|at| (number >> (32 * at)) as u32)),
            _ => blake3::hash(name.as_bytes()).into(),
        }
    }
}

impl fmt::Display for ShotKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0.iter().fold(0u128, |number, &word| number << 32 | u128::from(word)))
    }
}

/// A tag of a keyword list, or a person of a roster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub tag: Tag,
    /// Its ancestors in the hierarchy, from the root. Empty for a homonym: see [`Entry::senses`].
    pub parents: Vec<String>,
    /// Other names of the entry: its [synonyms](Entry::synonyms), and the full path of each sense of a homonym.
    pub aliases: Vec<Tag>,
    pub person: Option<Person>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub surname: String,
    /// A team's name or colour, or the letters of a code such as `r7`.
    pub team: String,
    /// The shirt number, or [`Person::DOUBLE_ZERO`].
    pub number: Option<u32>,
}

impl Person {
    /// The `number` of shirt 00, which is another shirt than 0.
    pub const DOUBLE_ZERO: u32 = u32::MAX;

    /// The number as it is printed on the shirt.
    pub fn format_number(&self) -> Option<String> {
        self.number.map(|number| if number == Self::DOUBLE_ZERO { "00".to_owned() } else { number.to_string() })
    }
}

impl Entry {
    pub fn keyword(tag: Tag) -> Self {
        Self { tag, parents: Vec::new(), aliases: Vec::new(), person: None }
    }

    /// A word that a list has at several positions. A list holds one entry for each word, so the entry is flat and
    /// has the paths as aliases: `Food|turkey`, or `|Turkey` at the root. No spoken word matches those.
    pub fn homonym(tag: Tag, senses: &[Sense]) -> Self {
        let paths = senses.iter().map(|sense| Tag::new(format!("{}|{}", sense.parents.join("|"), sense.tag)));
        Self { aliases: paths.collect(), ..Self::keyword(tag) }
    }

    /// The senses of a [homonym](Self::homonym), or else the entry's only sense.
    pub fn senses(&self) -> Vec<Sense> {
        let mut senses = Vec::new();
        for (parents, word) in self.aliases.iter().filter_map(|alias| alias.spelling().rsplit_once('|')) {
            let tag = Tag::new(word);
            if tag == self.tag {
                senses.push(Sense { tag, parents: parents.split_terminator('|').map(str::to_owned).collect() });
            }
        }
        if senses.is_empty() {
            senses.push(Sense { tag: self.tag.clone(), parents: self.parents.clone() });
        }
        senses
    }

    /// Other things to say for it: synonyms, a nickname.
    pub fn synonyms(&self) -> impl Iterator<Item = &Tag> {
        self.aliases.iter().filter(|alias| !alias.key().contains('|'))
    }
}

/// Of two events about one thing, that with the later logical clock wins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A shot has a tag, or has it no more.
    Shot {
        shot: ShotKey,
        tag: Tag,
        present: bool,
    },
    /// How the user writes a tag, and where it stands in their hierarchy.
    Spelling {
        tag: Tag,
        parents: Vec<String>,
    },
    Entry {
        list: String,
        entry: Entry,
    },
    Switch {
        list: String,
        on: bool,
    },
    /// The recognizer wrote `heard` when the user said `tag`.
    Misheard {
        heard: Tag,
        tag: Tag,
    },
    /// All that came before about the tag with this hash is void. The text itself is not kept.
    ForgetTag {
        hash: String,
    },
    ForgetList {
        hash: String,
    },
    ForgetAll,
    /// The user's team gets this list, or gets it no more.
    Share {
        list: String,
        shared: bool,
    },
}

impl Event {
    pub const LARGEST: usize = 64 << 10;

    /// Its number of bytes in a log.
    pub fn size(&self) -> usize {
        postcard::serialized_size(self).expect("plain data always encodes")
    }

    /// Whether a server takes it.
    pub fn is_well_formed(&self) -> bool {
        let has_text = match self {
            Self::Shot { tag, .. }
            | Self::Spelling { tag, .. }
            | Self::Misheard { tag, .. }
            | Self::Entry { entry: Entry { tag, .. }, .. } => !tag.key().is_empty(),
            Self::ForgetTag { hash } | Self::ForgetList { hash } => {
                hash.len() == 32 && hash.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
            }
            _ => true,
        };
        has_text && self.size() <= Self::LARGEST
    }

    pub fn forgets(&self) -> bool {
        matches!(self, Self::ForgetTag { .. } | Self::ForgetList { .. } | Self::ForgetAll)
    }
}

/// What a tombstone holds in place of a tag's key or a list's name.
pub fn tombstone(text: &str) -> String {
    blake3::hash(crate::tag::key(text).as_bytes()).to_hex()[..32].to_owned()
}
