//! What every call passes first, before its message is read: its token, and its user's rate.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::Response;
use dashmap::DashMap;
use governor::clock::{Clock, MonotonicClock};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use saytag_net::client::RETRY_AFTER;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::{Code, Status};

use super::{Cloud, unavailable};
use crate::accounts::token_hash;
use crate::store::{Store, User, UserId};

/// While the store is away, a token that was good this recently still is, so rescoring goes on.
const TRUSTED_FOR: Duration = Duration::from_secs(300);
const PATIENCE: Duration = Duration::from_secs(2);
/// Bounds the requests that wait for the store or for a profile. An open stream does not count.
const MAX_CALLS_PER_USER: usize = 1024;
const BUSY_RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Caller {
    pub user: User,
    token_hash: String,
}

impl Caller {
    pub fn of<T>(request: &tonic::Request<T>) -> Self {
        request.extensions().get::<Self>().expect("every call is admitted first").clone()
    }
}

pub struct Guard {
    store: Arc<dyn Store>,
    recent: DashMap<String, (User, Instant)>,
    limiter: DefaultKeyedRateLimiter<UserId>,
    rate: NonZeroU32,
    call_permits: DashMap<UserId, Arc<Semaphore>>,
}

impl Guard {
    pub fn new(store: Arc<dyn Store>, rate: NonZeroU32) -> Self {
        let limiter = RateLimiter::keyed(Quota::per_second(rate));
        Self { store, recent: DashMap::new(), limiter, rate, call_permits: DashMap::new() }
    }

    pub async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Status> {
        let missing = || Status::unauthenticated("the call has no token; send `authorization: Bearer TOKEN`");
        self.bearer(token_hash(saytag_net::bearer(headers).ok_or_else(missing)?)).await
    }

    async fn bearer(&self, token_hash: String) -> Result<Caller, Status> {
        let found = tokio::time::timeout(PATIENCE, self.store.bearer_of(token_hash.clone())).await;
        let user = match found.unwrap_or_else(|late| Err(late.into())) {
            Ok(Some(user)) => self.recent.entry(token_hash.clone()).insert((user, Instant::now())).0.clone(),
            Ok(None) => {
                self.recent.remove(&token_hash);
                return Err(Status::unauthenticated(
                    "the token is unknown or revoked; ask the server's operator for a new one",
                ));
            }
            Err(error) => {
                self.recent.get(&token_hash).map(|known| known.0.clone()).ok_or_else(|| unavailable(error))?
            }
        };
        Ok(Caller { user, token_hash })
    }

    /// For each further message of a stream: it waits for its turn, and ends with its token.
    pub async fn again(&self, caller: &Caller) -> Result<Caller, Status> {
        while let Some(wait) = self.wait(&caller.user) {
            tokio::time::sleep(wait).await;
        }
        self.bearer(caller.token_hash.clone()).await
    }

    fn wait(&self, user: &User) -> Option<Duration> {
        self.limiter.check_key(&user.id).err().map(|refusal| refusal.wait_time_from(MonotonicClock.now()))
    }

    fn check_rate(&self, user: &User) -> Result<(), Status> {
        let Some(wait) = self.wait(user) else { return Ok(()) };
        Err(refuse_with_retry(format!("more than {} calls a second; slow down, or use a stream", self.rate), wait))
    }

    /// Counts a call as in progress until the permit is dropped.
    fn begin_call(&self, user: &User) -> Result<OwnedSemaphorePermit, Status> {
        self.check_rate(user)?;
        let create_permits = || Arc::new(Semaphore::new(MAX_CALLS_PER_USER));
        let permits = self.call_permits.entry(user.id.clone()).or_insert_with(create_permits).clone();
        permits.try_acquire_owned().map_err(|_| {
            let message = format!("this user has {MAX_CALLS_PER_USER} calls in progress; wait for their responses");
            refuse_with_retry(message, BUSY_RETRY_DELAY)
        })
    }

    pub fn forget_idle(&self) {
        self.recent.retain(|_, (_, seen)| seen.elapsed() < TRUSTED_FOR);
        self.limiter.retain_recent();
        self.call_permits.retain(|_, permits| Arc::strong_count(permits) > 1);
    }
}

/// RESOURCE_EXHAUSTED, which tells the client to call again after `delay`.
pub fn refuse_with_retry(message: String, delay: Duration) -> Status {
    let mut refusal = Status::resource_exhausted(message);
    refusal.metadata_mut().insert(RETRY_AFTER, (delay.as_millis() as u64 + 1).into());
    refusal
}

/// The log and the metrics get nothing that the caller wrote: no token, no tag, no unknown path.
pub async fn admit(State(cloud): State<Arc<Cloud>>, mut request: Request, next: Next) -> Response {
    let (start, path) = (Instant::now(), request.uri().path().to_owned());
    let caller = cloud.guard.caller(request.headers()).await;
    let user = caller.as_ref().ok().map(|caller| caller.user.id.0.clone());
    let admission = caller.and_then(|caller| Ok((cloud.guard.begin_call(&caller.user)?, caller)));
    let (response, was_admitted) = match admission {
        Ok((_permit, caller)) => {
            request.extensions_mut().insert(caller);
            (next.run(request).await, true)
        }
        Err(refusal) => (refusal.into_http(), false),
    };
    let code = Status::from_header_map(response.headers()).map_or(Code::Ok, |status| status.code());
    let method = if was_admitted && code != Code::Unimplemented { path } else { "none".into() };
    let (code, seconds) = (format!("{code:?}"), start.elapsed().as_secs_f64());
    tracing::info!(method, code, user, seconds, "call");
    metrics::histogram!("saytag_call_seconds", "method" => method.clone()).record(seconds);
    metrics::counter!("saytag_calls_total", "method" => method, "code" => code).increment(1);
    response
}
