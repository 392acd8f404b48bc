//! Replaces a file so that a kill or a full disk leaves either the old one or the whole new one.

mod attributes;

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::Result;

/// Another program changed the file after it was read.
#[derive(Debug, thiserror::Error)]
#[error("another program is writing the file; run saytag again when it has finished")]
pub struct ConcurrentChange;

/// Writes a temporary file beside `path`, syncs it, and renames it over `path`. It keeps the mode, and the owner if
/// it can.
pub fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    let temporary = TemporaryFile::create(path, File::options())?;
    if let Some(old) = &temporary.old {
        attributes::copy_owner(old, &temporary.file).ok();
        temporary.file.set_permissions(old.permissions()).ok();
    }
    temporary.fill(write)?;
    temporary.rename()
}

/// The same, for a file that only its owner may read.
pub fn replace_private(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    let temporary = TemporaryFile::create(path, attributes::create_options(0o600))?;
    if let Some(old) = &temporary.old {
        attributes::copy_owner(old, &temporary.file).ok();
    }
    temporary.fill(write)?;
    temporary.rename()
}

/// The same, for a photo or a sidecar, which other programs write too.
///
/// The file keeps its owner, mode, ACL and extended attributes, or the write is refused. A new file is no more
/// readable than `photo`, and has its owner. `is_unchanged` gets a path of the old file, which may not exist. If it
/// returns false, the old file stays and the error is [`ConcurrentChange`].
pub fn replace_shared(
    path: &Path,
    photo: &Path,
    is_unchanged: impl Fn(&Path) -> bool,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    let photo_metadata = fs::metadata(photo)?;
    let mode = if path.exists() { 0o600 } else { attributes::get_sidecar_mode(&photo_metadata) };
    let temporary = TemporaryFile::create(path, attributes::create_options(mode))?;
    match &temporary.old {
        Some(old) => attributes::copy_all(&temporary.target, old, &temporary.file)?,
        None => _ = attributes::copy_owner(&photo_metadata, &temporary.file),
    }
    temporary.fill(write)?;
    if !is_unchanged(&temporary.target) {
        return Err(ConcurrentChange.into());
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    if temporary.exchange(is_unchanged)? {
        return Ok(());
    }
    temporary.rename()
}

/// Deleted when it is dropped. Its name is fixed, so that the next attempt clears what a kill left behind. Callers
/// hold the lock of the store or of the model, and so never race for it.
struct TemporaryFile {
    path: PathBuf,
    file: File,
    target: PathBuf,
    old: Option<fs::Metadata>,
}

impl TemporaryFile {
    fn create(target: &Path, mut options: OpenOptions) -> Result<Self> {
        // A symbolic link keeps pointing at its target, and the target gets the new content.
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
        }
        let mut name = OsString::from(".");
        name.push(target.file_name().unwrap_or_default());
        name.push(".saytag.tmp");
        let path = target.with_file_name(name);
        fs::remove_file(&path).ok();
        let file = options.write(true).create_new(true).open(&path)?;
        Ok(Self { path, file, target, old })
    }

    fn fill(&self, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
        let mut writer = BufWriter::new(self.file.try_clone()?);
        write(&mut writer)?;
        Ok(writer.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?)
    }

    fn rename(&self) -> Result<()> {
        fs::rename(&self.path, &self.target)?;
        self.sync_directory();
        Ok(())
    }

    /// Swaps the two files and then checks the old one, so that a save just before the rename is not lost. Returns
    /// false if the file system cannot do that.
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn exchange(&self, is_unchanged: impl Fn(&Path) -> bool) -> Result<bool> {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;

        let flags = if self.old.is_some() { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE };
        let rename = || renameat_with(CWD, &self.path, CWD, &self.target, flags);
        match rename() {
            Ok(()) => {}
            Err(Errno::EXIST | Errno::NOENT) => return Err(ConcurrentChange.into()),
            Err(_) => return Ok(false),
        }
        if self.old.is_some() && !is_unchanged(&self.path) {
            rename()?;
            return Err(ConcurrentChange.into());
        }
        fs::remove_file(&self.path).ok();
        self.sync_directory();
        Ok(true)
    }

    fn sync_directory(&self) {
        if let Some(directory) = self.target.parent() {
            crate::sync_directory(directory);
        }
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::io::Write;

    use super::*;

    /// The other program saves just after the first check, the last moment before the rename.
    #[cfg(target_os = "linux")]
    #[test]
    fn replace_shared_keeps_a_save_just_before_the_rename() {
        for old_content in [Some("old"), None] {
            let directory = tempfile::tempdir().unwrap();
            let photo = directory.path().join("a.jpg");
            let path = directory.path().join("a.xmp");
            fs::write(&photo, "photo").unwrap();
            if let Some(content) = old_content {
                fs::write(&path, content).unwrap();
            }
            let has_saved = Cell::new(false);
            let is_unchanged = |current: &Path| {
                let is_same = fs::read_to_string(current).ok().as_deref() == old_content;
                if !has_saved.replace(true) {
                    fs::write(&path, "edited").unwrap();
                }
                is_same
            };
            let result = replace_shared(&path, &photo, is_unchanged, |out| Ok(out.write_all(b"new")?));
            assert!(result.unwrap_err().is::<ConcurrentChange>());
            assert_eq!(fs::read_to_string(&path).unwrap(), "edited");
            assert_eq!(directory.path().read_dir().unwrap().count(), 2);
        }
    }
}
