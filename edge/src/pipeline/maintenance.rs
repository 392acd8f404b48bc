//! Keeps the files of a shot in step when its memo is not among the run's: another application may have edited
//! them, or a new photo may have taken their name.

use anyhow::Result;

use super::Pipeline;
use crate::card::Shot;
use crate::catalog::Entry;
use crate::keywording::{Change, Keywording, create_change};
use crate::report::{Event, Failure};
use crate::store::Record;

impl Pipeline<'_> {
    pub(super) fn synchronize_files(&self, shot: &Shot, events: &mut Vec<Event>) -> Result<()> {
        // An earlier step of this run may have written them.
        let (Some(store), Some(shot)) = (self.store, shot.as_it_is_now()) else { return Ok(()) };
        let id = match shot.id() {
            Ok(id) => id,
            Err(error) => {
                events.push(Event::Failed(Failure::new(shot.path(), error)));
                return Ok(());
            }
        };
        let records: Vec<Record> = store.records(id)?.into_iter().map(|(_, record)| record).collect();
        let personal = &self.vocabulary.models.personal;
        let change = if records.is_empty() { Change::default() } else { create_change(&records, personal) };
        let keywording = Keywording::read(&shot, &self.settings);
        let profile_id = keywording.recorded_id().unwrap_or(id);
        let result = keywording.write(&change, profile_id, Some(store))?;
        events.extend(result.notes.into_iter().map(Event::Note));
        let mut has_changed = false;
        for photo in result.photos {
            match photo.has_changed {
                Ok(is_changed) => has_changed |= is_changed,
                Err(failure) => events.push(Event::Failed(failure)),
            }
        }
        if has_changed {
            self.edge.knowledge.unlearn(store, profile_id, &result.keywords.removed())?;
            self.edge.catalog.note(Entry::read(&shot, id, &records));
            events.push(Event::Note(format!("Brought the keywords of {} up to date.", shot.path().display())));
        }
        Ok(())
    }
}
