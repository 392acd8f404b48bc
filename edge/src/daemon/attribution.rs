//! Decides which uploaded photo a memo or a sidecar belongs to, when several cameras use the same file names.
//!
//! A memo does not name its camera, so the evidence is how it was uploaded. This module does no I/O.
//! Its serializable types are stored with postcard: keep the order of their fields.

use std::net::IpAddr;

use saytag_files::photo::Capture;
use serde::{Deserialize, Serialize};

use crate::store::Digest;

/// A memo may arrive this long before its photo.
const MAX_MEMO_LEAD_MS: u64 = 120_000;
/// An address identifies a camera for this long. Later, DHCP may have given it to another.
pub const ADDRESS_LIFETIME_MS: u64 = 24 * 3_600_000;
/// Two cameras whose file numbers are this close may produce the same name.
const MAX_FILE_NUMBER_DISTANCE: u64 = 500;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    model: Option<String>,
    serial: Option<String>,
}

impl Camera {
    pub fn from_capture(capture: &Capture) -> Self {
        Self { model: capture.model.clone(), serial: capture.serial.clone() }
    }

    fn differs_from(&self, other: &Self) -> bool {
        let to_capture = |camera: &Self| Capture {
            model: camera.model.clone(),
            serial: camera.serial.clone(),
            ..Capture::default()
        };
        !to_capture(self).same_camera(&to_capture(other))
    }
}

/// An FTP control connection, as it was at the time of an upload.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sender {
    pub connection_id: String,
    pub address: IpAddr,
    /// The cameras of the photos that the connection had uploaded until then.
    pub cameras: Vec<Camera>,
}

impl Sender {
    fn excludes(&self, camera: &Camera) -> bool {
        !self.cameras.is_empty() && self.cameras.iter().all(|known| known.differs_from(camera))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Upload {
    pub sender: Sender,
    /// Since the Unix epoch.
    pub received_ms: u64,
}

/// The last photo that a camera uploaded from one address.
#[derive(Debug, Serialize, Deserialize)]
pub struct CameraActivity {
    pub camera: Camera,
    pub name: String,
    pub received_ms: u64,
}

/// An uploaded photo with the memo's name.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub generation: usize,
    pub upload: &'a Upload,
    pub camera: &'a Camera,
    pub identity: Digest,
    pub has_memo: bool,
}

/// What links a memo to a photo, from the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Address,
    /// The memo's connection has uploaded only photos with this serial number.
    Camera,
    Connection,
}

pub enum Attribution<'a> {
    Photo(Candidate<'a>, Evidence),
    NoPhoto,
    Ambiguous,
}

/// A memo or a sidecar whose photo is to be found.
pub struct Attachment<'a> {
    pub name: &'a str,
    pub upload: &'a Upload,
    /// The cameras that have used its address.
    pub address_activity: &'a [CameraActivity],
    /// Whether its address has uploaded another file of the same name and type that has no photo either.
    pub has_competitor: bool,
}

impl Attachment<'_> {
    /// `candidates` are in the order of their arrival.
    pub fn attribute<'a>(&self, candidates: &[Candidate<'a>]) -> Attribution<'a> {
        let Some(evidence) = candidates.iter().filter_map(|candidate| self.get_evidence(candidate)).max() else {
            return Attribution::NoPhoto;
        };
        let mut strongest =
            candidates.iter().rev().filter(|candidate| self.get_evidence(candidate) == Some(evidence)).copied();
        let Some(latest) = strongest.next() else { return Attribution::NoPhoto };
        if evidence == Evidence::Address && (self.has_competitor || self.is_address_shared(latest.camera)) {
            return Attribution::Ambiguous;
        }
        let earlier: Vec<Candidate> = strongest
            .filter(|other| other.generation != latest.generation && other.identity != latest.identity)
            .filter(|other| self.is_recent(other.upload.received_ms))
            .collect();
        let Some(previous) = earlier.first() else { return Attribution::Photo(latest, evidence) };

        // One camera repeats a name after its counter was reset. A memo that follows is then for the later photo.
        let is_one_camera = earlier.iter().all(|other| !other.camera.differs_from(latest.camera));
        let follows_latest = self.upload.received_ms >= latest.upload.received_ms;
        let is_camera_proven = evidence > Evidence::Address && latest.camera.serial.is_some();
        if is_one_camera && follows_latest && (previous.has_memo || is_camera_proven) {
            Attribution::Photo(latest, evidence)
        } else {
            Attribution::Ambiguous
        }
    }

    fn get_evidence(&self, photo: &Candidate) -> Option<Evidence> {
        let sender = &self.upload.sender;
        if photo.upload.received_ms > self.upload.received_ms + MAX_MEMO_LEAD_MS {
            None
        } else if photo.upload.sender.connection_id == sender.connection_id {
            Some(Evidence::Connection)
        } else if sender.excludes(photo.camera) {
            None
        } else if photo.camera.serial.is_some() && sender.cameras == std::slice::from_ref(photo.camera) {
            Some(Evidence::Camera)
        } else if photo.upload.sender.address == sender.address && self.is_recent(photo.upload.received_ms) {
            Some(Evidence::Address)
        } else {
            None
        }
    }

    fn is_recent(&self, received_ms: u64) -> bool {
        self.upload.received_ms.saturating_sub(received_ms) < ADDRESS_LIFETIME_MS
    }

    /// Whether a camera other than `camera` could have sent a file of this name from the same address.
    fn is_address_shared(&self, camera: &Camera) -> bool {
        self.address_activity.iter().any(|other| {
            other.camera.differs_from(camera)
                && !self.upload.sender.excludes(&other.camera)
                && self.is_recent(other.received_ms)
                && are_names_close(&other.name, self.name)
        })
    }
}

fn are_names_close(first: &str, second: &str) -> bool {
    let (first_prefix, first_number) = split_file_number(first);
    let (second_prefix, second_number) = split_file_number(second);
    first_prefix == second_prefix && first_number.abs_diff(second_number) <= MAX_FILE_NUMBER_DISTANCE
}

/// Splits `img_0007` into `img_` and 7.
fn split_file_number(name: &str) -> (&str, u64) {
    let prefix = name.trim_end_matches(|character: char| character.is_ascii_digit());
    (prefix, name[prefix.len()..].parse().unwrap_or(0))
}
