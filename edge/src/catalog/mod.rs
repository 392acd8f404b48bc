//! The photos that saytag has tagged, corrected or learned, for search and review.
//!
//! It is derived from the files and the store, and has a lock of its own, so that a search waits for nobody.

mod damage;
mod entry;
mod index;
mod journal;
mod pattern;
mod period;
mod search;
mod spreadsheet;
mod terms;
mod word_forms;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use saytag_common::Tag;
use saytag_files::home::{self, Lock};

use self::damage::guarded;
pub use self::entry::Entry;
use self::index::Index;
use self::journal::Journal;
use self::pattern::SynonymCache;
pub use self::period::Period;
pub use self::search::{Cursor, Found, Query, Results};
pub use self::spreadsheet::write_csv;
use crate::card::{Shot, ShotId};
use crate::store::Store;
use saytag_files::locked;

/// The format's version is in the name. Another is made anew.
const FOLDER: &str = "catalog-1";
/// This file says that the store's records have been entered.
const FILLED: &str = "filled";
const LOCK: &str = "lock";
/// A long run saves after so many.
const MOST_PENDING: usize = 1000;

pub struct Catalog {
    folder: PathBuf,
    journal: Journal,
    pending: Mutex<Pending>,
    synonyms: SynonymCache,
}

#[derive(Default)]
struct Pending {
    /// The entries that could not be added to the journal. They are later than all of those that could.
    unjournaled: Vec<Entry>,
    /// Since the last save.
    noted_count: usize,
}

impl Catalog {
    pub fn of(home: &Path) -> Self {
        let folder = home.join(FOLDER);
        Self { journal: Journal::new(&folder), folder, pending: Mutex::default(), synonyms: SynonymCache::new(home) }
    }

    fn index(&self) -> Result<Option<Index>> {
        guarded(&self.folder, || Index::exists(&self.folder).then(|| Index::open(&self.folder)).transpose())
    }

    fn lock(&self) -> Result<Lock> {
        Lock::take(&self.folder.join(LOCK), || {})
    }

    fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_take(&self.folder.join(LOCK))
    }

    fn change(&self, _: &Lock, operation: impl FnOnce(Index) -> Result<()>) -> Result<()> {
        guarded(&self.folder, || {
            let index = Index::open(&self.folder)?;
            index.remove_uncommitted_files(&self.folder)?;
            operation(index)
        })
    }

    pub fn search(&self, query: &Query) -> Result<Results> {
        let synonyms = if query.words.is_empty() { Default::default() } else { self.synonyms.load()? };
        Results::of(self.index()?, &self.folder, query, &synonyms)
    }

    /// By the [`Entry::id`] of any of its photos, and as its files are now.
    pub fn get(&self, id: u64) -> Result<Option<Entry>> {
        let Some(index) = self.index()? else { return Ok(None) };
        let entry =
            guarded(&self.folder, || index.with(&[], false, Some(id))?.pop().map(|hit| index.read(hit)).transpose())?;
        let entry = entry.filter(|entry| entry.photos().any(|photo| Entry::id_of(photo) == id));
        Ok(entry.and_then(|entry| if entry.is_current() { Some(entry) } else { entry.read_again() }))
    }

    /// The earlier and the current id of each of these shots that is at the same path with the same keywords, but
    /// has a new id, as after a correction of its capture time.
    pub fn find_changed_ids(&self, entries: &[Entry]) -> Result<Vec<(ShotId, ShotId)>> {
        let Some(index) = self.index()? else { return Ok(Vec::new()) };
        let current_ids: HashSet<ShotId> = entries.iter().map(|entry| entry.shot).collect();
        guarded(&self.folder, || {
            let mut changed_ids = Vec::new();
            for entry in entries {
                let Some(hit) = index.with(&[], false, Some(entry.id()))?.pop() else { continue };
                let earlier = index.read(hit)?;
                if !current_ids.contains(&earlier.shot) && earlier.keywords == entry.keywords {
                    changed_ids.push((earlier.shot, entry.shot));
                }
            }
            Ok(changed_ids)
        })
    }

    /// Keeps it until [`Self::save`]. If this process is killed before, the next one enters it.
    pub fn note(&self, entry: Option<Entry>) {
        let Some(entry) = entry else { return };
        let mut pending = locked(&self.pending);
        let is_journaled = pending.unjournaled.is_empty()
            && matches!(self.try_lock(), Ok(Some(lock)) if self.journal.append(&lock, &entry).is_ok());
        if !is_journaled {
            pending.unjournaled.push(entry);
        }
        pending.noted_count += 1;
        if pending.noted_count.is_multiple_of(MOST_PENDING) {
            // The final save reports a failure.
            self.save_pending(&mut pending).ok();
        }
    }

    /// Enters what has been noted, also by a process that was killed or could not write the index.
    pub fn save(&self) -> Result<()> {
        let mut pending = locked(&self.pending);
        self.save_pending(&mut pending).inspect_err(|_| pending.unjournaled.truncate(MOST_PENDING))
    }

    fn save_pending(&self, pending: &mut Pending) -> Result<()> {
        self.enter(pending.unjournaled.clone())?;
        *pending = Pending::default();
        Ok(())
    }

    /// Enters the journal, and then `entries`. It writes nothing if nothing is new.
    pub fn enter(&self, entries: Vec<Entry>) -> Result<()> {
        if entries.is_empty() && !self.journal.exists() {
            return Ok(());
        }
        self.commit(&self.lock()?, entries)
    }

    fn commit(&self, lock: &Lock, entries: Vec<Entry>) -> Result<()> {
        self.change(lock, |index| {
            let mut moved_entries = Vec::new();
            let mut new_entries = Vec::new();
            let mut changed_shots = HashSet::new();
            for mut entry in self.journal.read_entries(lock)?.into_iter().chain(entries) {
                let earlier = index.of_shot(entry.shot)?;
                earlier.iter().for_each(|old| entry.inherit(old));
                if changed_shots.contains(&entry.shot) || !earlier.contains(&entry) {
                    moved_entries.extend(earlier.into_iter().filter(|old| !old.photos().any(Path::exists)));
                    changed_shots.insert(entry.shot);
                    new_entries.push(entry);
                }
            }
            if !new_entries.is_empty() {
                index.write(&moved_entries, &new_entries, false)?;
            }
            self.journal.clear(lock)
        })
    }

    /// Erases it if it does not open because of damage, and enters a journal that an earlier process has left.
    /// Any other failure shows at its next use.
    pub fn checked(self) -> Self {
        self.index().ok();
        if self.journal.exists()
            && let Ok(Some(lock)) = self.try_lock()
        {
            self.commit(&lock, Vec::new()).ok();
        }
        self
    }

    pub fn is_filled(&self) -> bool {
        self.folder.join(FILLED).exists()
    }

    /// Enters the shots of the store, once.
    pub fn fill(&self, store: &Store) -> Result<()> {
        if self.is_filled() {
            return Ok(());
        }
        for id in store.shots()? {
            let records = store.records(id)?;
            let records = records.iter().map(|(_, record)| record);
            for record in records.clone() {
                self.note(Shot::find(&record.photos, id).and_then(|shot| Entry::read(&shot, id, records.clone())));
            }
        }
        self.save().and(home::create(&self.folder))?;
        Ok(std::fs::write(self.folder.join(FILLED), "")?)
    }

    /// Erases these tags, or with `None` every entry.
    pub fn forget(&self, tags: Option<&[Tag]>) -> Result<()> {
        if !Index::exists(&self.folder) && !self.journal.exists() {
            return Ok(());
        }
        let lock = self.lock()?;
        self.commit(&lock, Vec::new())?;
        self.change(&lock, |index| {
            let (mut gone, mut new) = (Vec::new(), Vec::new());
            for hit in index.with(&[], false, None)? {
                let old = index.read(hit)?;
                let mut entry = old.clone();
                tags.into_iter().flatten().for_each(|tag| entry.forget(tag));
                gone.extend(tags.is_none().then(|| old.clone()));
                new.extend((entry != old).then_some(entry));
            }
            index.write(&gone, &new, true).and_then(|()| index.tidy())
        })
    }
}
