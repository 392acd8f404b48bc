//! A team's feed of shots, its rules, and its devices.

pub mod devices;
mod feeds;
pub mod rules;

use std::time::Duration;

pub use self::feeds::{Entry, Feeds, Reader};

/// So long an unsaved rule is listened for after its last subscriber, and a silent device is shown.
const REMEMBERED: Duration = Duration::from_secs(7 * 24 * 3600);

/// In milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn since(then: i64) -> Duration {
    Duration::from_millis((now() - then).max(0) as u64)
}
