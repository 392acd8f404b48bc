//! Finds a file that kills the process, as one can in C code or by exhausting memory, so that it causes no loop of restarts.
//!
//! While such work runs, an empty file in the home folder names its input. What a process finds there at its
//! start, others have died of. The markers are not synced, so a power cut rarely counts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use saytag_files::{home, locked, picture};

use crate::card::{Stamp, absolute};
use crate::stored_id;

/// A memo that was at hand in so many deaths is set aside. One may be anybody's kill.
pub const MOST_DEATHS: usize = 2;

/// The folder of the markers, and the names of those that the dead have left.
static MARKERS: Mutex<(Option<PathBuf>, Vec<String>)> = Mutex::new((None, Vec::new()));

/// The caller has just taken the home folder's lock. Until then, nothing is marked.
pub fn keep_in(home: &Path) {
    let folder = home.join("hazards");
    let left =
        folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    *locked(&MARKERS) = (home::create(&folder).ok().map(|()| folder), left.collect());
}

/// Another version of the file starts afresh.
fn key(file: &Path) -> String {
    let version = Stamp::of_file(file).map(|Stamp(size, modified)| (size, modified));
    stored_id::hash_crash_marker(&absolute(file), version).to_hex()[..24].to_owned()
}

pub fn deaths(file: &Path) -> usize {
    let key = key(file);
    locked(&MARKERS).1.iter().filter(|name| name.starts_with(&key)).count()
}

pub fn forgive(file: &Path) {
    let (key, (folder, left)) = (key(file), &mut *locked(&MARKERS));
    for name in left.extract_if(.., |name| name.starts_with(&key)) {
        folder.iter().for_each(|folder| _ = fs::remove_file(folder.join(&name)));
    }
}

struct Marker(PathBuf);

impl Drop for Marker {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

/// A marker that cannot be written does not hold up the work.
pub fn attempt<T>(file: &Path, work: impl FnOnce() -> T) -> T {
    let folder = locked(&MARKERS).0.clone();
    let path = folder.map(|folder| folder.join(key(file) + &saytag_net::random_hex(4)));
    let _marker = path.filter(|path| File::create(path).is_ok()).map(Marker);
    work()
}

/// A photo that cannot be decoded, or whose decoding has killed the process, has none.
pub fn preview(photo: &Path, side: u32) -> Option<Vec<u8>> {
    (deaths(photo) == 0).then(|| attempt(photo, || picture::preview(photo, side).ok()))?
}
