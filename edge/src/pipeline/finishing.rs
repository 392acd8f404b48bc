//! What follows an answer: the record, the keywords in the files, and what the profile may learn.

use std::sync::Arc;

use anyhow::Result;
use saytag_common::{Candidate, Slot, tag};

use super::{Listened, Pipeline, Task};
use crate::card::{Shot, ShotId};
use crate::catalog::Entry;
use crate::keywording::{Keywording, create_change};
use crate::report::{Event, Failure, Tagged};
use crate::store::{Answer, Outgoing, Record, Store, Waiting, Write};

/// The profile learns from our own tags only if the audio alone makes them this probable.
const MIN_SELF_TRAINING_PROBABILITY: f32 = 0.9;

pub struct Finisher<'a> {
    pub pipeline: &'a Pipeline<'a>,
    /// It may block for as long as a client does not read, so it is never called under the store's write lock.
    pub report: &'a mut dyn FnMut(Event),
}

/// The result of a task's memos.
struct Recognition<'a> {
    task: &'a Task,
    answer: Arc<Answer>,
    /// The subscribed words' scores. `None` if the answer is from an earlier run.
    spotted: Option<Vec<Candidate>>,
}

impl Finisher<'_> {
    /// For a memo that could not be heard. The desk is told, since anything may have been said.
    pub fn fail(&mut self, failure: Failure) -> Result<()> {
        let Pipeline { store, settings, account, .. } = self.pipeline;
        if let (Some(store), Some(account), true) = (store, account, settings.triage) {
            store.commit(Outgoing::unread(&failure.path).iter().map(|post| Write::Post(account, post)))?;
        }
        (self.report)(Event::Failed(failure));
        Ok(())
    }

    pub fn finish(&mut self, task: &Task, Listened { answer, spotted }: Listened) -> Result<()> {
        let recognition = Recognition { task, answer: Arc::new(answer), spotted };
        self.run_locked(|pipeline, events| {
            for shot in &task.shots {
                pipeline.commit_shot(&recognition, shot, events)?;
            }
            match pipeline.store {
                Some(store) => pipeline.retract_time_pairs(task, store, events),
                None => Ok(()),
            }
        })
    }

    /// Runs `operation` under the store's write lock, and then reports the events that it has collected.
    pub(super) fn run_locked<T>(
        &mut self,
        operation: impl FnOnce(&Pipeline, &mut Vec<Event>) -> Result<T>,
    ) -> Result<T> {
        let mut events = Vec::new();
        let result = {
            let _write_guard = self.pipeline.store.map(Store::turn_to_write);
            operation(self.pipeline, &mut events)
        };
        events.into_iter().for_each(&mut *self.report);
        result
    }
}

impl Pipeline<'_> {
    fn commit_shot(&self, recognition: &Recognition, shot: &(Shot, ShotId), events: &mut Vec<Event>) -> Result<()> {
        let Recognition { task, answer, spotted } = recognition;
        let (files, id) = shot;
        let is_new = spotted.is_some();
        let keywording = Keywording::read(files, &self.settings);
        let mut profile_id = keywording.recorded_id().unwrap_or(*id);
        let records = match self.store {
            Some(store) => {
                if keywording.recorded_id().is_none() {
                    profile_id = task.find_former_id(store, shot)?.unwrap_or(*id);
                }
                self.store_record(store, recognition, shot, profile_id, &keywording)?
            }
            None => vec![Record { answer: Answer::clone(answer), ..Record::default() }],
        };

        let mut change = create_change(&records, &self.vocabulary.models.personal);
        // A second memo that is paired by name does not settle the first one's pair.
        if task.by_time || records.len() == 1 {
            change.is_paired_by_time = Some(task.by_time);
        }
        let result = keywording.write(&change, profile_id, self.store)?;
        if let Some(store) = self.store {
            let mut wrong_tags = result.keywords.removed();
            if is_new {
                wrong_tags.extend(change.withdrawn);
            }
            self.edge.knowledge.unlearn(store, profile_id, &wrong_tags)?;
            self.edge.catalog.note(Entry::read(files, *id, &records));
        }
        events.extend(result.notes.into_iter().map(Event::Note));
        for photo in &result.photos {
            events.push(match &photo.has_changed {
                Ok(has_changed) => Event::Tagged(Tagged {
                    is_paired_by_time: task.by_time,
                    ..Tagged::new(photo, answer, &result.keywords, is_new || *has_changed)
                }),
                Err(failure) => Event::Failed(failure.clone()),
            });
        }
        Ok(())
    }

    /// Commits the answer together with its queue entries and profile updates. Returns all records of the shot.
    fn store_record(
        &self,
        store: &Store,
        Recognition { task, answer, spotted }: &Recognition,
        shot: &(Shot, ShotId),
        profile_id: ShotId,
        keywording: &Keywording,
    ) -> Result<Vec<Record>> {
        let Some(spotted) = spotted else { return task.record(store, shot, answer, Vec::new()) };
        let keywords = keywording.keywords();
        let mut certain_tags = Vec::new();
        if !self.is_heard_again(store, keywords, answer)? {
            let certain_slots = answer.slots.iter().filter(|slot| is_certain(slot, &answer.transcript));
            certain_tags.extend(certain_slots.filter_map(|slot| slot.tag.as_ref()).map(|tag| keywords.spell(tag)));
        }
        let lessons = self.edge.knowledge.news(store, profile_id, &certain_tags, true)?;
        let post = self.settings.triage.then(|| Outgoing::heard(&shot.0, task.hash, answer, spotted));

        let mut writes: Vec<Write> = lessons.iter().map(Write::Learn).collect();
        if let Some(account) = &self.account {
            writes.extend(post.iter().map(|post| Write::Post(account, post)));
            if answer.awaits_rescoring() {
                let preview = self.sends_preview(answer);
                let waiting = Waiting { shot: shot.1, memo: task.hash, embed: self.settings.embed, preview };
                writes.push(Write::Wait(account, waiting));
            }
        }
        task.record(store, shot, answer, writes)
    }
}

/// A name that was found by its sound is not in the transcript, and so never certain.
fn is_certain(slot: &Slot, transcript: &str) -> bool {
    let best = slot.candidates.first().filter(|best| slot.tag.as_ref() == Some(&best.tag));
    best.is_some_and(|best| {
        best.log_prob.exp() >= MIN_SELF_TRAINING_PROBABILITY && tag::key(transcript).contains(best.tag.key())
    })
}
