//! A shot is one press of the shutter, which may have left several files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use saytag_common::profile::ShotKey;
use saytag_common::tag;
use serde::{Deserialize, Serialize};

use super::{Group, Listing, Stamp, namesakes};
use crate::report::Failure;
use saytag_files::photo::{self, Capture, Photo};
use saytag_files::xmp::sidecar;

/// The same for every copy of a shot, before and after embedding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ShotId(pub [u8; 16]);

impl From<ShotId> for ShotKey {
    fn from(id: ShotId) -> Self {
        id.0.into()
    }
}

#[derive(Debug, Clone)]
pub struct PhotoFile {
    pub path: PathBuf,
    pub stamp: Stamp,
    /// Those that exist: `IMG_1.CR3.xmp`, and `IMG_1.xmp` if that is this shot's.
    pub sidecars: Vec<PathBuf>,
    /// False if another shot has the same name, and so a claim to `IMG_1.xmp`.
    pub owns_name: bool,
}

/// The places where a sidecar may be made.
pub fn usual_sidecars(photo: &Path, owns_name: bool) -> impl Iterator<Item = PathBuf> + use<> {
    owns_name.then(|| sidecar::short(photo)).into_iter().chain([sidecar::long(photo)])
}

fn fold_case(name: Option<&OsStr>) -> String {
    tag::key(&name.unwrap_or_default().to_string_lossy())
}

impl PhotoFile {
    /// From what was known of it earlier. `None` if it is gone.
    pub fn as_it_is_now(photo: &Path, sidecars: &[impl AsRef<Path>], owns_name: bool) -> Option<Self> {
        let known = || sidecars.iter().map(|known| known.as_ref().to_owned());
        let is_new = |usual: &PathBuf| known().all(|known| !known.as_os_str().eq_ignore_ascii_case(usual));
        let sidecars =
            known().chain(usual_sidecars(photo, owns_name).filter(is_new)).filter(|path| path.is_file()).collect();
        Some(Self { path: photo.to_owned(), stamp: Stamp::of_file(photo)?, sidecars, owns_name })
    }
}

#[derive(Debug, Clone)]
pub struct Shot {
    pub files: Vec<PhotoFile>,
    pub capture: Capture,
}

impl Shot {
    /// Reads the photos of a group. They are one shot unless their Exif says otherwise.
    pub fn all_of(group: &Group) -> (Vec<Self>, Vec<Failure>) {
        let (mut shots, mut failures): (Vec<Self>, _) = (Vec::new(), Vec::new());
        for path in &group.photos {
            match Self::of_file(path, group) {
                Ok(new) => match shots.iter_mut().find(|shot| shot.could_be(&new)) {
                    Some(shot) => shot.absorb(new),
                    None => shots.push(new),
                },
                Err(error) => failures.push(Failure::new(path, error)),
            }
        }
        // By Adobe's convention, a contested `IMG_1.xmp` is the RAW file's.
        let has_raw = |shot: &Self| shot.files.iter().any(|file| photo::is_raw(&file.path));
        let (alone, raws) = (shots.len() == 1, shots.iter().filter(|shot| has_raw(shot)).count());
        let shared = || group.sidecars.iter().filter(|path| !sidecar::is_long(path));
        for shot in shots.iter_mut().filter(|shot| alone || (raws == 1 && has_raw(shot))) {
            for file in &mut shot.files {
                file.owns_name = true;
                file.sidecars.extend(shared().cloned());
            }
        }
        (shots, failures)
    }

    /// The shot that a listed photo belongs to, with its other files in the same folder.
    pub fn at(photo: &Path, listing: &Listing) -> Result<Self, Failure> {
        let (shots, failures) = listing.group_of(photo).map(Self::all_of).unwrap_or_default();
        let has_exact_name = |shot: &&Self| shot.files.iter().any(|file| file.path.file_name() == photo.file_name());
        // On a case-insensitive file system, a path opens although the listing spells it differently.
        let has_folded_name = |shot: &&Self| {
            photo.is_file()
                && shot.files.iter().any(|file| fold_case(file.path.file_name()) == fold_case(photo.file_name()))
        };
        let shot = shots.iter().find(has_exact_name).or_else(|| shots.iter().find(has_folded_name));
        shot.and_then(Self::as_it_is_now).ok_or_else(|| {
            let unlisted = listing.failures.iter().find(|failure| failure.path == photo).cloned();
            let not_a_photo = || Failure::new(photo, anyhow::anyhow!("it is not a photo"));
            unlisted.or(failures.into_iter().next()).unwrap_or_else(not_a_photo)
        })
    }

    /// After its files have been written. `None` if they are all gone.
    pub fn as_it_is_now(&self) -> Option<Self> {
        let now = |file: &PhotoFile| PhotoFile::as_it_is_now(&file.path, &file.sidecars, file.owns_name);
        Some(Self { files: self.files.iter().filter_map(now).collect(), capture: self.capture.clone() })
            .filter(|shot| !shot.files.is_empty())
    }

    /// The shot with this id, from those of its files that are still where they were. It lists no
    /// folder, which may be huge, and so knows sidecars only by their usual names.
    pub fn find(photos: &[String], id: ShotId) -> Option<Self> {
        let near = |photo: &String| {
            let mut files: Vec<PathBuf> = sidecar::beside(photo.as_ref()).collect();
            // A file with a long sidecar may have one because the short one is another shot's.
            if files.iter().any(|path| sidecar::is_long(path)) {
                let others: Vec<PathBuf> =
                    namesakes(photo.as_ref()).filter(|path| !path.as_os_str().eq_ignore_ascii_case(photo)).collect();
                files.extend(others.iter().flat_map(|other| sidecar::beside(other)).chain(others.iter().cloned()));
            }
            files.into_iter().chain([photo.into()]).map(|path| (path, true))
        };
        let listing = Listing::of_files(photos.iter().flat_map(near));
        let shots = listing.folders.values().flat_map(|folder| folder.values()).flat_map(|group| Self::all_of(group).0);
        shots.filter(|shot| shot.id().ok() == Some(id)).reduce(|mut all, more| {
            all.absorb(more);
            all
        })
    }

    fn of_file(path: &Path, group: &Group) -> Result<Self> {
        let own = group.sidecars.iter().filter(|sidecar| fold_case(sidecar.file_stem()) == fold_case(path.file_name()));
        let file = PhotoFile {
            path: path.to_owned(),
            stamp: Stamp::of(path)?,
            sidecars: own.cloned().collect(),
            owns_name: false,
        };
        Ok(Self { files: vec![file], capture: Photo::open(path)?.blocks.capture })
    }

    fn could_be(&self, other: &Self) -> bool {
        self.capture.could_be(&other.capture)
    }

    /// Stricter than files in one folder need: the times have to be known.
    pub(super) fn is_surely(&self, other: &Self) -> bool {
        self.capture.time.is_some() && other.capture.time.is_some() && self.could_be(other)
    }

    pub(super) fn absorb(&mut self, other: Self) {
        if self.capture.time.is_none() {
            self.capture = other.capture;
        }
        self.files.extend(other.files);
    }

    pub fn path(&self) -> &Path {
        &self.files[0].path
    }

    /// Camera, capture time and frame number, and the image data where those do not tell.
    pub fn id(&self) -> Result<ShotId> {
        let Capture { model, serial, time, .. } = &self.capture;
        let stem = self.path().file_stem().unwrap_or_default().to_string_lossy();
        let frame = stem.rsplit(|c: char| !c.is_ascii_digit()).find(|digits| digits.len() >= 4);
        let mut hasher = blake3::Hasher::new();
        hasher.update(&postcard::to_vec(&(model, serial, time.map(|time| time.to_string()), frame))?);
        let is_exact = time.is_some_and(|time| frame.is_some() || time.subsec_nanosecond() != 0);
        if model.is_none() || !is_exact {
            Photo::open(self.path())?.hash_picture(&mut hasher)?;
        }
        Ok(ShotId(hasher.finalize().as_bytes().as_chunks().0[0]))
    }
}
