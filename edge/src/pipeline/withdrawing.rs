//! Takes tags out of files that turn out not to be their shot's.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::{Pipeline, Task};
use crate::card::{self, Listing, MemoTime, Shot, ShotId};
use crate::catalog::Entry;
use crate::keywording::{Change, Keywording, create_change};
use crate::report::{Event, Failure};
use crate::store::{MemoHash, Record, Store, Write};

/// A memo that overtakes its photo arrives at most this long before it.
const MAX_MEMO_LEAD: Duration = Duration::from_secs(120);
/// A memo that was recorded within this time after a photo was taken is not that of an earlier photo.
const MAX_RECORDING_DELAY_SECONDS: f64 = 600.0;

impl Pipeline<'_> {
    /// A photo that has taken the name of a deleted one finds that one's sidecars, and perhaps its memo. This
    /// replaces the sidecars, and returns whether the memo is the deleted photo's.
    pub(super) fn clear_reused_names(&self, task: &Task, events: &mut Vec<Event>) -> Result<bool> {
        let Some(store) = self.store else { return Ok(false) };
        for (shot, id) in &task.shots {
            let Some(former) = store.holder(shot.path())?.filter(|former| former.shot != *id) else { continue };
            let Some(current) = task.holder(shot, *id, shot.path()) else { continue };
            // A corrected clock changes the time, and an edit the picture. Where there is no time, the memo tells.
            let has_other_time = match current.taken {
                Some(_) => current.taken != former.taken,
                None => current.memo != former.memo,
            };
            if !has_other_time || current.picture == former.picture {
                continue;
            }
            let former_records = store.records(former.shot)?;
            let withdrawn: Vec<_> =
                former_records.iter().flat_map(|(_, record)| record.answer.tags()).cloned().collect();
            let mut keywording = Keywording::read(shot, &self.settings);
            // A ledger of format 1 has no identity. One without the former shot's tags came with this photo.
            if withdrawn.iter().any(|tag| keywording.keywords().is_known(tag)) {
                keywording = Keywording::read_after_name_reuse(shot, &self.settings);
            }
            // The ledger's hash of the image also outlasts a change of the Exif within a RAW file.
            if let Some(recorded_id) = keywording.recorded_id()
                && store.record(recorded_id, task.hash)?.is_some()
            {
                continue;
            }
            // The shot may have brought its own sidecar, or been here before, as on two cards that share a path.
            if keywording.recorded_id().is_none() && store.records(*id)?.is_empty() {
                let change = Change { withdrawn, transcript: Some(String::new()), ..Change::default() };
                write_change(&keywording, &change, *id, store, events)?;
            }
            let memo = &task.memos[0].0;
            if former.memo != task.hash || card::name(memo) != card::name(shot.path()) {
                continue;
            }
            match store.record(former.shot, task.hash)? {
                Some(record) if has_overtaken_photo(task, shot, &record) => {
                    self.edge.knowledge.unlearn(store, former.shot, record.answer.tags())?;
                    store.commit([Write::Record(former.shot, task.hash, None)])?;
                }
                _ if self.options.redo => {}
                _ => {
                    let cause =
                        "it was recorded for an earlier photo of that name; delete it, or give --redo to use it";
                    events.push(Event::Unpaired(Failure::new(memo, anyhow!(cause))));
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A memo that went to a photo by its time leaves it when a better photo has arrived.
    pub(super) fn retract_time_pairs(&self, task: &Task, store: &Store, events: &mut Vec<Event>) -> Result<()> {
        let current_photos = task.absolute_photos();
        let earlier_photos = store.guesses(task.hash)?;
        let is_recorded =
            earlier_photos == current_photos && store.has_clock_offset(task.hash)? == task.has_clock_offset;
        if is_recorded || (earlier_photos.is_empty() && !task.by_time) {
            return Ok(());
        }
        let former_photos = earlier_photos.iter().filter(|photo| !current_photos.contains(photo));
        let former_shots = find_shots(&former_photos.map(PathBuf::from).collect::<Vec<_>>());
        // The frames that an earlier `--burst` added have lost nothing.
        if !former_shots.is_empty() && current_photos.iter().any(|photo| earlier_photos.contains(photo)) {
            return Ok(());
        }
        let mut is_retracted = true;
        for (shot, id) in &former_shots {
            if task.shots.iter().all(|(_, current_id)| current_id != id) {
                is_retracted &= self.retract_memo(task.hash, shot, *id, store, events)?;
            }
        }
        // Otherwise the earlier pair stays on record, and the next run tries again.
        if is_retracted {
            let has_offset = Write::HasClockOffset(task.hash, task.has_clock_offset);
            store.commit([Write::Guesses(task.hash, &current_photos), has_offset])?;
        }
        Ok(())
    }

    /// The same, for a memo that was paired before further memos showed that the camera's clock is off.
    pub(super) fn retract_refused_memo(&self, memo: &Path, events: &mut Vec<Event>) -> Result<()> {
        let Some(store) = self.store else { return Ok(()) };
        let mut hasher = blake3::Hasher::new();
        let Ok(hasher) = File::open(memo).and_then(|file| hasher.update_reader(file)) else { return Ok(()) };
        let hash = MemoHash::from(&*hasher);
        let earlier_photos: Vec<PathBuf> = store.guesses(hash)?.into_iter().map(PathBuf::from).collect();
        if earlier_photos.is_empty() || store.has_clock_offset(hash)? {
            return Ok(());
        }
        let mut is_retracted = true;
        for (shot, id) in find_shots(&earlier_photos) {
            is_retracted &= self.retract_memo(hash, &shot, id, store, events)?;
            let photo = shot.path().display();
            events.push(Event::Note(format!("The tags of {} are withdrawn from {photo}.", memo.display())));
        }
        store.commit(is_retracted.then_some(Write::Guesses(hash, &[])))
    }

    /// Returns whether all the shot's files could be written.
    fn retract_memo(
        &self,
        hash: MemoHash,
        shot: &Shot,
        id: ShotId,
        store: &Store,
        events: &mut Vec<Event>,
    ) -> Result<bool> {
        let mut records = store.records(id)?;
        for (_, record) in records.iter_mut().filter(|(memo, _)| *memo == hash) {
            let answer = std::mem::take(&mut record.answer);
            record.withdrawn.extend(answer.tags().cloned());
        }
        let mut change = create_change(records.iter().map(|(_, record)| record), &self.vocabulary.models.personal);
        records.retain(|(memo, _)| *memo != hash);
        if records.is_empty() {
            change.is_paired_by_time = Some(false);
        }
        let keywording = Keywording::read(shot, &self.settings);
        let profile_id = keywording.recorded_id().unwrap_or(id);
        self.edge.knowledge.unlearn(store, profile_id, &change.withdrawn)?;
        if !write_change(&keywording, &change, profile_id, store, events)? {
            return Ok(false);
        }
        store.commit([Write::Record(id, hash, None)])?;
        self.edge.catalog.note(Entry::read(shot, id, records.iter().map(|(_, record)| record)));
        Ok(true)
    }
}

/// Returns whether all files could be written.
fn write_change(
    keywording: &Keywording,
    change: &Change,
    id: ShotId,
    store: &Store,
    events: &mut Vec<Event>,
) -> Result<bool> {
    let result = keywording.write(change, id, Some(store))?;
    let is_written = result.photos.iter().all(|photo| photo.has_changed.is_ok());
    events.extend(result.notes.into_iter().map(Event::Note));
    events.extend(result.photos.into_iter().filter_map(|photo| photo.has_changed.err()).map(Event::Failed));
    Ok(is_written)
}

fn find_shots(photos: &[PathBuf]) -> Vec<(Shot, ShotId)> {
    let listing = Listing::of(photos);
    let mut shots: Vec<(Shot, ShotId)> = Vec::new();
    for shot in photos.iter().filter_map(|photo| Shot::at(photo, &listing).ok()) {
        if let Ok(id) = shot.id() {
            shots.push((shot, id));
        }
    }
    shots
}

/// Whether the memo is `shot`'s, and was given to the former photo only because it arrived first.
fn has_overtaken_photo(task: &Task, shot: &Shot, former_record: &Record) -> bool {
    let (memo, memo_stamp) = &task.memos[0];
    let is_recorded_after_capture = |memo: &Path| {
        let seconds = MemoTime::of(memo).and_then(|time| time.seconds_after(&shot.capture));
        seconds.is_some_and(|seconds| (0.0..=MAX_RECORDING_DELAY_SECONDS).contains(&seconds))
    };
    let lead = shot.files[0].stamp.1.duration_since(memo_stamp.1).unwrap_or_else(|error| error.duration());
    let has_replaced_a_memo = !former_record.withdrawn.is_empty();
    is_recorded_after_capture(memo) || (has_replaced_a_memo && lead <= MAX_MEMO_LEAD)
}
