//! From the paths that the user gave to a list of jobs: which memos speak of which shots.

mod burst;
mod by_name;
mod by_number;
mod by_time;
pub(crate) mod camera_name;
mod clock_check;
mod listing;
mod memo_time;
mod name_timestamp;
mod pairing;
mod preserved_name;
mod recording_day;
mod shot;
mod stamp;
mod timeline;
mod video;

pub use self::burst::{BURST_REACH, burst_around};
pub use self::by_time::estimate_capture;
pub use self::clock_check::{ClockEvidence, MAX_OFFSET_SECONDS};
pub use self::listing::{Group, Kind, Listing, absolute, is_clutter, name, namesakes, stem};
pub use self::memo_time::MemoTime;
pub use self::pairing::{Job, Pairing, Plan, loose_memos, plan, plan_with_evidence};
pub use self::preserved_name::read_preserved_names;
pub use self::shot::{PhotoFile, Shot, ShotId, usual_sidecars};
pub use self::stamp::Stamp;
pub use self::timeline::Timeline;
