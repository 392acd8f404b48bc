//! Chooses one shot among those that a memo's name refers to.

use std::path::Path;

use super::by_name::{PHOTO_MISSING, Relation};
use super::by_time::ByTime;
use super::camera_name::strip_copy_counter;
use super::recording_day::find_day_mismatch;
use super::{MemoTime, Shot, name};

/// A panorama or an HDR merge is named after one frame, and may have the capture time of another.
const MAX_DERIVED_FILE_SECONDS: f64 = 2.0 * 3600.0;
const DAY_SECONDS: f64 = 86_400.0;

#[derive(Clone, Copy)]
pub struct NumberedShot<'a> {
    pub frame_index: usize,
    pub shot: &'a Shot,
    pub relation: Relation,
}

pub enum Choice {
    ByName(usize),
    ByTime(usize),
    Unpaired(String),
    /// Different shots have the memo's name in its own directory.
    Conflict,
}

/// In `candidates`, an original comes before its edited copies.
pub fn choose_shot(memo: &Path, candidates: &[NumberedShot], clock_offset_seconds: i64) -> Choice {
    let mut remaining: Vec<NumberedShot> = Vec::new();
    let mut day_mismatch = None;
    for (index, candidate) in candidates.iter().enumerate() {
        let is_copy = candidates[..index].iter().any(|earlier| is_copy_of(candidate.shot, earlier.shot));
        if is_copy && candidate.relation != Relation::AlreadyPaired {
            continue;
        }
        match find_day_mismatch(memo, candidate.shot, clock_offset_seconds) {
            Some(delay_seconds) => _ = day_mismatch.get_or_insert((candidate.shot, delay_seconds)),
            None => remaining.push(*candidate),
        }
    }
    match (&remaining[..], day_mismatch) {
        ([], Some((shot, delay_seconds))) => Choice::Unpaired(describe_day_mismatch(shot, delay_seconds)),
        ([only], _) if matches!(only.relation, Relation::Namesake | Relation::SameNumber) => {
            Choice::ByName(only.frame_index)
        }
        _ => choose_by_time(memo, &remaining),
    }
}

fn choose_by_time(memo: &Path, candidates: &[NumberedShot]) -> Choice {
    // The camera dated this memo itself, so the clock offset does not apply.
    let by_time = ByTime::new(candidates.iter().map(|candidate| candidate.shot).collect(), Vec::new());
    let chosen = MemoTime::of(memo).and_then(|time| by_time.find_shot(time).ok()).map(|index| candidates[index]);
    if let Some(chosen) = chosen.filter(|chosen| chosen.relation != Relation::AlreadyPaired) {
        return Choice::ByTime(chosen.frame_index);
    }
    if candidates.iter().all(|candidate| candidate.relation == Relation::AlreadyPaired) {
        return Choice::Unpaired(PHOTO_MISSING.to_owned());
    }
    if candidates.iter().all(|candidate| candidate.relation == Relation::Namesake) {
        return Choice::Conflict;
    }
    let paths: Vec<String> = candidates.iter().map(|candidate| candidate.shot.path().display().to_string()).collect();
    Choice::Unpaired(format!(
        "several shots have had its file number, and its time does not tell whether it is for {}; use --memo",
        paths.join(" or ")
    ))
}

fn is_copy_of(copy: &Shot, original: &Shot) -> bool {
    let copy_name = name(copy.path());
    let original_name = name(original.path());
    let is_derived_name = copy_name.contains(&original_name) && strip_copy_counter(&copy_name) != original_name;
    if copy_name == original_name || !is_derived_name {
        return copy.is_surely(original);
    }
    let distance_seconds = copy.capture.seconds_since(&original.capture).unwrap_or(0.0).abs();
    copy.capture.same_camera(&original.capture) && distance_seconds <= MAX_DERIVED_FILE_SECONDS
}

fn describe_day_mismatch(shot: &Shot, delay_seconds: f64) -> String {
    let day_count = (delay_seconds.abs() / DAY_SECONDS).round();
    let unit = if day_count > 1.0 { "days" } else { "day" };
    let order = if delay_seconds < 0.0 { "before" } else { "after" };
    format!(
        "it was recorded {day_count} {unit} {order} {} was taken, so it may be for another photo with that number; \
         use --memo if it is for this one",
        shot.path().display()
    )
}
