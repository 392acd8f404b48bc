//! Small pictures for the grid.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use saytag_files::{atomic, home, picture};

use crate::card::Stamp;
use crate::stored_id;
use saytag_files::locked;

const SIDE: u32 = 600;
/// The cache has so many files. A picture has one place among them, and takes it from another.
const PLACES: u16 = 4096;

pub struct Thumbnails {
    folder: PathBuf,
    writing: Mutex<()>,
}

impl Thumbnails {
    pub fn of(home: &Path) -> Self {
        Self { folder: home.join("thumbnails"), writing: Mutex::default() }
    }

    /// A file of the cache, and the key that it starts with if it is this photo's.
    fn place(&self, photo: &Path) -> Result<(PathBuf, [u8; 32])> {
        let Stamp(size, modified) = Stamp::of(photo)?;
        let key = *stored_id::hash_thumbnail(photo, (size, modified), SIDE).as_bytes();
        Ok((self.folder.join(format!("{:03x}", u16::from_le_bytes([key[0], key[1]]) % PLACES)), key))
    }

    pub fn cached(&self, photo: &Path) -> Option<Vec<u8>> {
        let (file, key) = self.place(photo).ok()?;
        Some(fs::read(file).ok()?.strip_prefix(&key)?.to_vec())
    }

    /// A cache that cannot be written costs only time.
    pub fn make(&self, photo: &Path) -> Result<Vec<u8>> {
        let ((file, key), jpeg) = (self.place(photo)?, picture::preview(photo, SIDE)?);
        let _turn = locked(&self.writing);
        let write = || atomic::replace_private(&file, |out| Ok(out.write_all(&[&key, &jpeg[..]].concat())?));
        home::create(&self.folder).and_then(|()| write()).ok();
        Ok(jpeg)
    }
}
