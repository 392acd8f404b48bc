//! The review page. It reads the catalog, and its edits are requests like those of the commands.

mod card;
mod editing;
mod showing;
mod thumbnails;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use saytag_net::pages::{self, Refusal};
use saytag_net::server::Listener;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::thumbnails::Thumbnails;
use crate::catalog::{Catalog, Entry};
use crate::pipeline::Options;
use crate::report::Event;
use crate::service::{Edge, Request, door};
use crate::{folders, secrets};
use saytag_files::locked;

/// Of a spoken memo or a roster.
const LARGEST_UPLOAD: usize = 32 << 20;

pub struct Review {
    home: PathBuf,
    /// The daemon's. Without one, each edit takes the store just for its own time, as a command does.
    edge: Option<Arc<Edge>>,
    options: Options,
    folder: Option<PathBuf>,
    /// The link of the phone page.
    phone: Option<String>,
    catalog: Catalog,
    thumbnails: Thumbnails,
    decoding: Semaphore,
    editing: Mutex<()>,
}

impl Review {
    pub fn alone(folder: Option<PathBuf>, options: Options) -> Result<Self> {
        let home = folders::state()?;
        Ok(Self {
            edge: None,
            options,
            folder,
            phone: None,
            catalog: door::catalog()?,
            thumbnails: Thumbnails::of(&home),
            decoding: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            editing: Mutex::default(),
            home,
        })
    }

    pub fn in_daemon(edge: Arc<Edge>, options: Options, phone: Option<String>) -> Result<Self> {
        edge.catalog.fill(edge.store()?)?;
        Ok(Self { edge: Some(edge), phone, ..Self::alone(None, options)? })
    }

    /// Returns the link, with a key that lasts as long as the task does.
    pub fn open(self, address: SocketAddr, stop: CancellationToken) -> Result<(String, JoinHandle<Result<()>>)> {
        let tls = (!address.ip().is_loopback()).then(|| secrets::tls_for_browsers(&self.home)).transpose()?;
        let (listener, key) = (Listener::bind(address, tls)?, saytag_net::random_hex(16));
        let files = pages::files(&[
            ("", include_str!("../../pages/review.html")),
            ("review.css", include_str!("../../pages/review.css")),
            ("review.js", include_str!("../../pages/review.js")),
            ("cards.js", include_str!("../../pages/cards.js")),
            ("grid.js", include_str!("../../pages/grid.js")),
            ("recorder.js", include_str!("../../pages/recorder.js")),
        ]);
        let router = files
            .route("/photos", get(showing::photos))
            .route("/photos.csv", get(showing::csv))
            .route("/phone", get(showing::phone))
            .route("/photos/{id}/picture/{size}", get(showing::picture))
            .route("/photos/{id}/memo", get(showing::memo).post(editing::speak))
            .route("/photos/{id}/edit", post(editing::edit))
            .route("/photos/{id}/burst", post(editing::burst))
            .route("/lists", post(editing::learn))
            .layer(DefaultBodyLimit::max(LARGEST_UPLOAD))
            .with_state(Arc::new(self));
        Ok((format!("{}/{key}/", listener.link()), tokio::spawn(listener.serve(pages::behind(key, router), stop))))
    }

    /// An id is that of a path and of a shot, so that an old tab cannot edit a new photo of the same name.
    fn entry(&self, id: &str) -> Result<Entry> {
        let found = card::read_id(id)
            .map(|(place, shot)| Ok::<_, anyhow::Error>(self.catalog.get(place)?.filter(|entry| entry.shot == shot)));
        let is_shown = |entry: &Entry| {
            let folder = self.folder.as_ref().map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.clone()));
            folder.is_none_or(|folder| entry.photos().any(|photo| photo.starts_with(&folder)))
        };
        found.transpose()?.flatten().filter(is_shown).context(Refusal::Unknown)
    }

    /// Fails with the first photo that does.
    fn serve(&self, request: Request) -> Result<()> {
        let (_turn, stop, mut failures) = (locked(&self.editing), AtomicBool::new(false), Vec::new());
        let mut report = |event| {
            if let Event::Failed(failure) = event {
                failures.push(failure.message);
            }
        };
        match &self.edge {
            Some(edge) => edge.serve(request, &stop, &mut report)?,
            None => door::call(request, &stop, &mut report)?,
        }
        match failures.first() {
            Some(failure) => bail!("{failure}"),
            None => Ok(()),
        }
    }
}
