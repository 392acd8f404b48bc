//! N-best lists, and what is chosen from them.

use serde::{Deserialize, Serialize};

use crate::Tag;

const SURE: f32 = 0.9;

/// One thing that the speaker may have said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub tag: Tag,
    /// The recognizer's natural logarithm of its probability.
    pub log_prob: f32,
}

impl Candidate {
    pub fn new(tag: &str, log_prob: f32) -> Self {
        Self { tag: Tag::new(tag), log_prob }
    }
}

/// One spoken tag: its N-best list, and the choice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// `None` is the paper's null: no candidate is believed.
    pub tag: Option<Tag>,
    /// The probability that the best candidate is what was said.
    pub confidence: f32,
    pub candidates: Vec<Candidate>,
}

impl Slot {
    /// Such a slot is worth more evidence, or a person's look.
    pub fn is_doubtful(&self) -> bool {
        self.tag.is_none() || self.confidence < SURE
    }
}
