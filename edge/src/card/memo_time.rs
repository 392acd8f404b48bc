//! When a memo's recording started.

use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use saytag_files::container::source::{Fields, Source};
use saytag_files::container::{boxes, riff};
use saytag_files::photo::Capture;

use super::name_timestamp::{YearDigits, find_timestamp};
use super::video::probe_audio;
use crate::audio::Recording;

/// From 1904, where MP4 counts from, to 1970.
const MP4_EPOCH_SECONDS: i64 = 2_082_844_800;
const BEXT_DATE_OFFSET_BYTES: u64 = 320;
/// Android's MP4 writer leaves a metadata key, or in old versions only this name of the track's handler.
const ANDROID_MARKERS: [&[u8]; 2] = [b"com.android.", b"SoundHandle\0"];
const MAX_MEMO_DURATION: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Clone, Copy)]
pub enum MemoTime {
    /// By the recorder's own clock.
    Local(DateTime),
    Instant(Timestamp),
}

impl MemoTime {
    /// Copying may change a file's date, so its name and content go first.
    pub fn of(path: &Path) -> Option<Self> {
        let stem = path.file_stem()?.to_string_lossy();
        if let Some(time) = find_timestamp(&stem, YearDigits::Four) {
            return Some(Self::Local(time));
        }
        if let Some(time) = Self::read_embedded(path) {
            return Some(time);
        }
        let modified: Timestamp = path.metadata().ok()?.modified().ok()?.try_into().ok()?;
        if let Some(time) = find_timestamp(&stem, YearDigits::Two) {
            return Some(Self::Local(correct_date(time, modified)));
        }
        // A file is last modified when the recording ends.
        let duration_seconds = probe_audio(path, |path| Recording::open(path)?.seconds()).unwrap_or(0.0);
        Self::Instant(modified).subtract_seconds(duration_seconds.round() as i64)
    }

    /// The time in a Broadcast WAV's or an MP4's header.
    pub fn read_embedded(path: &Path) -> Option<Self> {
        let source = Source::open(path).ok()?;
        read_broadcast_wav_time(&source).map(Self::Local).or_else(|| read_mp4_time(&source))
    }

    /// With the clock offset, this converts from the recorder's clock to the camera's.
    pub fn subtract_seconds(self, seconds: i64) -> Option<Self> {
        let duration = SignedDuration::from_secs(seconds);
        match self {
            Self::Local(local) => local.checked_sub(duration).ok().map(Self::Local),
            Self::Instant(instant) => instant.checked_sub(duration).ok().map(Self::Instant),
        }
    }

    /// Seconds from the capture to the memo. A camera that records no time zone is taken to be in this machine's.
    pub fn seconds_after(self, capture: &Capture) -> Option<f64> {
        let local = match self {
            Self::Local(local) => local,
            Self::Instant(instant) => {
                capture.offset.map_or_else(TimeZone::system, Offset::to_time_zone).to_datetime(instant)
            }
        };
        Some(local.duration_since(capture.time?).as_secs_f64())
    }
}

/// A name such as `010626` may also start with the day or the month. If the file was modified just after the
/// name's time of day, it has kept its date, which is unambiguous.
fn correct_date(time_in_name: DateTime, modified: Timestamp) -> DateTime {
    let modified = TimeZone::system().to_datetime(modified);
    let on_modification_date = modified.date().to_datetime(time_in_name.time());
    let is_consistent =
        (SignedDuration::ZERO..MAX_MEMO_DURATION).contains(&modified.duration_since(on_modification_date));
    let has_same_fields = sort_date_fields(time_in_name) == sort_date_fields(modified);
    if is_consistent && has_same_fields { on_modification_date } else { time_in_name }
}

fn sort_date_fields(time: DateTime) -> [i16; 3] {
    let mut fields = [time.year() % 100, time.month().into(), time.day().into()];
    fields.sort_unstable();
    fields
}

fn read_broadcast_wav_time(source: &Source) -> Option<DateTime> {
    let bext = riff::find_in_wav(source, b"bext")?;
    let text = source.array::<18>(bext.start + BEXT_DATE_OFFSET_BYTES).ok()?;
    find_timestamp(&String::from_utf8_lossy(&text), YearDigits::Four)
}

fn read_mp4_time(source: &Source) -> Option<MemoTime> {
    let movie = boxes::find(&boxes::within(source, 0..source.len), b"moov")?;
    let header_box = boxes::find(&boxes::within(source, movie.data.clone()), b"mvhd")?;
    let header: [u8; 32] = source.array(header_box.data.start).ok()?;
    let field_bytes = if header[0] == 0 { 4 } else { 8 };
    let mut fields = Fields(&header[4..]);
    let created = i64::try_from(fields.number(field_bytes).ok()?).ok()?;
    let _modified = fields.number(field_bytes).ok()?;
    let ticks_per_second = fields.number(4).ok()?;
    let duration_ticks = fields.number(field_bytes).ok()?;

    let created = Timestamp::from_second(created - MP4_EPOCH_SECONDS).ok().filter(|time| time.as_second() > 0)?;
    // Android writes the header, with the current time, when the recording stops.
    let movie_bytes = source.bytes(movie.data).ok()?;
    let is_android = ANDROID_MARKERS.iter().any(|marker| movie_bytes.windows(marker.len()).any(|part| part == *marker));
    let duration_seconds = if is_android { duration_ticks.checked_div(ticks_per_second)? } else { 0 };
    MemoTime::Instant(created).subtract_seconds(duration_seconds.try_into().ok()?)
}
