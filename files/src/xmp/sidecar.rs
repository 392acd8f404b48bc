//! What a photo's sidecars are called, and how one is read.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Document;
use super::properties::SAYTAG;
use crate::container::source::LARGEST_BLOCK;
use crate::{if_present, photo};

/// `IMG_1.xmp`
pub fn short(photo: &Path) -> PathBuf {
    photo.with_extension("xmp")
}

/// `IMG_1.CR3.xmp`
pub fn long(photo: &Path) -> PathBuf {
    photo.with_added_extension("xmp")
}

pub fn is_long(sidecar: &Path) -> bool {
    photo::is_photo(&sidecar.with_extension(""))
}

/// Those that exist under their usual names. It lists no folder, which may be huge.
pub fn beside(photo: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    // Where letter case makes no other name, the first spelling finds it.
    let find = |name: PathBuf| [name.clone(), name.with_extension("XMP")].into_iter().find(|path| path.is_file());
    [short(photo), long(photo)].into_iter().filter_map(find)
}

/// The sidecars of darktable's duplicates of a photo: `IMG_1_01.CR3.xmp`, `IMG_1_02.CR3.xmp` and so on.
pub fn find_duplicates(photo: &Path) -> Vec<PathBuf> {
    /// Deleting a duplicate leaves a gap in the numbers. Probing is cheaper than listing a large directory.
    const MAX_NUMBER_GAP: u32 = 10;
    let mut duplicates = Vec::new();
    let mut last_number = 0;
    let mut number = 1;
    while number <= last_number + MAX_NUMBER_GAP {
        let mut name = photo.file_stem().unwrap_or_default().to_owned();
        name.push(format!("_{number:02}."));
        name.push(photo.extension().unwrap_or_default());
        let numbered_photo = photo.with_file_name(name);
        let sidecar = long(&numbered_photo);
        // If a photo has that name, the sidecar is its own.
        if sidecar.is_file() && !numbered_photo.exists() {
            duplicates.push(sidecar);
            last_number = number;
        }
        number += 1;
    }
    duplicates
}

/// `None` if the file does not exist.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(metadata) = if_present(fs::metadata(path))? else { return Ok(None) };
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= LARGEST_BLOCK, "it is larger than 64 MiB");
    let bytes = fs::read(path).context("cannot read it")?;
    ensure!(bytes.iter().any(|&byte| byte != 0), "it is blank, as a power cut can leave a file");
    Ok(Some(bytes))
}

/// Whether saytag has written to the sidecar. It does not parse the file.
pub fn has_ledger(path: &Path) -> bool {
    let bytes = read_bytes(path).ok().flatten().unwrap_or_default();
    memchr::memmem::find(&bytes, SAYTAG.uri.as_bytes()).is_some()
}

/// A file that does not exist gives an empty document.
pub fn read(path: &Path) -> Result<Document> {
    Document::parse(&read_bytes(path)?.unwrap_or_default())
}
