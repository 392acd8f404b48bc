//! Tells whether a sidecar was written for the photo beside it, or for an earlier photo of the same name.

use std::path::Path;

use saytag_files::photo::Capture;
use saytag_files::xmp::{Digest, Inside, ShotIdentity};

use crate::card::{self, ShotId};

pub enum ShotMatch {
    Same(ShotId),
    /// The sidecar records no shot, or a person has copied it from a photo of another name.
    Unknown,
    Replaced,
}

pub fn create_identity(id: ShotId, photo_path: &Path, photos: &[&Inside]) -> ShotIdentity {
    ShotIdentity {
        id: id.0,
        file_stem: hash_file_stem(photo_path),
        capture_time: photos.iter().find_map(|inside| inside.photo.blocks.capture.time),
        images: photos.iter().filter_map(|inside| hash_image(inside)).collect(),
    }
}

/// A corrected clock changes the capture time, and an edit changes the image. Only another shot has both new.
pub fn match_identity(
    identity: Option<&ShotIdentity>,
    photo_path: &Path,
    photos: &[&Inside],
    is_name_reused: bool,
) -> ShotMatch {
    let Some(identity) = identity else {
        // Where the image data is not located, a corrected clock looks like another shot to the caller.
        let is_certain = is_name_reused && photos.iter().all(|inside| inside.photo.has_located_picture());
        return if is_certain { ShotMatch::Replaced } else { ShotMatch::Unknown };
    };
    let recorded = Capture { time: identity.capture_time, ..Capture::default() };
    let has_same_time = |inside: &&Inside| {
        let capture = &inside.photo.blocks.capture;
        capture.time.is_some() && recorded.time.is_some() && capture.could_be(&recorded)
    };
    let has_same_image = |inside: &&Inside| hash_image(inside).is_some_and(|image| identity.images.contains(&image));
    if photos.iter().any(has_same_time) || photos.iter().any(has_same_image) {
        return ShotMatch::Same(ShotId(identity.id));
    }
    // An editor may save a photo without its Exif, so a missing time proves nothing.
    let has_other_time = photos.iter().any(|inside| inside.photo.blocks.capture.time.is_some());
    if is_name_reused || (has_other_time && identity.file_stem == hash_file_stem(photo_path)) {
        ShotMatch::Replaced
    } else {
        ShotMatch::Unknown
    }
}

fn hash_file_stem(photo_path: &Path) -> Digest {
    Digest::of_bytes(card::name(photo_path).as_bytes())
}

fn hash_image(inside: &Inside) -> Option<Digest> {
    let mut hasher = blake3::Hasher::new();
    inside.photo.hash_image_data(&mut hasher).ok()?;
    Some(Digest::of_bytes(hasher.finalize().as_bytes()))
}
