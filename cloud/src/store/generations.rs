//! The sled database of the embedded store, and its online compaction.
//!
//! sled leaves old values in its files, so erased text leaves the disk only when the live entries are copied into
//! the next numbered directory, or *generation*. Writers go on during the copy and record the keys that they change.
//! The write lock is taken only to copy the last of those keys and to switch generations.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use anyhow::Result;
use saytag_files::database::{Database, check_room};
use saytag_files::{if_present, locked, sync_directory};
use sled::{Db, IVec};

/// sled rewrites up to 16 values at once, and a block may have 2 MiB.
pub const MIN_FREE_BYTES: u64 = 64 << 20;
/// Written last, so a generation without it is incomplete.
pub const VERSION_KEY: &str = "version";
/// Present while the files may hold an erased value.
const STALE_KEY: &str = "stale";
pub const CACHE_BYTES: u64 = 32 << 20;
/// The copy is synced in steps of this size, since a writer's fsync can wait for all dirty pages of the disk.
const COPY_STEP_BYTES: usize = 1 << 20;
/// A large value has a file, and only a pointer in the log. When a log segment (512 KiB) is full, sled deletes all
/// files that were superseded within it, and that blocks the batches of every database in the process. Padding the
/// log after each step limits a segment to the files of eight steps.
const PADDING_BYTES: usize = 64 << 10;
const PADDING_KEY: &str = "\0padding";
/// The write lock is taken once a pass without it has copied fewer bytes than this, or after so many passes.
const FINAL_PASS_BYTES: usize = 256 << 10;
const MAX_CATCH_UP_PASSES: usize = 16;
const READER_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The changes of one atomic commit. `None` removes a key.
#[derive(Default)]
pub struct Batch(Vec<(IVec, Option<IVec>)>);

impl Batch {
    pub fn insert(&mut self, key: impl Into<IVec>, value: impl Into<IVec>) {
        self.0.push((key.into(), Some(value.into())));
    }

    pub fn remove(&mut self, key: impl Into<IVec>) {
        self.0.push((key.into(), None));
    }

    /// Has the next compaction erase the values that were replaced or removed.
    pub fn mark_stale(&mut self) {
        self.insert(STALE_KEY, "");
    }
}

pub struct Generations {
    directory: PathBuf,
    current: RwLock<Arc<Database>>,
    write_lock: Mutex<()>,
    /// During a compaction, the keys that were written since they were last copied. They have a lock of their own,
    /// so that a queue of writers cannot starve the compaction.
    dirty_keys: Mutex<Option<HashSet<IVec>>>,
    /// The number of the current generation. A compaction holds this lock; readers and writers never take it.
    number: Mutex<u64>,
}

fn get_generation_path(directory: &Path, number: u64) -> PathBuf {
    directory.join(number.to_string())
}

/// This file exists while the generation is being filled, when sled may be unable to open it after a crash.
fn get_marker_path(directory: &Path, number: u64) -> PathBuf {
    directory.join(format!("{number}.incomplete"))
}

fn open_generation(directory: &Path, number: u64) -> Result<Database> {
    Database::open(&get_generation_path(directory, number), CACHE_BYTES)
}

fn remove_generation(directory: &Path, number: u64) -> Result<()> {
    if_present(fs::remove_dir_all(get_generation_path(directory, number)))?;
    if_present(fs::remove_file(get_marker_path(directory, number)))?;
    Ok(())
}

impl Generations {
    /// Opens the newest complete generation, and removes those that an interrupted compaction left.
    pub fn open(directory: &Path) -> Result<Self> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(directory)? {
            numbers.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
        }
        numbers.sort_unstable();
        while let [oldest, .., newest] = numbers[..] {
            let is_complete = !get_marker_path(directory, newest).exists()
                && open_generation(directory, newest)?.contains_key(VERSION_KEY)?;
            let obsolete = if is_complete { oldest } else { newest };
            remove_generation(directory, obsolete)?;
            numbers.retain(|number| *number != obsolete);
        }
        let number = numbers.pop().unwrap_or(1);
        Ok(Self {
            directory: directory.to_owned(),
            current: RwLock::new(Arc::new(open_generation(directory, number)?)),
            write_lock: Mutex::default(),
            dirty_keys: Mutex::default(),
            number: Mutex::new(number),
        })
    }

    pub fn get_database(&self) -> Arc<Database> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Runs `plan` under the write lock, and commits its batch durably.
    pub fn write<T>(&self, plan: impl FnOnce(&Db, &mut Batch) -> Result<T>) -> Result<T> {
        let _write_guard = locked(&self.write_lock);
        let database = self.get_database();
        let mut batch = Batch::default();
        let result = plan(&database, &mut batch)?;
        // sled writes to the disk even for an empty batch.
        if batch.0.is_empty() {
            return Ok(result);
        }
        check_room(&self.directory, MIN_FREE_BYTES)?;
        let mut sled_batch = sled::Batch::default();
        let keys: Vec<IVec> = batch.0.iter().map(|(key, _)| key.clone()).collect();
        for (key, value) in batch.0 {
            match value {
                Some(value) => sled_batch.insert(key, value),
                None => sled_batch.remove(key),
            }
        }
        if let Err(error) = database.commit(sled_batch) {
            // sled would show the change as made, and refuse or hang at the next one. Only a restart recovers.
            eprintln!("saytag-cloud: cannot write to the store in {}: {error:#}", self.directory.display());
            std::process::exit(1);
        }
        // Only after the commit, or a compaction could take the keys and still copy their old values.
        if let Some(dirty_keys) = &mut *locked(&self.dirty_keys) {
            dirty_keys.extend(keys);
        }
        Ok(result)
    }

    /// Replaces the current generation by a copy of its live entries, if a batch has marked it stale.
    pub fn compact(&self) -> Result<()> {
        self.compact_with_observer(&mut || {})
    }

    /// `after_step` is called between the steps, never under the write lock.
    fn compact_with_observer(&self, after_step: &mut dyn FnMut()) -> Result<()> {
        let mut number = locked(&self.number);
        // This runs every second, so a full disk shows in the log and the metrics.
        check_room(&self.directory, MIN_FREE_BYTES)?;
        if *number > 1 {
            // The removal at the end of the last compaction may have failed.
            remove_generation(&self.directory, *number - 1)?;
        }
        let old = self.get_database();
        if !old.contains_key(STALE_KEY)? {
            return Ok(());
        }
        check_room(&self.directory, MIN_FREE_BYTES + old.size_on_disk()?)?;

        *locked(&self.dirty_keys) = Some(HashSet::new());
        if let Err(error) = self.copy_and_switch(&old, *number + 1, after_step) {
            *locked(&self.dirty_keys) = None;
            remove_generation(&self.directory, *number + 1).ok();
            return Err(error);
        }
        *number += 1;
        after_step();

        // A reader of the old generation still loads large values from its files.
        while Arc::strong_count(&old) > 1 {
            std::thread::sleep(READER_POLL_INTERVAL);
        }
        drop(old);
        remove_generation(&self.directory, *number - 1)
    }

    fn copy_and_switch(&self, old: &Database, new_number: u64, after_step: &mut dyn FnMut()) -> Result<()> {
        remove_generation(&self.directory, new_number)?;
        let marker_path = get_marker_path(&self.directory, new_number);
        File::create(&marker_path)?;
        sync_directory(&self.directory);
        let new = open_generation(&self.directory, new_number)?;

        let mut unsynced_bytes = 0;
        let mut padding = vec![0u8; PADDING_BYTES];
        for entry in old.iter() {
            let (key, value) = entry?;
            // A batch that marks the store stale from now on makes STALE_KEY dirty, and so causes another compaction.
            if key == STALE_KEY || key == VERSION_KEY {
                continue;
            }
            unsynced_bytes += key.len() + value.len();
            new.insert(key, value)?;
            if unsynced_bytes >= COPY_STEP_BYTES {
                // sled skips an insert that changes nothing.
                padding[0] = padding[0].wrapping_add(1);
                new.insert(PADDING_KEY, padding.as_slice())?;
                // Dirty keys wait until the end, since the iterator may still yield an older value of one.
                new.sync()?;
                unsynced_bytes = 0;
                after_step();
            }
        }
        new.remove(PADDING_KEY)?;
        sync_directory(&get_generation_path(&self.directory, new_number));
        for _ in 0..MAX_CATCH_UP_PASSES {
            let copied_bytes = self.catch_up(old, &new)?;
            after_step();
            if copied_bytes < FINAL_PASS_BYTES {
                break;
            }
        }

        let _write_guard = locked(&self.write_lock);
        let last_keys = locked(&self.dirty_keys).take().unwrap_or_default();
        copy_keys(last_keys.into_iter().chain([VERSION_KEY.into()]), old, &new)?;
        // From this removal on, a restart opens the new generation, so nothing after it may fail.
        fs::remove_file(marker_path)?;
        sync_directory(&self.directory);
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(new);
        Ok(())
    }

    /// Copies the keys that were written since the last call. Returns their size in bytes.
    fn catch_up(&self, old: &Database, new: &Database) -> Result<usize> {
        let keys = locked(&self.dirty_keys).replace(HashSet::new());
        copy_keys(keys.unwrap_or_default(), old, new)
    }
}

/// Gives `keys` their current values in `new`, and syncs it. Returns their size in bytes.
fn copy_keys(keys: impl IntoIterator<Item = IVec>, old: &Database, new: &Database) -> Result<usize> {
    let mut copied_bytes = 0;
    for key in keys {
        copied_bytes += key.len();
        match old.get(&key)? {
            Some(value) => {
                copied_bytes += value.len();
                new.insert(key, value)?
            }
            None => new.remove(key)?,
        };
    }
    new.sync()?;
    Ok(copied_bytes)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use saytag_files::files_below;

    use super::*;

    type Entries = BTreeMap<IVec, IVec>;

    fn write_entry(generations: &Generations, expected: &mut Entries, key: &str, value: Option<&[u8]>) {
        let plan = |_: &Db, batch: &mut Batch| {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
            Ok(())
        };
        generations.write(plan).unwrap();
        match value {
            Some(value) => expected.insert(key.into(), value.into()),
            None => expected.remove(key.as_bytes()),
        };
    }

    fn mark_stale(generations: &Generations) {
        let plan = |_: &Db, batch: &mut Batch| {
            batch.mark_stale();
            Ok(())
        };
        generations.write(plan).unwrap();
    }

    fn read_entries(generations: &Generations) -> Entries {
        generations.get_database().iter().map(Result::unwrap).filter(|(key, _)| *key != STALE_KEY).collect()
    }

    /// A stale store that takes several copy steps.
    fn create_store(directory: &Path) -> (Generations, Entries) {
        let generations = Generations::open(directory).unwrap();
        let mut expected = Entries::new();
        write_entry(&generations, &mut expected, VERSION_KEY, Some(&[2]));
        for index in 0..8 {
            write_entry(&generations, &mut expected, &format!("key {index}"), Some(&vec![index; COPY_STEP_BYTES / 2]));
        }
        mark_stale(&generations);
        (generations, expected)
    }

    #[test]
    fn writes_complete_during_compaction_and_survive_a_kill_after_any_step() {
        let directory = tempfile::tempdir().unwrap();
        let (generations, mut expected) = create_store(directory.path());
        let mut step_count = 0;
        let mut after_step = || {
            write_entry(&generations, &mut expected, &format!("added {step_count}"), Some(b"new"));
            write_entry(&generations, &mut expected, &format!("key {step_count}"), None);
            write_entry(&generations, &mut expected, "key 7", Some(&[step_count]));
            step_count += 1;

            // A kill leaves the files as they are now.
            let snapshot = tempfile::tempdir().unwrap();
            let mut copy = std::process::Command::new("cp");
            assert!(copy.arg("-r").arg(directory.path().join(".")).arg(snapshot.path()).status().unwrap().success());
            assert!(read_entries(&Generations::open(snapshot.path()).unwrap()) == expected, "step {step_count}");
            assert_eq!(snapshot.path().read_dir().unwrap().count(), 1);
        };
        generations.compact_with_observer(&mut after_step).unwrap();
        assert!(step_count >= 5);
        assert!(read_entries(&generations) == expected);
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn write_just_ahead_of_the_copy_is_not_reverted() {
        let directory = tempfile::tempdir().unwrap();
        let (generations, mut expected) = create_store(directory.path());
        let mut is_first_step = true;
        let mut write_once = || {
            if std::mem::take(&mut is_first_step) {
                write_entry(&generations, &mut expected, "key 5", Some(b"new"));
                write_entry(&generations, &mut expected, "key 6", None);
            }
        };
        generations.compact_with_observer(&mut write_once).unwrap();
        assert!(read_entries(&generations) == expected);
    }

    #[test]
    fn value_erased_after_it_was_copied_leaves_the_disk_at_the_next_compaction() {
        let directory = tempfile::tempdir().unwrap();
        let (generations, mut expected) = create_store(directory.path());
        write_entry(&generations, &mut expected, "first", Some(b"Quillfeather"));
        let mut erase = || {
            if expected.contains_key(&b"first"[..]) {
                write_entry(&generations, &mut expected, "first", None);
                mark_stale(&generations);
            }
        };
        generations.compact_with_observer(&mut erase).unwrap();
        let holds_value = |path: PathBuf| fs::read(path).unwrap().windows(12).any(|bytes| bytes == b"Quillfeather");
        assert!(files_below(directory.path(), |_| false).flatten().any(holds_value));
        generations.compact().unwrap();
        assert!(!files_below(directory.path(), |_| false).flatten().any(holds_value));
    }

    #[test]
    fn open_discards_a_copy_that_is_unreadable_and_marked_or_has_no_version() {
        for is_marked in [true, false] {
            let directory = tempfile::tempdir().unwrap();
            let (generations, expected) = create_store(directory.path());
            let copy = open_generation(directory.path(), 2).unwrap();
            copy.insert("key 0", "partial").unwrap();
            copy.sync().unwrap();
            drop((generations, copy));
            if is_marked {
                fs::write(get_marker_path(directory.path(), 2), "").unwrap();
                fs::write(directory.path().join("2/conf"), [7; 99]).unwrap();
            }
            assert!(read_entries(&Generations::open(directory.path()).unwrap()) == expected);
        }
    }
}
