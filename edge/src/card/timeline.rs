//! Finds the photos around a memo's time, or the memos around a photo's, without a look at all the others.

use std::collections::BTreeSet;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use saytag_files::photo::Capture;

use super::MemoTime;

/// A photo further than this from a memo is neither its own nor a rival.
const NEAR_SECONDS: i64 = 600;

/// Whether it is an instant or a clock's reading, and its seconds.
pub(super) type Key = (bool, i64);

#[derive(Default)]
pub struct Timeline<T>(BTreeSet<(Key, T)>);

pub(super) fn key(time: MemoTime) -> Key {
    match time {
        MemoTime::Local(local) => (false, local.duration_since(DateTime::default()).as_secs()),
        MemoTime::Instant(instant) => (true, instant.as_second()),
    }
}

/// A capture in each way in which a memo may tell its time. The hour in which summer time ends comes twice.
pub(super) fn keys(capture: &Capture) -> impl Iterator<Item = Key> + use<> {
    let zone = capture.offset.map_or_else(TimeZone::system, Offset::to_time_zone);
    let instants =
        capture.time.map(|time| zone.to_ambiguous_timestamp(time)).map(|both| [both.earlier(), both.later()]);
    let instants = instants.into_iter().flatten().flatten().map(MemoTime::Instant);
    capture.time.map(MemoTime::Local).into_iter().chain(instants).map(key)
}

impl<T: Ord + Clone + Default> Timeline<T> {
    pub fn add_photo(&mut self, capture: &Capture, item: &T) {
        self.0.extend(keys(capture).map(|key| (key, item.clone())));
    }

    pub fn add_memo(&mut self, time: MemoTime, item: T) {
        self.0.insert((key(time), item));
    }

    pub fn near_photo(&self, capture: &Capture) -> impl Iterator<Item = &T> + use<'_, T> {
        keys(capture).flat_map(|key| self.near(key, NEAR_SECONDS))
    }

    pub fn near_memo(&self, time: MemoTime) -> impl Iterator<Item = &T> {
        self.find_within(time, NEAR_SECONDS)
    }

    pub fn find_within(&self, time: MemoTime, radius_seconds: i64) -> impl Iterator<Item = &T> {
        self.near(key(time), radius_seconds)
    }

    fn near(&self, (kind, seconds): Key, radius_seconds: i64) -> impl Iterator<Item = &T> {
        let at = |seconds| ((kind, seconds), T::default());
        self.0.range(at(seconds - radius_seconds)..at(seconds + radius_seconds)).map(|(_, item)| item)
    }
}
