//! Reads all files of a shot, and brings its sidecars, and with consent its photos, in line with a change.

mod embed;
mod identity;
mod sidecar_file;
mod write;

use std::path::PathBuf;

use anyhow::Result;
use saytag_common::Tag;
use saytag_common::personal::Personal;
use saytag_files::photo::Photo;
pub use saytag_files::xmp::Change;
use saytag_files::xmp::{Baseline, Digest, Inside, Keywords, Ledger, Role, Source, sidecar};

use self::identity::{ShotMatch, match_identity};
use self::sidecar_file::{Sidecar, SidecarContent};
pub use self::write::PhotoResult;
use crate::card::{PhotoFile, Shot, ShotId};
use crate::report::Failure;
use crate::settings::{Program, Settings};
use crate::store::Record;

/// A shot carries the tags of every memo that it has had, unless a new version of that memo has replaced it.
pub fn create_change<'a>(records: impl IntoIterator<Item = &'a Record>, personal: &Personal) -> Change {
    let mut tags: Vec<Tag> = Vec::new();
    let mut withdrawn = Vec::new();
    let mut transcripts = Vec::new();
    for record in records {
        tags.extend(record.answer.tags().cloned());
        withdrawn.extend(record.withdrawn.iter().cloned());
        if !record.answer.transcript.is_empty() {
            transcripts.push(record.answer.transcript.as_str());
        }
    }
    withdrawn.retain(|tag| !tags.contains(tag));
    let spoken = personal.resolve_keywords(&tags);
    Change { spoken, withdrawn, transcript: Some(transcripts.join(" ")), ..Change::default() }
}

/// All that a shot's files say now, read before anything is written.
pub struct Keywording<'a> {
    shot: &'a Shot,
    settings: &'a Settings,
    /// In the order of the shot's files.
    photos: Vec<Result<Inside, Failure>>,
    sidecars: Vec<Sidecar>,
    /// The id that the sidecars record for this shot.
    recorded_id: Option<ShotId>,
    keywords: Keywords,
}

impl<'a> Keywording<'a> {
    pub fn read(shot: &'a Shot, settings: &'a Settings) -> Self {
        Self::read_files(shot, settings, false)
    }

    /// For a shot that is known to have taken another's file name. A sidecar has to prove that it is this shot's.
    pub fn read_after_name_reuse(shot: &'a Shot, settings: &'a Settings) -> Self {
        Self::read_files(shot, settings, true)
    }

    fn read_files(shot: &'a Shot, settings: &'a Settings, is_name_reused: bool) -> Self {
        let mut photos = Vec::new();
        let mut sidecars: Vec<Sidecar> = Vec::new();
        for (photo_index, file) in shot.files.iter().enumerate() {
            let inside = read_inside(file).map_err(|error| Failure::new(&file.path, error));
            if inside.is_ok() {
                for (path, role) in list_sidecars(file, settings) {
                    match sidecars.iter_mut().find(|sidecar| sidecar.path == path) {
                        Some(sidecar) => sidecar.photo_indices.push(photo_index),
                        None => sidecars.push(Sidecar::read(path, role, photo_index)),
                    }
                }
            }
            photos.push(inside);
        }
        sidecars.sort_by(|first, second| first.path.cmp(&second.path));

        let mut recorded_id = None;
        for sidecar in &mut sidecars {
            let Ok(content) = &mut sidecar.content else { continue };
            let Some(ledger) = &content.document.ledger else { continue };
            let owners = select_photos(&photos, &sidecar.photo_indices);
            match match_identity(ledger.shot.as_ref(), shot.path(), &owners, is_name_reused) {
                ShotMatch::Same(id) => recorded_id = recorded_id.or(Some(id)),
                ShotMatch::Unknown => {}
                ShotMatch::Replaced => content.discard(),
            }
        }
        let mut keywording = Self { shot, settings, photos, sidecars, recorded_id, keywords: Keywords::default() };
        keywording.keywords = Keywords::read(&keywording.list_sources());
        keywording
    }

    /// The id under which the profile has counted the shot, if its sidecars record one. The shot's own id changes
    /// when its capture time is corrected.
    pub fn recorded_id(&self) -> Option<ShotId> {
        self.recorded_id
    }

    /// The keywords of the files that could be read.
    pub fn keywords(&self) -> &Keywords {
        &self.keywords
    }

    /// The keywords of all the shot's files. Fails if any file cannot be read.
    pub fn into_keywords(self) -> Result<Keywords, Failure> {
        for photo in self.photos {
            photo?;
        }
        for sidecar in self.sidecars {
            sidecar.content?;
        }
        Ok(self.keywords)
    }

    fn list_readable_sidecars(&self) -> impl Iterator<Item = (&Sidecar, &SidecarContent)> {
        self.sidecars.iter().filter_map(|sidecar| Some((sidecar, sidecar.content.as_ref().ok()?)))
    }

    fn list_sources(&self) -> Vec<Source<'_>> {
        let mut sources = Vec::new();
        for (sidecar, content) in self.list_readable_sidecars() {
            let mut source = Source::new(sidecar.role, &content.document);
            if content.document.is_written_by_darktable && source.baseline.is_none() {
                source.inherited_baseline = self.find_original_sidecar(sidecar).map(|ledger| &ledger.baseline);
            }
            sources.push(source);
        }
        for (photo_index, inside) in self.photos.iter().enumerate() {
            if let Ok(inside) = inside {
                sources.push(self.get_photo_source(photo_index, inside));
                sources.extend(inside.extension.iter().map(|document| Source::new(Role::Photo, document)));
            }
        }
        sources
    }

    /// The ledger of the sidecar that darktable creates this one from: `IMG_1.xmp`, or for a duplicate any other.
    fn find_original_sidecar(&self, created: &Sidecar) -> Option<&Ledger> {
        let candidates = self.list_readable_sidecars().filter(|(other, _)| {
            let is_original = created.role == Role::Duplicate || !sidecar::is_long(&other.path);
            is_original && other.role == Role::Sidecar && other.photo_indices.contains(&created.photo_indices[0])
        });
        candidates.filter_map(|(_, content)| content.document.ledger.as_ref()).max_by_key(|ledger| ledger.revision)
    }

    /// A photo has a baseline if saytag has embedded in it, unless it has been stripped or copied from the card again.
    fn get_photo_source<'b>(&'b self, photo_index: usize, inside: &'b Inside) -> Source<'b> {
        let mut source = Source::new(Role::Photo, &inside.document);
        if let (Some(xmp), None) = (&inside.photo.blocks.xmp, &inside.xmp_error) {
            let is_embedded = |baseline: &&Baseline| baseline.original_xmp != Some(Digest::of_bytes(xmp));
            source.baseline = self.find_embedded_baseline(photo_index).filter(is_embedded).or(source.baseline);
        }
        source
    }

    fn find_embedded_baseline(&self, photo_index: usize) -> Option<&Baseline> {
        let own_sidecars =
            self.list_readable_sidecars().filter(|(sidecar, _)| sidecar.photo_indices.contains(&photo_index));
        let ledgers = own_sidecars.filter_map(|(_, content)| content.document.ledger.as_ref());
        ledgers.max_by_key(|ledger| ledger.revision)?.embedded.get(&self.get_extension(photo_index))
    }

    fn get_extension(&self, photo_index: usize) -> String {
        self.shot.files[photo_index].path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }
}

fn select_photos<'a>(photos: &'a [Result<Inside, Failure>], indices: &[usize]) -> Vec<&'a Inside> {
    indices.iter().filter_map(|&index| photos[index].as_ref().ok()).collect()
}

/// The sidecars that exist, and the one that the user's program looks for if that is not among them.
fn list_sidecars(file: &PhotoFile, settings: &Settings) -> Vec<(PathBuf, Role)> {
    let mut sidecars: Vec<_> = file.sidecars.iter().map(|path| (path.clone(), Role::Sidecar)).collect();
    let is_darktable = settings.program == Some(Program::Darktable);
    let mut has_duplicates = false;
    if is_darktable || file.sidecars.iter().any(|path| sidecar::is_long(path)) {
        for path in sidecar::find_duplicates(&file.path) {
            sidecars.push((path, Role::Duplicate));
            has_duplicates = true;
        }
    }
    let needs_long_name = settings.program.is_some_and(Program::wants_long_name) || !file.owns_name;
    let has_readable_sidecar = match settings.program {
        Some(Program::Immich | Program::Other) | None => !file.sidecars.is_empty(),
        // A new sidecar would bring back an original version that was deleted in darktable.
        Some(Program::Darktable) if has_duplicates => true,
        Some(_) => file.sidecars.iter().any(|path| sidecar::is_long(path) == needs_long_name),
    };
    if !has_readable_sidecar {
        let path = if needs_long_name { sidecar::long(&file.path) } else { sidecar::short(&file.path) };
        sidecars.push((path, Role::Sidecar));
    }
    sidecars
}

fn read_inside(file: &PhotoFile) -> Result<Inside> {
    file.stamp.check(&file.path)?;
    let photo = Photo::open(&file.path)?;
    photo.check_whole()?;
    Ok(Inside::of(photo))
}
