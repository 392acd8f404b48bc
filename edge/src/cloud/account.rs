//! Signing in and out: `account.toml`, and whose the profile is.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, ensure};
use saytag_common::profile::Profile;
use saytag_common::sync::Progress;
use saytag_files::console::counted;
use saytag_files::home::Lock;
use saytag_files::{atomic, home, if_present};
use serde::{Deserialize, Serialize};

use super::Cloud;
use super::downloads::{MODEL, TEAM};
use crate::profile_file::{Owner, ProfileFile};
use crate::{folders, profile_export};

const FORMAT_VERSION: u32 = 1;
/// The directory with the profiles of other accounts.
const SET_ASIDE: &str = "set-aside";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    version: u32,
    pub url: String,
    pub(super) token: String,
    /// In PEM: what to trust in place of the system's authorities, besides the one that the token names.
    pub(super) certificate: Option<String>,
    pub id: String,
    pub name: String,
}

/// Without the token.
impl fmt::Debug for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} at {}", self.name, self.url)
    }
}

impl Account {
    pub fn load(home: &Path) -> Result<Option<Self>> {
        let path = home.join("account.toml");
        let read = || {
            let account: Option<Self> = if_present(fs::read(&path))?
                .map(|bytes| toml::from_slice(&bytes).ok().context("it is damaged; run `saytag login` again"))
                .transpose()?;
            ensure!(
                account.as_ref().is_none_or(|account| account.version == FORMAT_VERSION),
                "a newer saytag wrote it; update saytag"
            );
            Ok(account)
        };
        read().with_context(|| path.display().to_string())
    }

    pub fn required(home: &Path) -> Result<Self> {
        Self::load(home)?.context(super::NOT_SIGNED_IN)
    }
}

/// Asks the server whose token it is. It changes nothing on this device.
pub fn authenticate(url: &str, token: &str, certificate: Option<String>) -> Result<Account> {
    let (url, token) = (saytag_net::client::server_url(url)?, token.trim().to_owned());
    let asking = Account { version: FORMAT_VERSION, url, token, certificate, id: String::new(), name: String::new() };
    let cloud = Cloud::new(asking.clone())?;
    let answer = crate::runtime().block_on(cloud.whoami()).map_err(|error| match error.to_string() {
        _ if cloud.has_answered.load(Relaxed) => error,
        cause if cause.contains("certificate") => {
            anyhow!("{cause}; check that the token is whole and of this server, or give --certificate")
        }
        cause => anyhow!("{cause}; check the address, and whether it starts with http or https"),
    })?;
    // The id goes into file names and keys, so the server's own text does not.
    Ok(Account { id: blake3::hash(answer.id.as_bytes()).to_hex()[..32].to_owned(), name: answer.name, ..asking })
}

/// Makes `account` the one that is signed in. No lesson of the former account may be waiting in the store.
pub fn login(home: &Path, account: &Account, _sync_lock: &Lock, note: &mut dyn FnMut(String)) -> Result<()> {
    let mut file = ProfileFile::unread(home);
    let lock = file.lock()?;
    let own_export = get_set_aside_path(home, &account.id);
    if file.owner.as_ref().is_none_or(|owner| owner.account != account.id) {
        // A profile that was started afresh after damage has no owner until its first sync.
        let signed_in_id = || Account::load(home).ok().flatten().map(|former| former.id);
        let former_id = file.owner.as_ref().map(|owner| owner.account.clone()).or_else(signed_in_id);
        if let Some(former_id) = former_id.as_ref().filter(|id| **id != account.id) {
            let path = get_set_aside_path(home, former_id);
            home::create(&home.join(SET_ASIDE))?;
            profile_export::write(&file.profile, Some(&path))?;
            file.profile = Profile::default();
            note("The other account's profile is set aside until you sign in to it again. To use it here too:".into());
            note(format!("  saytag profile import {path:?}"));
        }
        logout(home)?;
        if own_export.exists() {
            restore_set_aside(home, &own_export, &mut file.profile, note)?;
        }
        let progress = Progress { is_newcomer: former_id.is_none(), ..Progress::default() };
        file.owner = Some(Owner { account: account.id.clone(), progress });
        file.save(&lock)?;
    }
    if_present(fs::remove_file(own_export))?;
    atomic::replace_private(&home.join("account.toml"), |out| Ok(out.write_all(toml::to_string(account)?.as_bytes())?))
}

fn get_set_aside_path(home: &Path, account_id: &str) -> PathBuf {
    home.join(SET_ASIDE).join(format!("{account_id}.jsonl"))
}

/// Merges what can be read of `export` into `profile`. If that is not all of it, a copy is kept.
fn restore_set_aside(home: &Path, export: &Path, profile: &mut Profile, note: &mut dyn FnMut(String)) -> Result<()> {
    let mut errors = Vec::new();
    if let Err(error) = profile_export::read(export, profile, |message| errors.push(message)) {
        errors.push(format!("{error:#}"));
    }
    let Some(first_error) = errors.first() else { return Ok(()) };
    let bytes = fs::read(export).with_context(|| export.display().to_string())?;
    let copy = folders::get_damaged_copy_path(&home.join(SET_ASIDE), &bytes);
    atomic::replace_private(&copy, |out| Ok(out.write_all(&bytes)?))?;
    note(format!(
        "The profile that was set aside is damaged in {}, and is kept as {}. Repair it and run `saytag profile import` \
         on it. The first error: {first_error}",
        counted(errors.len(), "line"),
        copy.display()
    ));
    Ok(())
}

/// Forgets the token, and what was downloaded with it. The profile stays the account's.
pub fn logout(home: &Path) -> Result<()> {
    if_present(fs::remove_file(home.join("account.toml")))?;
    MODEL.remove(home).and(TEAM.remove(home))
}
