//! Works through the names that are due, and records the state of their files when it is done with them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Result, bail};
use saytag_files::database::check_room;
use saytag_files::{Bug, catch_bug};

use super::Daemon;
use super::arrivals::Arrivals;
use crate::card::{self, Kind, Stamp};
use crate::report::{Event, Failure};
use crate::store::{Digest, LEAST_ROOM, Write, digest};

/// A shot that arrives waits for no more than so many memos, ...
const MEMO_BATCH_SIZE: usize = 4;
/// ... or for a search among those that are done already.
const MAX_GATHER_DURATION: Duration = Duration::from_millis(50);
const NAME_BATCH_SIZE: usize = 64;

pub type Files = Vec<(PathBuf, Stamp)>;

pub trait Work {
    /// Tells its notes in the store from those of other work.
    fn purpose(&self) -> String;
    /// Whether a name with these files needs any work.
    fn wants(&mut self, name: &str, files: &Files) -> bool;
    /// Reports each file that fails or has to wait. An error pauses the daemon.
    fn work(&mut self, batch: &[(String, Files)], report: &mut dyn FnMut(Event)) -> Result<()>;
}

/// The hash is stored. Without `with_sidecar_stamps`, a sidecar counts only by its path.
pub fn hash_file_states(files: &[(PathBuf, Stamp)], with_sidecar_stamps: bool) -> Digest {
    let format_line = |(path, Stamp(size, modified)): &(PathBuf, Stamp)| {
        if Kind::of(path) == Some(Kind::Sidecar) && !with_sidecar_stamps {
            return format!("{}\n", path.display());
        }
        format!("{} {size} {}\n", path.display(), modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos())
    };
    digest(files.iter().map(format_line).collect::<String>())
}

pub struct Worker<'a, W> {
    daemon: &'a Daemon,
    arrivals: &'a Arrivals,
    work: W,
    /// The names that failed, in the state that they were in. They are tried again when it changes.
    failed: HashMap<String, Digest>,
}

impl<'a, W: Work> Worker<'a, W> {
    pub fn run(daemon: &'a Daemon, arrivals: &'a Arrivals, work: W) {
        let mut worker = Self { daemon, arrivals, work, failed: HashMap::new() };
        daemon.repeat_until_stopped("tag", || {
            let mut batch = Vec::new();
            let result = worker.gather_batch(&mut batch).and_then(|()| worker.isolate_bugs(&batch));
            if result.is_err() {
                for (name, _) in batch.into_iter().rev() {
                    arrivals.again(name);
                }
            }
            result
        });
    }

    fn get_store_key(&self, name: &str) -> Digest {
        digest(format!("{} {name}", self.work.purpose()))
    }

    fn gather_batch(&mut self, batch: &mut Vec<(String, Files)>) -> Result<()> {
        let mut memo_count = 0;
        let mut started: Option<Instant> = None;
        while memo_count < MEMO_BATCH_SIZE
            && batch.len() < NAME_BATCH_SIZE
            && started.is_none_or(|started| started.elapsed() < MAX_GATHER_DURATION)
            && !self.daemon.is_stopping()
        {
            let Some((name, files)) = self.arrivals.next(batch.is_empty()) else { break };
            let state = hash_file_states(&files, true);
            if self.failed.get(&name) == Some(&state) {
                continue;
            }
            match catch_bug(|| Ok(self.work.wants(&name, &files))) {
                Ok(true) => {}
                Ok(false) => continue,
                Err(bug) => {
                    self.skip_after_bug(&name, &files, bug);
                    continue;
                }
            }
            let stored_state = self.daemon.edge.store()?.dealt(self.get_store_key(&name));
            if !stored_state.as_ref().is_ok_and(|stored| *stored == Some(state)) {
                memo_count += files.iter().filter(|(path, _)| Kind::of(path) == Some(Kind::Memo)).count();
                started.get_or_insert_with(Instant::now);
                batch.push((name, files));
            }
            stored_state?;
        }
        Ok(())
    }

    /// After a panic, processes each name alone, and skips the one that causes it.
    fn isolate_bugs(&mut self, batch: &[(String, Files)]) -> Result<()> {
        match (catch_bug(|| self.process_batch(batch)), batch) {
            (Err(error), [(name, files)]) if error.is::<Bug>() => {
                self.skip_after_bug(name, files, error);
                Ok(())
            }
            (Err(error), _) if error.is::<Bug>() => batch.chunks(1).try_for_each(|single| self.isolate_bugs(single)),
            (result, _) => result,
        }
    }

    fn skip_after_bug(&mut self, name: &str, files: &Files, bug: anyhow::Error) {
        self.failed.insert(name.to_owned(), hash_file_states(files, true));
        if let Some((path, _)) = files.first() {
            self.daemon.report(Event::Failed(Failure::new(path, bug)));
        }
    }

    fn process_batch(&mut self, batch: &[(String, Files)]) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let daemon = self.daemon;
        check_room(&daemon.edge.home, LEAST_ROOM)?;
        let mut states: HashMap<&str, BTreeMap<PathBuf, Stamp>> =
            batch.iter().map(|(name, files)| (name.as_str(), files.iter().cloned().collect())).collect();
        let mut failed_names = HashSet::new();
        let mut unwritable_path = None;
        self.work.work(batch, &mut |event| match event {
            Event::Failed(failure) if failure.is_no_room => unwritable_path = Some(failure.path),
            Event::Failed(ref failure) | Event::Unpaired(ref failure) => {
                failed_names.insert(card::name(&failure.path));
                daemon.report(event);
            }
            Event::Tagged(tagged) if tagged.is_news => {
                // What the pipeline has just written counts as done. Any later change is another program's.
                // A file that it wrote and that is not listed here costs one more run, which changes nothing.
                if let Some(stamps) = states.get_mut(card::name(&tagged.photo).as_str()) {
                    let embedded_photo = daemon.embeds().then(|| tagged.photo.clone());
                    for path in card::usual_sidecars(&tagged.photo, true).chain(embedded_photo) {
                        stamps.extend(Stamp::of_file(&path).map(|stamp| (path, stamp)));
                    }
                }
                daemon.report(Event::Tagged(tagged));
            }
            Event::Note(_) => daemon.report(event),
            _ => {}
        })?;
        if let Some(path) = unwritable_path {
            bail!("the disk of {} is full", path.display());
        }
        if daemon.is_stopping() {
            return Ok(());
        }
        let mut writes = Vec::new();
        for (name, stamps) in states {
            let state = hash_file_states(&stamps.into_iter().collect::<Files>(), true);
            if failed_names.contains(name) {
                self.failed.insert(name.to_owned(), state);
            } else {
                self.failed.remove(name);
                writes.push(Write::Dealt(self.get_store_key(name), state));
            }
        }
        daemon.edge.store()?.commit(writes)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::mpsc;

    use super::*;
    use crate::daemon::arrivals::Grouping;
    use crate::daemon::console::Console;
    use crate::daemon::open_test_edge;
    use crate::pipeline::Options;

    /// Panics on each batch that has `img_2`, and sends the names of the other batches.
    struct PanickingWork(mpsc::Sender<String>);

    impl Work for PanickingWork {
        fn purpose(&self) -> String {
            "test".into()
        }

        fn wants(&mut self, _: &str, _: &Files) -> bool {
            true
        }

        fn work(&mut self, batch: &[(String, Files)], _: &mut dyn FnMut(Event)) -> Result<()> {
            assert!(batch.iter().all(|(name, _)| name != "img_2"), "index out of range");
            batch.iter().try_for_each(|(name, _)| Ok(self.0.send(name.clone())?))
        }
    }

    #[test]
    fn panic_on_one_shot_is_reported_once_as_a_bug_and_the_others_are_processed() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().join("photos");
        fs::create_dir(&root).unwrap();
        for name in ["IMG_1.xmp", "IMG_2.xmp", "IMG_3.xmp"] {
            fs::write(root.join(name), "").unwrap();
        }
        let (console, output) = Console::open();
        let daemon = Daemon::new(open_test_edge(directory.path()), Options::default(), console);
        let arrivals = Arrivals::watch(&daemon, &root, Grouping::ByName, |_| {});
        let (sender, names) = mpsc::channel();
        let worker = daemon.spawn("the worker", {
            let arrivals = arrivals.clone();
            move |daemon| Worker::run(daemon, &arrivals, PanickingWork(sender.clone()))
        });
        let timeout = Duration::from_secs(60);
        let mut processed = [(); 2].map(|()| names.recv_timeout(timeout).unwrap());
        processed.sort();
        assert_eq!(processed, ["img_1", "img_3"]);
        let Ok(Some(Event::Failed(failure))) = output.recv_timeout(timeout) else { panic!("no failure") };
        assert!(failure.message.contains("IMG_2.xmp: internal error (index out of range)"), "{}", failure.message);

        arrivals.again("img_2".into());
        fs::write(root.join("IMG_4.xmp"), "").unwrap();
        assert_eq!(names.recv_timeout(timeout).unwrap(), "img_4");
        daemon.stopping.cancel();
        worker.join().unwrap();
        assert_eq!(output.try_iter().count(), 0);
    }
}
