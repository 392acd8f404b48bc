//! Chooses the generation of an uploaded photo, memo or sidecar.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Connection, LastPhoto, MAX_CAMERAS_PER_CONNECTION, State, Uploads};
use crate::card::{self, Kind};
use crate::daemon::attribution::{ADDRESS_LIFETIME_MS, Attachment, Attribution, CameraActivity, Candidate, Upload};
use crate::daemon::incoming::StagedFile;
use crate::daemon::intake::{Generations, Overlap, PhotoInfo, Placement, Receipt, describe_unassigned, get_suffix};
use crate::store::{Digest, IngestBatch, digest};

const MAX_CAMERAS_PER_ADDRESS: usize = 64;

fn is_from_address(receipt: &Receipt, address: IpAddr) -> bool {
    receipt.upload.as_ref().is_some_and(|upload| upload.sender.address == address)
}

fn is_from_connection(receipt: &Receipt, upload: &Upload) -> bool {
    receipt.upload.as_ref().is_some_and(|other| other.sender.connection_id == upload.sender.connection_id)
}

/// Whether the generation has a file from `address`, or only files of unknown origin.
fn may_be_from_address(generations: &Generations, generation: usize, address: IpAddr) -> bool {
    let mut receipts = generations.iter_receipts(generation).peekable();
    receipts.peek().is_none() || receipts.any(|receipt| is_from_address(receipt, address))
}

fn list_candidates<'a>(generations: &'a Generations) -> Vec<Candidate<'a>> {
    let to_candidate = |receipt: &'a Receipt| {
        let (identity, camera) = receipt.photo.as_ref()?;
        let generation = receipt.generation;
        let has_memo = generations.has_file(generation, Kind::Memo);
        Some(Candidate { generation, upload: receipt.upload.as_ref()?, camera, identity: *identity, has_memo })
    };
    generations.receipts.iter().filter_map(to_candidate).collect()
}

/// The receipts of the memos and sidecars that are in a generation without a photo.
fn iter_unassigned<'a>(generations: &'a Generations) -> impl Iterator<Item = &'a Receipt> {
    generations.receipts.iter().filter(|receipt| {
        receipt.photo.is_none()
            && generations.get_file_count(receipt.generation) > 0
            && !generations.has_file(receipt.generation, Kind::Photo)
    })
}

/// Finds a transfer that was cut off before the end of its header, and that `file` can safely replace.
fn find_fragment(
    generations: &Generations,
    file: &StagedFile,
    target: &Path,
    upload: &Upload,
) -> Result<Option<usize>> {
    for generation in generations.iter_indices() {
        if generations.get_overlap(generation, file, target)? != Overlap::Completion {
            continue;
        }
        // The fragment may be another camera's, so its memo must not get this photo.
        let mut receipts = generations.iter_receipts(generation).peekable();
        let is_own = receipts.peek().is_some() && receipts.all(|receipt| is_from_connection(receipt, upload));
        if is_own || generations.get_file_count(generation) == 1 {
            return Ok(Some(generation));
        }
    }
    Ok(None)
}

impl Uploads {
    fn get_activity_id(&self, address: IpAddr) -> Digest {
        digest(format!("cameras {address} {}", self.root.display()))
    }

    fn load_activity(&self, address: IpAddr) -> Result<Vec<CameraActivity>> {
        self.edge.store()?.get_ingest_record(self.get_activity_id(address))
    }

    /// Whether the address of `upload` has sent another file like `target` that has no photo.
    fn has_competitor(
        &self,
        state: &State,
        generations: &Generations,
        target: &Path,
        content_hash: Digest,
        upload: &Upload,
    ) -> bool {
        let address = upload.sender.address;
        let is_competitor = |receipt: &Receipt| {
            let is_recent = |other: &Upload| other.received_ms.abs_diff(upload.received_ms) < ADDRESS_LIFETIME_MS;
            receipt.suffix == get_suffix(target)
                && receipt.content_hash != content_hash
                && is_from_address(receipt, address)
                && receipt.upload.as_ref().is_some_and(is_recent)
        };
        self.iter_held(state, target, address).any(|held| held.content_hash != content_hash)
            || iter_unassigned(generations).any(is_competitor)
    }

    pub(super) fn publish_photo(
        &self,
        state: &State,
        connection: &mut Connection,
        file: &StagedFile,
        target: &Path,
        upload: Upload,
    ) -> Result<PathBuf> {
        let info = PhotoInfo::read(&file.path)?;
        let address = upload.sender.address;
        let received_ms = upload.received_ms;
        let mut generations = Generations::load(self.edge.store()?, target)?;

        let mut generation = generations.find_duplicate(file, target, |_| true)?;
        if generation.is_none() {
            generation = find_fragment(&generations, file, target, &upload)?;
        }
        if let (None, Some(capture)) = (generation, &info.capture) {
            let is_same_source = |generation| may_be_from_address(&generations, generation, address);
            generation = generations.find_same_shot(capture, target, is_same_source);
        }
        if generation.is_none() && info.capture.is_some() {
            generation = self.find_waiting_attachment(state, &generations, &info, target, &upload)?;
        }
        let generation = generation.unwrap_or_else(|| generations.find_empty(target));

        let mut batch = IngestBatch::default();
        if info.capture.is_some() {
            let camera = info.get_camera();
            let cameras = &mut connection.sender.cameras;
            if !cameras.contains(&camera) && cameras.len() < MAX_CAMERAS_PER_CONNECTION {
                cameras.push(camera.clone());
            }
            let mut activity = self.load_activity(address)?;
            activity.retain(|other| other.camera != camera);
            activity.insert(0, CameraActivity { camera, name: card::name(target), received_ms });
            activity.truncate(MAX_CAMERAS_PER_ADDRESS);
            batch.insert(self.get_activity_id(address), &activity);
        }
        let placement = Placement { upload: Some(upload), ..Placement::new(file, target, generation) };
        let path = generations.store_file(placement, batch)?;
        let identity = PhotoInfo::read(&path)?.identity;
        connection.last_photo = Some(LastPhoto { target: target.to_owned(), generation, identity, received_ms });
        Ok(path)
    }

    /// Finds the generation of a memo or sidecar that came before this photo, and belongs to it.
    fn find_waiting_attachment(
        &self,
        state: &State,
        generations: &Generations,
        info: &PhotoInfo,
        target: &Path,
        upload: &Upload,
    ) -> Result<Option<usize>> {
        let camera = info.get_camera();
        let name = card::name(target);
        let mut matches = Vec::new();
        for receipt in iter_unassigned(generations).filter(|receipt| receipt.awaits_photo) {
            let Some(attachment_upload) = &receipt.upload else { continue };
            let generation = receipt.generation;
            let mut candidates = list_candidates(generations);
            candidates.push(Candidate {
                generation,
                upload,
                camera: &camera,
                identity: info.identity,
                has_memo: false,
            });
            let attachment_target = target.with_file_name(format!("{name}{}", receipt.suffix));
            let attachment = Attachment {
                name: &name,
                upload: attachment_upload,
                address_activity: &self.load_activity(attachment_upload.sender.address)?,
                has_competitor: self.has_competitor(
                    state,
                    generations,
                    &attachment_target,
                    receipt.content_hash,
                    attachment_upload,
                ),
            };
            if let Attribution::Photo(photo, evidence) = attachment.attribute(&candidates)
                && photo.identity == info.identity
            {
                matches.push((generations.has_file(generation, Kind::Memo), evidence, generation));
            }
        }
        // A memo goes before a sidecar, and stronger evidence before weaker.
        Ok(matches.into_iter().max().map(|(_, _, generation)| generation))
    }

    /// Stores `file` beside the photo that it directly follows. Returns `None` if that is not possible.
    pub(super) fn join_photo(
        &self,
        photo: &LastPhoto,
        file: &StagedFile,
        target: &Path,
        upload: &Upload,
    ) -> Result<Option<PathBuf>> {
        let mut generations = Generations::load(self.edge.store()?, target)?;
        // A connection that relays two cameras may have sent this name for both.
        let has_other_photo = generations.receipts.iter().any(|receipt| {
            receipt.photo.is_some() && receipt.generation != photo.generation && is_from_connection(receipt, upload)
        });
        if has_other_photo
            || !generations.has_photo(photo.generation, photo.identity)
            || generations.get_overlap(photo.generation, file, target)? == Overlap::Conflict
        {
            return Ok(None);
        }
        let placement = Placement { upload: Some(upload.clone()), ..Placement::new(file, target, photo.generation) };
        generations.store_file(placement, IngestBatch::default()).map(Some)
    }

    /// Stores a held memo or sidecar beside its photo, or else in a generation without a photo.
    pub(super) fn publish_attachment(
        &self,
        state: &State,
        file: &StagedFile,
        target: &Path,
        upload: &Upload,
    ) -> Result<()> {
        let mut generations = Generations::load(self.edge.store()?, target)?;
        let address = upload.sender.address;
        let attachment = Attachment {
            name: &card::name(target),
            upload,
            address_activity: &self.load_activity(address)?,
            has_competitor: self.has_competitor(state, &generations, target, file.content_hash, upload),
        };
        let attribution = attachment.attribute(&list_candidates(&generations));
        let has_no_candidate = matches!(attribution, Attribution::NoPhoto);
        // A photo that follows on its own connection also settles an ambiguous file.
        let awaits_photo = !matches!(attribution, Attribution::Photo(..));
        let assignment = match attribution {
            Attribution::NoPhoto => Err("its camera has uploaded no photo of that name"),
            Attribution::Ambiguous => Err("more than one photo or camera at its address could own it"),
            Attribution::Photo(photo, _) if !generations.has_photo(photo.generation, photo.identity) => {
                Err("its photo is no longer there")
            }
            Attribution::Photo(photo, _) => match generations.get_overlap(photo.generation, file, target)? {
                Overlap::Conflict => Err("its photo already has a different file of that type"),
                _ => Ok(photo.generation),
            },
        };

        let is_eligible = |generation| may_be_from_address(&generations, generation, address);
        let duplicate = generations.find_duplicate(file, target, is_eligible)?;
        let generation = match (duplicate, assignment) {
            // A file that had no photo when it first came gets the one that is known now.
            (Some(generation), Ok(assigned)) if !generations.has_file(generation, Kind::Photo) => assigned,
            (Some(generation), _) | (None, Ok(generation)) => generation,
            (None, Err(_)) => {
                // A memo and a sidecar from one connection wait for their photo together.
                let is_companion = |receipt: &&Receipt| {
                    awaits_photo
                        && receipt.awaits_photo
                        && is_from_connection(receipt, upload)
                        && generations.find_file(receipt.generation, target).is_none()
                };
                let companion = iter_unassigned(&generations).find(is_companion).map(|receipt| receipt.generation);
                companion.unwrap_or_else(|| generations.find_empty(target))
            }
        };
        let placement =
            Placement { upload: Some(upload.clone()), awaits_photo, ..Placement::new(file, target, generation) };
        let path = generations.store_file(placement, IngestBatch::default())?;
        // A memo that is alone with its name is reported by the tagging worker.
        if let (None, Err(reason)) = (duplicate, assignment)
            && (path != target || !has_no_candidate)
        {
            (self.report)(describe_unassigned(&path, target, reason));
        }
        Ok(())
    }
}
