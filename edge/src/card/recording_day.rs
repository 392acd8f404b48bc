//! Detects a camera's memo that has a shot's file number but is from another day. File numbers repeat.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use saytag_files::has_extension;

use super::{MemoTime, Shot, camera_name, name};

const HOUR_SECONDS: f64 = 3600.0;
/// A memo may be recorded while the day's photos are reviewed.
const SAME_DAY_SECONDS: f64 = 18.0 * HOUR_SECONDS;
/// FAT stores local times, so a card's file dates can be off by a time zone.
const MAX_ZONE_ERROR_SECONDS: f64 = 15.0 * HOUR_SECONDS;
/// September 2001. A transfer that drops dates gives 1970, 1980 or 2000.
const MIN_FILE_DATE: Duration = Duration::from_secs(1_000_000_000);
const MAX_WRITE_DURATION: Duration = Duration::from_secs(60);

/// The seconds from the shot to the memo, if there is evidence that they are from different days.
pub fn find_day_mismatch(memo: &Path, shot: &Shot, clock_offset_seconds: i64) -> Option<f64> {
    // Any other memo was named by a person or a program that chose the photo.
    if !has_extension(memo, &["wav"]) || !camera_name::is_numbered(camera_name::strip_copy_counter(&name(memo))) {
        return None;
    }
    if let Some(time) = MemoTime::read_embedded(memo) {
        let delay_seconds = time.subtract_seconds(clock_offset_seconds)?.seconds_after(&shot.capture)?;
        return (delay_seconds.abs() > SAME_DAY_SECONDS).then_some(delay_seconds);
    }

    let get_delay_seconds = |date: SystemTime| MemoTime::Instant(date.try_into().ok()?).seconds_after(&shot.capture);
    let metadata = memo.metadata().ok()?;
    let memo_date = metadata.modified().ok().filter(|date| *date > SystemTime::UNIX_EPOCH + MIN_FILE_DATE)?;
    let memo_delay_seconds = get_delay_seconds(memo_date)?;
    let photo_delays = shot.files.iter().filter_map(|file| get_delay_seconds(file.stamp.1));
    let photo_delay_seconds = photo_delays.min_by(|a, b| a.abs().total_cmp(&b.abs()))?;

    let is_mismatch = if photo_delay_seconds.abs() <= MAX_ZONE_ERROR_SECONDS {
        let difference_seconds = memo_delay_seconds - photo_delay_seconds;
        difference_seconds < -SAME_DAY_SECONDS
            || (difference_seconds > SAME_DAY_SECONDS && is_date_preserved(&metadata))
    } else {
        // The photo's date was reset, so the memo's may have been too. That only makes a date later.
        photo_delay_seconds > 0.0 && memo_delay_seconds < -SAME_DAY_SECONDS
    };
    is_mismatch.then_some(memo_delay_seconds)
}

/// Whether the file's date is older than this copy of it. Otherwise it may only be the date of copying.
fn is_date_preserved(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    let copied = u64::try_from(std::os::unix::fs::MetadataExt::ctime(metadata))
        .ok()
        .map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
    #[cfg(not(unix))]
    let copied = metadata.created().ok();
    copied.zip(metadata.modified().ok()).is_some_and(|(copied, modified)| modified + MAX_WRITE_DURATION < copied)
}
