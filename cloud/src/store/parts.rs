//! The parts of imports, a file for each. sled would keep such large values in memory, and never free their space.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use saytag_files::database::check_room;
use saytag_files::{atomic, home, if_present};

use super::generations::MIN_FREE_BYTES;

/// Of the documents that are parts.
pub const PREFIX: &str = "part/";

pub struct Parts(PathBuf);

impl Parts {
    pub fn open(folder: PathBuf) -> Result<Self> {
        home::create(&folder).map(|()| Self(folder))
    }

    /// A name is made of an id and a number, and so has no `+` of its own.
    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name.replace(['/', '\\'], "+"))
    }

    pub fn put(&self, name: &str, content: &[u8]) -> Result<()> {
        check_room(&self.0, MIN_FREE_BYTES)?;
        atomic::replace_private(&self.path(name), |out| Ok(out.write_all(content)?))
    }

    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(if_present(fs::read(self.path(name)))?)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        Ok(if_present(fs::remove_file(self.path(name))).map(drop)?)
    }

    pub fn names(&self, prefix: &str) -> Result<Vec<String>> {
        let name = |file: std::io::Result<fs::DirEntry>| Ok(file?.file_name().to_string_lossy().replace('+', "/"));
        let mut names: Vec<String> = self.0.read_dir()?.map(name).collect::<Result<_>>()?;
        names.retain(|name| name.starts_with(PREFIX) && name.starts_with(prefix));
        names.sort_unstable();
        Ok(names)
    }
}
