//! The files that both programs read and write.

pub mod allocator;
pub mod atomic;
pub mod console;
pub mod container;
pub mod corpus;
pub mod database;
pub mod download;
pub mod generated;
pub mod home;
pub mod json_lines;
pub mod photo;
pub mod picture;
pub mod tensors;
pub mod xmp;

use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use walkdir::WalkDir;

/// In any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The paths, with each folder replaced by those of its own files that have one of these extensions.
pub fn files_in(paths: &[PathBuf], extensions: &[&str], failures: &mut console::Failures) -> Vec<PathBuf> {
    let of_path = |path: &PathBuf| {
        let Ok(entries) = path.read_dir() else { return vec![path.clone()] };
        let shown = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut files: Vec<PathBuf> =
            shown.map(|entry| entry.path()).filter(|file| has_extension(file, extensions)).collect();
        if files.is_empty() {
            failures.report(&format!("{}: it holds no .{} file", path.display(), extensions[0]));
        }
        files.sort();
        files
    };
    paths.iter().flat_map(of_path).collect()
}

/// The files below a folder, in order, without those in hidden folders or in others that `skips` names.
/// Links to folders are not followed. A directory that cannot be read gives an error, which names it.
pub fn files_below(root: &Path, skips: impl Fn(&Path) -> bool) -> impl Iterator<Item = Result<PathBuf, ListingError>> {
    let is_shown = move |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || skips(entry.path()))
    };
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_shown);
    let root = root.to_owned();
    entries.filter_map(move |entry| match entry {
        Ok(entry) => entry.path().is_file().then(|| Ok(entry.into_path())),
        Err(error) => {
            let path = error.path().unwrap_or(&root).to_owned();
            error.into_io_error().map(|cause| Err(ListingError { path, cause }))
        }
    })
}

#[derive(Debug, thiserror::Error)]
#[error("{}: cannot list the directory: {cause}", path.display())]
pub struct ListingError {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// A thread that panics must not take the others with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file that is not there is no error.
pub fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

/// Makes the directory's entries durable. This is best effort: Windows and some network file systems cannot do it.
pub fn sync_directory(directory: &Path) {
    std::fs::File::open(directory).and_then(|file| file.sync_all()).ok();
}

/// A panic that no input file explains.
#[derive(Debug, thiserror::Error)]
#[error("internal error ({0}); this is a bug in saytag, please report it")]
pub struct Bug(String);

impl Bug {
    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        Self(formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned())
    }
}

/// Turns a panic in `operation` into the error [`Bug`].
pub fn catch_bug<T>(operation: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|payload| Err(Bug::from_panic(&*payload).into()))
}

/// Only for a decoder, which a damaged file can make panic. All other code uses [`catch_bug`].
pub fn no_panic<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| anyhow::bail!("the file is damaged; copy it from the card again"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn files_below_reports_a_directory_that_cannot_be_listed_and_continues() {
        let root = tempfile::tempdir().unwrap();
        let removed_directory = root.path().join("b");
        fs::create_dir(&removed_directory).unwrap();
        fs::write(root.path().join("a.jpg"), "").unwrap();
        fs::write(root.path().join("c.jpg"), "").unwrap();
        let mut listing = files_below(root.path(), |_| false);
        assert!(listing.next().unwrap().unwrap().ends_with("a.jpg"));
        // Unlike a missing permission, this also makes the listing fail for root.
        fs::remove_dir(&removed_directory).unwrap();
        assert_eq!(listing.next().unwrap().unwrap_err().path, removed_directory);
        assert!(listing.next().unwrap().unwrap().ends_with("c.jpg"));
    }
}
