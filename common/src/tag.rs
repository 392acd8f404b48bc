//! A tag: one spelling to write, and one key to compare.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub const LONGEST: usize = 200;
/// Programs keep notes to themselves under these roots.
const HOUSEKEEPING: [&str; 4] = ["darktable", "_digikam_internal_tags_", "_digikam_root_tag_", "shotwell"];

#[derive(Debug, thiserror::Error)]
pub enum BadTag {
    #[error("the tag or name is empty")]
    Empty,
    #[error("it is longer than {LONGEST} letters, too long for a tag")]
    Long,
    #[error("it holds characters that are not text")]
    NotText,
}

/// Two tags are equal if they differ only in letter case, spacing or Unicode composition.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Tag {
    spelling: String,
    key: String,
}

impl Tag {
    pub fn new(spelling: impl Into<String>) -> Self {
        let spelling = spelling.into();
        Self { key: key(&spelling), spelling }
    }

    /// A tag as a person typed it, with its spacing mended.
    pub fn typed(text: &str) -> Result<Self, BadTag> {
        let text = text.replace(['\u{200b}', '\u{feff}'], "").split_whitespace().collect::<Vec<_>>().join(" ");
        match () {
            _ if text.is_empty() => Err(BadTag::Empty),
            _ if text.chars().count() > LONGEST => Err(BadTag::Long),
            _ if text.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER) => Err(BadTag::NotText),
            _ => Ok(Self::new(text)),
        }
    }

    pub fn is_housekeeping(&self) -> bool {
        let is_machine_tag = self.key.split_once(':').is_some_and(|(_, rest)| rest.contains('='));
        is_machine_tag || self.key.split_once(['|', '/']).is_some_and(|(root, _)| HOUSEKEEPING.contains(&root))
    }

    /// Whether a person could have meant it as a keyword.
    pub fn is_keyword(&self) -> bool {
        Self::typed(&self.spelling).is_ok() && !self.is_housekeeping()
    }

    pub fn spelling(&self) -> &str {
        &self.spelling
    }

    pub fn key(&self) -> &str {
        &self.key
    }
}

/// The form in which models and tries hold a text.
pub fn key(text: &str) -> String {
    let spaced = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if spaced.is_ascii() {
        return spaced.to_ascii_lowercase();
    }
    caseless::default_case_fold_str(&spaced.nfd().collect::<String>()).nfc().collect()
}

/// A key without its diacritics, by which a spoken word is matched to the user's spelling of it.
pub fn strip_accents(key: &str) -> String {
    const COMBINING_DIACRITICS: std::ops::RangeInclusive<char> = '\u{300}'..='\u{36f}';
    key.nfd().filter(|character| !COMBINING_DIACRITICS.contains(character)).nfc().collect()
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Tag {}

impl Hash for Tag {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl From<String> for Tag {
    fn from(spelling: String) -> Self {
        Self::new(spelling)
    }
}

impl From<Tag> for String {
    fn from(tag: Tag) -> Self {
        tag.spelling
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_spacing_and_composition_make_no_new_tag() {
        assert_eq!(Tag::new("Zürich"), Tag::new("ZU\u{308}RICH"));
        assert_eq!(Tag::new(" New  York"), Tag::new("new york"));
        assert_ne!(Tag::new("Zürich"), Tag::new("Zurich"));
        assert_eq!(Tag::new("ZU\u{308}RICH").spelling(), "ZU\u{308}RICH");
    }
}
