//! Notices the files that come into a folder tree.
//!
//! The system's notifications are quick, but say nothing of network mounts or of a card that is
//! put in. So the folders' dates are polled too, and now and then every file's.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant, SystemTime};

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind};
use notify::{Config, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::Daemon;
use super::arrivals::Arrivals;
use crate::card::{self, Kind, Stamp, is_clutter};
use crate::report::{Event, Failure};

const POLL: Duration = Duration::from_secs(1);
const FULL_PASS: Duration = Duration::from_secs(30);
/// A look at the folders, or at all files, is followed by a rest so many times as long.
const IDLE_REST: u32 = 1000;
const BUSY_REST: u32 = 20;
/// FAT and SMB keep dates to two seconds, so a folder that changed so recently may change again unseen.
const COARSE: Duration = Duration::from_secs(3);

pub enum Sign {
    /// These are new, or have changed.
    Found(Vec<(PathBuf, Stamp)>),
    Writing(PathBuf),
    /// Closed by its writer, or renamed to this name.
    Whole(PathBuf),
    /// A pass over all directories has ended, and all that it found has been sent.
    Scanned {
        started: Instant,
        unreadable_count: usize,
    },
}

/// The device, the inode and the creation time, where the system has them.
type DirectoryId = (u64, u64, Option<SystemTime>);

#[derive(Default)]
struct Directory {
    id: Option<DirectoryId>,
    /// `None` while it cannot be trusted.
    modified: Option<SystemTime>,
    /// A hash of each file's name and stamp.
    files: HashSet<u64>,
    subdirectories: Vec<PathBuf>,
    /// The shot names whose files are to be reported again.
    rescan_names: HashSet<String>,
}

#[derive(Default)]
struct Scout {
    directories: HashMap<PathBuf, Directory>,
    hasher: RandomState,
}

#[derive(Default)]
struct Scan {
    /// The files that are new or have changed.
    found: Vec<(PathBuf, Stamp)>,
    unreadable: Vec<(PathBuf, io::Error)>,
    has_listed: bool,
    /// Files disappeared while their directory was listed, so it has to be listed again.
    is_incomplete: bool,
}

/// Runs until the daemon stops. A message on `wake_ups` starts a pass at once.
pub fn run(daemon: &Daemon, root: &Path, arrivals: &Arrivals, signs: &SyncSender<Sign>, wake_ups: &Receiver<()>) {
    let relay = {
        let root = root.to_owned();
        let signs = signs.clone();
        let wake_up = arrivals.wake_scanner.clone();
        move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| pass_on(event, &root, &signs)) {
                wake_up.try_send(()).ok();
            }
        }
    };
    let mut watcher = RecommendedWatcher::new(relay, Config::default().with_follow_symlinks(false)).ok();
    let mut scout = Scout::default();
    let mut watched_id = None;
    let mut reported_paths = HashSet::new();
    let mut next_full_pass = Instant::now();
    while !daemon.is_stopping() {
        let root_id = fs::metadata(root).ok().map(|metadata| get_directory_id(&metadata));
        if let Some(watcher) = watcher.as_mut().filter(|_| root_id != watched_id) {
            watcher.unwatch(root).ok();
            watcher.watch(root, RecursiveMode::Recursive).ok();
            watched_id = root_id;
        }
        let started = Instant::now();
        for path in arrivals.take_rescan_requests() {
            if let Some(directory) = path.parent().and_then(|parent| scout.directories.get_mut(parent)) {
                directory.modified = None;
                directory.rescan_names.insert(card::name(&path));
            }
        }
        let scan = scout.scan_tree(root, started >= next_full_pass);
        if started >= next_full_pass {
            next_full_pass = started + FULL_PASS.max(IDLE_REST * started.elapsed());
        }
        let delay = POLL.max(started.elapsed() * if scan.has_listed { BUSY_REST } else { IDLE_REST }).min(FULL_PASS);
        for (path, error) in scan.unreadable.iter().filter(|(path, _)| !reported_paths.contains(path)) {
            let cause = anyhow::anyhow!("cannot be read, so its shots are skipped until it can: {error}");
            daemon.report(Event::Failed(Failure::new(path, cause)));
        }
        reported_paths = scan.unreadable.into_iter().map(|(path, _)| path).collect();
        signs.send(Sign::Found(scan.found)).ok();
        if !scan.is_incomplete {
            signs.send(Sign::Scanned { started, unreadable_count: reported_paths.len() }).ok();
        }
        wake_ups.recv_timeout(delay).ok();
    }
}

/// Tells a directory from another that has been mounted or made at its path.
fn get_directory_id(metadata: &fs::Metadata) -> DirectoryId {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            (metadata.dev(), metadata.ino(), metadata.created().ok())
        }
        _ => (0, 0, metadata.created().ok()),
    }
}

/// False if the event calls for a look at the folders.
fn pass_on(event: notify::Event, root: &Path, signs: &SyncSender<Sign>) -> bool {
    let Some(path) = event.paths.last().filter(|_| !event.need_rescan()).cloned() else { return false };
    let sign = match event.kind {
        EventKind::Create(CreateKind::Folder) => return false,
        EventKind::Modify(ModifyKind::Name(_)) if path.is_dir() => return false,
        _ if Kind::of(&path).is_none() || path.ancestors().take_while(|above| *above != root).any(is_clutter) => {
            return true;
        }
        EventKind::Access(AccessKind::Close(AccessMode::Write)) | EventKind::Modify(ModifyKind::Name(_)) => {
            Sign::Whole(path)
        }
        EventKind::Modify(ModifyKind::Data(_)) => Sign::Writing(path),
        EventKind::Create(_) | EventKind::Modify(_) => {
            Sign::Found(Stamp::of_file(&path).map(|stamp| (path, stamp)).into_iter().collect())
        }
        _ => return true,
    };
    signs.send(sign).is_ok()
}

impl Scout {
    /// With `is_full`, it also lists the directories whose modification time is unchanged.
    fn scan_tree(&mut self, root: &Path, is_full: bool) -> Scan {
        let mut previous = std::mem::take(&mut self.directories);
        let mut queue = vec![root.to_owned()];
        let mut scan = Scan::default();
        while let Some(path) = queue.pop() {
            let metadata = match fs::metadata(&path) {
                Ok(metadata) => metadata,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    scan.unreadable.push((path, error));
                    continue;
                }
            };
            let id = Some(get_directory_id(&metadata));
            let modified = metadata.modified().ok();
            let mut directory = previous.remove(&path).filter(|known| known.id == id).unwrap_or_default();
            if is_full || directory.modified.is_none() || directory.modified != modified {
                scan.has_listed = true;
                directory.modified = None;
                let is_settled = |modified: &SystemTime| !modified.elapsed().is_ok_and(|age| age < COARSE);
                match self.list_directory(&path, &directory, modified.filter(is_settled), &mut scan) {
                    Ok(listed) => directory = Directory { id, ..listed },
                    Err(error) if error.kind() == ErrorKind::NotFound => scan.is_incomplete = true,
                    Err(error) => scan.unreadable.push((path.clone(), error)),
                }
            }
            queue.extend(directory.subdirectories.iter().cloned());
            self.directories.insert(path, directory);
        }
        scan
    }

    /// Links to directories are not followed. After an error nothing is reported, so no memo is seen without its photo.
    fn list_directory(
        &self,
        path: &Path,
        previous: &Directory,
        modified: Option<SystemTime>,
        scan: &mut Scan,
    ) -> io::Result<Directory> {
        let mut directory = Directory { modified, ..Directory::default() };
        let mut found = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let path = entry.path();
            let file_type = entry.file_type()?;
            if is_clutter(&path) {
                super::incoming::remove_if_abandoned(&path);
            } else if file_type.is_dir() {
                directory.subdirectories.push(path);
            } else if Kind::of(&path).is_some() {
                let stamp = match fs::metadata(&path) {
                    Ok(metadata) if metadata.is_file() => Stamp(metadata.len(), metadata.modified()?),
                    Ok(_) => continue,
                    Err(_) if file_type.is_symlink() => continue,
                    Err(error) if error.kind() == ErrorKind::NotFound => return Err(error),
                    Err(error) => {
                        directory.modified = None;
                        scan.unreadable.push((path, error));
                        continue;
                    }
                };
                let hash = self.hasher.hash_one((entry.file_name(), stamp));
                directory.files.insert(hash);
                let is_requested =
                    !previous.rescan_names.is_empty() && previous.rescan_names.contains(&card::name(&path));
                if is_requested || !previous.files.contains(&hash) {
                    found.push((path, stamp));
                }
            }
        }
        scan.found.append(&mut found);
        Ok(directory)
    }
}
