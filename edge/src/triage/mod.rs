//! A device's part in triage: what it says about a shot, and how that reaches the team's feed.

mod courier;
mod subscription;

use std::path::Path;
use std::time::SystemTime;

use saytag_common::Candidate;
use saytag_common::triage::Sighting;
use saytag_files::photo::{Capture, Photo, is_photo, is_raw};

pub use self::courier::Courier;
pub use self::subscription::Subscription;
use crate::card::{Kind, Shot, absolute};
use crate::store::{Answer, MemoHash, Outgoing};
use crate::stored_id;

/// These keep a sighting far below the server's limit, whatever the memo.
const MOST_CANDIDATES: usize = 500;
const LONGEST_TRANSCRIPT: usize = 20_000;

impl Outgoing {
    fn new(id: blake3::Hash, photo: &Path, capture: &Capture, said: Sighting) -> Self {
        let sighting = Sighting {
            id: id.to_hex()[..32].to_owned(),
            photo: photo.file_name().unwrap_or_default().display().to_string(),
            taken: capture.time_text().unwrap_or_default(),
            position: capture.position,
            ..said
        };
        Self { sighting, photo: absolute(photo), made: SystemTime::now() }
    }

    pub(crate) fn heard(shot: &Shot, memo: MemoHash, answer: &Answer, spotted: &[Candidate]) -> Self {
        let mut candidates: Vec<Candidate> =
            answer.slots.iter().flat_map(|slot| &slot.candidates).chain(spotted).cloned().collect();
        candidates.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob));
        candidates.truncate(MOST_CANDIDATES);
        let said = Sighting {
            tags: answer.tags().take(MOST_CANDIDATES).cloned().collect(),
            transcript: answer.transcript.chars().take(LONGEST_TRANSCRIPT).collect(),
            candidates,
            unread: answer.transcript.is_empty(),
            ..Sighting::default()
        };
        let photo = shot.files.iter().map(|file| file.path.as_path()).min_by_key(|path| is_raw(path));
        let id = stored_id::hash_recognized_sighting(&crate::card::name(shot.path()), shot.capture.time, memo.0);
        Self::new(id, photo.unwrap_or(shot.path()), &shot.capture, said)
    }

    /// For a photo or a memo at fault. A shot's files give one id.
    pub(crate) fn unread(path: &Path) -> Option<Self> {
        let capture = is_photo(path)
            .then(|| Photo::open(path).ok())
            .flatten()
            .map(|photo| photo.blocks.capture)
            .unwrap_or_default();
        let id = match capture.time {
            Some(time) => stored_id::hash_unread_shot(&crate::card::name(path), time, capture.serial.as_deref()),
            None => stored_id::hash_unread_file(&absolute(path), path.metadata().ok()?.modified().ok()),
        };
        Kind::of(path).map(|_| Self::new(id, path, &capture, Sighting { unread: true, ..Sighting::default() }))
    }
}
