//! Finds the shot just before a memo, where no other shot is nearly as close.

use std::ops::{Range, RangeInclusive};
use std::time::SystemTime;

use jiff::tz::TimeZone;
use saytag_files::photo::Capture;

use super::camera_name::strip_copy_counter;
use super::{MemoTime, Shot, Timeline, name};

/// From a shot to its memo. It starts below zero for clocks that differ a little.
pub const DELAY_SECONDS: RangeInclusive<f64> = -5.0..=120.0;
/// Every other shot has to be at least this many times as far away.
const MIN_DISTANCE_RATIO: f64 = 3.0;

pub const NO_SHOT: &str = "no photo beside it has its name, and none was taken just before it; use --memo";
const SEVERAL_SHOTS: &str = "several photos were taken around its time; use --memo, or --burst if they are one burst";

/// A photo with no readable capture time counts as taken at its file's date. It competes for memos, but gets none.
pub fn estimate_capture(capture: &Capture, modified: SystemTime) -> Capture {
    let mut capture = capture.clone();
    if capture.time.is_none() {
        capture.time = modified.try_into().ok().map(|instant| TimeZone::system().to_datetime(instant));
        capture.offset = None;
    }
    capture
}

pub struct ByTime<'a> {
    shots: Vec<&'a Shot>,
    /// For each shot, from [`estimate_capture`].
    captures: Vec<Capture>,
    timeline: Timeline<usize>,
    /// Sorted ranges of `shots`. The frames of one burst do not compete.
    bursts: Vec<Range<usize>>,
}

impl<'a> ByTime<'a> {
    pub fn new(shots: Vec<&'a Shot>, bursts: Vec<Range<usize>>) -> Self {
        let mut timeline = Timeline::default();
        let captures: Vec<_> =
            shots.iter().map(|shot| estimate_capture(&shot.capture, shot.files[0].stamp.1)).collect();
        for (index, capture) in captures.iter().enumerate() {
            timeline.add_photo(capture, &index);
        }
        Self { shots, captures, timeline, bursts }
    }

    /// Returns the shot's index, or the cause of the refusal. `time` is by the camera's clock.
    pub fn find_shot(&self, time: MemoTime) -> Result<usize, &'static str> {
        let get_delay = |&index: &usize| Some((index, time.seconds_after(&self.captures[index])?));
        let delays: Vec<(usize, f64)> = self.timeline.near_memo(time).filter_map(get_delay).collect();
        // An edited copy has the time of its original, and a longer name.
        let get_name_length = |index: usize| self.shots[index].path().file_stem().unwrap_or_default().len();
        let in_window = delays
            .iter()
            .filter(|(index, delay)| DELAY_SECONDS.contains(delay) && self.shots[*index].capture.time.is_some());
        let &(nearest, nearest_delay) = in_window
            .min_by(|a, b| {
                a.1.abs().total_cmp(&b.1.abs()).then_with(|| get_name_length(a.0).cmp(&get_name_length(b.0)))
            })
            .ok_or(NO_SHOT)?;

        let burst = self.bursts.get(self.bursts.partition_point(|burst| burst.end <= nearest));
        let own_frames = burst.cloned().unwrap_or(nearest..nearest + 1);
        let min_distance = MIN_DISTANCE_RATIO * nearest_delay.abs().max(1.0);
        let is_competitor = |&(index, delay): &(usize, f64)| {
            delay.abs() < min_distance
                && !own_frames.contains(&index)
                && !is_edited_copy(self.shots[index], self.shots[nearest])
        };
        if delays.iter().any(is_competitor) { Err(SEVERAL_SHOTS) } else { Ok(nearest) }
    }
}

/// `IMG_0001-edited.JPG` or an iPhone's `IMG_E0001.JPG`, with the capture time of `IMG_0001.JPG`.
fn is_edited_copy(copy: &Shot, original: &Shot) -> bool {
    if copy.capture.time != original.capture.time || !copy.is_surely(original) {
        return false;
    }
    let copy_name = name(copy.path());
    let original_name = name(original.path());
    if strip_copy_counter(&copy_name) == original_name {
        // A counter also numbers the frames within one second.
        return copy.capture.time.is_some_and(|time| time.subsec_nanosecond() != 0);
    }
    let Some((_, suffix)) = copy_name.split_once(&original_name) else {
        return copy_name.replacen("_e", "_", 1) == original_name;
    };
    suffix.is_empty() || (suffix.contains(char::is_alphabetic) && !suffix.starts_with(char::is_numeric))
}
