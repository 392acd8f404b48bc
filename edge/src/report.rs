//! What the edge tells its callers.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use saytag_common::Tag;
use saytag_files::xmp::Keywords;
use serde::{Deserialize, Serialize, Serializer};

use crate::cloud::Synced;
use crate::keywording::PhotoResult;
use crate::service::Status;
use crate::store::Answer;

/// A path in an event is only shown, so one that is no Unicode may lose a letter on its way from the daemon.
fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

#[derive(Debug, thiserror::Error)]
#[error("there is no room to write it, and nothing was changed; free some space and run saytag again")]
pub struct NoRoom;

pub fn is_no_room(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    error.is::<NoRoom>()
        || matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge))
}

/// Something went wrong with one file. The others go on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    /// The photo that is left without tags, or else the file at fault.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// Names the file at fault, the cause and the next step.
    pub message: String,
    /// It will pass once the disk has room.
    pub is_no_room: bool,
}

impl Failure {
    pub fn new(path: &Path, error: anyhow::Error) -> Self {
        Self {
            path: path.to_owned(),
            message: format!("{}: {error:#}", path.display()),
            is_no_room: is_no_room(&error),
        }
    }

    /// The same failure, as it befalls a photo.
    pub fn of(&self, photo: &Path) -> Self {
        Self { path: photo.to_owned(), ..self.clone() }
    }
}

/// A photo that has its tags.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tagged {
    #[serde(serialize_with = "as_text")]
    pub photo: PathBuf,
    /// Those of the answer that nobody has removed.
    pub tags: Vec<Tag>,
    pub answer: Arc<Answer>,
    /// False if an earlier run had done everything.
    pub is_news: bool,
    /// Its keywords are only in a sidecar, though the format can take them inside.
    pub sidecar_only: bool,
    /// Only their times link the memo to the photo.
    pub is_paired_by_time: bool,
}

impl Tagged {
    pub(crate) fn new(photo: &PhotoResult, answer: &Arc<Answer>, keywords: &Keywords, is_news: bool) -> Self {
        let kept_tags = answer.tags().filter(|tag| !keywords.is_excluded(tag));
        let tags: Vec<Tag> = kept_tags.map(|tag| keywords.spell(tag)).collect();
        Self {
            photo: photo.path.clone(),
            sidecar_only: photo.is_sidecar_only && !tags.is_empty(),
            tags,
            answer: answer.clone(),
            is_news,
            is_paired_by_time: keywords.is_paired_by_time,
        }
    }

    /// The value of `paired_by` in JSON and gRPC.
    pub fn get_pairing_method(&self) -> &'static str {
        if self.is_paired_by_time { "time" } else { "name" }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Event {
    Tagged(Tagged),
    Failed(Failure),
    /// A memo that has no photo, and why. That is no error: the photo may still come.
    Unpaired(Failure),
    /// So many photos have no memo.
    WithoutMemo(usize),
    /// So many memos are about to be heard.
    Listening(usize),
    /// One of them is done.
    Heard,
    /// A photo's keywords after a correction.
    Corrected(#[serde(serialize_with = "as_text")] PathBuf, Vec<Tag>),
    Synced(Synced),
    Status(Status),
    /// Of the review page.
    Link(String),
    /// For the user, about no single file.
    Note(String),
}

impl Event {
    /// The path that it is about, and the message that names files.
    pub(crate) fn paths_mut(&mut self) -> (Option<&mut PathBuf>, Option<&mut String>) {
        match self {
            Self::Tagged(Tagged { photo, .. }) | Self::Corrected(photo, _) => (Some(photo), None),
            Self::Failed(failure) | Self::Unpaired(failure) => (Some(&mut failure.path), Some(&mut failure.message)),
            _ => (None, None),
        }
    }
}
