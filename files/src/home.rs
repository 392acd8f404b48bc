//! A program's own folders, and how processes take turns in them.

use std::env;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use directories::ProjectDirs;

/// The folder that `variable` names, or else one of the platform's usual ones for `program`.
pub fn locate(program: &str, variable: &str, usual: impl Fn(&ProjectDirs) -> PathBuf) -> Result<PathBuf> {
    match env::var_os(variable).filter(|folder| !folder.is_empty()) {
        Some(folder) => Ok(std::path::absolute(folder)?),
        None => ProjectDirs::from("", "", program)
            .map(|folders| usual(&folders))
            .with_context(|| format!("this account has no home folder; set {variable}")),
    }
}

/// The folder of the downloaded models, which both programs share.
pub fn models() -> Result<PathBuf> {
    locate("saytag", "SAYTAG_MODELS", |usual| usual.cache_dir().join("models"))
}

/// Makes a folder that only its owner can read.
pub fn create(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let created = builder.recursive(true).create(folder);
    created.with_context(|| format!("cannot make the folder {}", folder.display()))
}

/// Removes all access of other users from a program's own entries in `home`, which `is_own` selects by name.
///
/// `home` itself and its other entries stay as they are, since the user may share it. This is best effort: FAT
/// has no modes, and a read-only disk takes no change.
#[cfg(unix)]
pub fn make_entries_private(home: &Path, is_own: impl Fn(&str) -> bool) {
    use std::os::unix::fs::PermissionsExt;
    const GROUP_AND_OTHERS: u32 = 0o077;

    for entry in home.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(&is_own)
            && let Ok(metadata) = fs::metadata(entry.path())
            && metadata.permissions().mode() & GROUP_AND_OTHERS != 0
        {
            let mode = metadata.permissions().mode() & !GROUP_AND_OTHERS;
            fs::set_permissions(entry.path(), fs::Permissions::from_mode(mode)).ok();
        }
    }
}

/// Files inherit the access rules of `home` here.
#[cfg(not(unix))]
pub fn make_entries_private(_home: &Path, _is_own: impl Fn(&str) -> bool) {}

/// Held until it is dropped, or the process ends.
pub struct Lock(#[expect(dead_code, reason = "closing the file unlocks it")] File);

impl Lock {
    /// `None` if someone else has it.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            other => other.map(|()| Some(Self(file))).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// Calls `busy` before it has to wait.
    pub fn take(path: &Path, busy: impl FnOnce()) -> Result<Self> {
        if let Some(lock) = Self::try_take(path)? {
            return Ok(lock);
        }
        busy();
        let file = Self::open(path)?;
        file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }

    fn open(path: &Path) -> Result<File> {
        path.parent().map(create).transpose()?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).truncate(false).write(true).open(path);
        file.with_context(|| format!("cannot write {}", path.display()))
    }
}
