//! Writes a change to the files of a shot.
//!
//! The sidecars come first, so that a keyword in a photo is never missing from the ledger. After the photos, the
//! sidecars are written again with the photos' new baselines.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use saytag_files::atomic::{self, ConcurrentChange};
use saytag_files::photo;
use saytag_files::xmp::{
    Baseline, Change, Digest, Inside, KeywordLists, Keywords, Ledger, Packet, Role, Source, seed_sidecar, sidecar,
};

use super::embed::create_blocks;
use super::identity::create_identity;
use super::sidecar_file::{Sidecar, SidecarContent, Version};
use super::{Keywording, select_photos};
use crate::card::{ShotId, Stamp};
use crate::report::{Failure, NoRoom, is_no_room};
use crate::settings::Program;
use crate::store::{Store, Write};

const MAX_RETRY_COUNT: u32 = 20;
const RETRY_DELAY_STEP: Duration = Duration::from_millis(3);

pub struct PhotoResult {
    pub path: PathBuf,
    /// Whether the photo or any of its sidecars changed, or would in a dry run.
    pub has_changed: Result<bool, Failure>,
    /// Its keywords are only in sidecars, though its format can take them inside.
    pub is_sidecar_only: bool,
}

pub struct WriteResult {
    pub photos: Vec<PhotoResult>,
    /// The shot's keywords after the change.
    pub keywords: Keywords,
    /// Messages for the user.
    pub notes: Vec<String>,
    /// Another application saved a sidecar after it was read.
    has_conflict: bool,
    /// saytag's own keywords in the photos, if it embedded in any.
    embedded: Option<Vec<Digest>>,
}

impl Keywording<'_> {
    /// `id` is the id under which the profile counts the shot. Without a store, this is a dry run. The caller holds
    /// the store's write lock.
    pub fn write(&self, change: &Change, id: ShotId, store: Option<&Store>) -> Result<WriteResult> {
        let embedded_earlier = store.map(|store| store.get_embedded_keywords(id)).transpose()?.unwrap_or_default();
        let request = Request { change, id, embedded_earlier: &embedded_earlier, is_dry_run: store.is_none() };
        let mut result = Attempt::run(self, &request);
        for retry in 1..=MAX_RETRY_COUNT {
            if !result.has_conflict {
                break;
            }
            std::thread::sleep(RETRY_DELAY_STEP * retry);
            let Some(shot) = self.shot.as_it_is_now() else { break };
            let previous =
                std::mem::replace(&mut result, Attempt::run(&Keywording::read(&shot, self.settings), &request));
            result.notes.extend(previous.notes);
            result.notes.dedup();
        }
        if let (Some(store), Some(embedded)) = (store, &result.embedded)
            && *embedded != embedded_earlier
        {
            store.commit([Write::EmbeddedKeywords(id, embedded)])?;
        }
        Ok(result)
    }
}

struct Request<'a> {
    change: &'a Change,
    id: ShotId,
    /// What the store says that saytag embedded, which tells such a photo after its sidecar is lost.
    embedded_earlier: &'a [Digest],
    is_dry_run: bool,
}

/// What a sidecar is to hold, and how far its writing has come.
struct SidecarDraft {
    packet: Packet,
    lists: KeywordLists,
    ledger: Ledger,
    version: Version,
    has_changed: bool,
}

/// One pass over the files as they were read.
struct Attempt<'a> {
    files: &'a Keywording<'a>,
    request: &'a Request<'a>,
    sources: Vec<Source<'a>>,
    keywords: Keywords,
    time_ms: i64,
    revision: u64,
    /// The baselines of the photos that saytag has embedded in, by their index.
    photo_baselines: BTreeMap<usize, Baseline>,
    notes: Vec<String>,
    has_conflict: bool,
}

impl<'a> Attempt<'a> {
    fn run(files: &'a Keywording<'a>, request: &'a Request<'a>) -> WriteResult {
        let mut attempt = Self::new(files, request);
        let mut drafts: Vec<_> = files.sidecars.iter().map(|sidecar| attempt.write_sidecar(sidecar)).collect();
        let mut photos = Vec::new();
        let mut has_embedded = false;
        for (photo_index, file) in files.shot.files.iter().enumerate() {
            let should_embed = attempt.should_embed(photo_index);
            let has_changed = attempt.write_photo(photo_index, should_embed, &drafts);
            has_embedded |= should_embed && has_changed.is_ok();
            let is_sidecar_only = !should_embed && !photo::is_raw(&file.path);
            photos.push(PhotoResult { path: file.path.clone(), has_changed, is_sidecar_only });
        }
        for (sidecar, draft) in files.sidecars.iter().zip(&mut drafts) {
            let Ok(Some(draft)) = draft else { continue };
            let result = attempt.record_photo_baselines(sidecar, draft);
            for &photo_index in &sidecar.photo_indices {
                let photo = &mut photos[photo_index];
                match (&mut photo.has_changed, &result) {
                    (Ok(has_changed), Ok(())) => *has_changed |= draft.has_changed,
                    (Ok(_), Err(failure)) => photo.has_changed = Err(failure.of(&photo.path)),
                    (Err(_), _) => {}
                }
            }
        }
        let Self { keywords, notes, has_conflict, .. } = attempt;
        let embedded = has_embedded.then(|| keywords.written().iter().map(Digest::of_tag).collect());
        WriteResult { photos, keywords, notes, has_conflict, embedded }
    }

    fn new(files: &'a Keywording<'a>, request: &'a Request<'a>) -> Self {
        let sources = files.list_sources();
        let ledgers = || sources.iter().filter_map(|source| source.document.ledger.as_ref());
        let mut keywords = files.keywords.clone();
        if ledgers().next().is_none() {
            keywords.claim(request.embedded_earlier);
        }
        keywords.apply(request.change);
        let revision = ledgers().map(|ledger| ledger.revision).max().unwrap_or(0).saturating_add(1);
        // Each write uses two times, and has to come after the earlier ones even if the clock was set back.
        let baselines = sources.iter().filter_map(|source| source.baseline);
        let latest_time_ms = baselines.map(Baseline::latest_time_ms).max().unwrap_or(0);
        let time_ms = jiff::Timestamp::now().as_millisecond().max(latest_time_ms.saturating_add(2));

        let mut photo_baselines = BTreeMap::new();
        for (photo_index, inside) in files.photos.iter().enumerate() {
            let Ok(inside) = inside else { continue };
            let source = files.get_photo_source(photo_index, inside);
            if source.baseline.is_some() {
                photo_baselines.insert(photo_index, keywords.revise_baseline(&source, &inside.document.lists, time_ms));
            }
        }
        Self {
            files,
            request,
            sources,
            keywords,
            time_ms,
            revision,
            photo_baselines,
            notes: Vec::new(),
            has_conflict: false,
        }
    }

    /// `None` if the sidecar has nothing to hold.
    fn write_sidecar(&mut self, sidecar: &Sidecar) -> Result<Option<SidecarDraft>, Failure> {
        let content = sidecar.content.as_ref().map_err(Failure::clone)?;
        self.try_write_sidecar(sidecar, content).map_err(|error| self.describe_error(&sidecar.path, error))
    }

    fn try_write_sidecar(&mut self, sidecar: &Sidecar, content: &SidecarContent) -> Result<Option<SidecarDraft>> {
        if self.has_conflict {
            return Err(ConcurrentChange.into());
        }
        if content.is_discarded && !self.request.is_dry_run {
            let backup = sidecar.move_to_backup()?;
            let path = sidecar.path.display();
            self.notes
                .push(format!("{path} was written for an earlier photo of that name; it is now {}.", backup.display()));
        }
        let Some(mut draft) = self.draft_sidecar(sidecar, content)? else { return Ok(None) };
        let document = &content.document;
        let is_current = |expected: &Ledger| {
            document.ledger.as_ref().is_some_and(|ledger| ledger.is_equivalent(expected))
                && draft.lists.is_identical(&document.lists)
        };
        if !is_current(&draft.ledger) {
            // A RAW file that joins its JPEG changes only the identity, and the shot is not reported again.
            let shot = document.ledger.as_ref().and_then(|ledger| ledger.shot.clone());
            draft.has_changed = !is_current(&Ledger { shot, ..draft.ledger.clone() });
            self.save_sidecar(sidecar, &mut draft)?;
        }
        Ok(Some(draft))
    }

    fn draft_sidecar(&self, sidecar: &Sidecar, content: &SidecarContent) -> Result<Option<SidecarDraft>> {
        let document = &content.document;
        let is_long = sidecar::is_long(&sidecar.path);
        let is_for_darktable =
            is_long && (self.files.settings.program == Some(Program::Darktable) || document.is_written_by_darktable);
        let mut ledger = self.keywords.create_ledger(is_for_darktable);
        let has_content = document.ledger.is_some() || !ledger.is_empty() || !self.request.change.spoken.is_empty();
        let replaces_discarded = content.is_discarded && sidecar.role == Role::Sidecar;
        if !replaces_discarded && (content.is_discarded || !has_content) {
            return Ok(None);
        }

        let source = Source::new(sidecar.role, document);
        let lists = self.keywords.revise_lists(&source, &self.sources, is_for_darktable);
        let photos = select_photos(&self.files.photos, &sidecar.photo_indices);
        ledger.baseline = self.keywords.revise_baseline(&source, &lists, self.time_ms);
        ledger.shot = Some(create_identity(self.request.id, self.files.shot.path(), &photos));
        if let Some(old_ledger) = &document.ledger {
            ledger.revision = old_ledger.revision;
            ledger.embedded.clone_from(&old_ledger.embedded);
        }
        ledger.embedded = self.list_photo_baselines(sidecar, ledger.embedded);

        // Version 0.1.0 created sidecars with keywords only.
        let is_format_1 = document.ledger.as_ref().is_some_and(|ledger| ledger.is_format_1);
        let mut packet = document.packet.clone();
        if content.version.is_none() || (is_format_1 && packet.is_created_by_saytag()) {
            let mut others = self.files.list_readable_sidecars();
            let short_sidecar = others.find(|(other, _)| {
                is_long && !sidecar::is_long(&other.path) && other.photo_indices.contains(&sidecar.photo_indices[0])
            });
            let short_document = short_sidecar.map(|(_, content)| &content.document);
            packet = seed_sidecar(&packet, short_document, &photos, is_for_darktable)?;
        }
        Ok(Some(SidecarDraft { packet, lists, ledger, version: content.version, has_changed: false }))
    }

    /// `baselines` with the current entries of the sidecar's photos.
    fn list_photo_baselines(
        &self,
        sidecar: &Sidecar,
        mut baselines: BTreeMap<String, Baseline>,
    ) -> BTreeMap<String, Baseline> {
        for photo_index in &sidecar.photo_indices {
            let extension = self.files.get_extension(*photo_index);
            match self.photo_baselines.get(photo_index) {
                Some(baseline) => baselines.insert(extension, baseline.clone()),
                None => baselines.remove(&extension),
            };
        }
        baselines
    }

    fn save_sidecar(&self, sidecar: &Sidecar, draft: &mut SidecarDraft) -> Result<()> {
        let document = &sidecar.content.as_ref().expect("only a readable sidecar has a draft").document;
        draft.ledger.revision = self.revision;
        let text = document.encode(&draft.packet, &draft.lists, Some(&draft.ledger))?;
        if !self.request.is_dry_run {
            let photo = &self.files.shot.files[sidecar.photo_indices[0]].path;
            draft.version = sidecar.write(photo, &text, draft.version)?;
        }
        Ok(())
    }

    fn record_photo_baselines(&mut self, sidecar: &Sidecar, draft: &mut SidecarDraft) -> Result<(), Failure> {
        let embedded = self.list_photo_baselines(sidecar, draft.ledger.embedded.clone());
        if embedded == draft.ledger.embedded {
            return Ok(());
        }
        draft.ledger.embedded = embedded;
        draft.has_changed = true;
        self.save_sidecar(sidecar, draft).map_err(|error| self.describe_error(&sidecar.path, error))
    }

    /// A photo that saytag has embedded in follows later changes, unless the user has turned embedding off.
    fn should_embed(&self, photo_index: usize) -> bool {
        let settings = self.files.settings;
        let Ok(inside) = &self.files.photos[photo_index] else { return false };
        let has_embedded_keyword = || {
            inside.document.lists.flat().iter().any(|tag| self.request.embedded_earlier.contains(&Digest::of_tag(tag)))
        };
        let was_embedded = || self.photo_baselines.contains_key(&photo_index) || has_embedded_keyword();
        let is_allowed = settings.embed || (settings.saved_embed != Some(false) && was_embedded());
        is_allowed && !photo::is_raw(&self.files.shot.files[photo_index].path)
    }

    /// Whether the photo itself changed. It is left alone if one of its sidecars has failed.
    fn write_photo(
        &mut self,
        photo_index: usize,
        should_embed: bool,
        drafts: &[Result<Option<SidecarDraft>, Failure>],
    ) -> Result<bool, Failure> {
        let files = self.files;
        let path = &files.shot.files[photo_index].path;
        let inside = files.photos[photo_index].as_ref().map_err(Failure::clone)?;
        let mut has_ledger = false;
        for (sidecar, draft) in files.sidecars.iter().zip(drafts) {
            if sidecar.photo_indices.contains(&photo_index) {
                has_ledger |= draft.as_ref().map_err(|failure| failure.of(path))?.is_some();
            }
        }
        if self.has_conflict {
            return Err(Failure::new(path, ConcurrentChange.into()));
        }
        if !should_embed {
            self.note_remaining_keywords(photo_index, inside);
        }
        if !should_embed || !has_ledger {
            return Ok(false);
        }
        self.embed(photo_index, inside).map_err(|error| Failure::new(path, advise(error)))
    }

    fn embed(&mut self, photo_index: usize, inside: &Inside) -> Result<bool> {
        let file = &self.files.shot.files[photo_index];
        let source = self.files.get_photo_source(photo_index, inside);
        let mut lists = self.keywords.revise_lists(&source, &self.sources, false);
        let blocks = create_blocks(inside, &mut lists, &self.keywords)?;
        if let Some(blocks) = blocks.as_ref().filter(|_| !self.request.is_dry_run) {
            let is_unchanged = |path: &Path| Stamp::of_file(path) == Some(file.stamp);
            atomic::replace_shared(&file.path, &file.path, is_unchanged, |out| {
                inside.photo.write_with(blocks, out)?;
                // Applications date such a photo by its file. Any other gets a new date, by which they notice the change.
                if inside.photo.blocks.capture.time.is_none() {
                    io::Write::flush(out)?;
                    out.get_ref().set_modified(file.stamp.1)?;
                }
                Ok(())
            })?;
        }
        if blocks.is_some() || inside.photo.blocks.xmp.is_some() {
            let mut baseline = self.keywords.revise_baseline(&source, &lists, self.time_ms);
            if source.baseline.is_none()
                && let Some(blocks) = &blocks
            {
                let original_xmp = inside.photo.blocks.xmp.as_deref().filter(|xmp| *xmp != blocks.xmp.as_bytes());
                baseline.original_xmp = original_xmp.map(Digest::of_bytes);
            }
            self.photo_baselines.insert(photo_index, baseline);
        }
        Ok(blocks.is_some())
    }

    /// Tells the user if a removed keyword stays inside a photo that saytag may not change.
    fn note_remaining_keywords(&mut self, photo_index: usize, inside: &Inside) {
        let path = &self.files.shot.files[photo_index].path;
        let is_news = !self.request.change.remove.is_empty() || self.photo_baselines.contains_key(&photo_index);
        if !is_news || photo::is_raw(path) {
            return;
        }
        let has_removed_text = inside.document.ledger.as_ref().is_some_and(|ledger| !ledger.removed.is_empty());
        if has_removed_text
            || inside.documents().any(|document| self.keywords.prune_lists(&document.lists) != document.lists)
        {
            self.notes.push(format!("{} itself still has a removed keyword; --embed takes it out.", path.display()));
        }
    }

    fn describe_error(&mut self, path: &Path, error: anyhow::Error) -> Failure {
        self.has_conflict |= error.is::<ConcurrentChange>();
        Failure::new(path, advise(error))
    }
}

fn advise(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => anyhow!(
            "the card, folder or file is read-only; unlock it, or copy the photos and memos to your disk and tag the copies"
        ),
        _ if is_no_room(&error) => NoRoom.into(),
        _ => error,
    }
}
