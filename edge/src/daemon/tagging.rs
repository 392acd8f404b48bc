//! Runs the pipeline on the names that are due, with just those other files that pairing needs.

mod number_index;
mod time_index;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use saytag_files::xmp::sidecar;

use self::number_index::NumberIndex;
use self::time_index::TimeIndex;
use super::Daemon;
use super::arrivals::Arrivals;
use super::worker::{Files, Work};
use crate::card::{self, Kind, Listing, Pairing, Plan};
use crate::pipeline::Pipeline;
use crate::report::Event;

/// So many names on each side show whether a memo is of the camera's series.
const NEIGHBOURS: usize = 8;

pub struct Tagging<'a> {
    daemon: &'a Daemon,
    arrivals: &'a Arrivals,
    root: PathBuf,
    pairing: Pairing,
    numbers: NumberIndex<'a>,
    times: TimeIndex<'a>,
    /// The memos that were paired again after the camera's clock had turned out to be off.
    rechecked_names: BTreeSet<String>,
}

fn has(files: &Files, kind: Kind) -> bool {
    files.iter().any(|(path, _)| Kind::of(path) == Some(kind))
}

/// Omits the files that are still being written. Their name is due again when they are whole.
fn list_whole_files(arrivals: &Arrivals, name: &str) -> Vec<PathBuf> {
    let files = arrivals.files(name).into_iter();
    files.map(|(path, _)| path).filter(|path| arrivals.is_whole(path)).collect()
}

/// The names around `name` that have a photo.
fn find_neighbours(arrivals: &Arrivals, name: &str, name_count: usize) -> BTreeSet<String> {
    let paths = arrivals.neighbours(name, name_count);
    paths.iter().filter(|path| Kind::of(path) == Some(Kind::Photo)).map(|path| card::name(path)).collect()
}

impl<'a> Tagging<'a> {
    pub fn new(daemon: &'a Daemon, arrivals: &'a Arrivals, root: PathBuf, pairing: Pairing) -> Self {
        let times = TimeIndex::new(arrivals, pairing.clock_offset_seconds);
        Self {
            daemon,
            arrivals,
            root,
            pairing,
            numbers: NumberIndex::new(arrivals),
            times,
            rechecked_names: BTreeSet::new(),
        }
    }

    /// The memos of other names that these photos may get.
    fn find_memo_names(&self, name: &str, files: &Files) -> BTreeSet<String> {
        let mut names = self.times.find_memo_names(files);
        names.extend(self.numbers.find_memo_names(name, files));
        names
    }

    fn create_plan(&mut self, batch: &[(String, Files)], requested_names: &BTreeSet<String>) -> Plan {
        let batch_files = batch.iter().flat_map(|(_, files)| files);
        let mut files: Vec<(PathBuf, bool)> = batch_files.map(|(path, _)| (path.clone(), true)).collect();
        for name in self.find_context(requested_names) {
            if batch.iter().all(|(batch_name, _)| *batch_name != name) {
                let paths = list_whole_files(self.arrivals, &name);
                files.extend(paths.into_iter().map(|path| (path, requested_names.contains(&name))));
            }
        }
        let clock_evidence = self.times.collect_evidence(requested_names);
        card::plan_with_evidence(Listing::of_files(files), &self.pairing, Some(clock_evidence))
    }

    /// The names whose files may compete for the requested memos, or add a memo to their shots.
    fn find_context(&mut self, requested_names: &BTreeSet<String>) -> BTreeSet<String> {
        let neighbour_count = if self.pairing.burst { card::BURST_REACH } else { NEIGHBOURS };
        let mut names = requested_names.clone();
        for name in requested_names {
            names.extend(find_neighbours(self.arrivals, name, neighbour_count));
            names.extend(self.times.find_photo_names(name));
        }
        for name in names.clone() {
            names.extend(self.numbers.find_memo_names(&name, &self.arrivals.files(&name)));
        }
        for name in names.clone() {
            names.extend(self.numbers.find_photo_names(&name));
        }
        names
    }
}

impl Work for Tagging<'_> {
    fn purpose(&self) -> String {
        let purpose = format!("tag {} {} {}", self.root.display(), self.pairing.burst, self.daemon.embeds());
        // Another offset may pair the memos differently, so they are done again.
        match self.pairing.clock_offset_seconds {
            0 => purpose,
            seconds => format!("{purpose} {seconds}s"),
        }
    }

    fn wants(&mut self, name: &str, files: &Files) -> bool {
        self.numbers.add(name, files);
        self.times.add(name, files);
        let has_ledger =
            || files.iter().any(|(path, _)| Kind::of(path) == Some(Kind::Sidecar) && sidecar::has_ledger(path));
        let may_need_work = || self.pairing.burst || !self.find_memo_names(name, files).is_empty() || has_ledger();
        has(files, Kind::Memo) || (has(files, Kind::Photo) && may_need_work())
    }

    fn work(&mut self, batch: &[(String, Files)], report: &mut dyn FnMut(Event)) -> Result<()> {
        let mut requested_names = BTreeSet::new();
        for (name, batch_files) in batch {
            requested_names.insert(name.clone());
            requested_names.extend(self.find_memo_names(name, batch_files));
        }
        let mut plan = self.create_plan(batch, &requested_names);
        if !plan.clock_refusals.is_empty() {
            // Earlier memos were paired before the offset showed, and may have to leave their photos.
            let mut related_names = self.times.find_related_memo_names(&requested_names);
            related_names.retain(|name| self.rechecked_names.insert(name.clone()));
            requested_names.extend(related_names);
            plan = self.create_plan(batch, &requested_names);
        }
        // Each memo without a photo is named once, and a batch goes in its own order, the newest first.
        let find_batch_index = |memo: &Path| batch.iter().position(|(name, _)| *name == card::name(memo));
        plan.unpaired.retain(|(memo, _)| find_batch_index(memo).is_some());
        plan.jobs.sort_by_cached_key(|job| find_batch_index(&job.memos[0]));
        Pipeline::new(&self.daemon.edge, &self.daemon.options, &self.daemon.stop)?.run(plan, report)
    }
}
