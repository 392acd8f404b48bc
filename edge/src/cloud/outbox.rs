//! Answers that the cloud did not see in time: it rescores them later, and the files follow.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;
use saytag_common::personal::Personal;
use saytag_files::xmp::Keywords;
use saytag_proto::v1::RescoreResponse;

use super::{Cloud, Synced};
use crate::card::{Shot, ShotId};
use crate::catalog::{Catalog, Entry};
use crate::keywording::{Keywording, create_change};
use crate::knowledge::Knowledge;
use crate::report::{Event, Tagged};
use crate::settings::Settings;
use crate::store::{Answer, Record, Store, Waiting, Write};

/// So many go in one round trip.
const BATCH: usize = 64;
const BATCH_WITH_PREVIEWS: usize = 4;

pub struct Outbox<'a> {
    pub cloud: &'a Cloud,
    pub store: &'a Store,
    pub knowledge: &'a Knowledge,
    pub catalog: &'a Catalog,
    pub personal: &'a Personal,
    pub settings: &'a Settings,
    /// Gets the photos whose tags change, and those that cannot be written.
    pub report: &'a mut dyn FnMut(Event),
}

impl Outbox<'_> {
    /// A shot whose files cannot be written stays in the queue for the next call.
    pub fn drain(&mut self, drained: &mut Synced) -> Result<()> {
        let cloud = self.cloud;
        let mut failed = HashSet::new();
        loop {
            let mut waiting = self.store.waiting(&cloud.account.id, BATCH + failed.len())?;
            waiting.retain(|entry| !failed.contains(&(entry.shot, entry.memo)));
            waiting.truncate(if waiting.iter().any(|each| each.preview) { BATCH_WITH_PREVIEWS } else { BATCH });
            if waiting.is_empty() {
                return Ok(());
            }
            let question = |each: &Waiting| {
                let record = self.store.record(each.shot, each.memo)?.filter(|record| record.answer.awaits_rescoring());
                let Some(record) = record else { return Ok(Default::default()) };
                let shot = each.preview.then(|| Shot::find(&record.photos, each.shot)).flatten();
                Ok(record.answer.question(self.personal, shot.as_ref().map(Shot::path)))
            };
            let questions: Vec<_> = waiting.iter().map(question).collect::<Result<_>>()?;
            let ask = async || {
                cloud
                    .tags()
                    .rescore_stream(futures::stream::iter(questions.clone()))
                    .await?
                    .into_inner()
                    .try_collect()
                    .await
            };
            let responses: Vec<RescoreResponse> =
                crate::runtime().block_on(cloud.call(ask)).map_err(|status| cloud.error(status))?;
            for (each, response) in
                waiting.iter().zip(responses.into_iter().chain(std::iter::repeat(Default::default())))
            {
                let events = self.apply(each, response, drained)?;
                if events.iter().any(|event| matches!(event, Event::Failed(_))) {
                    failed.insert((each.shot, each.memo));
                }
                events.into_iter().for_each(&mut *self.report);
            }
        }
    }

    /// Returns the events to report once the store's write lock is released.
    fn apply(&self, waiting: &Waiting, response: RescoreResponse, drained: &mut Synced) -> Result<Vec<Event>> {
        let &Waiting { shot: id, memo, embed, .. } = waiting;
        let _write_guard = self.store.turn_to_write();
        let dequeue = || self.store.commit([Write::Waited(&self.cloud.account.id, id, memo)]);
        let Some(mut record) = self.store.record(id, memo)? else { return dequeue().map(|()| Vec::new()) };
        let Some(shot) = Shot::find(&record.photos, id) else {
            drained.out_of_reach += 1;
            return dequeue().map(|()| Vec::new());
        };
        let settings = Settings { embed: embed || self.settings.embed, ..self.settings.clone() };
        let keywording = Keywording::read(&shot, &settings);
        // A record that is the cloud's already is here because its files were not written.
        if let Some(new) = record.answer.rescored(response, self.personal).filter(|_| record.answer.awaits_rescoring())
        {
            let new = keep_edited_slots(&record.answer, new, keywording.keywords());
            record.withdrawn.extend(record.answer.tags().filter(|tag| new.tags().all(|kept| kept != *tag)).cloned());
            record.answer = new;
            self.store.commit([Write::Record(id, memo, Some(&record))])?;
            drained.rescored += 1;
        }
        let events = self.write(&shot, id, record.answer, &keywording)?;
        if events.iter().all(|event| !matches!(event, Event::Failed(_))) {
            dequeue()?;
        }
        Ok(events)
    }

    fn write(&self, shot: &Shot, id: ShotId, answer: Answer, keywording: &Keywording) -> Result<Vec<Event>> {
        let records: Vec<Record> = self.store.records(id)?.into_iter().map(|(_, record)| record).collect();
        let change = create_change(&records, self.personal);
        let profile_id = keywording.recorded_id().unwrap_or(id);
        let unlearned = change.withdrawn.iter().filter(|tag| !keywording.keywords().is_edited_by_person(tag));
        self.knowledge.unlearn(self.store, profile_id, unlearned)?;
        let result = keywording.write(&change, profile_id, Some(self.store))?;
        self.catalog.note(Entry::read(shot, id, &records));

        let answer = Arc::new(answer);
        let mut events: Vec<Event> = result.notes.into_iter().map(Event::Note).collect();
        for photo in &result.photos {
            match &photo.has_changed {
                Ok(true) => events.push(Event::Tagged(Tagged::new(photo, &answer, &result.keywords, true))),
                Ok(false) => {}
                Err(failure) => events.push(Event::Failed(failure.clone())),
            }
        }
        Ok(events)
    }
}

/// A slot stays as it was if a person has confirmed or removed any of its candidates.
fn keep_edited_slots(old: &Answer, mut new: Answer, keywords: &Keywords) -> Answer {
    for (old, new) in old.slots.iter().zip(&mut new.slots) {
        if old.candidates.iter().any(|candidate| keywords.is_edited_by_person(&candidate.tag)) {
            *new = old.clone();
        }
    }
    new
}
