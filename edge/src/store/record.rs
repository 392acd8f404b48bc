//! What is stored about a shot and one of its memos.

use saytag_common::encoding::{self, Undecodable};
use saytag_common::hints::Hints;
use saytag_common::{Slot, Tag};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoHash(pub [u8; 16]);

/// The hasher has read the bytes of all memos that are heard together.
impl From<&blake3::Hasher> for MemoHash {
    fn from(hasher: &blake3::Hasher) -> Self {
        Self(hasher.finalize().as_bytes().as_chunks().0[0])
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ScoredBy {
    #[default]
    Edge,
    Cloud,
}

/// What a memo was taken to say.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The speech model that heard it.
    pub model: String,
    pub transcript: String,
    pub slots: Vec<Slot>,
    pub scored_by: ScoredBy,
    pub hints: Hints,
}

impl Answer {
    pub fn tags(&self) -> impl Iterator<Item = &Tag> {
        self.slots.iter().filter_map(|slot| slot.tag.as_ref())
    }

    /// The best candidate of each null.
    pub fn unwritten(&self) -> impl Iterator<Item = &Tag> {
        let nulls = self.slots.iter().filter(|slot| slot.tag.is_none());
        nulls.filter_map(|slot| Some(&slot.candidates.first()?.tag)).filter(|best| self.tags().all(|tag| tag != *best))
    }

    pub fn is_doubtful(&self) -> bool {
        self.slots.iter().any(Slot::is_doubtful)
    }

    /// Changes with the slots.
    pub fn revision(&self) -> String {
        blake3::hash(&encoding::encode(&self.slots)).to_hex()[..16].to_owned()
    }
}

/// It is stored before any file is written. Until a shot's files agree with it, their write is
/// pending, and every run that meets the shot completes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Where the files were last seen.
    pub photos: Vec<String>,
    pub memos: Vec<String>,
    pub answer: Answer,
    /// The tags of the answers that this one has replaced.
    pub withdrawn: Vec<Tag>,
}

impl Record {
    pub(super) fn from_format_1(bytes: &[u8]) -> Result<Self, Undecodable> {
        let (photos, memos, (model, transcript, slots), withdrawn) = encoding::decode(bytes)?;
        Ok(Self { photos, memos, answer: Answer { model, transcript, slots, ..Answer::default() }, withdrawn })
    }

    pub(super) fn from_format_2(bytes: &[u8]) -> Result<Self, Undecodable> {
        let (photos, memos, (model, transcript, slots, scored_by), withdrawn) = encoding::decode(bytes)?;
        Ok(Self {
            photos,
            memos,
            answer: Answer { model, transcript, slots, scored_by, ..Answer::default() },
            withdrawn,
        })
    }
}
