//! N-best lists, slots and the model, to and from their messages.

use saytag_common::counts::Row;
use saytag_common::personal::Excerpt;
use saytag_common::question::Word;
use saytag_common::{Candidate, Slot, Tag};
use tonic::Status;

use crate::v1;

pub fn words(lists: Vec<v1::CandidateList>) -> Vec<Vec<Word>> {
    let word = |candidate: v1::Candidate| (candidate.tag, candidate.log_prob);
    lists.into_iter().map(|list| list.candidates.into_iter().map(word).collect()).collect()
}

impl From<&[Candidate]> for v1::CandidateList {
    fn from(list: &[Candidate]) -> Self {
        let candidate = |each: &Candidate| v1::Candidate { tag: each.tag.to_string(), log_prob: Some(each.log_prob) };
        Self { candidates: list.iter().map(candidate).collect() }
    }
}

impl From<&[Tag]> for v1::CandidateList {
    fn from(list: &[Tag]) -> Self {
        Self { candidates: list.iter().map(|tag| v1::Candidate { tag: tag.to_string(), log_prob: None }).collect() }
    }
}

/// Without its candidates.
impl From<&Slot> for v1::Slot {
    fn from(slot: &Slot) -> Self {
        Self { confidence: Some(slot.confidence), ..slot.tag.clone().into() }
    }
}

impl From<Option<Tag>> for v1::Slot {
    fn from(tag: Option<Tag>) -> Self {
        Self { tag: tag.map(String::from), ..Self::default() }
    }
}

impl From<Excerpt> for v1::ProfileExcerpt {
    fn from(Excerpt { shares, correlations }: Excerpt) -> Self {
        let correlation = |([first, second], value): ([Tag; 2], f32)| v1::profile_excerpt::Correlation {
            first: first.into(),
            second: second.into(),
            value,
        };
        Self {
            shares: shares.into_iter().map(|(tag, share)| (tag.into(), share)).collect(),
            correlations: correlations.into_iter().map(correlation).collect(),
        }
    }
}

impl TryFrom<v1::ProfileExcerpt> for Excerpt {
    type Error = Status;

    fn try_from(v1::ProfileExcerpt { shares, correlations }: v1::ProfileExcerpt) -> Result<Self, Status> {
        let mut values = shares.values().chain(correlations.iter().map(|each| &each.value));
        if !values.all(|value| (0.0..=1.0).contains(value)) {
            return Err(Status::invalid_argument("a share or correlation of the profile is not from 0 to 1"));
        }
        Ok(Self {
            shares: shares.into_iter().map(|(tag, share)| (Tag::new(tag), share)).collect(),
            correlations: correlations
                .into_iter()
                .map(|each| ([each.first, each.second].map(Tag::new), each.value))
                .collect(),
        })
    }
}

impl From<(&str, u32, &[(u32, u32)])> for v1::ModelTag {
    fn from((tag, count, partners): (&str, u32, &[(u32, u32)])) -> Self {
        let (partners, pair_counts) = partners.iter().copied().unzip();
        Self { tag: tag.to_owned(), count, partners, pair_counts }
    }
}

impl From<v1::ModelTag> for Row {
    fn from(row: v1::ModelTag) -> Self {
        (row.tag, row.count, row.partners.into_iter().zip(row.pair_counts).collect())
    }
}
