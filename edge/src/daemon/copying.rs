//! `--out`: copies what arrives into another directory, whose own watcher tags it. The source is only read.
//!
//! A file counts as copied once its *markers* are in the store, and they are committed after the verified copy has
//! its name. So a removed card or a kill leaves work that is simply done again.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use saytag_files::{catch_bug, if_present, locked};

use super::Daemon;
use super::arrivals::Arrivals;
use super::incoming::{Incoming, finalize_digest};
use super::intake::{
    Generations, Overlap, PhotoInfo, Placement, describe_unassigned, get_path_of_shot, is_prefix_distinctive,
    starts_with_file,
};
use super::worker::hash_file_states;
use crate::card::{self, Kind, Stamp};
use crate::report::{Event, Failure, is_no_room};
use crate::store::{Digest, IngestBatch, Store, digest};

/// Two cards can have files of the same path, size and modification time. Their headers differ.
const FINGERPRINT_BYTES: u64 = 16 << 10;
const FIRST_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
#[error("the file has been removed or changed")]
struct SourceChanged;

/// The shots whose copy has not succeeded, by their keys in [`Arrivals`].
#[derive(Default)]
pub struct CopyProgress {
    pub failed: HashMap<String, Retry>,
    /// Their directory disappeared first.
    pub interrupted: HashSet<String>,
    /// No shot has been copied or checked since the last interruption.
    pub is_interrupted: bool,
}

pub struct Retry {
    delay: Duration,
    /// `None` while the shot is queued.
    due: Option<Instant>,
}

pub struct Copying {
    pub from: PathBuf,
    pub to: PathBuf,
}

struct SourceFile {
    path: PathBuf,
    stamp: Stamp,
    target: PathBuf,
    /// The marker that can be checked without reading the whole file.
    fingerprint_id: Digest,
}

struct StagedCopy<'a> {
    source: &'a SourceFile,
    incoming: Incoming,
}

fn open_source(path: &Path) -> Result<File> {
    Ok(if_present(File::open(path))?.ok_or(SourceChanged)?)
}

fn is_photo(path: &Path) -> bool {
    Kind::of(path) == Some(Kind::Photo)
}

impl Copying {
    /// Runs until the daemon stops.
    pub fn run(&self, daemon: &Daemon, arrivals: &Arrivals) {
        daemon.repeat_until_stopped("copy", || {
            for (key, retry) in &mut locked(&daemon.copy_progress).failed {
                if retry.due.take_if(|due| *due <= Instant::now()).is_some() {
                    arrivals.again(key.clone());
                }
            }
            let Some((key, paths)) = arrivals.take_next_paths(true) else { return Ok(()) };
            let store = daemon.edge.store()?;
            let result = catch_bug(|| self.copy_shot(store, arrivals, &paths, &|event| daemon.report(event)));
            self.record_result(daemon, arrivals, key, &paths, result)
        });
    }

    /// An error pauses the copying.
    fn record_result(
        &self,
        daemon: &Daemon,
        arrivals: &Arrivals,
        key: String,
        paths: &[PathBuf],
        result: Result<()>,
    ) -> Result<()> {
        let mut progress = locked(&daemon.copy_progress);
        let last_retry = progress.failed.remove(&key);
        progress.interrupted.remove(&key);
        let Err(error) = result else {
            progress.is_interrupted = false;
            return Ok(());
        };
        if error.is::<SourceChanged>() || paths.iter().any(|path| Stamp::of_file(path).is_none()) {
            arrivals.forget_and_rescan(&key);
            if paths[0].parent().is_some_and(|directory| !directory.is_dir()) {
                if !progress.is_interrupted {
                    let note = "The card was removed during its copy. Put it back, and the copy continues.";
                    daemon.report(Event::Note(note.into()));
                }
                progress.is_interrupted = true;
                progress.interrupted.insert(key);
            }
        } else if is_no_room(&error) {
            arrivals.again(key);
            bail!("the disk of {} or of {} is full", self.to.display(), daemon.edge.home.display());
        } else {
            if last_retry.is_none() {
                daemon.report(Event::Failed(Failure::new(&paths[0], error.context("its shot could not be copied"))));
            }
            let delay = last_retry.map_or(FIRST_RETRY_DELAY, |retry| (2 * retry.delay).min(MAX_RETRY_DELAY));
            progress.failed.insert(key, Retry { delay, due: Some(Instant::now() + delay) });
        }
        Ok(())
    }

    /// Copies the files of one name in one directory into one generation.
    fn copy_shot(&self, store: &Store, arrivals: &Arrivals, paths: &[PathBuf], report: &dyn Fn(Event)) -> Result<()> {
        let sources = self.list_sources(paths)?;
        let mut new_sources = Vec::new();
        for source in &sources {
            if !store.get_ingest_record::<bool>(source.fingerprint_id)? {
                new_sources.push(source);
            }
        }
        if new_sources.is_empty() {
            return Ok(());
        }
        let mut markers = IngestBatch::default();
        for source in &new_sources {
            markers.insert(source.fingerprint_id, &true);
        }
        if self.has_name_marker(store, arrivals, &paths[0])? {
            return store.commit_ingest_batch(markers);
        }

        let photo_sources = sources.iter().filter(|source| is_photo(&source.path));
        let photos = photo_sources.map(|source| PhotoInfo::read(&source.path)).collect::<Result<Vec<_>>>()?;
        let mut copies = Vec::new();
        for source in new_sources {
            let incoming = stage_copy(source).with_context(|| source.path.display().to_string())?;
            // This marker also holds when the card's times read differently, as after a change of the time zone.
            let shot_identity = photos.first().map(|photo| photo.identity);
            let target = source.target.to_string_lossy();
            let content_id = digest(postcard::to_vec(&("content", target, incoming.0.content_hash, shot_identity))?);
            if !store.get_ingest_record::<bool>(content_id)? {
                markers.insert(content_id, &true);
                copies.push(StagedCopy { source, incoming });
            }
        }

        let mut generations = Generations::load(store, &sources[0].target)?;
        let generation = match find_generation(&generations, &sources, &photos, &copies)? {
            Some(generation) => generation,
            None => generations.find_empty(&sources[0].target),
        };
        for StagedCopy { source, incoming } in &copies {
            let overlap = generations.get_overlap(generation, &incoming.0, &source.target)?;
            let mut file_generation = generation;
            if overlap == Overlap::Conflict {
                let duplicate = generations.find_duplicate(&incoming.0, &source.target, |_| true)?;
                file_generation = duplicate.unwrap_or(generation);
            }
            let placement = Placement::new(&incoming.0, &source.target, file_generation);
            let path = generations.store_file(placement, IngestBatch::default())?;
            if overlap == Overlap::Conflict && file_generation == generation && !is_photo(&path) {
                report(describe_unassigned(
                    &path,
                    &source.target,
                    "its photo already has a different file of that type",
                ));
            }
        }
        store.commit_ingest_batch(markers)
    }

    /// Returns the photos first and the memos last, so that a shot is complete when it can be tagged.
    fn list_sources(&self, paths: &[PathBuf]) -> Result<Vec<SourceFile>> {
        let mut paths = paths.to_vec();
        if paths.iter().all(|path| Kind::of(path) == Some(Kind::Sidecar)) {
            return Ok(Vec::new());
        }
        if !paths.iter().any(|path| is_photo(path)) {
            // The scanner may not have reported the memo's photo yet.
            let photo_path = get_path_of_shot(&paths[0]);
            paths.extend(card::namesakes(&photo_path).filter(|path| is_photo(path)));
        }
        paths.sort_by_key(|path| (Kind::of(path) == Some(Kind::Memo), Kind::of(path)));
        let mut sources = Vec::new();
        for path in paths {
            let stamp = Stamp::of_file(&path).ok_or(SourceChanged)?;
            let target = self.to.join(path.strip_prefix(&self.from)?);
            let mut hasher = blake3::Hasher::new();
            hasher.update(&hash_file_states(&[(target.clone(), stamp)], true));
            let header = open_source(&path).with_context(|| path.display().to_string())?.take(FINGERPRINT_BYTES);
            hasher.update_reader(header).with_context(|| path.display().to_string())?;
            sources.push(SourceFile { path, stamp, target, fingerprint_id: finalize_digest(&hasher) });
        }
        Ok(sources)
    }

    /// Stores of saytag 0.1.0 have one marker for all files of a name, in any directory.
    fn has_name_marker(&self, store: &Store, arrivals: &Arrivals, path: &Path) -> Result<bool> {
        let name = card::name(path);
        let marker = store.dealt(digest(format!("copy {} {} {name}", self.from.display(), self.to.display())))?;
        Ok(marker.is_some_and(|state| state == hash_file_states(&arrivals.list_in_all_directories(&name), false)))
    }
}

fn stage_copy(source: &SourceFile) -> Result<Incoming> {
    let Stamp(size, modified) = source.stamp;
    fs::create_dir_all(source.target.parent().unwrap_or(&source.target))?;
    // A memo may be paired by its modification time, so the copy keeps it.
    let incoming = Incoming::copy(&source.target, open_source(&source.path)?, modified)?;
    if Stamp::of_file(&source.path) != Some(source.stamp) {
        return Err(SourceChanged.into());
    }
    let copied_bytes = incoming.0.path.metadata()?.len();
    if copied_bytes != size {
        return Err(
            io::Error::other(format!("{copied_bytes} of its {size} bytes could be read; check the card")).into()
        );
    }
    Ok(incoming)
}

/// Finds the generation that has other files of this shot.
fn find_generation(
    generations: &Generations,
    sources: &[SourceFile],
    photos: &[PhotoInfo],
    copies: &[StagedCopy],
) -> Result<Option<usize>> {
    let photo_copies = || copies.iter().filter(|copy| is_photo(&copy.source.path));
    // Two shots may have equal memos, so a memo identifies its shot only if there is no photo.
    for copy in copies.iter().filter(|copy| photos.is_empty() || is_photo(&copy.source.path)) {
        if let Some(generation) = generations.find_duplicate(&copy.incoming.0, &copy.source.target, |_| true)? {
            return Ok(Some(generation));
        }
    }
    let has_room =
        |generation| photo_copies().all(|copy| generations.find_file(generation, &copy.source.target).is_none());
    for generation in generations.iter_indices().filter(|&generation| has_room(generation)) {
        if photos.iter().any(|photo| generations.has_photo(generation, photo.identity)) {
            return Ok(Some(generation));
        }
    }

    // A camera with two slots writes the RAW file and the JPEG to different cards.
    if let Some(copy) = photo_copies().next()
        && let Some(capture) = PhotoInfo::read(&copy.incoming.0.path)?.capture.filter(|capture| capture.time.is_some())
    {
        let has_time = |photo: &PathBuf| {
            PhotoInfo::read(photo).is_ok_and(|info| info.capture.is_some_and(|capture| capture.time.is_some()))
        };
        let is_comparable = |generation| generations.iter_files(generation, Kind::Photo).all(has_time);
        let same_shot = generations.find_same_shot(&capture, &copy.source.target, is_comparable);
        if let Some(generation) = same_shot.filter(|&generation| has_room(generation)) {
            return Ok(Some(generation));
        }
    }

    // The memo was copied before its photo arrived.
    for generation in generations.iter_indices().filter(|&generation| !generations.has_file(generation, Kind::Photo)) {
        for memo in sources.iter().filter(|source| Kind::of(&source.path) == Some(Kind::Memo)) {
            if let Some(existing) = generations.find_file(generation, &memo.target)
                && starts_with_file(&memo.path, &existing)?
                && is_prefix_distinctive(&memo.path, &existing)?
            {
                return Ok(Some(generation));
            }
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;
    use crate::daemon::arrivals::Grouping;
    use crate::daemon::console::Console;
    use crate::daemon::open_test_edge;
    use crate::pipeline::Options;
    use crate::store::Write;

    /// Writes the files of one shot to the card, copies them, and returns the names in the output directory.
    fn copy_files(directory: &Path, daemon: &std::sync::Arc<Daemon>, files: &[(&str, &str)]) -> Vec<String> {
        let copying = Copying { from: directory.join("card"), to: directory.join("out") };
        fs::create_dir_all(&copying.from).unwrap();
        fs::create_dir_all(&copying.to).unwrap();
        for (name, content) in files {
            fs::write(copying.from.join(name), content).unwrap();
            let file = File::options().write(true).open(copying.from.join(name)).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(2)).unwrap();
        }
        let arrivals = Arrivals::watch(daemon, &copying.from, Grouping::ByNameAndDirectory, |_| {});
        let (_, paths) = std::iter::repeat_with(|| arrivals.take_next_paths(true)).take(120).flatten().next().unwrap();
        copying.copy_shot(daemon.edge.store().unwrap(), &arrivals, &paths, &|_| {}).unwrap();
        let entries = copying.to.read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn shot_that_version_0_1_0_marked_as_copied_is_not_copied_again() {
        let directory = tempfile::tempdir().unwrap();
        let daemon = Daemon::new(open_test_edge(directory.path()), Options::default(), Console::open().0);
        let [card, out] = ["card", "out"].map(|name| directory.path().join(name));
        let key = digest(format!("copy {} {} img_1", card.display(), out.display()));
        let state = digest(format!(
            "{} 5 2000000000\n{}\n",
            card.join("IMG_1.JPG").display(),
            card.join("IMG_1.xmp").display()
        ));
        daemon.edge.store().unwrap().commit([Write::Dealt(key, state)]).unwrap();
        assert_eq!(copy_files(directory.path(), &daemon, &[("IMG_1.JPG", "photo"), ("IMG_1.xmp", "rating")]), [""; 0]);
        daemon.stopping.cancel();
    }

    #[test]
    fn late_memo_joins_its_photo_and_a_differing_sidecar_is_kept_apart() {
        let directory = tempfile::tempdir().unwrap();
        let daemon = Daemon::new(open_test_edge(directory.path()), Options::default(), Console::open().0);
        copy_files(directory.path(), &daemon, &[("IMG_1.JPG", "another shot")]);
        copy_files(directory.path(), &daemon, &[("IMG_1.JPG", "photo"), ("IMG_1.xmp", "one star")]);
        let names = copy_files(directory.path(), &daemon, &[("IMG_1.WAV", "memo"), ("IMG_1.xmp", "five stars")]);
        assert_eq!(names, ["IMG_1-2.JPG", "IMG_1-2.WAV", "IMG_1-2.xmp", "IMG_1-3.xmp", "IMG_1.JPG"]);
        daemon.stopping.cancel();
    }
}
