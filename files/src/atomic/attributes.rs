//! Gives a replacement file the owner, mode and extended attributes of the file that it replaces.

#[cfg(not(unix))]
pub use self::other::*;
#[cfg(unix)]
pub use self::unix::*;

#[cfg(unix)]
mod unix {
    use std::ffi::OsString;
    use std::fs::{File, Metadata, OpenOptions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
    use std::path::Path;

    use anyhow::{Result, anyhow, ensure};
    use xattr::FileExt;

    pub fn create_options(mode: u32) -> OpenOptions {
        let mut options = File::options();
        options.mode(mode);
        options
    }

    /// Whoever may read the photo may read its sidecar, and the umask decides who else may write it.
    pub fn get_sidecar_mode(photo: &Metadata) -> u32 {
        let read_bits = photo.mode() & 0o044;
        0o600 | read_bits | read_bits >> 1
    }

    /// If the user cannot be set, the group still may be.
    pub fn copy_owner(old: &Metadata, new: &File) -> io::Result<()> {
        let current = new.metadata()?;
        if current.gid() != old.gid() {
            fchown(new, None, Some(old.gid()))?;
        }
        if current.uid() != old.uid() {
            fchown(new, Some(old.uid()), None)?;
        }
        Ok(())
    }

    /// On Linux, a file's ACL is one of its extended attributes.
    pub fn copy_all(old_path: &Path, old: &Metadata, new: &File) -> Result<()> {
        let link_count = old.nlink();
        ensure!(
            link_count <= 1,
            "it has {link_count} hard links, and rewriting it would separate them; replace it with a copy first"
        );
        // File systems without extended attributes fail to list them.
        let old_names: Vec<OsString> = xattr::list(old_path).into_iter().flatten().collect();
        // The directory's default ACL may have given the new file more access than the old one has.
        for name in new.list_xattr().into_iter().flatten().filter(|name| !old_names.contains(name)) {
            new.remove_xattr(name).ok();
        }
        for name in &old_names {
            let copy = || match xattr::get(old_path, name)? {
                Some(value) if new.get_xattr(name)?.as_ref() != Some(&value) => new.set_xattr(name, &value),
                _ => Ok(()),
            };
            copy().map_err(|error| anyhow!("its extended attribute {} cannot be kept ({error})", name.display()))?;
        }
        if new.metadata()?.mode() != old.mode() {
            new.set_permissions(old.permissions()).map_err(|error| anyhow!("its mode cannot be kept ({error})"))?;
        }
        copy_owner(old, new).map_err(|error| {
            anyhow!("its owner {}:{} cannot be kept ({error}); run saytag as that user", old.uid(), old.gid())
        })
    }
}

/// Elsewhere a new file inherits its access from the directory.
#[cfg(not(unix))]
mod other {
    use std::fs::{File, Metadata, OpenOptions};
    use std::io;
    use std::path::Path;

    pub fn create_options(_mode: u32) -> OpenOptions {
        File::options()
    }

    pub fn get_sidecar_mode(_photo: &Metadata) -> u32 {
        0
    }

    pub fn copy_owner(_old: &Metadata, _new: &File) -> io::Result<()> {
        Ok(())
    }

    pub fn copy_all(_old_path: &Path, old: &Metadata, new: &File) -> anyhow::Result<()> {
        Ok(new.set_permissions(old.permissions())?)
    }
}
