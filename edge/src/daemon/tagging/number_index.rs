//! Finds the photos and the memos in the watched tree that share a file number but not a name.

use std::collections::{BTreeSet, HashMap};

use super::has;
use crate::card::{self, Kind, Listing, camera_name};
use crate::daemon::arrivals::Arrivals;
use crate::daemon::worker::Files;

/// The current names of renamed photos, by their original name.
type RenamedPhotos = HashMap<String, BTreeSet<String>>;

pub struct NumberIndex<'a> {
    arrivals: &'a Arrivals,
    /// Built from the names alone, when the first memo with a file number arrives.
    by_embedded_name: Option<RenamedPhotos>,
    /// Read from the files, when the first such memo has no photo of its name.
    by_preserved_name: Option<RenamedPhotos>,
}

fn insert_embedded_names(index: &mut RenamedPhotos, name: &str) {
    for original_name in camera_name::find_embedded_names(name) {
        index.entry(original_name.to_owned()).or_default().insert(name.to_owned());
    }
}

fn read_preserved_names(name: &str, files: &Files) -> Vec<String> {
    if camera_name::has_camera_prefix(name) {
        return Vec::new();
    }
    let listing = Listing::of_files(files.iter().map(|(path, _)| (path.clone(), true)));
    listing.folders.values().flat_map(|groups| groups.values()).flat_map(card::read_preserved_names).collect()
}

fn insert_preserved_names(index: &mut RenamedPhotos, name: &str, files: &Files) {
    for original_name in read_preserved_names(name, files) {
        index.entry(original_name).or_default().insert(name.to_owned());
    }
}

impl<'a> NumberIndex<'a> {
    pub fn new(arrivals: &'a Arrivals) -> Self {
        Self { arrivals, by_embedded_name: None, by_preserved_name: None }
    }

    pub fn add(&mut self, name: &str, files: &Files) {
        if let Some(index) = &mut self.by_embedded_name {
            insert_embedded_names(index, name);
        }
        if let Some(index) = &mut self.by_preserved_name {
            insert_preserved_names(index, name, files);
        }
    }

    /// The other names that have a memo with the number of these photos.
    pub fn find_memo_names(&self, name: &str, files: &Files) -> Vec<String> {
        let mut original_names = vec![name.to_owned()];
        original_names.extend(camera_name::find_embedded_names(name).into_iter().map(str::to_owned));
        if self.by_preserved_name.is_some() {
            original_names.extend(read_preserved_names(name, files));
        }
        let memo_names = original_names.iter().flat_map(|original_name| camera_name::list_memo_names(original_name));
        memo_names.filter(|memo_name| memo_name != name && has(&self.arrivals.files(memo_name), Kind::Memo)).collect()
    }

    /// The names that may have a photo with the number of this name's memo.
    pub fn find_photo_names(&mut self, name: &str) -> Vec<String> {
        let base = camera_name::strip_copy_counter(name);
        let files = self.arrivals.files(name);
        if !camera_name::is_numbered(base) || !has(&files, Kind::Memo) {
            return Vec::new();
        }
        if self.by_embedded_name.is_none() {
            let index = self.by_embedded_name.get_or_insert_default();
            self.arrivals.names().iter().for_each(|name| insert_embedded_names(index, name));
        }
        if self.by_preserved_name.is_none() && has_memo_without_namesake(&files) {
            let index = self.by_preserved_name.get_or_insert_default();
            for name in self.arrivals.names().iter().filter(|name| !camera_name::has_camera_prefix(name)) {
                insert_preserved_names(index, name, &self.arrivals.files(name));
            }
        }
        let mut names = camera_name::list_photo_names(base);
        for original_name in names.clone() {
            for index in self.by_embedded_name.iter().chain(&self.by_preserved_name) {
                names.extend(index.get(&original_name).into_iter().flatten().cloned());
            }
        }
        names
    }
}

fn has_memo_without_namesake(files: &Files) -> bool {
    let list_directories = |kind| -> BTreeSet<_> {
        files.iter().filter(|(path, _)| Kind::of(path) == Some(kind)).map(|(path, _)| path.parent()).collect()
    };
    !list_directories(Kind::Memo).is_subset(&list_directories(Kind::Photo))
}
