//! `saytag watch`: the doors to the pipeline that stay open.
//!
//! ```text
//! ftp, mic, phone -> folder -> scout -> arrivals -> worker: copying -> another folder -> ...
//!                                                   worker: tagging -> outbox -> chores
//! ```

mod api;
mod arrivals;
mod attribution;
mod chores;
mod console;
mod copying;
mod ftp;
mod incoming;
mod intake;
pub mod mic;
mod phone;
mod scout;
mod supervisor;
mod tagging;
mod uploads;
mod worker;

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use saytag_common::profile::read_system_clock;
use saytag_net::door::{self, Door, Entered};
use saytag_net::server::{self, Listener};
use saytag_proto::internal::door_server::DoorServer;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use self::arrivals::{Arrivals, Grouping};
use self::console::Console;
use self::copying::{CopyProgress, Copying};
use self::ftp::Ftp;
use self::supervisor::Supervisor;
use self::tagging::Tagging;
use self::uploads::Uploads;
use self::worker::Worker;
use crate::card::Pairing;
use crate::pipeline::Options;
use crate::report::Event;
use crate::review::Review;
use crate::service::door::{Doorman, LARGEST_PARCEL};
use crate::service::{CardStatus, Edge, Watching};
use crate::settings::{Settings, Watch};
use crate::{folders, qr, runtime, secrets};
use saytag_files::console::BLOCKED_OUTPUT_TIMEOUT;
use saytag_files::{catch_bug, locked};

/// How often an idle thread looks up.
const TICK: Duration = Duration::from_millis(500);
const RESULTS_AHEAD: usize = 1024;
/// After an error that pauses a worker.
const PAUSE_RETRY_DELAY: Duration = Duration::from_secs(1);
/// How long `status` waits for the scanner to look at the card.
const STATUS_SCAN_TIMEOUT: Duration = Duration::from_secs(2);
/// New photos that wait for the microphone.
const LIVE_PHOTO_QUEUE_CAPACITY: usize = 1024;

pub struct Daemon {
    edge: Arc<Edge>,
    options: Options,
    /// The first is for threads, the second for tasks.
    stop: AtomicBool,
    stopping: CancellationToken,
    supervisor: Supervisor,
    /// To the console, and to callers of the API.
    console: Arc<Console>,
    results: broadcast::Sender<Event>,
    /// Changes when there may be something in the outbox.
    news: watch::Sender<()>,
    tag_queue: OnceLock<Arc<Arrivals>>,
    /// Only with `--out`.
    copy_queue: OnceLock<Arc<Arrivals>>,
    copy_progress: Mutex<CopyProgress>,
    /// Only with `--ftp`.
    uploads: OnceLock<Arc<Uploads>>,
    /// By the name of the paused worker.
    pause_causes: Mutex<BTreeMap<&'static str, String>>,
}

/// Runs until Ctrl-C or SIGTERM. `report` is called on this thread, and nothing else waits for it. If it still
/// blocks when the daemon has shut down, the process exits.
pub fn run(watch: Watch, options: Options, report: &mut dyn FnMut(Event)) -> Result<()> {
    saytag_files::allocator::limit_pools(1);
    let (home, _runtime) = (folders::state()?, runtime().enter());
    let (folder, out) = folders_of(&watch)?;
    let Entered::Alone(lock) = runtime().block_on(door::enter(&home, folders::busy))? else {
        bail!("`saytag watch` is running already; a second one needs a SAYTAG_HOME of its own");
    };
    let edge = Arc::new(Edge::open(&home, Some(lock))?);
    edge.check_account(&options)?;
    if watch.mic {
        mic::check(watch.mic_device.as_deref()).context("cannot use the microphone")?;
    }
    let _warm = edge.ears.get(&options, &*edge.knowledge.current()?)?;
    let (console, events) = Console::open();
    let daemon = Daemon::new(edge, options, console);
    let get_status = {
        let daemon = Arc::downgrade(&daemon);
        let directory = folder.display().to_string();
        let is_copying = out.is_some();
        move || Some(daemon.upgrade()?.get_status(&directory, is_copying))
    };
    *locked(&daemon.edge.watching) = Some(Arc::new(get_status));

    server::stop_on_signal(daemon.stopping.clone())?;
    let doors = runtime().block_on(daemon.open_doors(&watch, &folder))?;
    let workers = daemon.start_work(&watch, &folder, out);
    let waiting = if folder.is_dir() { "" } else { ", which is not there yet" };
    daemon.report(Event::Note(format!("Watching {}{waiting}.", folder.display())));

    let (printing, printing_ended) = mpsc::sync_channel::<()>(0);
    let shutdown = thread::spawn({
        let daemon = daemon.clone();
        move || {
            let result = catch_bug(|| daemon.shut_down_when_stopped(workers, doors));
            let deadline = Instant::now() + BLOCKED_OUTPUT_TIMEOUT;
            while !daemon.console.try_close() && Instant::now() < deadline {
                thread::sleep(TICK);
            }
            let timeout = deadline.saturating_duration_since(Instant::now());
            if printing_ended.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Timeout) {
                process::exit(result.is_err().into());
            }
            result
        }
    });
    daemon.console.print_events(&events, report);
    drop(printing);
    shutdown.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}

fn folders_of(watch: &Watch) -> Result<(PathBuf, Option<PathBuf>)> {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
    let make = |path: &Path| {
        std::fs::create_dir_all(path).with_context(|| format!("cannot make the folder {}", path.display()))
    };
    let folder = watch
        .folder
        .as_deref()
        .context("name the folder to watch, here or as `folder` under [watch] in settings.toml")?;
    ensure!(!folder.is_file(), "{}: it is not a folder", folder.display());
    watch.ftp.as_ref().or(watch.phone.as_ref()).map(|_| make(folder)).transpose()?;
    let (folder, out) = (real(folder)?, watch.out.as_deref().map(real).transpose()?);
    if let Some(out) = &out {
        ensure!(
            !out.starts_with(&folder) && !folder.starts_with(out),
            "the watched folder and --out must not lie within each other"
        );
        make(out)?;
    }
    Ok((folder, out))
}

impl Daemon {
    fn new(edge: Arc<Edge>, options: Options, console: Arc<Console>) -> Arc<Self> {
        let stopping = CancellationToken::new();
        Arc::new(Self {
            edge,
            options,
            stop: AtomicBool::new(false),
            supervisor: Supervisor::new(stopping.clone(), console.clone()),
            stopping,
            console,
            results: broadcast::Sender::new(RESULTS_AHEAD),
            news: watch::Sender::default(),
            tag_queue: OnceLock::new(),
            copy_queue: OnceLock::new(),
            copy_progress: Mutex::default(),
            uploads: OnceLock::new(),
            pause_causes: Mutex::default(),
        })
    }

    fn shut_down_when_stopped(&self, workers: Vec<JoinHandle<()>>, doors: tokio::task::JoinHandle<()>) -> Result<()> {
        runtime().block_on(self.stopping.cancelled());
        self.stop.store(true, Relaxed);
        for worker in workers {
            worker.join().ok();
        }
        runtime().block_on(doors).ok();
        let released = self.uploads.get().map_or(Ok(()), |uploads| uploads.end_holds());
        self.supervisor.get_result().and(released).and(self.edge.learn())
    }

    /// The task ends when the door of the commands has closed.
    async fn open_doors(self: &Arc<Self>, watch: &Watch, folder: &Path) -> Result<tokio::task::JoinHandle<()>> {
        let (home, api) = (&self.edge.home, api::router(self).await);
        let address = |typed: &str| server::address(typed).with_context(|| typed.to_owned());
        if let Some(typed) = &watch.ftp {
            // Cameras have no keyboard, so the password is short, and guessing is slow.
            let (password, mut tls) = (secrets::password(home, "ftp-password", 6)?, secrets::tls(home)?);
            Arc::make_mut(&mut tls).alpn_protocols.clear();
            let daemon = self.clone();
            let report = move |event| daemon.report(event);
            let uploads = Arc::new(Uploads::open(self.edge.clone(), folder, read_system_clock(), report)?);
            self.uploads.get_or_init(|| uploads.clone());
            self.spawn("the release of held uploads", {
                let uploads = uploads.clone();
                move |daemon| chores::release_uploads(daemon, &uploads)
            });
            let ftp = Ftp {
                daemon: self.clone(),
                uploads,
                root: folder.to_owned(),
                password: password.clone(),
                tls,
                allows_plain: watch.ftp_plain,
            };
            self.report(Event::Note(format!(
                "FTP: {}, user {}, password {password}",
                ftp.start(address(typed)?).await?,
                ftp::USER
            )));
        }
        if let Some(address) = watch.api.as_deref().map(address).transpose()? {
            let listener =
                Listener::bind(address, (!address.ip().is_loopback()).then(|| secrets::tls(home)).transpose()?)?;
            let router = door::guarded(api.clone(), secrets::password(home, "api-token", 24)?);
            self.report(Event::Note(format!(
                "API: {}, with the token in {}",
                listener.url(),
                home.join("api-token").display()
            )));
            self.supervisor.spawn_task("the API server", listener.serve(router, self.stopping.clone()));
        }
        self.open_pages(
            watch.web.as_deref().map(address).transpose()?,
            watch.phone.as_deref().map(address).transpose()?,
            folder,
        )?;
        let (door, commands) =
            (Door::open(home)?, DoorServer::new(Doorman(self.edge.clone())).max_decoding_message_size(LARGEST_PARCEL));
        if door.url.starts_with("unix") {
            self.report(Event::Note(format!("API: {}", door.url)));
        }
        let router = Routes::from(api).add_service(commands).into_axum_router();
        Ok(self.supervisor.spawn_task("the command server", door.serve(router, self.stopping.clone())))
    }

    fn open_pages(&self, web: Option<SocketAddr>, phone: Option<SocketAddr>, folder: &Path) -> Result<()> {
        let link = phone.map(|address| phone::open(self, address, folder)).transpose()?;
        if let Some((link, address)) = link.as_ref().zip(phone) {
            self.report(Event::Note(format!("Phone: {link}")));
            if address.ip().is_loopback() {
                self.report(Event::Note(format!("No phone can reach that; give --phone 0.0.0.0:{}.", address.port())));
            } else if std::io::stderr().is_terminal() {
                self.report(Event::Note(qr::for_a_terminal(link)?));
            }
        }
        if let Some(address) = web {
            let review = Review::in_daemon(self.edge.clone(), self.options.clone(), link)?;
            self.report(Event::Link(review.open(address, self.stopping.clone())?.0));
        }
        Ok(())
    }

    /// Returns the threads that have to finish before the daemon does.
    fn start_work(self: &Arc<Self>, watch: &Watch, folder: &Path, out: Option<PathBuf>) -> Vec<JoinHandle<()>> {
        let root = out.clone().unwrap_or_else(|| folder.to_owned());
        let clock_offset_seconds = watch.clock_offset.unwrap_or_default().seconds;
        let pairing = Pairing { memo: None, burst: watch.burst || watch.mic, clock_offset_seconds };
        let (live_photo_sender, live_photos) = mpsc::sync_channel(LIVE_PHOTO_QUEUE_CAPACITY);
        if let Some(device) = watch.mic.then(|| watch.mic_device.clone()) {
            self.spawn("the microphone", move |daemon| mic::run(daemon, device.as_deref(), &live_photos));
        }
        let on_live = move |photo: &Path| _ = live_photo_sender.try_send(photo.to_owned());
        let arrivals = self.tag_queue.get_or_init(|| Arrivals::watch(self, &root, Grouping::ByName, on_live)).clone();
        let mut workers = vec![self.spawn("tagging", move |daemon| {
            Worker::run(daemon, &arrivals, Tagging::new(daemon, &arrivals, root.clone(), pairing.clone()));
        })];
        if let Some(copying) = out.map(|to| Copying { from: folder.to_owned(), to }) {
            let start_queue = || Arrivals::watch(self, folder, Grouping::ByNameAndDirectory, |_| {});
            let arrivals = self.copy_queue.get_or_init(start_queue).clone();
            workers.push(self.spawn("copying", move |daemon| copying.run(daemon, &arrivals)));
        }
        workers.push(self.spawn("learning", chores::learn));
        if !self.options.offline {
            self.spawn("triage", chores::post);
            self.spawn("sync", chores::sync);
        }
        workers
    }

    fn spawn(self: &Arc<Self>, name: &'static str, mut run: impl FnMut(&Self) + Send + 'static) -> JoinHandle<()> {
        let daemon = self.clone();
        self.supervisor.spawn_thread(name, move || run(&daemon))
    }

    /// A worker's loop. While `step` fails, the worker counts as paused and tries again after a delay.
    fn repeat_until_stopped(&self, worker_name: &'static str, mut step: impl FnMut() -> Result<()>) {
        while !self.is_stopping() {
            match step() {
                Ok(()) => {
                    if locked(&self.pause_causes).remove(worker_name).is_some() {
                        self.report(Event::Note("Resumed.".into()));
                    }
                }
                Err(error) => {
                    if locked(&self.pause_causes).insert(worker_name, format!("{error:#}")).is_none() {
                        self.report(Event::Note(format!("Paused: {error:#}. It resumes by itself.")));
                    }
                    self.rest(PAUSE_RETRY_DELAY, None);
                }
            }
        }
    }

    fn get_status(&self, directory: &str, is_copying: bool) -> Watching {
        let card = is_copying.then(|| self.get_card_status());
        let paused = locked(&self.pause_causes).values().next().cloned();
        Watching { folder: directory.to_owned(), backlog: self.backlog(), paused, card }
    }

    fn get_card_status(&self) -> CardStatus {
        let Some(queue) = self.copy_queue.get() else { return CardStatus::default() };
        // A shot moves between the queue and the copier's lists, so these are read both before and after the queue.
        let has_failures = |copies: &CopyProgress| copies.is_interrupted || !copies.failed.is_empty();
        let had_failures = has_failures(&locked(&self.copy_progress));
        let progress = queue.get_progress(STATUS_SCAN_TIMEOUT);
        let copies = locked(&self.copy_progress);
        let is_done = progress.is_current && progress.pending_count == 0 && progress.unreadable_count == 0;
        CardStatus {
            can_remove: is_done && !had_failures && !has_failures(&copies),
            pending: progress.pending_count,
            failed: copies.failed.len() + progress.unreadable_count,
            interrupted: copies.interrupted.len(),
        }
    }

    fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    fn embeds(&self) -> bool {
        self.options.embed || Settings::load().is_ok_and(|settings| settings.embed)
    }

    fn backlog(&self) -> usize {
        let queues = [&self.tag_queue, &self.copy_queue].into_iter().filter_map(OnceLock::get);
        let queued_count: usize = queues.map(|queue| queue.backlog()).sum();
        let copies = locked(&self.copy_progress);
        queued_count + copies.failed.len() + copies.interrupted.len()
    }

    fn report(&self, event: Event) {
        if matches!(event, Event::Tagged(_) | Event::Failed(_)) {
            self.results.send(event.clone()).ok();
            self.news.send_replace(());
        }
        self.console.send(event);
    }

    fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// Waits so long, or until there is news. False once the daemon is stopping.
    fn rest(&self, time: Duration, news: Option<&mut watch::Receiver<()>>) -> bool {
        let wait = async {
            match news {
                Some(news) => drop(tokio::time::timeout(time, news.changed()).await),
                None => tokio::time::sleep(time).await,
            }
        };
        runtime().block_on(self.stopping.run_until_cancelled(wait)).is_some()
    }
}

#[cfg(test)]
fn open_test_edge(directory: &Path) -> Arc<Edge> {
    let home = directory.join("home");
    let lock = saytag_files::home::Lock::try_take(&home.join("lock")).unwrap();
    Arc::new(Edge::open(&home, lock).unwrap())
}
