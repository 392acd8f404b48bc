//! Detects a camera clock that is off, from the times of all shots and memos together.
//!
//! In the model, a memo either follows a shot after a short delay, or is unrelated to the shots. Each offset gets the
//! log-likelihood of the memos' times. A chance match counts for little where shots are frequent.

use std::collections::{BTreeMap, HashMap};

use jiff::SignedDuration;
use saytag_files::photo::Capture;

use super::MemoTime;
use super::by_time::DELAY_SECONDS;
use super::timeline::{self, Key};

/// The largest difference between two time zones.
pub const MAX_OFFSET_SECONDS: i64 = 26 * 3600;
const ZONE_STEP_SECONDS: i64 = 1800;
/// The log-likelihood by which an offset has to beat no offset. There are about 100 time zone offsets, ...
const MIN_ZONE_GAIN: f64 = 5.0;
/// ... and thousands of others, one of which fits any single memo.
const MIN_ARBITRARY_GAIN: f64 = 12.0;
/// Offsets this small only describe a speaker who takes longer to start, so the others have to beat them too.
const SPEAKER_DELAYS_SECONDS: [i64; 2] = [10, 20];
/// Of a memo that follows a shot, against one that is unrelated.
const RELATED_MEMO_ODDS: f64 = 4.0;
/// This share of the delays decays exponentially. The others are uniform over [`DELAY_SECONDS`].
const PROMPT_MEMO_SHARE: f64 = 0.85;
const MEAN_DELAY_SECONDS: f64 = 15.0;
/// A longer pause between two shots counts as this long in the shooting rate.
const MAX_PAUSE_SECONDS: i64 = 3600;
/// Frames within this interval count as one shot in the shooting rate. It is also the resolution of the search.
const BIN_SECONDS: i64 = 10;
const MAX_VOTING_MEMOS: usize = 64;
const ARBITRARY_OFFSET_COUNT: usize = 8;

/// The times that the check uses. Those of the memos are by the recorder's clock.
#[derive(Default)]
pub struct ClockEvidence<'a> {
    pub captures: Vec<&'a Capture>,
    pub memo_times: Vec<MemoTime>,
}

struct Camera<'a> {
    model: Option<&'a str>,
    /// Sorted.
    shot_times: Vec<Key>,
}

/// The hypothesis that a clock is behind the recorder's.
#[derive(Clone, Copy, Default)]
struct Offset {
    seconds: i64,
    /// `None` for all cameras.
    camera_index: Option<usize>,
}

/// A camera's index, and the time of one of its shots.
type ShotTime = (usize, Key);

pub struct ClockCheck<'a> {
    cameras: Vec<Camera<'a>>,
    memo_times: Vec<Key>,
    mean_shot_interval_seconds: f64,
    suspected_offset: Option<Offset>,
}

impl<'a> ClockCheck<'a> {
    pub fn new(evidence: &ClockEvidence<'a>) -> Self {
        let mut memo_times: Vec<Key> = evidence.memo_times.iter().copied().map(timeline::key).collect();
        memo_times.sort_unstable();
        let cameras = group_by_camera(&evidence.captures, &memo_times);
        let mean_shot_interval_seconds = get_mean_shot_interval(&cameras);
        let mut check = Self { cameras, memo_times, mean_shot_interval_seconds, suspected_offset: None };
        check.suspected_offset = check.find_offset();
        check
    }

    /// The cause for refusing this memo, if the suspected offset changes which shot precedes it.
    pub fn find_objection(&self, memo_time: MemoTime) -> Option<String> {
        let offset = self.suspected_offset?;
        let find_shot = |offset| self.find_shot(timeline::key(memo_time), offset).map(|(shot, _)| shot);
        if find_shot(offset) == find_shot(Offset::default()) {
            return None;
        }
        let option = format!("{:#}", SignedDuration::from_secs(offset.seconds.abs())).replace(' ', "");
        let sign = if offset.seconds < 0 { "-" } else { "" };
        let (camera, photos) = match offset.camera_index {
            Some(index) => (self.cameras[index].model.unwrap_or("camera without a model name"), "its photos alone "),
            None => ("camera", ""),
        };
        Some(format!(
            "the clock of the {camera} seems to be off by {option}, which fits {} of {} memos; \
             check it, then tag {photos}with --clock-offset {sign}{option}",
            self.score_offset(offset).1,
            self.memo_times.len(),
        ))
    }

    fn find_offset(&self) -> Option<Offset> {
        let (baseline_score, baseline_count) = self.score_offset(Offset::default());
        let get_delayed_score = |seconds| self.score_offset(Offset { seconds, camera_index: None }).0;
        let delayed_score = SPEAKER_DELAYS_SECONDS.map(get_delayed_score).into_iter().fold(baseline_score, f64::max);
        let mut camera_choices = vec![None];
        if self.cameras.len() > 1 {
            camera_choices.extend((0..self.cameras.len()).map(Some));
        }
        let mut best_offset = None;
        let mut best_margin = 0.0;
        for camera_index in camera_choices {
            let zone_offsets = (-MAX_OFFSET_SECONDS..=MAX_OFFSET_SECONDS).step_by(ZONE_STEP_SECONDS as usize);
            for seconds in zone_offsets.chain(self.vote_for_offsets(camera_index)) {
                let offset = Offset { seconds, camera_index };
                let (score, match_count) = self.score_offset(offset);
                let is_zone_offset = seconds % ZONE_STEP_SECONDS == 0;
                let min_score =
                    if is_zone_offset { baseline_score + MIN_ZONE_GAIN } else { delayed_score + MIN_ARBITRARY_GAIN };
                let min_count = if is_zone_offset { 2 } else { 3 };
                let margin = score - min_score;
                if margin > best_margin && match_count >= baseline_count.max(min_count) {
                    best_margin = margin;
                    best_offset = Some(offset);
                }
            }
        }
        best_offset
    }

    /// The most frequent differences between a memo's time and a shot's.
    fn vote_for_offsets(&self, camera_index: Option<usize>) -> Vec<i64> {
        let mut votes: HashMap<i64, usize> = HashMap::new();
        let step = self.memo_times.len().div_ceil(MAX_VOTING_MEMOS).max(1);
        for &memo_time in self.memo_times.iter().step_by(step) {
            let mut bins = Vec::new();
            for (index, camera) in self.cameras.iter().enumerate() {
                if camera_index.is_none_or(|chosen| chosen == index) {
                    for shot_time in get_times_near(&camera.shot_times, memo_time) {
                        // Each offset explains the delays of two bins.
                        let bin = (memo_time.1 - shot_time.1).div_euclid(BIN_SECONDS);
                        bins.extend([bin, bin - 1]);
                    }
                }
            }
            bins.sort_unstable();
            bins.dedup();
            for bin in bins {
                *votes.entry(bin).or_default() += 1;
            }
        }
        let mut ranking: Vec<(i64, usize)> = votes.into_iter().collect();
        ranking.sort_unstable_by_key(|&(bin, vote_count)| (std::cmp::Reverse(vote_count), bin.abs(), bin));
        ranking.iter().take(ARBITRARY_OFFSET_COUNT).map(|(bin, _)| bin * BIN_SECONDS).collect()
    }

    /// The log-likelihood ratio against unrelated memos, and the number of shots that get a memo.
    fn score_offset(&self, offset: Offset) -> (f64, usize) {
        // A shot counts once, since memos that were copied together have one file date.
        let mut delays: BTreeMap<ShotTime, i64> = BTreeMap::new();
        for (shot, delay_seconds) in self.memo_times.iter().filter_map(|&time| self.find_shot(time, offset)) {
            delays.entry(shot).or_insert(delay_seconds);
        }
        let mut score = 0.0;
        for &delay_seconds in delays.values() {
            let prompt_density = (-(delay_seconds.max(0) as f64) / MEAN_DELAY_SECONDS).exp()
                / (MEAN_DELAY_SECONDS - DELAY_SECONDS.start());
            let uniform_density = 1.0 / (DELAY_SECONDS.end() - DELAY_SECONDS.start());
            let density = PROMPT_MEMO_SHARE * prompt_density + (1.0 - PROMPT_MEMO_SHARE) * uniform_density;
            score += (RELATED_MEMO_ODDS * density * self.mean_shot_interval_seconds).ln_1p();
        }
        (score, delays.len())
    }

    /// The last shot before the memo, and the delay in seconds.
    fn find_shot(&self, (is_instant, memo_seconds): Key, offset: Offset) -> Option<(ShotTime, i64)> {
        let find_in_camera = |(index, camera): (usize, &Camera)| {
            let is_off = offset.camera_index.is_none_or(|chosen| chosen == index);
            let seconds = if is_off { memo_seconds - offset.seconds } else { memo_seconds };
            let latest = (is_instant, seconds - *DELAY_SECONDS.start() as i64);
            let shot_time = *camera.shot_times[..camera.shot_times.partition_point(|time| *time <= latest)].last()?;
            let delay_seconds = seconds - shot_time.1;
            let is_match = shot_time.0 == is_instant && DELAY_SECONDS.contains(&(delay_seconds as f64));
            is_match.then_some(((index, shot_time), delay_seconds))
        };
        self.cameras.iter().enumerate().filter_map(find_in_camera).min_by_key(|(_, delay_seconds)| delay_seconds.abs())
    }
}

fn get_times_near(sorted_times: &[Key], (is_instant, seconds): Key) -> &[Key] {
    let find_index = |limit: i64| sorted_times.partition_point(|time| *time < (is_instant, limit));
    &sorted_times[find_index(seconds - MAX_OFFSET_SECONDS)..find_index(seconds + MAX_OFFSET_SECONDS)]
}

/// Omits the shots that no offset brings near a memo.
fn group_by_camera<'a>(captures: &[&'a Capture], memo_times: &[Key]) -> Vec<Camera<'a>> {
    let mut times_by_camera: BTreeMap<_, Vec<Key>> = BTreeMap::new();
    for capture in captures {
        for time in timeline::keys(capture).filter(|&time| !get_times_near(memo_times, time).is_empty()) {
            times_by_camera.entry((capture.model.as_deref(), &capture.serial)).or_default().push(time);
        }
    }
    let mut cameras = Vec::new();
    for ((model, _), mut shot_times) in times_by_camera {
        shot_times.sort_unstable();
        shot_times.dedup();
        cameras.push(Camera { model, shot_times });
    }
    cameras
}

fn get_mean_shot_interval(cameras: &[Camera]) -> f64 {
    let shot_times = cameras.iter().flat_map(|camera| &camera.shot_times);
    let mut bins: Vec<Key> = shot_times.map(|&(is_instant, seconds)| (is_instant, seconds / BIN_SECONDS)).collect();
    bins.sort_unstable();
    bins.dedup();
    let pauses = bins.windows(2).map(|pair| ((pair[1].1 - pair[0].1).abs() * BIN_SECONDS).min(MAX_PAUSE_SECONDS));
    (pauses.sum::<i64>() + MAX_PAUSE_SECONDS) as f64 / bins.len().max(1) as f64
}
