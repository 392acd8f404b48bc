//! A damaged catalog is erased, and so made again.

use std::io::{ErrorKind, Write, stderr};
use std::path::Path;

use anyhow::{Context, Result, bail};
use saytag_common::encoding::Undecodable;
use saytag_files::database::{self, caught};
use tantivy::TantivyError::{DataCorruption, IncompatibleIndex, IoError, OpenReadError, SchemaError};
use tantivy::directory::error::OpenReadError::IoError as Unreadable;

use super::LOCK;

fn is_damage(error: &anyhow::Error) -> bool {
    let is_bad_data =
        |error: &std::io::Error| matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof);
    match error.downcast_ref() {
        Some(IoError(error) | OpenReadError(Unreadable { io_error: error, .. })) => is_bad_data(error),
        Some(DataCorruption(_) | IncompatibleIndex(_) | OpenReadError(_) | SchemaError(_)) => true,
        _ => error.downcast_ref().is_some_and(is_bad_data) || error.is::<Undecodable>() || database::is_damage(error),
    }
}

/// Does work on the index in `folder`. tantivy can panic on a damaged file.
pub fn guarded<T>(folder: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let name = folder.display();
    match caught(work) {
        Err(error) if is_damage(&error) => {
            let files = folder.read_dir()?.flatten().filter(|file| file.file_name() != LOCK);
            files.for_each(|file| _ = std::fs::remove_file(file.path()));
            let then = "It is made again from the records; `saytag learn DIR` adds the photos that had no memo.";
            writeln!(stderr(), "saytag: {name} is damaged. {then}").ok();
            bail!("the catalog was damaged; try again")
        }
        outcome => outcome.with_context(|| format!("cannot use the catalog (deleting {name} has it made again)")),
    }
}
