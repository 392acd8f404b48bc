//! What the daemon does beside tagging: saving what it has learned, releasing held uploads, and keeping up with the cloud.
//! Each has its own thread, so a slow link holds up neither tagging nor a match.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use saytag_common::profile::read_system_clock;

use super::uploads::Uploads;
use super::{Daemon, TICK};
use crate::cloud::{self, Synced};
use crate::profile_file::ProfileFile;
use crate::report::Event;
use crate::settings::Settings;
use crate::triage::Courier;

const HEARTBEAT: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);
const SYNC: Duration = Duration::from_secs(30);
const MODEL: Duration = Duration::from_secs(24 * 3600);
/// The profile is written whole, so a save is followed by a rest so many times as long.
const SAVING_REST: u32 = 200;

/// Says when a chore starts to fail, and when it works again.
struct Trouble(&'static str, Option<String>);

impl Trouble {
    fn tell<T>(&mut self, daemon: &Daemon, outcome: Result<T>) -> Option<T> {
        let cause = outcome.as_ref().err().map(|error| format!("{error:#}"));
        match (&self.1, &cause) {
            (None, Some(cause)) => daemon.report(Event::Note(format!("{} has to wait ({cause}).", self.0))),
            (Some(_), None) => daemon.report(Event::Note(format!("{} works again.", self.0))),
            _ => {}
        }
        self.1 = cause;
        outcome.ok()
    }
}

pub fn learn(daemon: &Daemon) {
    let (knowledge, mut trouble, mut next_save) = (&daemon.edge.knowledge, Trouble("Learning", None), Instant::now());
    while daemon.rest(TICK, None) {
        let start = Instant::now();
        if start >= next_save {
            trouble.tell(daemon, daemon.edge.learn());
            next_save = start + (SAVING_REST * start.elapsed()).min(2 * SYNC);
        }
        // Whoever has changed the profile, the next memo finds the models ready.
        knowledge.current().map(|vocabulary| _ = vocabulary.known()).ok();
    }
}

pub fn release_uploads(daemon: &Daemon, uploads: &Uploads) {
    let mut trouble = Trouble("Naming uploaded memos", None);
    while daemon.rest(TICK, None) {
        trouble.tell(daemon, uploads.release_held_files(read_system_clock()));
    }
}

pub fn post(daemon: &Daemon) {
    let (mut trouble, mut courier, mut news) = (Trouble("Triage", None), None, daemon.news());
    loop {
        let mut attempt = || {
            let (settings, store) = (Settings::load()?, daemon.edge.store()?);
            let Some(cloud) = daemon.edge.cloud()?.filter(|_| settings.triage || daemon.options.triage) else {
                return Ok(0);
            };
            if courier.as_ref().is_none_or(|(made_with, _)| *made_with != settings) {
                courier = Some((settings.clone(), Courier::new(&settings)));
            }
            courier.as_mut().map_or(Ok(0), |(_, courier)| Ok(courier.send(&cloud, store, daemon.backlog())?.1))
        };
        let goes_on = match trouble.tell(daemon, attempt()) {
            Some(0) => daemon.rest(HEARTBEAT, Some(&mut news)),
            Some(_) => !daemon.is_stopping(),
            None => daemon.rest(RETRY, None),
        };
        if !goes_on {
            return;
        }
    }
}

pub fn sync(daemon: &Daemon) {
    let (edge, mut trouble, mut news) = (&daemon.edge, Trouble("Sync", None), daemon.news());
    let (mut file, mut last_sync, mut last_model) = (ProfileFile::unread(&edge.home), None, None);
    let mut failures = HashSet::new();
    loop {
        let mut attempt = || {
            let Some(cloud) = edge.cloud()? else { return Ok(()) };
            // A shot whose files cannot be written is tried in each round, and reported in the first.
            let earlier_failures = std::mem::take(&mut failures);
            edge.rescore(&cloud, &mut Synced::default(), &mut |event| {
                if let Event::Failed(failure) = &event {
                    failures.insert(failure.message.clone());
                    if earlier_failures.contains(&failure.message) {
                        return;
                    }
                }
                daemon.report(event);
            })?;
            let is_due = |last: &Option<(String, Instant)>, period| {
                last.as_ref().is_none_or(|(account, then)| *account != cloud.account.id || then.elapsed() >= period)
            };
            if is_due(&last_sync, SYNC) {
                let wants_model = is_due(&last_model, MODEL);
                cloud::sync(&cloud, &edge.home, &mut file, wants_model)?;
                last_sync = Some((cloud.account.id.clone(), Instant::now()));
                last_model = if wants_model { last_sync.clone() } else { last_model.take() };
            }
            Ok(())
        };
        let has_worked = trouble.tell(daemon, attempt()).is_some();
        if !daemon.rest(HEARTBEAT, has_worked.then_some(&mut news)) {
            return;
        }
    }
}
