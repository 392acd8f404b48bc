//! Makes a record that was lost with a damaged store again from the shot's sidecars, without listening.

use std::time::Duration;

use anyhow::Result;
use saytag_common::choose::DOUBTFUL;
use saytag_common::{Candidate, Slot, Tag, tag};
use saytag_files::xmp::Keywords;

use super::{Pipeline, Task};
use crate::card::Stamp;
use crate::catalog::Entry;
use crate::keywording::Keywording;
use crate::store::{Answer, Store};

/// A shot this young may have waited for triage in the lost outbox. It is heard and posted again, and the feed takes it once.
const MAY_BE_UNSENT: Duration = Duration::from_secs(7 * 24 * 3600);
/// Stands for the model in such a shot's record, until a run with triage has heard it.
const UNSENT: &str = "sidecar";

/// Its candidates are lost, so it is shown for review.
fn bare(tag: &Tag) -> Slot {
    let candidates = vec![Candidate { tag: tag.clone(), log_prob: DOUBTFUL.ln() }];
    Slot { tag: Some(tag.clone()), confidence: DOUBTFUL, candidates }
}

impl Pipeline<'_> {
    pub(super) fn restored(&self, task: &Task, store: &Store) -> Result<Option<Answer>> {
        let (Some(lost), (shot, id)) = (store.lost()?, &task.shots[0]) else { return Ok(None) };
        if !store.records(*id)?.is_empty() {
            return Ok(task.recorded(store, UNSENT)?.filter(|_| !self.settings.triage));
        }
        let sidecars = shot.files.iter().flat_map(|file| &file.sidecars).filter_map(|path| Stamp::of_file(path));
        let Some(written) = sidecars.map(|Stamp(_, date)| date).max() else { return Ok(None) };
        // A sidecar speaks for the memos that are older than it.
        let speaks = written <= lost && task.memos.iter().all(|(_, Stamp(_, recorded))| *recorded <= written);
        let is_young = written + MAY_BE_UNSENT > lost;
        if !speaks || (is_young && self.settings.triage) {
            return Ok(None);
        }
        let Ok(keywords) = Keywording::read(shot, &self.settings).into_keywords() else { return Ok(None) };
        let Some(transcript) = keywords.transcript.clone() else { return Ok(None) };
        let entry = Entry::new(shot, *id, &keywords).and_then(|entry| self.edge.catalog.get(entry.id()).ok()?);
        let mut slots = entry.filter(|entry| entry.shot == *id).map_or_else(Vec::new, |entry| entry.slots().to_vec());
        // The catalog lacks the words that were forgotten.
        let (said, written) = (tag::key(&transcript), keywords.written());
        let lacks = |tag: &&Tag| said.contains(tag.key()) && slots.iter().all(|slot| slot.tag.as_ref() != Some(tag));
        let missing: Vec<Slot> = written.iter().filter(|tag| slots.is_empty() || lacks(tag)).map(bare).collect();
        slots.extend(missing);
        let model = if is_young { UNSENT.to_owned() } else { self.options.listeners() };
        Ok(Some(Answer { model, transcript, slots, ..Answer::default() }))
    }

    /// The profile has had its lesson from such a memo, and may have been told to forget it.
    pub(super) fn is_heard_again(&self, store: &Store, keywords: &Keywords, answer: &Answer) -> Result<bool> {
        let is_in_files = answer.tags().all(|tag| keywords.is_known(tag));
        Ok(!self.options.redo && is_in_files && store.lost()?.is_some())
    }
}
