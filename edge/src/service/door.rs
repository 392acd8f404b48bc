//! Takes a command's request to the daemon if one runs, and else serves it in this process.

use std::path::{MAIN_SEPARATOR, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc::RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Context, Result, anyhow};
use futures::StreamExt;
use futures::stream::BoxStream;
use saytag_common::encoding;
use saytag_files::console::BLOCKED_OUTPUT_TIMEOUT;
use saytag_files::{Bug, catch_bug, locked};
use saytag_net::client::{self, Channel};
use saytag_net::door::{Entered, enter};
use saytag_proto::internal::Parcel;
use saytag_proto::internal::door_client::DoorClient;
use saytag_proto::internal::door_server::Door;
use tokio::sync::{Semaphore, mpsc};
use tonic::{Code, Response, Status, async_trait};

use super::{Edge, Request};
use crate::catalog::Catalog;
use crate::report::Event;
use crate::{folders, runtime};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A shell's `*` can name many files.
pub const LARGEST_PARCEL: usize = 64 << 20;
const EVENTS_AHEAD: usize = 256;
/// Each request has a thread and a queue for as long as its client keeps the stream open.
const MAX_CONCURRENT_REQUESTS: usize = 256;
const WATCHDOG_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// What a shell reports for a process that Ctrl-C has ended.
const INTERRUPTED_EXIT_CODE: i32 = 130;

static REQUEST_PERMITS: Semaphore = Semaphore::const_new(MAX_CONCURRENT_REQUESTS);

/// If `stop` is set while `report` is blocked, as on a pipe that nobody reads, the process exits.
pub fn call(request: Request, stop: &AtomicBool, report: &mut dyn FnMut(Event)) -> Result<()> {
    let report_started = &Mutex::new(None::<Instant>);
    thread::scope(|scope| {
        let (_running, ended) = std::sync::mpsc::sync_channel::<()>(0);
        scope.spawn(move || {
            while ended.recv_timeout(WATCHDOG_POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let is_blocked = locked(report_started).is_some_and(|start| start.elapsed() > BLOCKED_OUTPUT_TIMEOUT);
                if is_blocked && stop.load(Relaxed) {
                    process::exit(INTERRUPTED_EXIT_CODE);
                }
            }
        });
        serve_or_forward(request, stop, &mut |event| {
            *locked(report_started) = Some(Instant::now());
            report(event);
            *locked(report_started) = None;
        })
    })
}

fn serve_or_forward(request: Request, stop: &AtomicBool, report: &mut dyn FnMut(Event)) -> Result<()> {
    let home = folders::state()?;
    if matches!(&request, Request::Tag { options, .. } if options.dry_run) {
        return Edge::open(&home, None)?.serve(request, stop, report);
    }
    match runtime().block_on(enter(&home, folders::busy))? {
        Entered::Alone(lock) => Edge::open(&home, Some(lock))?.serve(request, stop, report),
        Entered::Door(channel) => forward(channel, request, stop, report),
    }
}

/// The catalog, for reading. Only one that is yet to be made needs the store.
pub fn catalog() -> Result<Catalog> {
    let catalog = Catalog::of(&folders::state()?).checked();
    if !catalog.is_filled() {
        call(Request::FillCatalog, &AtomicBool::new(false), &mut |_| {})?;
    }
    Ok(catalog)
}

/// The daemon has another working folder, so paths go there whole, and come back as the user typed them.
fn forward(channel: Channel, mut request: Request, stop: &AtomicBool, report: &mut dyn FnMut(Event)) -> Result<()> {
    let paths: Vec<&mut PathBuf> = match &mut request {
        Request::Tag { paths, pairing, .. } => paths.iter_mut().chain(&mut pairing.memo).collect(),
        Request::Correct { photos, .. } => photos.iter_mut().collect(),
        _ => Vec::new(),
    };
    let (relative, absolute): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_relative());
    let absolute: Vec<PathBuf> = absolute.into_iter().map(|path| path.clone()).collect();
    let here = (!relative.is_empty()).then(std::env::current_dir).transpose()?.unwrap_or_default();
    relative.into_iter().for_each(|path| *path = here.join(&path));
    let prefix = format!("{}{MAIN_SEPARATOR}", here.display().to_string().trim_end_matches(MAIN_SEPARATOR));
    let as_typed = |text: &str| text.strip_prefix(&prefix).filter(|_| here.is_absolute()).unwrap_or(text).to_owned();

    let content = postcard::to_vec(&(VERSION, request))
        .ok()
        .context("the daemon takes only paths that are Unicode; name the folder above")?;
    let failed = |status: Status| match client::is_passing(&status) {
        true => anyhow!("the daemon stopped meanwhile; run the command again"),
        false => anyhow!(as_typed(status.message())),
    };
    let mut client = DoorClient::new(channel).max_decoding_message_size(LARGEST_PARCEL);
    let mut parcels = runtime().block_on(client.call(Parcel { content })).map_err(failed)?.into_inner();
    while let Some(parcel) = runtime().block_on(parcels.message()).map_err(failed)?.filter(|_| !stop.load(Relaxed)) {
        let mut event: Event = encoding::decode(&parcel.content)?;
        if let (Some(path), message) = event.paths_mut()
            && !absolute.iter().any(|typed| path.starts_with(typed))
        {
            *path = as_typed(&path.to_string_lossy()).into();
            message.into_iter().for_each(|message| *message = as_typed(message));
        }
        report(event);
    }
    Ok(())
}

impl Edge {
    /// Serves a request on a thread of its own. It stops when the stream is dropped.
    pub fn events(self: &Arc<Self>, request: Request) -> BoxStream<'static, Result<Event, Status>> {
        let edge = self.clone();
        stream_events(move |stop, report| edge.serve(request, stop, report))
    }
}

fn stream_events(
    serve: impl FnOnce(&AtomicBool, &mut dyn FnMut(Event)) -> Result<()> + Send + 'static,
) -> BoxStream<'static, Result<Event, Status>> {
    let Ok(permit) = REQUEST_PERMITS.try_acquire() else {
        let message = format!("the daemon serves {MAX_CONCURRENT_REQUESTS} requests already; try again later");
        return futures::stream::iter([Err(Status::resource_exhausted(message))]).boxed();
    };
    let (sender, mut receiver) = mpsc::channel(EVENTS_AHEAD);
    thread::spawn(move || {
        let _permit = permit;
        let stop = AtomicBool::new(false);
        let mut report = |event| stop.store(sender.blocking_send(Ok(event)).is_err(), Relaxed);
        if let Err(error) = catch_bug(|| serve(&stop, &mut report)) {
            let code = if error.is::<Bug>() { Code::Internal } else { Code::FailedPrecondition };
            sender.blocking_send(Err(Status::new(code, format!("{error:#}")))).ok();
        }
    });
    futures::stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
}

pub struct Doorman(pub Arc<Edge>);

#[async_trait]
impl Door for Doorman {
    type CallStream = BoxStream<'static, Result<Parcel, Status>>;

    async fn call(&self, parcel: tonic::Request<Parcel>) -> Result<Response<Self::CallStream>, Status> {
        let Ok((VERSION, request)) = encoding::decode(&parcel.get_ref().content) else {
            return Err(Status::failed_precondition("the daemon is of another version; restart it"));
        };
        let pack = |event: Event| Parcel { content: encoding::encode(&event) };
        Ok(Response::new(self.0.events(request).map(move |event| event.map(pack)).boxed()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn panic_in_a_request_is_reported_as_a_bug() {
        let status = stream_events(|_, _| panic!("index out of range")).next().await.unwrap().unwrap_err();
        assert_eq!(status.code(), Code::Internal);
        assert!(status.message().contains("index out of range") && status.message().contains("a bug in saytag"));
    }
}
