//! The way of a photo: pair, decode, listen, choose, record, write.

mod choosing;
mod ears;
mod finishing;
mod listening;
mod maintenance;
mod restoring;
mod task;
mod withdrawing;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use saytag_common::moment::Moment;
use serde::{Deserialize, Serialize};

pub use self::ears::{Ears, Loaded};
use self::finishing::Finisher;
use self::listening::Listened;
use self::task::Task;
use crate::card::Plan;
use crate::cloud::Rescorer;
use crate::hazard;
use crate::model::Model;
use crate::recognizer::{Vocabulary, Watchlist};
use crate::report::{Event, Failure};
use crate::service::Edge;
use crate::settings::Settings;
use crate::store::{Answer, Store};
use saytag_files::locked;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub embed: bool,
    pub dry_run: bool,
    pub offline: bool,
    /// Listen again, even to memos that are recorded or set aside.
    pub redo: bool,
    pub triage: bool,
    pub send_previews: bool,
    pub second_opinion: bool,
    pub model: Model,
    pub threads: Option<NonZeroUsize>,
}

impl Options {
    /// What records keep, to tell who heard a memo.
    fn listeners(&self) -> String {
        let second = self.second_opinion.then(|| format!("+{}", Model::larger().name()));
        self.model.name() + &second.unwrap_or_default()
    }
}

pub struct Pipeline<'a> {
    edge: &'a Edge,
    /// `None` in a dry run, which leaves no trace.
    store: Option<&'a Store>,
    vocabulary: Arc<Vocabulary>,
    settings: Settings,
    options: &'a Options,
    /// Whose outbox takes the answers that the cloud has not rescored, and the shots for triage.
    account: Option<String>,
    watchlist: Watchlist,
    moment: Mutex<Moment>,
    /// Without it, every answer goes to the outbox.
    pub rescorer: Option<Rescorer>,
    /// Once this is set, no further memo is started.
    stop: &'a AtomicBool,
}

impl<'a> Pipeline<'a> {
    pub fn new(edge: &'a Edge, options: &'a Options, stop: &'a AtomicBool) -> Result<Self> {
        let (mut settings, vocabulary) = (Settings::load()?, edge.knowledge.current()?);
        settings.embed |= options.embed;
        settings.triage |= options.triage;
        let store = (!options.dry_run).then(|| edge.store()).transpose()?;
        let account = edge.cloud()?.map(|cloud| cloud.account.id);
        let rules = store
            .zip(account.as_ref())
            .filter(|_| settings.triage)
            .map(|(store, account)| store.rules(account))
            .transpose()?;
        let watchlist = Watchlist::new(&rules.unwrap_or_default(), &vocabulary.models.lexicon);
        let moment = Mutex::new(locked(&edge.moment).clone());
        Ok(Self { edge, store, vocabulary, settings, options, account, watchlist, moment, rescorer: None, stop })
    }

    /// A bad file is an event; only a fault of the store or the model is an error.
    pub fn run(&self, plan: Plan, report: &mut dyn FnMut(Event)) -> Result<()> {
        let outcome = self.work_through(plan, report);
        self.edge.save_catalog(report);
        if self.store.is_some() {
            locked(&self.edge.moment).clone_from(&locked(&self.moment));
        }
        outcome
    }

    fn sends_preview(&self, answer: &Answer) -> bool {
        self.options.send_previews && answer.is_doubtful()
    }

    /// The answer that an earlier run found.
    fn known(&self, task: &Task) -> Result<Option<Answer>> {
        let Some(store) = self.store.filter(|_| !self.options.redo) else { return Ok(None) };
        task.recorded(store, &self.options.listeners())?
            .map_or_else(|| self.restored(task, store), |answer| Ok(Some(answer)))
    }

    fn work_through(&self, plan: Plan, report: &mut dyn FnMut(Event)) -> Result<()> {
        let mut finisher = Finisher { pipeline: self, report };
        (finisher.report)(Event::WithoutMemo(plan.photos_without_memo));
        for (memo, why) in plan.unpaired {
            (finisher.report)(Event::Unpaired(Failure::new(&memo, anyhow!(why))));
        }
        for memo in &plan.clock_refusals {
            finisher.run_locked(|pipeline, events| pipeline.retract_refused_memo(memo, events))?;
        }
        for shot in plan.tagged_shots.iter().take_while(|_| !self.stop.load(Relaxed)) {
            finisher.run_locked(|pipeline, events| pipeline.synchronize_files(shot, events))?;
        }
        let (mut fresh, mut suspects, mut unheard) = (Vec::new(), Vec::new(), plan.failures);
        for job in plan.jobs {
            job.memos.iter().filter(|_| self.options.redo).for_each(|memo| hazard::forgive(memo));
            let Some(task) = Task::prepare(job, plan.has_clock_offset, &mut |failure| unheard.push(failure)) else {
                continue;
            };
            let is_left_over = finisher.run_locked(|pipeline, events| pipeline.clear_reused_names(&task, events))?;
            if is_left_over {
                continue;
            }
            if let Some(answer) = self.known(&task)? {
                self.remember(&task, &answer);
                finisher.finish(&task, Listened { answer, spotted: None })?;
            } else if task.memos.iter().any(|(memo, _)| hazard::deaths(memo) > 0) {
                suspects.push(task);
            } else {
                fresh.push(task);
            }
        }
        unheard.into_iter().try_for_each(|failure| finisher.fail(failure))?;
        if fresh.is_empty() && suspects.is_empty() {
            return Ok(());
        }
        self.rescorer.iter().for_each(Rescorer::warm_up);
        let ears = self.edge.ears.get(self.options, &self.vocabulary)?;
        (finisher.report)(Event::Listening(fresh.len() + suspects.len()));
        self.listen(&ears, &fresh, &suspects, |task, outcome| {
            match outcome {
                Ok(listened) => finisher.finish(task, listened)?,
                Err(failure) => task.photos().try_for_each(|photo| finisher.fail(failure.of(photo)))?,
            }
            (finisher.report)(Event::Heard);
            Ok(())
        })
    }
}
