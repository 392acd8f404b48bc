//! The files of a watched tree by their name, and the names that are due: those whose files have changed and are whole.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use saytag_files::no_panic;
use saytag_files::photo::Photo;

use super::scout::{self, Sign};
use super::{Daemon, TICK};
use crate::audio::Recording;
use crate::card::camera_name::get_shot_name;
use crate::card::{Kind, Stamp, name};
use crate::hazard;
use saytag_files::locked;

/// A file that nobody is known to have closed is whole once it has been still for so long, ...
const STILL: Duration = Duration::from_secs(1);
/// ... or if it seems cut short, for so long, ...
const STILL_IF_BROKEN: Duration = Duration::from_secs(5);
/// ... or if a writer has it open. Only Linux tells when that ends.
const STILL_IF_OPEN: Duration = Duration::from_secs(if cfg!(target_os = "linux") { 60 } else { 1 });
const LOOK_AGAIN: Duration = Duration::from_millis(100);
/// A file whose date is so close to now has just been made, whatever the dates of a card say.
const LIVE: Duration = Duration::from_secs(30);
/// When the queue of signs is full, the scanner and the system's notifications wait.
const SIGN_QUEUE_CAPACITY: usize = 4096;
/// No file name contains it.
const KEY_SEPARATOR: char = '\0';

/// What the files of one entry of the queue have in common.
#[derive(Clone, Copy, Default)]
pub enum Grouping {
    /// The entry's key is the name.
    #[default]
    ByName,
    ByNameAndDirectory,
}

/// How much of the tree is not yet processed.
pub struct Progress {
    /// The entries that are due or in progress, and the files that are still being written.
    pub pending_count: usize,
    pub unreadable_count: usize,
    /// False if the scanner has not finished in time, so that there may be more.
    pub is_current: bool,
}

/// Whether it has just been made, and its date. The greatest comes first.
type Priority = (bool, SystemTime);

struct Unsettled {
    stamp: Stamp,
    since: Instant,
    wait: Duration,
}

#[derive(Default)]
struct State {
    grouping: Grouping,
    files: BTreeMap<String, Vec<PathBuf>>,
    due: BTreeSet<(Priority, String)>,
    priorities: HashMap<String, Priority>,
    unsettled: HashMap<PathBuf, Unsettled>,
    /// Recent files that have settled. One that is seen twice, by notification and by polling, settles once.
    settled: HashMap<PathBuf, Stamp>,
    /// The consumer has taken an entry, and has not asked for the next.
    is_processing: bool,
    /// One path of each forgotten entry.
    rescan_requests: Vec<PathBuf>,
    last_rescan_request: Option<Instant>,
    last_scan_start: Option<Instant>,
    unreadable_count: usize,
}

pub struct Arrivals {
    state: Mutex<State>,
    changed: Condvar,
    pub wake_scanner: SyncSender<()>,
}

fn distance_from_now(date: SystemTime) -> Duration {
    date.elapsed().unwrap_or_else(|ahead| ahead.duration())
}

fn seems_whole(path: &Path) -> bool {
    match Kind::of(path) {
        Some(Kind::Photo) => no_panic(|| Photo::open(path)?.check_whole()).is_ok(),
        Some(Kind::Memo) => {
            hazard::deaths(path) > 0 || hazard::attempt(path, || no_panic(|| Recording::open(path))).is_ok()
        }
        _ => true,
    }
}

impl State {
    fn make_due(&mut self, name: String, priority: Priority) {
        let known = self.priorities.entry(name.clone()).or_insert(priority);
        self.due.remove(&(*known, name.clone()));
        *known = priority.max(*known);
        self.due.insert((*known, name));
    }

    fn get_key(&self, path: &Path) -> String {
        match self.grouping {
            Grouping::ByName => name(path),
            Grouping::ByNameAndDirectory => {
                let directory = path.parent().unwrap_or(path).as_os_str().as_encoded_bytes();
                format!("{}{KEY_SEPARATOR}{}", get_shot_name(&name(path)), directory.escape_ascii())
            }
        }
    }

    fn add(&mut self, path: &Path) -> String {
        let name = self.get_key(path);
        let files = self.files.entry(name.clone()).or_default();
        if let Err(place) = files.binary_search_by(|known| known.as_path().cmp(path)) {
            files.reserve_exact(1);
            files.insert(place, path.to_owned());
        }
        name
    }

    fn unsettle(&mut self, path: PathBuf, stamp: Stamp, wait: Duration) {
        self.add(&path);
        self.unsettled.insert(path, Unsettled { stamp, since: Instant::now(), wait });
    }

    fn take(&mut self, sign: Sign) {
        match sign {
            Sign::Found(files) => {
                for (path, stamp) in files {
                    // The next card can have another file with the same path and stamp, so the copier gets each.
                    let is_repeat =
                        matches!(self.grouping, Grouping::ByName) && self.settled.get(&path) == Some(&stamp);
                    if is_repeat || self.unsettled.contains_key(&path) {
                        continue;
                    } else if distance_from_now(stamp.1) < STILL_IF_BROKEN {
                        self.unsettle(path, stamp, STILL);
                    } else {
                        let name = self.add(&path);
                        self.make_due(name, (false, stamp.1));
                    }
                }
            }
            Sign::Writing(path) => {
                Stamp::of_file(&path).into_iter().for_each(|stamp| self.unsettle(path.clone(), stamp, STILL_IF_OPEN))
            }
            Sign::Whole(path) => {
                Stamp::of_file(&path).into_iter().for_each(|stamp| self.unsettle(path.clone(), stamp, Duration::ZERO))
            }
            Sign::Scanned { started, unreadable_count } => {
                self.last_scan_start = Some(started);
                self.unreadable_count = unreadable_count;
            }
        }
    }
}

impl Arrivals {
    /// Starts the threads that fill it. `on_live` gets each photo that has just been made, at once.
    pub fn watch(
        daemon: &Arc<Daemon>,
        root: &Path,
        grouping: Grouping,
        mut on_live: impl FnMut(&Path) + Send + 'static,
    ) -> Arc<Self> {
        let (sign_sender, signs) = mpsc::sync_channel(SIGN_QUEUE_CAPACITY);
        let (wake_scanner, wake_ups) = mpsc::sync_channel(1);
        let state = Mutex::new(State { grouping, ..State::default() });
        let arrivals = Arc::new(Self { state, changed: Condvar::new(), wake_scanner });
        daemon.spawn("the directory scanner", {
            let arrivals = arrivals.clone();
            let root = root.to_owned();
            move |daemon| scout::run(daemon, &root, &arrivals, &sign_sender, &wake_ups)
        });
        daemon.spawn("the file queue", {
            let arrivals = arrivals.clone();
            move |_| arrivals.receive_signs(&signs, &mut on_live)
        });
        arrivals
    }

    /// Runs until the scanner has ended.
    fn receive_signs(&self, signs: &Receiver<Sign>, on_live: &mut impl FnMut(&Path)) {
        loop {
            let timeout = if locked(&self.state).unsettled.is_empty() { Duration::MAX } else { LOOK_AGAIN };
            let first = match signs.recv_timeout(timeout) {
                Err(RecvTimeoutError::Disconnected) => return,
                sign => sign.ok(),
            };
            for sign in first.into_iter().chain(signs.try_iter().take(1000)) {
                locked(&self.state).take(sign);
            }
            locked(&self.state).settled.retain(|_, stamp| distance_from_now(stamp.1) < LIVE);
            for (path, _) in self.settle() {
                if Kind::of(&path) == Some(Kind::Photo) {
                    on_live(&path);
                }
            }
            self.changed.notify_all();
        }
    }

    /// Makes the files due that have become whole. Returns those that have just been made, the oldest first.
    fn settle(&self) -> Vec<(PathBuf, Stamp)> {
        let is_ripe = |(path, file): (&PathBuf, &Unsettled)| {
            (file.since.elapsed() >= file.wait).then(|| (path.clone(), file.stamp, file.wait))
        };
        let ripe: Vec<_> = locked(&self.state).unsettled.iter().filter_map(is_ripe).collect();
        let mut whole = Vec::new();
        for (path, then, wait) in ripe {
            let now = Stamp::of_file(&path);
            let is_whole = now == Some(then) && (wait >= STILL_IF_BROKEN || seems_whole(&path));
            let mut state = locked(&self.state);
            match now {
                Some(stamp) if stamp != then => state.unsettle(path, stamp, wait.max(STILL)),
                Some(stamp) if !is_whole => state.unsettle(path, stamp, STILL_IF_BROKEN),
                _ => {
                    state.unsettled.remove(&path);
                    let is_live = distance_from_now(then.1) < LIVE;
                    let key = state.add(&path);
                    state.make_due(key, (is_live, then.1));
                    if is_live && now.is_some() && state.settled.insert(path.clone(), then).is_none() {
                        whole.push((path, then));
                    }
                }
            }
        }
        whole.sort_by(|a, b| (a.1.1, &a.0).cmp(&(b.1.1, &b.0)));
        whole
    }

    /// The newest name that is due, with its files. With `waits`, it waits a moment for one.
    pub fn next(&self, waits: bool) -> Option<(String, Vec<(PathBuf, Stamp)>)> {
        let (name, _) = self.take_next_paths(waits)?;
        let files = self.files(&name);
        Some((name, files))
    }

    /// Like [`Self::next`], but returns all paths that were seen, also those that are gone. There is at least one.
    pub fn take_next_paths(&self, waits: bool) -> Option<(String, Vec<PathBuf>)> {
        let mut state = locked(&self.state);
        state.is_processing = false;
        if waits && state.due.is_empty() {
            state = self.changed.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
        }
        loop {
            let (_, name) = state.due.pop_last()?;
            state.priorities.remove(&name);
            if state.due.is_empty() {
                state.priorities.shrink_to_fit();
            }
            // It is due again when the rest of its files are whole.
            let paths = state.files.get(&name).cloned().unwrap_or_default();
            if !paths.is_empty() && paths.iter().all(|path| !state.unsettled.contains_key(path)) {
                state.is_processing = true;
                return Some((name, paths));
            }
        }
    }

    /// Drops an entry whose files are not all there. The scanner reports them again, now or when they are back.
    pub fn forget_and_rescan(&self, key: &str) {
        let mut state = locked(&self.state);
        let paths = state.files.remove(key).unwrap_or_default();
        state.rescan_requests.extend(paths.into_iter().take(1));
        state.last_rescan_request = Some(Instant::now());
        self.wake_scanner.try_send(()).ok();
    }

    pub fn take_rescan_requests(&self) -> Vec<PathBuf> {
        std::mem::take(&mut locked(&self.state).rescan_requests)
    }

    /// Waits up to `timeout` for a new scan, so that a card that has just been put in is counted.
    pub fn get_progress(&self, timeout: Duration) -> Progress {
        let requested = Some(Instant::now());
        self.wake_scanner.try_send(()).ok();
        let is_current = |state: &State| state.last_scan_start >= requested.max(state.last_rescan_request);
        let waited = self.changed.wait_timeout_while(locked(&self.state), timeout, |state| !is_current(state));
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        Progress {
            pending_count: state.due.len() + state.unsettled.len() + usize::from(state.is_processing),
            unreadable_count: state.unreadable_count,
            is_current: is_current(&state),
        }
    }

    /// For [`Grouping::ByNameAndDirectory`]: the existing files of a name, sorted by path.
    pub fn list_in_all_directories(&self, name: &str) -> Vec<(PathBuf, Stamp)> {
        let prefix = format!("{}{KEY_SEPARATOR}", get_shot_name(name));
        let state = locked(&self.state);
        let entries = state.files.range::<str, _>((Included(prefix.as_str()), Unbounded));
        let mut paths: Vec<PathBuf> =
            entries.take_while(|(key, _)| key.starts_with(&prefix)).flat_map(|(_, paths)| paths.clone()).collect();
        drop(state);
        paths.retain(|path| crate::card::name(path) == name);
        paths.sort();
        paths.into_iter().filter_map(|path| Stamp::of_file(&path).map(|stamp| (path, stamp))).collect()
    }

    /// Those of a name that are there now.
    pub fn files(&self, name: &str) -> Vec<(PathBuf, Stamp)> {
        let mut state = locked(&self.state);
        let mut present = Vec::new();
        if let Some(files) = state.files.get_mut(name) {
            files.retain(|path| Stamp::of_file(path).map(|stamp| present.push((path.clone(), stamp))).is_some());
        }
        if present.is_empty() {
            state.files.remove(name);
        }
        present
    }

    pub fn is_whole(&self, path: &Path) -> bool {
        !locked(&self.state).unsettled.contains_key(path)
    }

    pub fn again(&self, name: String) {
        locked(&self.state).make_due(name, (true, SystemTime::now()));
    }

    pub fn backlog(&self) -> usize {
        locked(&self.state).due.len()
    }

    /// The whole files of so many names before this one, and after it.
    pub fn neighbours(&self, name: &str, reach: usize) -> Vec<PathBuf> {
        let state = locked(&self.state);
        let before = state.files.range::<str, _>((Unbounded, Excluded(name))).rev().take(reach);
        let near = before.chain(state.files.range::<str, _>((Excluded(name), Unbounded)).take(reach));
        near.flat_map(|(_, files)| files).filter(|path| !state.unsettled.contains_key(*path)).cloned().collect()
    }

    pub fn names(&self) -> Vec<String> {
        locked(&self.state).files.keys().cloned().collect()
    }
}
