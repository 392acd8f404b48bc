//! Pairs memos with shots: by name or file number, else by time where that leaves no doubt.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use saytag_files::xmp::sidecar;
use serde::{Deserialize, Serialize};

use super::by_name::{ByName, Memo, NamedMemo, Relation};
use super::by_number::{Choice, NumberedShot, choose_shot};
use super::by_time::{ByTime, NO_SHOT};
use super::clock_check::{ClockCheck, ClockEvidence};
use super::{Group, Listing, MemoTime, PhotoFile, Shot, Stamp, burst};
use crate::report::Failure;

const NAME_CONFLICT: &str = "different shots have its name, and its time does not tell which it is for; use --memo";
const MEMO_CONFLICT: &str = "a different memo in another directory has the same name; use --memo";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pairing {
    /// The one memo for all photos, in place of their own.
    pub memo: Option<PathBuf>,
    /// A memo speaks for the whole burst of its shot.
    pub burst: bool,
    /// Added to each capture time before it is compared with a memo's time.
    pub clock_offset_seconds: i64,
}

/// Memos that are heard together, and the shots that get their tags.
#[derive(Debug, Default)]
pub struct Job {
    pub memos: Vec<PathBuf>,
    pub shots: Vec<Shot>,
    /// At least one memo was assigned by its time. That is a guess, which a photo that comes later may change.
    pub by_time: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    pub failures: Vec<Failure>,
    /// Memos without a photo, and why. That is no error: the photo may still come.
    pub unpaired: Vec<(PathBuf, String)>,
    /// Those of them that were refused because the camera's clock seems to be off.
    pub clock_refusals: Vec<PathBuf>,
    pub has_clock_offset: bool,
    pub photos_without_memo: usize,
    /// The shots that have no memo here, but a sidecar that saytag has written to.
    pub tagged_shots: Vec<Shot>,
}

impl Plan {
    fn refuse_memo(&mut self, memo: Memo, cause: impl Into<String>) {
        if memo.wanted {
            self.unpaired.push((memo.path.to_owned(), cause.into()));
        }
    }
}

/// A shot that has been read, and the memos found for it so far.
struct Frame {
    shot: Shot,
    memos: Vec<PathBuf>,
    wanted: bool,
    has_wanted_memo: bool,
    by_time: bool,
}

impl Frame {
    fn add_memo(&mut self, memo: Memo, by_time: bool) {
        self.memos.push(memo.path.to_owned());
        self.has_wanted_memo |= memo.wanted;
        self.by_time |= by_time;
    }
}

/// The indices of each group's frames, by the group's first photo.
type FrameRanges<'a> = HashMap<&'a Path, Range<usize>>;

/// The wanted memos that no name pairs, and that [`plan`] would try by their time.
pub fn loose_memos(listing: &Listing) -> Vec<PathBuf> {
    let memos = ByName::match_names(listing).loose;
    memos.iter().filter(|memo| memo.wanted).map(|memo| memo.path.to_owned()).collect()
}

pub fn plan(listing: Listing, pairing: &Pairing) -> Plan {
    plan_with_evidence(listing, pairing, None)
}

/// For a listing of only some files of a tree, `clock_evidence` has the times of the whole tree.
pub fn plan_with_evidence(mut listing: Listing, pairing: &Pairing, clock_evidence: Option<ClockEvidence>) -> Plan {
    let mut plan = Plan { failures: std::mem::take(&mut listing.failures), ..Plan::default() };
    plan.has_clock_offset = pairing.clock_offset_seconds != 0;
    let groups: Vec<&Group> = listing.folders.values().flat_map(|folder| folder.values()).collect();
    let mut by_name = if pairing.memo.is_some() { ByName::default() } else { ByName::match_names(&listing) };
    for &(memo, cause) in &by_name.refused {
        plan.refuse_memo(memo, cause);
    }

    let read_all = pairing.burst || !by_name.loose.is_empty();
    if !read_all {
        by_name.named.retain(|named| named.memo.wanted || named.candidates.iter().any(|each| each.group.wanted));
    }
    let groups_with_memo: Vec<&Group> = if pairing.memo.is_some() {
        groups.iter().copied().filter(|group| group.wanted).collect()
    } else {
        by_name.named.iter().flat_map(|named| &named.candidates).map(|candidate| candidate.group).collect()
    };
    let (mut frames, frame_ranges) = read_frames(&groups, &groups_with_memo, read_all, &mut plan);
    if let Some(path) = &pairing.memo {
        for frame in frames.iter_mut().filter(|frame| frame.wanted) {
            frame.add_memo(Memo { path, wanted: true }, false);
        }
    }
    pair_named_memos(&by_name.named, &mut frames, &frame_ranges, pairing, &mut plan);

    let mut frames = merge_copies(frames);
    frames.sort_by_cached_key(|frame| burst::sort_key(&frame.shot.capture));
    if !by_name.loose.is_empty() {
        pair_loose_memos(&by_name.loose, &mut frames, pairing, clock_evidence, &mut plan);
    }
    if pairing.burst {
        spread_over_bursts(&mut frames);
    }

    plan.jobs = create_jobs(frames);
    let tagged: usize = plan.jobs.iter().flat_map(|job| &job.shots).map(|shot| shot.files.len()).sum();
    let wanted: usize = groups.iter().filter(|group| group.wanted).map(|group| group.photos.len()).sum();
    plan.photos_without_memo = wanted.saturating_sub(tagged + plan.failures.len());
    plan.tagged_shots = find_tagged_shots(&groups, &plan.jobs);
    plan
}

fn find_tagged_shots(groups: &[&Group], jobs: &[Job]) -> Vec<Shot> {
    let job_files = jobs.iter().flat_map(|job| &job.shots).flat_map(|shot| &shot.files);
    let job_photos: HashSet<&PathBuf> = job_files.map(|file| &file.path).collect();
    let mut shots = Vec::new();
    for group in groups.iter().filter(|group| group.wanted) {
        let has_no_job = group.photos.iter().any(|photo| !job_photos.contains(photo));
        if has_no_job && group.sidecars.iter().any(|path| sidecar::has_ledger(path)) {
            let has_ledger = |file: &PhotoFile| file.sidecars.iter().any(|path| sidecar::has_ledger(path));
            let is_tagged =
                |shot: &Shot| !job_photos.contains(&shot.files[0].path) && shot.files.iter().any(has_ledger);
            shots.extend(Shot::all_of(group).0.into_iter().filter(is_tagged));
        }
    }
    shots
}

/// Reads the groups that may get a memo, and those of the same name, which may be other files of their shots.
fn read_frames<'a>(
    groups: &[&'a Group],
    groups_with_memo: &[&Group],
    read_all: bool,
    plan: &mut Plan,
) -> (Vec<Frame>, FrameRanges<'a>) {
    let names: HashSet<&str> = groups_with_memo.iter().map(|group| group.name.as_str()).collect();
    let photos_with_memo: HashSet<&PathBuf> = groups_with_memo.iter().flat_map(|group| &group.photos).collect();
    let mut frames = Vec::new();
    let mut frame_ranges = FrameRanges::new();
    for group in groups.iter().filter(|group| read_all || names.contains(group.name.as_str())) {
        let Some(first_photo) = group.photos.first() else { continue };
        let (shots, failures) = Shot::all_of(group);
        if group.wanted && photos_with_memo.contains(first_photo) {
            plan.failures.extend(failures);
        }
        frame_ranges.insert(first_photo, frames.len()..frames.len() + shots.len());
        for shot in shots {
            frames.push(Frame {
                shot,
                memos: Vec::new(),
                wanted: group.wanted,
                has_wanted_memo: false,
                by_time: false,
            });
        }
    }
    (frames, frame_ranges)
}

fn pair_named_memos(
    named_memos: &[NamedMemo],
    frames: &mut [Frame],
    frame_ranges: &FrameRanges,
    pairing: &Pairing,
    plan: &mut Plan,
) {
    let mut pairs = Vec::new();
    for NamedMemo { memo, candidates } in named_memos {
        let get_frame_range = |group: &Group| frame_ranges[group.photos[0].as_path()].clone();
        let is_beside_namesake = candidates[0].relation == Relation::Namesake;
        // An unreadable photo may be this memo's, and is reported itself.
        let decisive_candidates = if is_beside_namesake { &candidates[..1] } else { &candidates[..] };
        if decisive_candidates.iter().any(|candidate| get_frame_range(candidate.group).is_empty()) {
            continue;
        }
        let mut shots = Vec::new();
        for candidate in candidates {
            for frame_index in get_frame_range(candidate.group) {
                shots.push(NumberedShot { frame_index, shot: &frames[frame_index].shot, relation: candidate.relation });
            }
        }
        match choose_shot(memo.path, &shots, pairing.clock_offset_seconds) {
            Choice::ByName(frame_index) => pairs.push((frame_index, *memo, false)),
            Choice::ByTime(frame_index) => pairs.push((frame_index, *memo, true)),
            Choice::Unpaired(cause) => plan.refuse_memo(*memo, cause),
            Choice::Conflict if memo.wanted => {
                plan.failures.push(Failure::new(memo.path, anyhow::anyhow!(NAME_CONFLICT)))
            }
            Choice::Conflict => {}
        }
    }
    pairs.sort_by_key(|pair| pair.0);
    for pairs_of_frame in pairs.chunk_by(|a, b| a.0 == b.0) {
        for &(frame_index, memo, by_time) in pairs_of_frame {
            if pairs_of_frame.iter().any(|other| are_conflicting_memos(memo.path, other.1.path)) {
                plan.refuse_memo(memo, MEMO_CONFLICT);
            } else {
                frames[frame_index].add_memo(memo, by_time);
            }
        }
    }
}

/// Two recordings with one file name are for two shots with one number.
fn are_conflicting_memos(first: &Path, second: &Path) -> bool {
    let get_size = |path| Stamp::of_file(path).map(|stamp| stamp.0);
    first != second && first.file_name() == second.file_name() && get_size(first) != get_size(second)
}

/// `frames` are sorted by [`burst::sort_key`].
fn pair_loose_memos(
    memos: &[Memo],
    frames: &mut [Frame],
    pairing: &Pairing,
    clock_evidence: Option<ClockEvidence>,
    plan: &mut Plan,
) {
    let memo_times: Vec<Option<MemoTime>> = memos.iter().map(|memo| MemoTime::of(memo.path)).collect();
    let clock_evidence = clock_evidence.unwrap_or_else(|| ClockEvidence {
        captures: frames.iter().map(|frame| &frame.shot.capture).collect(),
        memo_times: memo_times.iter().flatten().copied().collect(),
    });
    // An offset that the user gives overrides the check.
    let clock_check = (pairing.clock_offset_seconds == 0).then(|| ClockCheck::new(&clock_evidence));
    let bursts = if pairing.burst { bursts_of(frames) } else { Vec::new() };
    let by_time = ByTime::new(frames.iter().map(|frame| &frame.shot).collect(), bursts);

    let mut pairs = Vec::new();
    for (&memo, time) in memos.iter().zip(memo_times) {
        let Some(time) = time.and_then(|time| time.subtract_seconds(pairing.clock_offset_seconds)) else {
            plan.refuse_memo(memo, NO_SHOT);
            continue;
        };
        if let Some(cause) = clock_check.as_ref().and_then(|check| check.find_objection(time)) {
            plan.refuse_memo(memo, cause);
            plan.clock_refusals.extend(memo.wanted.then(|| memo.path.to_owned()));
            continue;
        }
        match by_time.find_shot(time) {
            Ok(frame_index) => pairs.push((frame_index, memo)),
            Err(cause) => plan.refuse_memo(memo, cause),
        }
    }
    for (frame_index, memo) in pairs {
        frames[frame_index].add_memo(memo, true);
    }
}

/// A RAW and its JPEG are one shot even in two folders, if only one of them has the memo.
fn merge_copies(mut frames: Vec<Frame>) -> Vec<Frame> {
    let stem = |frame: &Frame| frame.shot.path().file_stem().unwrap_or_default().to_ascii_lowercase();
    frames.sort_by_cached_key(|frame| (stem(frame), frame.shot.capture.time));
    let mut merged: Vec<Frame> = Vec::new();
    for frame in frames {
        match merged.last_mut() {
            Some(last)
                if (last.memos.is_empty() || frame.memos.is_empty())
                    && last.wanted == frame.wanted
                    && stem(last) == stem(&frame)
                    && last.shot.is_surely(&frame.shot) =>
            {
                last.shot.absorb(frame.shot);
                last.memos.extend(frame.memos);
                last.has_wanted_memo |= frame.has_wanted_memo;
                last.by_time |= frame.by_time;
            }
            _ => merged.push(frame),
        }
    }
    merged
}

fn bursts_of(frames: &[Frame]) -> Vec<Range<usize>> {
    burst::ranges(&frames.iter().map(|frame| &frame.shot.capture).collect::<Vec<_>>())
}

/// Each frame without a memo takes that of the nearest frame of its burst.
fn spread_over_bursts(frames: &mut [Frame]) {
    for range in bursts_of(frames) {
        let burst = &mut frames[range];
        let spoken: Vec<usize> = (0..burst.len()).filter(|&at| !burst[at].memos.is_empty()).collect();
        for at in 0..burst.len() {
            if let Some(&nearest) = spoken.iter().min_by_key(|other| other.abs_diff(at)) {
                burst[at].memos = burst[nearest].memos.clone();
                burst[at].wanted |= burst[nearest].wanted;
                burst[at].has_wanted_memo |= burst[nearest].has_wanted_memo;
                burst[at].by_time = burst[nearest].by_time;
            }
        }
    }
}

fn create_jobs(mut frames: Vec<Frame>) -> Vec<Job> {
    frames.retain(|frame| (frame.wanted || frame.has_wanted_memo) && !frame.memos.is_empty());
    frames.sort_by(|a, b| a.shot.path().cmp(b.shot.path()));
    let mut jobs: Vec<Job> = Vec::new();
    let mut job_indices: HashMap<Vec<PathBuf>, usize> = HashMap::new();
    for frame in frames {
        let job_index = *job_indices.entry(frame.memos).or_insert_with_key(|memos| {
            jobs.push(Job { memos: memos.clone(), ..Job::default() });
            jobs.len() - 1
        });
        jobs[job_index].shots.push(frame.shot);
        jobs[job_index].by_time |= frame.by_time;
    }
    jobs
}
