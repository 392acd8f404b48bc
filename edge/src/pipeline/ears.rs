//! A speech model in memory. All runs of a process share it, and take turns memo by memo.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use anyhow::Result;
use futures::executor::block_on;
use tokio::sync::Semaphore;

use super::Options;
use crate::model::Model;
use crate::recognizer::{Session, Vocabulary, Whisper};
use saytag_files::locked;

/// Two memos on one thread each are faster than one on two. More workers would cost memory.
const MOST_WORKERS: usize = 2;
/// A model as small as base.en gains nothing from more.
const MOST_THREADS: usize = 8;

/// The models that somebody holds.
#[derive(Default)]
pub struct Loaded(Mutex<HashMap<String, Weak<Ears>>>);

impl Loaded {
    pub fn get(&self, options: &Options, vocabulary: &Vocabulary) -> Result<Arc<Ears>> {
        let known = locked(&self.0).get(&options.listeners()).and_then(Weak::upgrade);
        if let Some(ears) = known {
            return Ok(ears);
        }
        let ears = thread::scope(|scope| {
            scope.spawn(|| _ = vocabulary.known());
            let second = options.second_opinion.then(|| Ears::load(&Model::larger(), options, None)).transpose()?;
            Ears::load(&options.model, options, second)
        })?;
        locked(&self.0).insert(options.listeners(), Arc::downgrade(&ears));
        Ok(ears)
    }
}

pub struct Ears {
    whisper: Arc<Whisper>,
    idle: Mutex<Vec<Session>>,
    /// It serves in order, so a large run cannot starve a shot that has just arrived.
    turns: Semaphore,
    pub(super) workers: usize,
    threads: usize,
    /// The workers of all runs.
    pub(super) busy: AtomicUsize,
    /// For a second opinion.
    pub(super) second: Option<Arc<Ears>>,
}

impl Ears {
    fn load(model: &Model, options: &Options, second: Option<Arc<Self>>) -> Result<Arc<Self>> {
        let whisper = model.load(options.offline)?.into();
        // More threads than cores would spin while they wait for each other.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = options.threads.map_or(MOST_THREADS, usize::from).min(cores);
        let (workers, (idle, busy)) = (MOST_WORKERS.min(threads), Default::default());
        Ok(Arc::new(Self { whisper, idle, turns: Semaphore::new(workers), workers, threads, busy, second }))
    }

    /// Calls `work` with a session, and if `alone`, while no other memo is heard.
    pub fn with_session<T>(&self, alone: bool, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let _turn = block_on(self.turns.acquire_many(if alone { self.workers as u32 } else { 1 }))?;
        let idle = {
            let mut idle = locked(&self.idle);
            let session = idle.pop();
            // A long memo's buffers take the place of the other worker's.
            idle.retain(|_| !alone);
            session
        };
        let mut session = idle.map_or_else(|| self.whisper.session(), Ok)?;
        let outcome = work(&mut session);
        locked(&self.idle).extend((!alone).then_some(session));
        outcome
    }

    /// The last worker takes over the threads of those that have finished.
    pub(super) fn threads(&self) -> usize {
        (self.threads / self.busy.load(Relaxed).clamp(1, self.workers)).max(1)
    }
}
