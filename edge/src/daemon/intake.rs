//! Gives an uploaded or copied file its name, and never overwrites another file's content.
//!
//! A name has *generations*: `IMG_1`, `IMG_1-2`, `IMG_1-3`. Each holds the files of one shot. A *receipt* in the
//! store records where each file came from. It is committed before the file is renamed.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Result, anyhow};
use saytag_files::photo::{self, Capture, Photo};
use saytag_files::{locked, no_panic};
use serde::{Deserialize, Serialize};

use super::attribution::{Camera, Upload};
use super::incoming::{StagedFile, finalize_digest, move_durably};
use crate::card::{self, Kind, camera_name};
use crate::report::{Event, Failure};
use crate::store::{Digest, IngestBatch, Store, digest};

/// Of one name. The oldest are dropped.
const MAX_RECEIPT_COUNT: usize = 256;
/// Files of different shots can start with the same header. A common prefix of this length is more than that.
const MIN_DISTINCTIVE_BYTES: u64 = 4096;
const QUICK_COMPARISON_BYTES: u64 = 64 << 10;

/// Held from the search for a free name until the rename.
static PLACEMENT_LOCK: Mutex<()> = Mutex::new(());

/// Stored with postcard: keep the order of the fields.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub generation: usize,
    /// In lower case, such as `.cr3.xmp`.
    pub suffix: String,
    pub content_hash: Digest,
    /// For a photo: its [`PhotoInfo::identity`] and its camera.
    pub photo: Option<(Digest, Camera)>,
    /// `None` unless it came by FTP.
    pub upload: Option<Upload>,
    /// A memo or sidecar that came before any photo of its camera. That photo may still join it.
    pub awaits_photo: bool,
}

pub struct PhotoInfo {
    /// `None` if the header cannot be read.
    pub capture: Option<Capture>,
    /// The hash of the capture data and the image data, which embedding does not change.
    pub identity: Digest,
}

impl PhotoInfo {
    pub fn read(path: &Path) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        let capture = no_panic(|| {
            let photo = Photo::open(path)?;
            photo.hash_picture(&mut hasher)?;
            Ok(photo.blocks.capture)
        });
        match &capture {
            Ok(capture) => hasher.update(&postcard::to_vec(&(&capture.model, &capture.serial, capture.time_text()))?),
            Err(_) => hasher.reset().update_reader(File::open(path)?)?,
        };
        Ok(Self { capture: capture.ok(), identity: finalize_digest(&hasher) })
    }

    pub fn get_camera(&self) -> Camera {
        Camera::from_capture(&self.capture.clone().unwrap_or_default())
    }
}

/// How a staged file relates to the file of its type in a generation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Overlap {
    /// The generation has no such file.
    Vacant,
    /// The existing file has all of the staged file's content.
    Duplicate,
    /// The existing file is a truncated transfer of the staged file.
    Completion,
    Conflict,
}

/// The generations of one name in one directory. Index 0 is the name itself.
pub struct Generations<'a> {
    store: &'a Store,
    /// The path that was asked for by the first file.
    target: PathBuf,
    /// The files of each generation. The last generation is empty.
    files: Vec<Vec<PathBuf>>,
    /// In the order of arrival.
    pub receipts: Vec<Receipt>,
    _placement_guard: MutexGuard<'static, ()>,
}

/// A staged file, and the generation that it is to have.
pub struct Placement<'a> {
    pub file: &'a StagedFile,
    pub target: &'a Path,
    pub generation: usize,
    pub upload: Option<Upload>,
    pub awaits_photo: bool,
}

impl<'a> Placement<'a> {
    pub fn new(file: &'a StagedFile, target: &'a Path, generation: usize) -> Self {
        Self { file, target, generation, upload: None, awaits_photo: false }
    }
}

/// Splits `IMG_1.CR3.xmp` into `IMG_1` and `.CR3.xmp`.
fn split_name(path: &Path) -> (String, String) {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, suffix) = file_name.split_at(card::stem(path).to_string_lossy().len());
    (stem.into(), suffix.into())
}

/// `IMG_0001.WAV` for Canon's `SND_0001.WAV`. Any other file keeps its path.
pub fn get_path_of_shot(path: &Path) -> PathBuf {
    let name = card::name(path);
    let shot_name = camera_name::get_shot_name(&name);
    if shot_name == name || Kind::of(path) != Some(Kind::Memo) {
        return path.to_owned();
    }
    path.with_file_name(shot_name.to_uppercase() + &split_name(path).1)
}

pub fn get_suffix(path: &Path) -> String {
    split_name(path).1.to_lowercase()
}

fn get_generation_path(target: &Path, generation: usize) -> PathBuf {
    if generation == 0 {
        return target.to_owned();
    }
    let (stem, suffix) = split_name(target);
    target.with_file_name(format!("{stem}-{}{suffix}", generation + 1))
}

/// Looks for the file as it is spelled, in upper case and in lower case. The directory may be huge, so it is not listed.
fn find_in_any_case(directory: &Path, stem: &str, suffix: &str) -> Option<PathBuf> {
    let get_spellings = |text: &str| {
        let mut spellings = vec![text.to_uppercase(), text.to_lowercase()];
        spellings.retain(|spelling| spelling != text);
        spellings.insert(0, text.to_owned());
        spellings
    };
    for stem in get_spellings(stem) {
        for suffix in get_spellings(suffix) {
            let path = directory.join(format!("{stem}{suffix}"));
            if path.symlink_metadata().is_ok() {
                return Some(path);
            }
        }
    }
    None
}

/// Whether the file `whole` starts with all bytes of the file `prefix`.
pub fn starts_with_file(whole: &Path, prefix: &Path) -> Result<bool> {
    let prefix_bytes = prefix.metadata()?.len();
    if prefix_bytes > whole.metadata()?.len() {
        return Ok(false);
    }
    let hash_start = |path: &Path, byte_count| {
        anyhow::Ok(blake3::Hasher::new().update_reader(File::open(path)?.take(byte_count))?.finalize())
    };
    for byte_count in [prefix_bytes.min(QUICK_COMPARISON_BYTES), prefix_bytes] {
        if hash_start(whole, byte_count)? != hash_start(prefix, byte_count)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Given that one of two files starts with the other, whether that proves them to be transfers of the same file.
pub fn is_prefix_distinctive(first: &Path, second: &Path) -> Result<bool> {
    let first_bytes = first.metadata()?.len();
    let second_bytes = second.metadata()?.len();
    if first_bytes == second_bytes || first_bytes.min(second_bytes) >= MIN_DISTINCTIVE_BYTES {
        return Ok(true);
    }
    let shorter = if first_bytes < second_bytes { first } else { second };
    Ok(PhotoInfo::read(shorter)?.capture.is_some_and(|capture| capture.time.is_some()))
}

/// The event for a memo or sidecar that was stored at `path`, apart from the photos of its name.
pub fn describe_unassigned(path: &Path, target: &Path, reason: &str) -> Event {
    let file_name = target.file_name().unwrap_or_default().display();
    let next_step = if Kind::of(path) == Some(Kind::Memo) {
        "pair it with `saytag tag PHOTO --memo FILE`"
    } else {
        "compare it with the photo's sidecar"
    };
    Event::Unpaired(Failure::new(path, anyhow!("{file_name} is kept here without a photo, as {reason}; {next_step}")))
}

/// Stores a file without looking for its shot: in the first generation that has its content or lacks its type.
pub fn store_by_name(store: &Store, file: &StagedFile, target: &Path) -> Result<PathBuf> {
    let mut generations = Generations::load(store, target)?;
    let photo_count = generations.iter_indices().filter(|&index| generations.has_file(index, Kind::Photo)).count();
    let is_ambiguous_memo = Kind::of(target) == Some(Kind::Memo) && photo_count > 1;
    let first_vacant = generations.iter_indices().filter(|&index| generations.find_file(index, target).is_none()).min();
    let generation = match (generations.find_duplicate(file, target, |_| true)?, first_vacant) {
        (Some(duplicate), _) => duplicate,
        (None, Some(vacant)) if !is_ambiguous_memo => vacant,
        (None, _) => generations.find_empty(target),
    };
    generations.store_file(Placement::new(file, target, generation), IngestBatch::default())
}

impl<'a> Generations<'a> {
    pub fn load(store: &'a Store, target: &Path) -> Result<Self> {
        let _placement_guard = locked(&PLACEMENT_LOCK);
        let receipts: Vec<Receipt> = store.get_ingest_record(Self::get_record_id(target))?;
        // A generation that the user has deleted leaves a gap.
        let recorded_count = receipts.iter().map(|receipt| receipt.generation + 1).max().unwrap_or(0);
        let mut generations = Self { store, target: target.to_owned(), files: Vec::new(), receipts, _placement_guard };
        while generations.files.len() <= recorded_count || generations.files.last().is_some_and(|last| !last.is_empty())
        {
            generations.list_next();
        }
        Ok(generations)
    }

    fn get_record_id(target: &Path) -> Digest {
        digest(format!("receipts {}", target.with_file_name(camera_name::get_shot_name(&card::name(target))).display()))
    }

    fn list_next(&mut self) {
        let path = get_generation_path(&self.target, self.files.len());
        let directory = path.parent().unwrap_or(&path);
        let (stem, suffix) = split_name(&path);
        let mut suffixes: Vec<String> = Kind::extensions().map(|extension| format!(".{extension}")).collect();
        suffixes.extend([".xmp".to_owned(), format!("{suffix}.xmp")]);
        if !suffixes.contains(&suffix.to_lowercase()) {
            suffixes.push(suffix);
        }
        // Some cameras give a photo and its memo different prefixes.
        let name = card::name(&path);
        let mut stems = camera_name::list_memo_names(&camera_name::get_shot_name(&name));
        stems.retain(|other| *other != name);
        stems.insert(0, stem);
        let mut files = Vec::new();
        for stem in &stems {
            files.extend(suffixes.iter().filter_map(|suffix| find_in_any_case(directory, stem, suffix)));
        }
        self.files.push(files);
    }

    /// The indices, the latest first.
    pub fn iter_indices(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.files.len()).rev()
    }

    pub fn iter_files(&self, generation: usize, kind: Kind) -> impl Iterator<Item = &PathBuf> {
        self.files[generation].iter().filter(move |path| Kind::of(path) == Some(kind))
    }

    pub fn has_file(&self, generation: usize, kind: Kind) -> bool {
        self.iter_files(generation, kind).next().is_some()
    }

    pub fn get_file_count(&self, generation: usize) -> usize {
        self.files[generation].len()
    }

    pub fn iter_receipts(&self, generation: usize) -> impl Iterator<Item = &Receipt> {
        self.receipts.iter().filter(move |receipt| receipt.generation == generation)
    }

    /// Whether the generation still has the photo with this [`PhotoInfo::identity`].
    pub fn has_photo(&self, generation: usize, identity: Digest) -> bool {
        let mut photos = self.iter_files(generation, Kind::Photo);
        photos.any(|photo| PhotoInfo::read(photo).is_ok_and(|info| info.identity == identity))
    }

    /// The generation's file with the suffix of `target`.
    pub fn find_file(&self, generation: usize, target: &Path) -> Option<PathBuf> {
        let path = get_generation_path(target, generation);
        let (stem, suffix) = split_name(&path);
        find_in_any_case(path.parent().unwrap_or(&path), &stem, &suffix)
    }

    pub fn find_empty(&mut self, target: &Path) -> usize {
        let mut generation = 0;
        loop {
            if generation == self.files.len() {
                self.list_next();
            }
            if self.files[generation].is_empty() && self.find_file(generation, target).is_none() {
                return generation;
            }
            generation += 1;
        }
    }

    pub fn get_overlap(&self, generation: usize, file: &StagedFile, target: &Path) -> Result<Overlap> {
        let Some(existing) = self.find_file(generation, target) else { return Ok(Overlap::Vacant) };
        Ok(if !existing.is_file() {
            Overlap::Conflict
        } else if starts_with_file(&existing, &file.path)? {
            Overlap::Duplicate
        } else if starts_with_file(&file.path, &existing)? {
            Overlap::Completion
        } else if self.is_rewritten_copy(generation, &existing, file)? {
            Overlap::Duplicate
        } else {
            Overlap::Conflict
        })
    }

    /// Whether `existing` arrived with the bytes of `file`, and has got keywords since.
    fn is_rewritten_copy(&self, generation: usize, existing: &Path, file: &StagedFile) -> Result<bool> {
        let suffix = get_suffix(existing);
        let receipts: Vec<_> = self.iter_receipts(generation).filter(|receipt| receipt.suffix == suffix).collect();
        let has_same_hash = receipts.iter().any(|receipt| receipt.content_hash == file.content_hash);
        Ok(match Kind::of(existing) {
            Some(Kind::Sidecar) => has_same_hash,
            // With a receipt for other bytes, the camera has changed the photo's metadata, and both are kept.
            Some(Kind::Photo) if has_same_hash || receipts.is_empty() => {
                PhotoInfo::read(existing)?.identity == PhotoInfo::read(&file.path)?.identity
            }
            _ => false,
        })
    }

    /// The latest generation, among those that `is_eligible` accepts, that has another transfer of `file`.
    pub fn find_duplicate(
        &self,
        file: &StagedFile,
        target: &Path,
        is_eligible: impl Fn(usize) -> bool,
    ) -> Result<Option<usize>> {
        for generation in self.iter_indices().filter(|&generation| is_eligible(generation)) {
            let Some(existing) = self.find_file(generation, target) else { continue };
            let is_match = match self.get_overlap(generation, file, target)? {
                Overlap::Vacant | Overlap::Conflict => false,
                Overlap::Duplicate | Overlap::Completion => {
                    is_prefix_distinctive(&existing, &file.path)?
                        || self.is_rewritten_copy(generation, &existing, file)?
                }
            };
            if is_match {
                return Ok(Some(generation));
            }
        }
        Ok(None)
    }

    /// The latest generation whose photos are other formats of the shot `capture`. Without a serial number and a
    /// capture time on both sides, `is_same_source` has to accept the generation too.
    pub fn find_same_shot(
        &self,
        capture: &Capture,
        target: &Path,
        is_same_source: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let is_complete = |capture: &Capture| capture.serial.is_some() && capture.time.is_some();
        self.iter_indices().find(|&generation| {
            let is_same_shot = |photo: &PathBuf| {
                let Ok(PhotoInfo { capture: Some(other), .. }) = PhotoInfo::read(photo) else { return false };
                other.could_be(capture) && ((is_complete(&other) && is_complete(capture)) || is_same_source(generation))
            };
            self.has_file(generation, Kind::Photo)
                && self.find_file(generation, target).is_none()
                && self.iter_files(generation, Kind::Photo).all(is_same_shot)
        })
    }

    /// Commits the receipt together with `batch`, then renames the staged file, or deletes it if it is a duplicate.
    /// If the generation has a different file of that type, it takes an empty generation. Returns the file's path.
    pub fn store_file(&mut self, placement: Placement, mut batch: IngestBatch) -> Result<PathBuf> {
        let Placement { file, target, mut generation, upload, awaits_photo } = placement;
        let mut overlap = self.get_overlap(generation, file, target)?;
        if overlap == Overlap::Conflict {
            generation = self.find_empty(target);
            overlap = Overlap::Vacant;
        }
        let path = self.find_file(generation, target).unwrap_or_else(|| get_generation_path(target, generation));
        let suffix = get_suffix(target);
        let mut photo = None;
        if photo::is_photo(target) {
            let info = PhotoInfo::read(if overlap == Overlap::Duplicate { &path } else { &file.path })?;
            photo = Some((info.identity, info.get_camera()));
        }
        if overlap == Overlap::Completion && is_prefix_distinctive(&path, &file.path)? {
            let same_file = |receipt: &&mut Receipt| receipt.generation == generation && receipt.suffix == suffix;
            if let Some(receipt) = self.receipts.iter_mut().rfind(same_file) {
                receipt.photo.clone_from(&photo);
            }
        }
        if self.files[generation].is_empty() {
            // A deleted photo's receipt stays, so that its late memo is not given to another photo.
            self.receipts.retain(|receipt| receipt.generation != generation || receipt.photo.is_some());
        }
        let content_hash = file.content_hash;
        self.receipts.push(Receipt { generation, suffix, content_hash, photo, upload, awaits_photo });
        self.receipts.drain(..self.receipts.len().saturating_sub(MAX_RECEIPT_COUNT));
        batch.insert(Self::get_record_id(&self.target), &self.receipts);
        self.store.commit_ingest_batch(batch)?;

        if overlap == Overlap::Duplicate {
            fs::remove_file(&file.path)?;
        } else {
            move_durably(&file.path, &path)?;
        }
        if overlap == Overlap::Vacant {
            self.files[generation].push(path.clone());
        }
        Ok(path)
    }
}
