//! Where saytag keeps its own files.

use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use anyhow::Result;
use saytag_files::home::{self, ProjectDirs};

pub const SYNC_LOCK: &str = "sync.lock";

/// What saytag keeps directly in its home directory, apart from damaged copies and the public `certificate.pem`.
const OWN_ENTRIES: [&str; 21] = [
    "account.toml",
    "api-token",
    "authority.toml",
    "catalog-1",
    "door",
    "ftp-password",
    "hazards",
    "lock",
    "memos",
    "model.bin",
    "page-certificate.toml",
    "phone-key",
    "profile.bin",
    "profile.lock",
    "run",
    "set-aside",
    "settings.toml",
    "store",
    SYNC_LOCK,
    "team.bin",
    "thumbnails",
];

/// The directory of the store and the profile.
pub fn state() -> Result<PathBuf> {
    locate_private(|usual| usual.data_local_dir().to_owned())
}

/// The directory of `settings.toml`.
pub fn settings() -> Result<PathBuf> {
    locate_private(|usual| usual.config_dir().to_owned())
}

/// Transcripts are private, also in a directory that other users can read.
fn locate_private(default: impl Fn(&ProjectDirs) -> PathBuf) -> Result<PathBuf> {
    let directory = home::locate("saytag", "SAYTAG_HOME", default)?;
    home::make_entries_private(&directory, |name| {
        let is_damaged_copy = name.split_once('.').is_some_and(|(stem, extension)| {
            ["store", "profile", "set-aside"].contains(&stem) && extension.starts_with(DAMAGED)
        });
        is_damaged_copy || OWN_ENTRIES.contains(&name)
    });
    Ok(directory)
}

/// What a command says before it waits for a lock.
pub fn busy() {
    eprintln!("saytag: another saytag is at work; waiting for it to finish");
}

/// What was found damaged is kept under a name with this in it, until the user deletes it.
pub const DAMAGED: &str = "damaged-";

/// The same `content` gives the same path, so it is kept once.
pub fn get_damaged_copy_path(path: &Path, content: &[u8]) -> PathBuf {
    path.with_extension(DAMAGED.to_owned() + &blake3::hash(content).to_hex()[..8])
}

pub fn say_damaged(path: &Path, kept: &Path, then: &str) {
    // A daemon outlives its terminal, and `eprintln!` would panic then.
    writeln!(stderr(), "saytag: {} is damaged, and is kept as {}. {then}", path.display(), kept.display()).ok();
}
