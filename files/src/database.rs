//! sled, with what both programs need beyond it: a commit that outlasts a power cut, and an open that outlasts a kill.

use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::Result;

use crate::{if_present, locked, sync_directory};

#[derive(Debug, thiserror::Error)]
#[error("it is damaged")]
struct Damaged;

/// A database's library may panic on what it reads.
pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Damaged.into()))
}

/// Whether the error comes from what the files hold, so that trying again is of no use.
pub fn is_damage(error: &anyhow::Error) -> bool {
    error.is::<Damaged>()
        || match error.downcast_ref() {
            // A large value has a file of its own.
            Some(sled::Error::Io(error)) => {
                matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof)
            }
            other => other.is_some(),
        }
}

/// sled is never written to the brim: after some failed writes it waits for ever.
pub fn check_room(folder: &Path, least: u64) -> io::Result<()> {
    match fs4::available_space(folder) {
        Ok(room) if room < least => {
            Err(io::Error::new(io::ErrorKind::StorageFull, format!("the disk of {} is full", folder.display())))
        }
        _ => Ok(()),
    }
}

pub struct Database {
    db: sled::Db,
    folder: PathBuf,
    /// The log position of the last large value that is on the disk, and the date of their folder then.
    synced: Mutex<(u64, Option<SystemTime>)>,
}

impl Deref for Database {
    type Target = sled::Db;

    fn deref(&self) -> &sled::Db {
        &self.db
    }
}

impl Database {
    pub fn open(folder: &Path, cache_bytes: u64) -> Result<Self> {
        // sled would make a directory that every user can read.
        crate::home::create(folder)?;
        // sled would take a snapshot that it never finished for its newest, and call the store corrupt.
        for entry in if_present(folder.read_dir())?.into_iter().flatten().flatten() {
            if entry.path().extension().is_some_and(|ending| ending == "generating") {
                fs::remove_file(entry.path())?;
            }
        }
        let open = || sled::Config::new().path(folder).cache_capacity(cache_bytes).flush_every_ms(None).open();
        let db = caught(|| Ok(open()?))?;
        let last = large_values(folder)?.map(|(position, _)| position).max().unwrap_or(0);
        Ok(Self { db, folder: folder.to_owned(), synced: (last, None).into() })
    }

    pub fn commit(&self, batch: sled::Batch) -> Result<()> {
        self.db.apply_batch(batch)?;
        self.sync()
    }

    /// On Linux sled's own flush stops at the drive's cache, and it never syncs a large value.
    pub fn sync(&self) -> Result<()> {
        self.db.flush()?;
        let ((last, date), blobs) = (&mut *locked(&self.synced), self.folder.join("blobs"));
        let now = blobs.metadata()?.modified()?;
        if *date != Some(now) {
            let mut new: Vec<_> = large_values(&self.folder)?.filter(|(position, _)| position > last).collect();
            new.sort_unstable();
            for (position, path) in &new {
                if_present(sync(path))?;
                *last = *position;
            }
            if !new.is_empty() {
                sync_directory(&blobs);
            }
            // A date is coarse, so a fresh one may yet stand for further files.
            *date = Some(now).filter(|now| now.elapsed().is_ok_and(|age| age.as_secs() > 2));
        }
        Ok(sync(&self.folder.join("db"))?)
    }
}

fn sync(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_data()
}

fn large_values(folder: &Path) -> io::Result<impl Iterator<Item = (u64, PathBuf)>> {
    let entries = folder.join("blobs").read_dir()?.flatten();
    Ok(entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_that_a_kill_left_unfinished_costs_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (db, mut batch) = (Database::open(folder.path(), 1 << 20).unwrap(), sled::Batch::default());
        batch.insert("large", vec![7; 1 << 20]);
        db.commit(batch).unwrap();
        let copy = tempfile::tempdir().unwrap();
        assert!(
            std::process::Command::new("cp")
                .arg("-r")
                .args([&folder.path().join("."), copy.path()])
                .status()
                .unwrap()
                .success()
        );
        fs::write(copy.path().join("snap.0000000000100000.generating"), "").unwrap();
        assert_eq!(Database::open(copy.path(), 1 << 20).unwrap().get("large").unwrap().unwrap().len(), 1 << 20);
    }
}
