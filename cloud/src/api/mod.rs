//! The running service. A handler is: take the caller, convert, call, convert.

mod accounts;
mod board;
mod guard;
mod pictures;
mod profiles;
mod tags;
mod triage;
mod work_queue;

use std::collections::HashSet;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::extract::ConnectInfo;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Router, middleware};
use futures::Stream;
use metrics_exporter_prometheus::PrometheusHandle;
use saytag_proto::v1::accounts_server::AccountsServer;
use saytag_proto::v1::pictures_server::PicturesServer;
use saytag_proto::v1::profiles_server::ProfilesServer;
use saytag_proto::v1::tags_server::TagsServer;
use saytag_proto::v1::triage_server::TriageServer;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic::{Response, Status};
use tonic_web::GrpcWebLayer;
use tower_http::cors::CorsLayer;

use self::guard::Guard;
use self::work_queue::WorkQueue;
use crate::datasets::{self, Dataset, Leftovers, UnreadableDataset};
use crate::eyes::Eyes;
use crate::global::{Builder, Global};
use crate::library::Library;
use crate::profiles::Profiles;
use crate::store::Store;
use crate::triage::{Feeds, now};

/// How often the store is asked for changes.
const POLL: Duration = Duration::from_secs(1);
/// After a long build the next one waits four times as long, but no longer than this.
const LONGEST_REST: Duration = Duration::from_secs(20);
const EXPIRY: Duration = Duration::from_secs(60);

type Answer<T> = Result<Response<T>, Status>;
type Answers<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

pub struct Cloud {
    pub store: Arc<dyn Store>,
    pub stop: CancellationToken,
    pub feeds: Feeds,
    profiles: Profiles,
    guard: Guard,
    global: RwLock<Arc<Global>>,
    builder: Mutex<Builder>,
    /// The ids of the imports that are left out, since a part is missing or damaged.
    unreadable_datasets: Mutex<HashSet<String>>,
    /// For work that takes long, so that it cannot hold up the short calls.
    heavy: WorkQueue,
    /// One picture takes all cores.
    looking: WorkQueue,
    library: RwLock<Library>,
    eyes: Eyes,
    cache: PathBuf,
}

/// The services, whose streams outlive their calls.
struct Api(Arc<Cloud>);

impl std::ops::Deref for Api {
    type Target = Arc<Cloud>;

    fn deref(&self) -> &Arc<Cloud> {
        &self.0
    }
}

impl Cloud {
    /// Builds the model. `rate` is each user's calls a second.
    pub async fn start(store: Arc<dyn Store>, rate: NonZeroU32, cache: PathBuf) -> Result<Arc<Self>> {
        let cloud = Self {
            profiles: Profiles::new(store.clone()),
            guard: Guard::new(store.clone(), rate),
            store,
            feeds: Feeds::default(),
            stop: CancellationToken::new(),
            global: Arc::new(Global::new(Arc::default(), Arc::default(), Arc::default())).into(),
            builder: Mutex::default(),
            unreadable_datasets: Mutex::default(),
            looking: WorkQueue::new(1),
            library: RwLock::default(),
            eyes: Eyes::new(&cache),
            cache,
            heavy: WorkQueue::new(std::thread::available_parallelism().map_or(1, usize::from).div_ceil(2)),
        };
        cloud.refresh().await?;
        Ok(cloud.into())
    }

    /// A call keeps the model that it started with, so a new one needs no pause.
    fn global(&self) -> Arc<Global> {
        self.global.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn library(&self) -> Library {
        self.library.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Brings the model and the library up to date, without the imports that cannot be read.
    pub async fn refresh(&self) -> Result<()> {
        let mut unreadable_ids = self.unreadable_datasets.lock().await;
        loop {
            let mut datasets = datasets::list(&*self.store).await?;
            datasets.retain(|dataset| !unreadable_ids.contains(&dataset.id));
            let Err(error) = self.load(&datasets).await else { return Ok(()) };
            let unreadable: UnreadableDataset = error.downcast()?;
            // An import that has just been removed has lost its parts too.
            if datasets::list(&*self.store).await?.contains(&unreadable.dataset) {
                tracing::warn!(cause = %unreadable, "serving without an import");
            }
            unreadable_ids.insert(unreadable.dataset.id);
        }
    }

    async fn load(&self, datasets: &[Dataset]) -> Result<()> {
        let mut builder = self.builder.lock().await;
        let start = Instant::now();
        if let Some(global) = builder.build(&*self.store, datasets, &self.profiles).await? {
            let (photos, tags, seconds) =
                (global.photos(), global.counts.keys().count(), start.elapsed().as_secs_f64());
            if global.version != self.global().version {
                tracing::info!(version = global.version, photos, tags, seconds, "built the global model");
            }
            metrics::gauge!("saytag_model_photos").set(photos);
            metrics::gauge!("saytag_model_tags").set(tags as f64);
            metrics::gauge!("saytag_model_build_seconds").set(seconds);
            // The old one is freed after the lock is.
            let _old =
                std::mem::replace(&mut *self.global.write().unwrap_or_else(PoisonError::into_inner), global.into());
        }
        let library = self.library().renewed(&*self.store, datasets, &self.cache).await?;
        *self.library.write().unwrap_or_else(PoisonError::into_inner) = library;
        Ok(())
    }

    /// The work in the background, until the stop.
    pub async fn maintain(self: Arc<Self>, metrics: PrometheusHandle, keep_feed: Duration) {
        let (mut rest, mut expired, mut leftovers) = (POLL, Instant::now(), Leftovers::default());
        while self.stop.run_until_cancelled(tokio::time::sleep(rest)).await.is_some() {
            let start = Instant::now();
            let outcome = async {
                if expired.elapsed() >= keep_feed.min(EXPIRY) {
                    self.store.expire(now() - keep_feed.as_millis() as i64).await?;
                    // This also drops the feeds that nobody follows.
                    self.feeds.wake(None);
                    leftovers.sweep(&*self.store, &self.cache, Instant::now()).await?;
                    expired = Instant::now();
                }
                self.refresh().await.and(self.store.scrub().await)
            };
            let outcome = outcome.await;
            metrics::gauge!("saytag_store_up").set(u8::from(outcome.is_ok()));
            outcome.map_err(unavailable).ok();
            self.profiles.evict_idle();
            self.guard.forget_idle();
            self.heavy.evict_idle();
            self.looking.evict_idle();
            metrics.run_upkeep();
            rest = (4 * start.elapsed()).clamp(POLL, LONGEST_REST);
        }
    }

    pub async fn router(self: &Arc<Self>, metrics: PrometheusHandle) -> Result<Router> {
        let api = Routes::new(TagsServer::new(Api(self.clone())))
            .add_service(ProfilesServer::new(Api(self.clone())))
            .add_service(PicturesServer::new(Api(self.clone())))
            .add_service(TriageServer::new(Api(self.clone())))
            .add_service(AccountsServer::new(Api(self.clone())))
            .into_axum_router()
            .layer(middleware::map_response(saytag_net::server::mend_response))
            .layer(middleware::from_fn_with_state(self.clone(), guard::admit));
        let services = [
            TagsServer::<Api>::NAME,
            ProfilesServer::<Api>::NAME,
            AccountsServer::<Api>::NAME,
            TriageServer::<Api>::NAME,
            PicturesServer::<Api>::NAME,
        ];
        let grpc = saytag_proto::with_health_and_reflection(api, &services, self.stop.clone()).await;
        // A browser sends no token by itself, so any page may call.
        let grpc = grpc
            .layer(GrpcWebLayer::new())
            .layer(CorsLayer::very_permissive().allow_credentials(false).expose_headers(tower_http::cors::Any));

        let cloud = self.clone();
        let report = async move |ConnectInfo(peer): ConnectInfo<SocketAddr>, headers: HeaderMap| match peer
            .ip()
            .to_canonical()
            .is_loopback()
            || cloud.guard.caller(&headers).await.is_ok()
        {
            true => (StatusCode::OK, metrics.render()),
            false => (StatusCode::UNAUTHORIZED, "send `authorization: Bearer TOKEN`\n".into()),
        };
        Ok(Router::new().route("/metrics", get(report)).merge(board::router(self)).fallback_service(grpc))
    }
}

fn stopping() -> Status {
    Status::unavailable("the server is stopping; call again")
}

/// A fault of the store. Its cause is for the operator.
fn unavailable(error: anyhow::Error) -> Status {
    // PostgreSQL's details can quote a row.
    let cause = format!("{error:#}");
    tracing::warn!(cause = cause.lines().next(), "the store failed");
    Status::unavailable("the server cannot use its store just now; try again")
}
