//! Bursts: frames of one camera that follow each other without a pause.

use std::ops::Range;
use std::path::{Path, PathBuf};

use saytag_files::photo::Capture;

use super::{Listing, Shot};

/// A burst lies within so many names on each side of a frame.
pub const BURST_REACH: usize = 200;
/// Allows for cameras that only record whole seconds.
const LONGEST_GAP: f64 = 1.5;

/// Puts the frames of each camera together, in order of time.
pub fn sort_key(capture: &Capture) -> impl Ord + use<> {
    (capture.model.clone(), capture.serial.clone(), capture.time)
}

/// One photo of each frame of the burst that this one is in.
pub fn burst_around(photo: &Path) -> Vec<PathBuf> {
    let listing = Listing::of(&[photo.to_owned()]);
    let groups: Vec<_> = listing.folders.values().flat_map(|folder| folder.values()).collect();
    let Some(own) = groups.iter().position(|group| group.wanted) else { return Vec::new() };
    let near = &groups[own.saturating_sub(BURST_REACH)..groups.len().min(own + BURST_REACH)];
    let mut shots: Vec<Shot> = near.iter().flat_map(|group| Shot::all_of(group).0).collect();
    shots.sort_by_cached_key(|shot| sort_key(&shot.capture));
    let has_photo = |burst: &&[Shot]| burst.iter().flat_map(|shot| &shot.files).any(|file| file.path == photo);
    let bursts = ranges(&shots.iter().map(|shot| &shot.capture).collect::<Vec<_>>());
    let burst = bursts.into_iter().map(|range| &shots[range]).find(has_photo).unwrap_or_default();
    burst.iter().map(|shot| shot.path().to_owned()).collect()
}

/// The bursts among sorted captures. A frame by itself is a burst of one.
pub fn ranges(captures: &[&Capture]) -> Vec<Range<usize>> {
    let follows =
        |a: &&Capture, b: &&Capture| a.same_camera(b) && b.seconds_since(a).is_some_and(|gap| gap.abs() <= LONGEST_GAP);
    let mut end = 0;
    let range = |burst: &[&Capture]| {
        end += burst.len();
        end - burst.len()..end
    };
    captures.chunk_by(follows).map(range).collect()
}
