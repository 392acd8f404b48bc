//! A file's size and date.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, ensure};

/// Tells whether a file has changed since it was first looked at, as one does while it is being copied.
#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub struct Stamp(pub u64, pub SystemTime);

impl Stamp {
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self(metadata.len(), metadata.modified()?))
    }

    /// `None` unless it is a plain file, or a link to one.
    pub fn of_file(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(Self(metadata.len(), metadata.modified().ok()?))
    }

    pub fn check(self, path: &Path) -> Result<()> {
        ensure!(Self::of(path)? == self, "another program is writing the file; run saytag again when it has finished");
        Ok(())
    }
}
