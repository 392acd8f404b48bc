//! The entries that wait for the next commit of the index, in a file that outlasts a kill or a failed commit.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use saytag_common::encoding;
use saytag_files::home::Lock;
use saytag_files::if_present;

use super::Entry;

/// It only grows so large while every commit fails.
const MAX_JOURNAL_BYTES: u64 = 64 << 20;

/// Each record is an encoded entry with its length in front. The `Lock` parameters are the catalog's.
pub struct Journal {
    path: PathBuf,
}

impl Journal {
    pub fn new(directory: &Path) -> Self {
        Self { path: directory.join("journal") }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Without an fsync, which would double that of each record in the store.
    pub fn append(&self, _: &Lock, entry: &Entry) -> Result<()> {
        let record = encoding::encode(&postcard::to_vec(entry)?);
        let mut file = File::options().create(true).append(true).open(&self.path)?;
        let length = file.metadata()?.len();
        ensure!(length < MAX_JOURNAL_BYTES, "the journal is larger than {MAX_JOURNAL_BYTES} bytes");
        // Half a record would hide the later ones.
        Ok(file.write_all(&record).inspect_err(|_| _ = file.set_len(length))?)
    }

    /// In the order in which they were appended. A record that a crash has cut short is left out.
    pub fn read_entries(&self, _: &Lock) -> Result<Vec<Entry>> {
        let bytes = if_present(fs::read(&self.path))?.unwrap_or_default();
        let mut remaining = &bytes[..];
        let mut entries = Vec::new();
        while let Ok((record, rest)) = encoding::decode_first::<&[u8]>(remaining) {
            entries.extend(encoding::decode::<Entry>(record));
            remaining = rest;
        }
        Ok(entries)
    }

    pub fn clear(&self, _: &Lock) -> Result<()> {
        if_present(fs::remove_file(&self.path))?;
        Ok(())
    }
}
