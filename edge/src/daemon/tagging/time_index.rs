//! The times of the watched tree's photos, and of its memos that are paired by time.

use std::collections::{BTreeSet, HashMap};

use saytag_files::photo::{Capture, Photo};

use super::{NEIGHBOURS, has};
use crate::card::{self, ClockEvidence, Kind, Listing, MAX_OFFSET_SECONDS, MemoTime, Timeline};
use crate::daemon::arrivals::Arrivals;
use crate::daemon::worker::Files;

/// All times are by the camera's clock, and all keys are names.
pub struct TimeIndex<'a> {
    arrivals: &'a Arrivals,
    clock_offset_seconds: i64,
    memo_times: HashMap<String, Vec<MemoTime>>,
    memo_timeline: Timeline<String>,
    /// The whole tree is read when the first such memo is paired.
    is_complete: bool,
    captures: HashMap<String, Vec<Capture>>,
    photo_timeline: Timeline<String>,
}

fn read_captures(files: &Files) -> Vec<Capture> {
    let photos = files.iter().filter(|(path, _)| Kind::of(path) == Some(Kind::Photo));
    photos
        .filter_map(|(path, stamp)| Some(card::estimate_capture(&Photo::open(path).ok()?.blocks.capture, stamp.1)))
        .collect()
}

impl<'a> TimeIndex<'a> {
    pub fn new(arrivals: &'a Arrivals, clock_offset_seconds: i64) -> Self {
        Self {
            arrivals,
            clock_offset_seconds,
            memo_times: HashMap::new(),
            memo_timeline: Timeline::default(),
            is_complete: false,
            captures: HashMap::new(),
            photo_timeline: Timeline::default(),
        }
    }

    pub fn add(&mut self, name: &str, files: &Files) {
        self.memo_times.remove(name);
        if has(files, Kind::Memo) {
            self.add_memos(name, files);
        }
        if self.is_complete {
            let captures = read_captures(files);
            for capture in &captures {
                self.photo_timeline.add_photo(capture, &name.to_owned());
            }
            self.captures.insert(name.to_owned(), captures);
        }
    }

    fn add_memos(&mut self, name: &str, files: &Files) {
        if card::camera_name::is_from_camera(name) {
            return;
        }
        let own_files = files.iter().map(|(path, _)| (path.clone(), true));
        let neighbours = self.arrivals.neighbours(name, NEIGHBOURS).into_iter();
        let photos = neighbours.filter(|path| Kind::of(path) == Some(Kind::Photo)).map(|path| (path, false));
        for memo in card::loose_memos(&Listing::of_files(own_files.chain(photos))) {
            if let Some(time) = MemoTime::of(&memo).and_then(|time| time.subtract_seconds(self.clock_offset_seconds)) {
                self.memo_times.entry(name.to_owned()).or_default().push(time);
                self.memo_timeline.add_memo(time, name.to_owned());
            }
        }
    }

    /// The memos around the time of these photos.
    pub fn find_memo_names(&self, files: &Files) -> BTreeSet<String> {
        if self.memo_times.is_empty() {
            return BTreeSet::new();
        }
        read_captures(files).iter().flat_map(|capture| self.memo_timeline.near_photo(capture)).cloned().collect()
    }

    /// The photos around the time of this name's memos.
    pub fn find_photo_names(&mut self, name: &str) -> Vec<String> {
        if !self.is_complete && self.memo_times.contains_key(name) {
            self.is_complete = true;
            for name in self.arrivals.names() {
                self.add(&name, &self.arrivals.files(&name));
            }
        }
        let times = self.memo_times.get(name).into_iter().flatten();
        times.flat_map(|&time| self.photo_timeline.near_memo(time)).cloned().collect()
    }

    /// The memos that a clock offset could relate to these names' memos.
    pub fn find_related_memo_names(&self, names: &BTreeSet<String>) -> BTreeSet<String> {
        let times = names.iter().filter_map(|name| self.memo_times.get(name)).flatten();
        let related: BTreeSet<&String> =
            times.flat_map(|&time| self.memo_timeline.find_within(time, MAX_OFFSET_SECONDS)).collect();
        related.into_iter().cloned().collect()
    }

    /// The shots and memos that a clock offset could relate to these names' memos.
    pub fn collect_evidence(&self, names: &BTreeSet<String>) -> ClockEvidence<'_> {
        let mut photo_names = BTreeSet::new();
        for &time in names.iter().filter_map(|name| self.memo_times.get(name)).flatten() {
            photo_names.extend(self.photo_timeline.find_within(time, MAX_OFFSET_SECONDS));
        }
        ClockEvidence {
            captures: photo_names.into_iter().filter_map(|name| self.captures.get(name)).flatten().collect(),
            memo_times: self
                .find_related_memo_names(names)
                .iter()
                .filter_map(|name| self.memo_times.get(name))
                .flatten()
                .copied()
                .collect(),
        }
    }
}
