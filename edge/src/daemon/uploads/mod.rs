//! What happens to a file that an FTP client has sent.
//!
//! A file is *pending* while it has a temporary name: until its client renames it, or while a memo is *held* for
//! the evidence of the next uploads. The list of pending files is in the store, so it outlasts a restart.

mod placement;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use saytag_common::profile::read_system_clock;
use saytag_files::{has_extension, locked};
use serde::{Deserialize, Serialize};

use super::attribution::{ADDRESS_LIFETIME_MS, Sender, Upload};
use super::incoming::{StagedFile, move_durably};
use super::intake::{self, get_path_of_shot, get_suffix, is_prefix_distinctive, starts_with_file};
use crate::card::{self, Kind};
use crate::report::Event;
use crate::service::Edge;
use crate::store::{Digest, IngestBatch, digest};

/// A memo is held for this long, since its own photo may follow it, ...
const HOLD_DURATION_MS: u64 = 2000;
/// ... and this long while its connection is open and has sent no photo, so that its camera is unknown.
const UNKNOWN_CAMERA_HOLD_DURATION_MS: u64 = 30_000;
/// A memo that follows its photo on one connection within this time is not held.
const MAX_ADJACENT_DELAY_MS: u64 = 5000;
const MAX_PENDING_COUNT: usize = 4096;
const MAX_CAMERAS_PER_CONNECTION: usize = 16;
const TEMPORARY_EXTENSIONS: [&str; 5] = ["tmp", "temp", "part", "filepart", "partial"];
/// lftp's default.
const TEMPORARY_PREFIX: &str = ".in.";

/// Stored with postcard: keep the order of the fields.
#[derive(Clone, Serialize, Deserialize)]
struct PendingFile {
    /// Both paths are relative to the root. The client knows only the requested one.
    stored_path: String,
    requested_path: String,
    content_hash: Digest,
    upload: Upload,
    is_held: bool,
}

#[derive(Default)]
struct State {
    pending_files: Vec<PendingFile>,
}

/// The photo that was a connection's last upload, apart from memos and sidecars of the same name.
struct LastPhoto {
    target: PathBuf,
    generation: usize,
    identity: Digest,
    received_ms: u64,
}

#[derive(Default)]
struct OpenConnection {
    has_sent_photo: bool,
}

/// The state of one FTP control connection.
pub struct Connection {
    sender: Sender,
    last_photo: Option<LastPhoto>,
    /// The requested and the actual path of the last upload, for a client that checks its size.
    last_paths: Option<(PathBuf, PathBuf)>,
}

pub struct Uploads {
    edge: Arc<Edge>,
    root: PathBuf,
    report: Box<dyn Fn(Event) + Send + Sync>,
    started_ms: u64,
    state: Mutex<State>,
    /// Apart from `state`, so that accepting a connection never waits for another's file.
    open_connections: Mutex<HashMap<String, OpenConnection>>,
    /// The shot names of the transfers in progress.
    active_names: Mutex<Vec<String>>,
}

/// Keeps the memos of a name held while a file of that name is being transferred.
pub struct TransferGuard<'a> {
    uploads: &'a Uploads,
    name: String,
}

impl Drop for TransferGuard<'_> {
    fn drop(&mut self) {
        let mut active_names = locked(&self.uploads.active_names);
        if let Some(index) = active_names.iter().position(|name| *name == self.name) {
            active_names.swap_remove(index);
        }
    }
}

/// Whether it is a name under which clients upload before they rename.
pub fn is_temporary(path: &Path) -> bool {
    has_extension(path, &TEMPORARY_EXTENSIONS)
        || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()))
}

/// The shot name `img_1`, also of `IMG_1.WAV.part` and `.in.IMG_1.WAV`.
fn get_shot_name(path: &Path) -> String {
    let file_name = if has_extension(path, &TEMPORARY_EXTENSIONS) { path.file_stem() } else { path.file_name() };
    let file_name = file_name.unwrap_or_default().to_string_lossy();
    card::name(&get_path_of_shot(Path::new(file_name.strip_prefix(TEMPORARY_PREFIX).unwrap_or(&file_name))))
}

fn is_same_shot_name(first: &Path, second: &Path) -> bool {
    first.parent() == second.parent() && card::name(first) == card::name(second)
}

fn deny_access(path: &Path) -> anyhow::Error {
    let message = format!("{} is not a temporary file of this connection", path.display());
    io::Error::new(ErrorKind::PermissionDenied, message).into()
}

impl Uploads {
    pub fn open(
        edge: Arc<Edge>,
        root: &Path,
        now_ms: u64,
        report: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut pending_files: Vec<PendingFile> = edge.store()?.get_ingest_record(Self::get_record_id(root))?;
        pending_files.retain(|pending| root.join(&pending.stored_path).is_file());
        let state = Mutex::new(State { pending_files });
        let report = Box::new(report);
        Ok(Self {
            edge,
            root: root.to_owned(),
            report,
            started_ms: now_ms,
            state,
            open_connections: Mutex::default(),
            active_names: Mutex::default(),
        })
    }

    fn get_record_id(root: &Path) -> Digest {
        digest(format!("pending {}", root.display()))
    }

    pub fn connect(&self, address: IpAddr) -> Connection {
        let connection_id = saytag_net::random_hex(8);
        locked(&self.open_connections).insert(connection_id.clone(), OpenConnection::default());
        let sender = Sender { connection_id, address, cameras: Vec::new() };
        Connection { sender, last_photo: None, last_paths: None }
    }

    /// Returns the connection's id.
    pub fn disconnect(&self, connection: &Connection) -> String {
        locked(&self.open_connections).remove(&connection.sender.connection_id);
        connection.sender.connection_id.clone()
    }

    /// Names the temporary files that a closed connection has left. It may wait for another connection's file.
    pub fn report_leftovers(&self, connection_id: &str) {
        for pending in &locked(&self.state).pending_files {
            if !pending.is_held && pending.upload.sender.connection_id == connection_id {
                (self.report)(Event::Note(format!(
                    "FTP: {} disconnected before it renamed {}, which is kept under that name.",
                    pending.upload.sender.address,
                    self.root.join(&pending.stored_path).display()
                )));
            }
        }
    }

    pub fn begin_transfer(&self, target: &Path) -> TransferGuard<'_> {
        let name = get_shot_name(target);
        locked(&self.active_names).push(name.clone());
        TransferGuard { uploads: self, name }
    }

    /// Takes over a completed transfer. Once this returns, the file may be acknowledged.
    pub fn accept_file(
        &self,
        connection: &mut Connection,
        file: &StagedFile,
        target: &Path,
        now_ms: u64,
    ) -> Result<()> {
        let mut state = locked(&self.state);
        let upload = Upload { sender: connection.sender.clone(), received_ms: now_ms };
        if !is_temporary(target) {
            return self.publish_or_hold(&mut state, connection, file, target, upload);
        }
        let replaced_index = self.find_own_pending(&state, connection, target);
        let replaced = replaced_index.map(|index| state.pending_files[index].stored_path.clone());
        self.add_pending(&mut state, file, target, upload)?;
        replaced.map_or(Ok(()), |stored_path| self.delete_pending(&mut state, &stored_path))
    }

    /// A connection may rename its own temporary files. After a reconnect, it may also give a temporary file from
    /// its address the name that the temporary name stands for.
    pub fn rename_file(&self, connection: &mut Connection, from: &Path, to: &Path, now_ms: u64) -> Result<()> {
        let is_completion = !is_temporary(to) && get_shot_name(from) == get_shot_name(to);
        let find_pending = |state: &State| {
            let own_index = self.find_own_pending(state, connection, from);
            let orphan_index = self.find_orphan(state, connection, from).filter(|_| is_completion);
            let index = own_index.or(orphan_index).ok_or_else(|| deny_access(from))?;
            anyhow::Ok((state.pending_files[index].clone(), own_index.is_some()))
        };
        // Reading a large file takes long, so other connections go on meanwhile.
        let (verified, _) = find_pending(&locked(&self.state))?;
        let file = self.get_staged_file(&verified);
        file.verify()?;
        let mut state = locked(&self.state);
        let (pending, is_own) = find_pending(&state)?;
        ensure!(
            pending.stored_path == verified.stored_path && pending.content_hash == verified.content_hash,
            deny_access(from)
        );
        let upload = Upload { sender: pending.upload.sender, received_ms: now_ms };
        if is_temporary(to) {
            self.add_pending(&mut state, &file, to, upload)?;
        } else if is_own {
            self.publish_or_hold(&mut state, connection, &file, to, upload)?;
        } else {
            // The file is evidence about the connection that sent it, not about this one.
            let mut origin = Connection { sender: upload.sender.clone(), last_photo: None, last_paths: None };
            self.publish_or_hold(&mut state, &mut origin, &file, to, upload)?;
            connection.last_paths = origin.last_paths;
        }
        self.forget_pending(&mut state, &pending.stored_path)
    }

    pub fn delete_file(&self, connection: &Connection, path: &Path) -> Result<()> {
        let mut state = locked(&self.state);
        let index = self.find_own_pending(&state, connection, path).ok_or_else(|| deny_access(path))?;
        let stored_path = state.pending_files[index].stored_path.clone();
        self.delete_pending(&mut state, &stored_path)
    }

    /// Where the file is that this connection knows as `path`.
    pub fn resolve_path(&self, connection: &Connection, path: &Path) -> PathBuf {
        let state = locked(&self.state);
        let own_index = self.find_own_pending(&state, connection, path);
        if let Some(index) = own_index.or_else(|| self.find_orphan(&state, connection, path)) {
            return self.root.join(&state.pending_files[index].stored_path);
        }
        match &connection.last_paths {
            Some((requested, actual)) if requested == path && actual.exists() => actual.clone(),
            _ => path.to_owned(),
        }
    }

    /// Names the held files whose time is up. One that fails stays held, and does not stop the others.
    pub fn release_held_files(&self, now_ms: u64) -> Result<()> {
        let mut state = locked(&self.state);
        let expired: Vec<PendingFile> =
            state.pending_files.iter().filter(|pending| self.is_hold_over(&state, pending, now_ms)).cloned().collect();
        let mut result = Ok(());
        for pending in expired {
            let file = self.get_staged_file(&pending);
            if file.path.exists() {
                let target = self.root.join(&pending.requested_path);
                if let Err(error) = self.publish_attachment(&state, &file, &target, &pending.upload) {
                    result = Err(error.context(file.path.display().to_string()));
                    continue;
                }
            }
            self.forget_pending(&mut state, &pending.stored_path)?;
        }
        result
    }

    /// For a daemon that stops. A file stays held only if a photo of its name is being transferred.
    pub fn end_holds(&self) -> Result<()> {
        self.release_held_files(read_system_clock() + UNKNOWN_CAMERA_HOLD_DURATION_MS)
    }

    fn is_hold_over(&self, state: &State, pending: &PendingFile, now_ms: u64) -> bool {
        // `abs_diff` also ends a hold when the clock is set back.
        let has_elapsed = |since_ms: u64| now_ms.abs_diff(since_ms) >= HOLD_DURATION_MS;
        if !pending.is_held || !has_elapsed(pending.upload.received_ms) || !has_elapsed(self.started_ms) {
            return false;
        }
        let connection_id = &pending.upload.sender.connection_id;
        let is_camera_unknown =
            locked(&self.open_connections).get(connection_id).is_some_and(|open| !open.has_sent_photo);
        if is_camera_unknown && now_ms.abs_diff(pending.upload.received_ms) < UNKNOWN_CAMERA_HOLD_DURATION_MS {
            return false;
        }
        let name = get_shot_name(Path::new(&pending.requested_path));
        let is_about_to_be_renamed = |other: &PendingFile| {
            !other.is_held
                && !has_elapsed(other.upload.received_ms)
                && get_shot_name(Path::new(&other.requested_path)) == name
        };
        !locked(&self.active_names).contains(&name) && !state.pending_files.iter().any(is_about_to_be_renamed)
    }

    fn publish_or_hold(
        &self,
        state: &mut State,
        connection: &mut Connection,
        file: &StagedFile,
        requested_path: &Path,
        upload: Upload,
    ) -> Result<()> {
        // Under its own name, pairing would give such a memo to any camera's photo of its number.
        let target = &get_path_of_shot(requested_path);
        let now_ms = upload.received_ms;
        connection.last_photo.take_if(|photo| {
            !is_same_shot_name(&photo.target, target) || now_ms.abs_diff(photo.received_ms) > MAX_ADJACENT_DELAY_MS
        });
        let adjacent_path = match &connection.last_photo {
            Some(photo) if Kind::of(target) != Some(Kind::Photo) => self.join_photo(photo, file, target, &upload)?,
            _ => None,
        };
        let path = match (adjacent_path, Kind::of(target)) {
            (Some(path), _) => path,
            (None, Some(Kind::Photo)) => {
                let path = self.publish_photo(state, connection, file, target, upload)?;
                if let Some(open) = locked(&self.open_connections).get_mut(&connection.sender.connection_id) {
                    open.has_sent_photo = true;
                }
                path
            }
            (None, Some(Kind::Memo | Kind::Sidecar)) => self.hold_file(state, file, target, upload)?,
            (None, None) => intake::store_by_name(self.edge.store()?, file, target)?,
        };
        connection.last_paths = Some((requested_path.to_owned(), path));
        Ok(())
    }

    fn hold_file(&self, state: &mut State, file: &StagedFile, target: &Path, upload: Upload) -> Result<PathBuf> {
        // A retry must not compete with the transfer that it repeats.
        let mut repeated_paths = Vec::new();
        for held in self.iter_held(state, target, upload.sender.address) {
            let held_path = self.root.join(&held.stored_path);
            if held_path.exists()
                && starts_with_file(&file.path, &held_path)?
                && is_prefix_distinctive(&file.path, &held_path)?
            {
                repeated_paths.push(held.stored_path.clone());
            }
        }
        let path = self.add_pending(state, file, target, upload)?;
        for stored_path in repeated_paths {
            self.delete_pending(state, &stored_path)?;
        }
        Ok(path)
    }

    /// The held files from `address` with the name and the type of `target`.
    fn iter_held<'a>(
        &'a self,
        state: &'a State,
        target: &'a Path,
        address: IpAddr,
    ) -> impl Iterator<Item = &'a PendingFile> {
        state.pending_files.iter().filter(move |pending| {
            let requested_path = self.root.join(&pending.requested_path);
            pending.is_held
                && pending.upload.sender.address == address
                && is_same_shot_name(&requested_path, target)
                && get_suffix(&requested_path) == get_suffix(target)
        })
    }

    fn find_own_pending(&self, state: &State, connection: &Connection, path: &Path) -> Option<usize> {
        self.find_temporary(state, path, |sender| sender.connection_id == connection.sender.connection_id)
    }

    /// Finds a temporary file that a closed connection from the same address has left.
    fn find_orphan(&self, state: &State, connection: &Connection, path: &Path) -> Option<usize> {
        self.find_temporary(state, path, |sender| {
            sender.address == connection.sender.address
                && !locked(&self.open_connections).contains_key(&sender.connection_id)
        })
    }

    fn find_temporary(&self, state: &State, path: &Path, is_owner: impl Fn(&Sender) -> bool) -> Option<usize> {
        state.pending_files.iter().rposition(|pending| {
            !pending.is_held
                && is_owner(&pending.upload.sender)
                && self.root.join(&pending.requested_path) == path
                && self.root.join(&pending.stored_path).is_file()
        })
    }

    fn get_staged_file(&self, pending: &PendingFile) -> StagedFile {
        StagedFile { path: self.root.join(&pending.stored_path), content_hash: pending.content_hash }
    }

    /// Records the file as pending, and moves it to a temporary name that no other file has. Returns that path.
    fn add_pending(&self, state: &mut State, file: &StagedFile, target: &Path, upload: Upload) -> Result<PathBuf> {
        // The files of expired records stay on the disk.
        let oldest_ms = upload.received_ms.saturating_sub(ADDRESS_LIFETIME_MS);
        state.pending_files.retain(|pending| pending.is_held || pending.upload.received_ms >= oldest_ms);
        ensure!(
            state.pending_files.len() < MAX_PENDING_COUNT,
            "{MAX_PENDING_COUNT} uploads have temporary names already; rename them first"
        );
        let is_held = !is_temporary(target);
        let is_recorded = state.pending_files.iter().any(|pending| self.root.join(&pending.stored_path) == target);
        let path = if is_held || is_recorded || target.symlink_metadata().is_ok() {
            target.with_added_extension(format!("{}.tmp", saytag_net::random_hex(4)))
        } else {
            target.to_owned()
        };
        let to_relative = |path: &Path| {
            let relative_path = path.strip_prefix(&self.root)?.to_str().context("the path is not Unicode")?;
            anyhow::Ok(relative_path.to_owned())
        };
        let mut pending_files = state.pending_files.clone();
        pending_files.push(PendingFile {
            stored_path: to_relative(&path)?,
            requested_path: to_relative(target)?,
            content_hash: file.content_hash,
            upload,
            is_held,
        });
        self.save_pending(&pending_files)?;
        move_durably(&file.path, &path)?;
        state.pending_files = pending_files;
        Ok(path)
    }

    fn delete_pending(&self, state: &mut State, stored_path: &str) -> Result<()> {
        fs::remove_file(self.root.join(stored_path))?;
        self.forget_pending(state, stored_path)
    }

    fn forget_pending(&self, state: &mut State, stored_path: &str) -> Result<()> {
        state.pending_files.retain(|pending| pending.stored_path != stored_path);
        self.save_pending(&state.pending_files)
    }

    fn save_pending(&self, pending_files: &[PendingFile]) -> Result<()> {
        let mut batch = IngestBatch::default();
        batch.insert(Self::get_record_id(&self.root), &pending_files);
        self.edge.store()?.commit_ingest_batch(batch)
    }
}
