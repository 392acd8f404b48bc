//! What speaks for a memo's candidates apart from the sound and the models.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Tag;

/// Both are logarithms of odds, or about in proportion to them. Zero says nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    /// From the tags of the shots around this one.
    pub moment: f32,
    /// From the word's likeness to the picture.
    pub picture: f32,
}

/// By each tag's key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hints(pub BTreeMap<String, Hint>);

impl Hints {
    pub fn get(&self, tag: &Tag) -> Hint {
        self.0.get(tag.key()).copied().unwrap_or_default()
    }

    pub fn entry(&mut self, tag: &Tag) -> &mut Hint {
        self.0.entry(tag.key().to_owned()).or_default()
    }
}
