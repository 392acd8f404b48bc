//! What a device keeps of the cloud's: a line with the format and the server's version of it, then postcard.
//! A file that is damaged or of another format counts as missing, and the next sync fetches it again.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Context, Result};
use saytag_common::counts::PairCounts;
use saytag_common::encoding;
use saytag_common::profile::Profile;
use saytag_files::{atomic, if_present};
use serde::Serialize;
use serde::de::DeserializeOwned;

const FORMAT: &str = "saytag download 1 ";

pub const MODEL: Download<PairCounts> = Download("model.bin", PhantomData);
pub const TEAM: Download<Profile> = Download("team.bin", PhantomData);

pub struct Download<T>(&'static str, PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Download<T> {
    fn open(&self, home: &Path) -> Option<(String, impl Read)> {
        let (mut reader, mut line) = (BufReader::new(File::open(home.join(self.0)).ok()?), String::new());
        reader.read_line(&mut line).ok()?;
        Some((line.strip_prefix(FORMAT)?.trim_end().to_owned(), reader))
    }

    /// Empty if there is none.
    pub fn version(&self, home: &Path) -> String {
        self.open(home).map(|(version, _)| version).unwrap_or_default()
    }

    pub fn load(&self, home: &Path) -> Result<Option<T>> {
        let (Some((_, mut reader)), mut bytes) = (self.open(home), Vec::new()) else { return Ok(None) };
        reader.read_to_end(&mut bytes).with_context(|| home.join(self.0).display().to_string())?;
        encoding::decode(&bytes).map(Some).or_else(|_| self.remove(home).map(|()| None))
    }

    pub(super) fn save(&self, home: &Path, version: &str, value: &T) -> Result<()> {
        atomic::replace_private(&home.join(self.0), |out| {
            writeln!(out, "{FORMAT}{}", version.escape_debug())?;
            Ok(out.write_all(&postcard::to_vec(value)?)?)
        })
    }

    pub(super) fn remove(&self, home: &Path) -> Result<()> {
        Ok(if_present(fs::remove_file(home.join(self.0))).map(drop)?)
    }
}
