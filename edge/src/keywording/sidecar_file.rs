//! One sidecar on disk, which another application may save at any moment.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use saytag_files::atomic;
use saytag_files::xmp::{Document, Role, sidecar};

use crate::card::Stamp;
use crate::report::Failure;

/// darktable saves in place, so a sidecar that is this new and does not parse may be half written.
const RECENT_CHANGE: Duration = Duration::from_secs(1);
const REREAD_DELAY: Duration = Duration::from_millis(30);
const MAX_REREAD_COUNT: usize = 10;

/// The hash of a file's bytes. `None` if it does not exist.
pub type Version = Option<blake3::Hash>;

pub struct Sidecar {
    pub path: PathBuf,
    pub role: Role,
    /// The shot's files that it describes.
    pub photo_indices: Vec<usize>,
    pub content: Result<SidecarContent, Failure>,
}

pub struct SidecarContent {
    pub document: Document,
    pub version: Version,
    /// The file is an earlier photo's. `document` is empty, and the file is renamed before the first write.
    pub is_discarded: bool,
}

impl SidecarContent {
    fn read(path: &Path) -> Result<Self> {
        let bytes = sidecar::read_bytes(path)?;
        let document = Document::parse(bytes.as_deref().unwrap_or_default())?;
        Ok(Self { document, version: bytes.as_deref().map(blake3::hash), is_discarded: false })
    }

    pub fn discard(&mut self) {
        let document = Document::parse(b"").expect("an empty packet is well-formed");
        *self = Self { document, version: None, is_discarded: true };
    }
}

impl Sidecar {
    pub fn read(path: PathBuf, role: Role, photo_index: usize) -> Self {
        let mut stamp = Stamp::of_file(&path);
        let mut content = SidecarContent::read(&path);
        for _ in 0..MAX_REREAD_COUNT {
            let is_recent = |stamp: Stamp| stamp.1.elapsed().is_ok_and(|age| age < RECENT_CHANGE);
            if content.is_ok() || !Stamp::of_file(&path).is_some_and(is_recent) {
                break;
            }
            std::thread::sleep(REREAD_DELAY);
            if std::mem::replace(&mut stamp, Stamp::of_file(&path)) == stamp {
                break;
            }
            content = SidecarContent::read(&path);
        }
        let content = content.map_err(|error| Failure::new(&path, anyhow!("{error:#}; mend it or move it away")));
        Self { path, role, photo_indices: vec![photo_index], content }
    }

    /// Replaces the file if it is still `expected_version`, and returns its new version.
    pub fn write(&self, photo: &Path, text: &str, expected_version: Version) -> Result<Version> {
        let is_unchanged = |path: &Path| {
            sidecar::read_bytes(path).is_ok_and(|bytes| bytes.as_deref().map(blake3::hash) == expected_version)
        };
        atomic::replace_shared(&self.path, photo, is_unchanged, |out| Ok(out.write_all(text.as_bytes())?))?;
        Ok(Some(blake3::hash(text.as_bytes())))
    }

    /// Renames the file to a name that no application reads, and returns that.
    pub fn move_to_backup(&self) -> Result<PathBuf> {
        let mut candidates = (1..).map(|number| self.path.with_added_extension(format!("replaced-{number}")));
        let backup = candidates.find(|path| path.symlink_metadata().is_err()).expect("the numbers are unbounded");
        fs::rename(&self.path, &backup)?;
        Ok(backup)
    }
}
