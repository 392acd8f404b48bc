//! The profile on disk: `profile.bin`, a version byte, a stamp that is new at each save, and then postcard.
//!
//! It is one file that is replaced whole, not a tree in sled. So a reader needs no lock, and what is
//! forgotten is really gone, which a log-structured store cannot promise.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use saytag_common::encoding::{self, Undecodable};
use saytag_common::profile::{Event, Profile, UNRELIABLE_LEAD_MILLIS, read_system_clock};
use saytag_common::sync::Progress;
use saytag_files::home::Lock;
use saytag_files::{atomic, if_present};
use serde::{Deserialize, Serialize};

use crate::{folders, knowledge};

const FORMAT_VERSION: u8 = 3;
const HEADER: usize = 17;

/// The account that a profile belongs to, from the first login on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub account: String,
    pub progress: Progress,
}

pub struct ProfileFile {
    home: PathBuf,
    path: PathBuf,
    header: Vec<u8>,
    pub profile: Profile,
    pub owner: Option<Owner>,
}

/// A copy, since a reader holds no lock, and so must not move the file. The next save replaces it.
fn keep_damaged(path: &Path, bytes: &[u8]) -> Result<()> {
    let kept = folders::get_damaged_copy_path(path, bytes);
    if !kept.exists() {
        atomic::replace_private(&kept, |out| Ok(out.write_all(bytes)?))?;
        folders::say_damaged(
            path,
            &kept,
            "`saytag sync`, `saytag profile import` or `saytag learn` fills the profile again.",
        );
    }
    Ok(())
}

/// Format 2 ends before [`Progress::synced_horizon`].
fn decode_format_2(bytes: &[u8]) -> Result<(Profile, Option<Owner>), Undecodable> {
    let (profile, mut owner): (Profile, Option<Owner>) = encoding::decode(&[bytes, &[0]].concat())?;
    if let Some(Owner { progress, .. }) = &mut owner {
        progress.synced_horizon = progress.unsent_from;
    }
    Ok((profile, owner))
}

impl ProfileFile {
    pub fn load(home: &Path) -> Result<Self> {
        let mut file = Self::unread(home);
        file.refresh().map(|()| file)
    }

    /// It is read when it is refreshed or locked.
    pub fn unread(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            path: home.join("profile.bin"),
            header: Vec::new(),
            profile: Profile::default(),
            owner: None,
        }
    }

    /// Reads the file again if another process has saved it.
    pub fn refresh(&mut self) -> Result<()> {
        let mut read = || {
            let Some(mut file) = if_present(File::open(&self.path))? else { return Ok(()) };
            let mut bytes = Vec::new();
            Read::by_ref(&mut file).take(HEADER as u64).read_to_end(&mut bytes)?;
            if !bytes.is_empty() && bytes == self.header {
                return Ok(());
            }
            let header = bytes.clone();
            file.read_to_end(&mut bytes)?;
            let content = match bytes.first().copied() {
                // Format 1 has no stamp, and ends before three fields that are a zero each when empty.
                Some(1) => encoding::decode(&[&bytes[1..], &[0; 3]].concat()),
                Some(2) => decode_format_2(&bytes[header.len()..]),
                Some(FORMAT_VERSION) => encoding::decode(&bytes[header.len()..]),
                Some(4..) if header[1..].iter().all(u8::is_ascii_hexdigit) => {
                    bail!("a newer saytag wrote it; update saytag")
                }
                _ => Err(Undecodable),
            };
            (self.profile, self.owner) =
                content.or_else(|_| keep_damaged(&self.path, &bytes).map(|()| Default::default()))?;
            self.header = header;
            Ok(())
        };
        read().with_context(|| self.path.display().to_string())
    }

    /// Changes with each save.
    pub fn stamp(&self) -> &[u8] {
        &self.header
    }

    /// Waits for the right to save, and catches up with those who had it before.
    pub fn lock(&mut self) -> Result<Lock> {
        let lock = Lock::take(&self.path.with_extension("lock"), folders::busy)?;
        self.refresh()?;
        self.correct_future_clocks()?;
        // The caller may be about to forget or replace a roster.
        self.profile.mark_roster_names(&Profile::default());
        Ok(lock)
    }

    /// Once a clock that was ahead has been set right, new events have to get their true time again.
    fn correct_future_clocks(&mut self) -> Result<()> {
        let now = read_system_clock();
        let synced_horizon = self.owner.as_ref().map_or(0, |owner| owner.progress.synced_horizon);
        // A clock that shows a time before the last sync is the one at fault.
        let is_clock_plausible = (1..now).contains(&synced_horizon);
        if is_clock_plausible && self.profile.horizon() > now + UNRELIABLE_LEAD_MILLIS {
            // A sync in progress relies on the clocks that it has read, and corrects them itself.
            if let Some(_sync_lock) = Lock::try_take(&self.home.join(folders::SYNC_LOCK))? {
                self.profile.correct_future_clocks(now, now, synced_horizon, synced_horizon);
            }
        }
        Ok(())
    }

    pub fn save(&mut self, _: &Lock) -> Result<()> {
        self.profile.mark_roster_names(&knowledge::team(&self.home)?);
        self.header = [&[FORMAT_VERSION], saytag_net::random_hex(HEADER / 2).as_bytes()].concat();
        let written = atomic::replace_private(&self.path, |out| {
            out.write_all(&self.header)?;
            Ok(out.write_all(&postcard::to_vec(&(&self.profile, &self.owner))?)?)
        });
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Applies events that happen now, one after the other, and saves them if there are any.
    pub fn record(&mut self, events: Vec<Event>) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let lock = self.lock()?;
        events.into_iter().for_each(|event| self.profile.apply(self.profile.next_clock(), event));
        self.save(&lock)
    }

    /// The number of events that the server may not have.
    pub fn unsent(&self) -> usize {
        self.owner.as_ref().map_or(0, |owner| self.profile.events_from(owner.progress.unsent_from).count())
    }
}

#[cfg(test)]
mod tests {
    use saytag_common::sync::{DeviceId, Heads};

    use super::*;

    #[test]
    fn format_2_keeps_its_owner_and_progress() {
        let home = tempfile::tempdir().unwrap();
        let device = DeviceId("laptop".into());
        let owner = Some(("account", (&device, Heads::new(), 700u64, true)));
        let content = encoding::encode(&(Profile::default(), owner));
        std::fs::write(home.path().join("profile.bin"), [&[2], &[b'0'; HEADER - 1][..], &content].concat()).unwrap();

        let progress =
            Progress { device, heads: Heads::new(), unsent_from: 700, is_newcomer: true, synced_horizon: 700 };
        assert_eq!(ProfileFile::load(home.path()).unwrap().owner, Some(Owner { account: "account".into(), progress }));
    }
}
