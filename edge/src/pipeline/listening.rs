//! The workers that turn memos into answers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use saytag_common::{Candidate, Slot, choose, opinions};
use saytag_files::{catch_bug, no_panic};

use super::{Ears, Pipeline, Task};
use crate::audio::Recording;
use crate::cloud::Pending;
use crate::hazard;
use crate::recognizer::{self, Heard, Session, Spotter};
use crate::report::Failure;
use crate::store::Answer;

/// A worker's buffers grow with the square of its window, so longer memos are heard one at a time.
const LONG_SECONDS: f64 = 20.0;
/// Answers that wait for the cloud or the disk while the workers go on.
const MOST_IN_FLIGHT: usize = 8;

pub struct Listened {
    pub answer: Answer,
    /// The subscribed words' scores. `None` if the answer is from an earlier run.
    pub spotted: Option<Vec<Candidate>>,
}

type Outcome = Result<Listened, Failure>;

impl Pipeline<'_> {
    /// Calls `done` for each task, on this thread, while the workers go on. The suspects
    /// of an earlier crash come last and one at a time, so that the next crash has one culprit.
    pub(super) fn listen(
        &self,
        ears: &Ears,
        fresh: &[Task],
        suspects: &[Task],
        mut done: impl FnMut(&Task, Outcome) -> Result<()>,
    ) -> Result<()> {
        let (short, mut alone): (Vec<&Task>, Vec<&Task>) =
            fresh.iter().partition(|task| ears.workers == 1 || task.seconds < LONG_SECONDS);
        alone.extend(suspects);
        self.share_out(ears, &short, false, &mut done)?;
        self.share_out(ears, &alone, true, &mut done)
    }

    fn share_out(
        &self,
        ears: &Ears,
        tasks: &[&Task],
        alone: bool,
        done: &mut impl FnMut(&Task, Outcome) -> Result<()>,
    ) -> Result<()> {
        let (next, workers) = (&AtomicUsize::new(0), tasks.len().min(if alone { 1 } else { ears.workers }));
        ears.busy.fetch_add(workers, Relaxed);
        thread::scope(|scope| {
            let (sender, heard) = mpsc::sync_channel(MOST_IN_FLIGHT);
            for sender in std::iter::repeat_n(sender, workers) {
                scope.spawn(move || {
                    let mine = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                    for at in mine.take_while(|&at| at < tasks.len() && !self.stop.load(Relaxed)) {
                        let outcome = ears.with_session(alone, |session| Ok(self.hear(tasks[at], session, ears)));
                        if sender.send((at, outcome)).is_err() {
                            break;
                        }
                    }
                    ears.busy.fetch_sub(1, Relaxed);
                });
            }
            let (sender, chosen) = mpsc::sync_channel(MOST_IN_FLIGHT);
            scope.spawn(move || {
                let choose = |task, (heard, spotted)| (self.choose(task, heard), spotted);
                let mut outcomes = in_order(heard.into_iter()).zip(tasks);
                outcomes
                    .try_for_each(|(outcome, task)| sender.send(outcome.map(|o| o.map(|each| choose(task, each)))).ok())
            });
            for (outcome, task) in chosen.into_iter().zip(tasks) {
                let rescored = |((answer, asked), spotted): ((Answer, Option<Pending>), _)| {
                    let answer = match asked {
                        Some(asked) => asked.wait(answer, &self.vocabulary.models.personal),
                        None => answer,
                    };
                    Listened { answer, spotted: Some(spotted) }
                };
                done(task, outcome?.map(rescored))?;
            }
            Ok(())
        })
    }

    /// With the subscribed words' scores.
    fn hear(&self, task: &Task, session: &mut Session, ears: &Ears) -> Result<(Heard, Vec<Candidate>), Failure> {
        let (mut heard, mut spotter) = (Heard::default(), Spotter::new(&self.watchlist));
        for (memo, stamp) in &task.memos {
            let listen = || {
                let speech = no_panic(|| Recording::open(memo)?.decode())?;
                let mut listen = |session: &mut Session| {
                    recognizer::listen(session, &self.vocabulary, &mut spotter, &speech, || ears.threads())
                };
                let mut heard = listen(session)?;
                // Where the first model hears no speech, the second is not asked to find some.
                let is_doubtful =
                    |heard: &Heard| choose(&heard.lists, &self.vocabulary.models).iter().any(Slot::is_doubtful);
                if let Some(second) = ears.second.as_ref().filter(|_| is_doubtful(&heard)) {
                    heard.lists = opinions::combine(
                        &heard.lists,
                        &second.with_session(task.seconds >= LONG_SECONDS, listen)?.lists,
                    );
                }
                stamp.check(memo).map(|()| heard)
            };
            heard.append(hazard::attempt(memo, || catch_bug(listen)).map_err(|error| Failure::new(memo, error))?);
            hazard::forgive(memo);
        }
        Ok((heard, spotter.into_candidates()))
    }
}

/// The items by their numbers, from 0 up to the first that never comes.
fn in_order<T>(mut items: impl Iterator<Item = (usize, T)>) -> impl Iterator<Item = T> {
    let mut early = BTreeMap::new();
    (0..).map_while(move |turn| {
        while !early.contains_key(&turn) {
            early.extend([items.next()?]);
        }
        early.remove(&turn)
    })
}
