//! Starts the daemon's threads and tasks. None of them can die unnoticed: it is restarted, or the daemon stops.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use futures::FutureExt;
use saytag_files::{Bug, catch_bug};
use tokio_util::sync::CancellationToken;

use super::console::Console;
use crate::report::Event;

const MAX_RESTART_COUNT: usize = 3;

#[derive(Clone)]
pub struct Supervisor {
    stopping: CancellationToken,
    console: Arc<Console>,
    failure: Arc<OnceLock<String>>,
}

impl Supervisor {
    /// A failure cancels `stopping`.
    pub fn new(stopping: CancellationToken, console: Arc<Console>) -> Self {
        Self { stopping, console, failure: Arc::default() }
    }

    /// Calls `run` on a new thread, and again after a panic, up to [`MAX_RESTART_COUNT`] times.
    pub fn spawn_thread(&self, name: &'static str, mut run: impl FnMut() + Send + 'static) -> JoinHandle<()> {
        let supervisor = self.clone();
        thread::spawn(move || {
            for restart_count in 0.. {
                let result = catch_bug(|| {
                    run();
                    Ok(())
                });
                let Err(error) = result else { return };
                if restart_count == MAX_RESTART_COUNT {
                    return supervisor.stop_with_failure(name, &error);
                }
                supervisor.console.send(Event::Note(format!("Restarting {name} after an {error}.")));
            }
        })
    }

    /// A task owns its listener and cannot be restarted, so its error or panic stops the daemon.
    pub fn spawn_task(
        &self,
        name: &'static str,
        task: impl Future<Output = Result<()>> + Send + 'static,
    ) -> tokio::task::JoinHandle<()> {
        let supervisor = self.clone();
        tokio::spawn(async move {
            let result = AssertUnwindSafe(task).catch_unwind().await;
            if let Err(error) = result.unwrap_or_else(|payload| Err(Bug::from_panic(&*payload).into())) {
                supervisor.stop_with_failure(name, &error);
            }
        })
    }

    /// Returns the first failure that stopped the daemon.
    pub fn get_result(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |message| Err(anyhow!(message.clone())))
    }

    fn stop_with_failure(&self, name: &str, error: &anyhow::Error) {
        self.failure.get_or_init(|| format!("stopped, as {name} failed: {error:#}"));
        self.stopping.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thread_that_panics_once_is_restarted_and_reported_as_a_bug() {
        let (console, output) = Console::open();
        let supervisor = Supervisor::new(CancellationToken::new(), console);
        let mut run_count = 0;
        let run = move || {
            run_count += 1;
            assert!(run_count > 1, "index out of range");
        };
        supervisor.spawn_thread("the scanner", run).join().unwrap();
        let Ok(Some(Event::Note(note))) = output.try_recv() else { panic!("no note") };
        assert!(note.contains("the scanner") && note.contains("index out of range") && note.contains("bug"), "{note}");
        assert!(supervisor.get_result().is_ok() && !supervisor.stopping.is_cancelled());
    }

    #[test]
    fn thread_that_always_panics_stops_the_daemon_after_the_last_restart() {
        let (console, output) = Console::open();
        let supervisor = Supervisor::new(CancellationToken::new(), console);
        supervisor.spawn_thread("the scanner", || panic!("always")).join().unwrap();
        assert_eq!(output.try_iter().count(), MAX_RESTART_COUNT);
        assert!(supervisor.get_result().unwrap_err().to_string().contains("the scanner failed: internal error"));
        assert!(supervisor.stopping.is_cancelled());
    }

    #[tokio::test]
    async fn task_that_panics_stops_the_daemon() {
        let supervisor = Supervisor::new(CancellationToken::new(), Console::open().0);
        supervisor.spawn_task("the FTP server", async { panic!("no listener") }).await.unwrap();
        assert!(supervisor.get_result().unwrap_err().to_string().contains("no listener"));
        assert!(supervisor.stopping.is_cancelled());
    }
}
