//! A bounded queue for work that takes long, in which users take turns.

use std::sync::Arc;

use dashmap::DashMap;
use tokio::sync::Semaphore;
use tonic::Status;

use super::guard::refuse_with_retry;
use crate::store::UserId;

pub const MAX_JOBS_PER_USER: usize = 64;
const MAX_JOBS: usize = 1024;
const RETRY_DELAY: std::time::Duration = std::time::Duration::from_secs(1);

pub struct WorkQueue {
    worker_count: usize,
    workers: Arc<Semaphore>,
    /// One permit for each job that runs or waits.
    capacity: Semaphore,
    users: DashMap<UserId, Arc<UserLimits>>,
}

struct UserLimits {
    capacity: Semaphore,
    /// Only so many of a user's jobs wait for a worker, so another user's job never waits behind the rest.
    workers: Semaphore,
}

impl WorkQueue {
    pub fn new(worker_count: usize) -> Self {
        Self {
            worker_count,
            workers: Arc::new(Semaphore::new(worker_count)),
            capacity: Semaphore::new(MAX_JOBS),
            users: DashMap::new(),
        }
    }

    /// Runs `work` off the threads that serve calls. It is refused at once if the queue is full.
    pub async fn run<T: Send + 'static>(
        &self,
        user: &UserId,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Status> {
        let create_limits = || {
            let capacity = Semaphore::new(MAX_JOBS_PER_USER);
            Arc::new(UserLimits { capacity, workers: Semaphore::new(self.worker_count) })
        };
        let limits = self.users.entry(user.clone()).or_insert_with(create_limits).clone();
        let refuse = |owner: &str, limit: usize| {
            refuse_with_retry(format!("{owner} has {limit} long calls in progress; call again later"), RETRY_DELAY)
        };
        let _user_slot = limits.capacity.try_acquire().map_err(|_| refuse("this user", MAX_JOBS_PER_USER))?;
        let _slot = self.capacity.try_acquire().map_err(|_| refuse("the server", MAX_JOBS))?;
        let _user_permit = limits.workers.acquire().await;
        let worker_permit = self.workers.clone().acquire_owned().await;
        let job = move || {
            // The work goes on if the caller cancels, so it owns the permit.
            let _worker_permit = worker_permit;
            work()
        };
        let result = tokio::task::spawn_blocking(job).await;
        result.map_err(|_| Status::internal("the server failed on this call; please report it"))
    }

    pub fn evict_idle(&self) {
        self.users.retain(|_, limits| Arc::strong_count(limits) > 1);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use futures::FutureExt;
    use tonic::Code;

    use super::*;

    #[tokio::test]
    async fn flood_of_one_user_is_refused_past_the_limit_and_another_user_runs_second() {
        let queue = WorkQueue::new(1);
        let order = Arc::new(Mutex::new(Vec::new()));
        let blocked_worker = queue.workers.acquire().await;
        let submit = async |name: &'static str| {
            let order = order.clone();
            queue.run(&UserId(name.into()), move || order.lock().unwrap().push(name)).await
        };
        let mut jobs = Vec::new();
        for name in std::iter::repeat_n("busy", MAX_JOBS_PER_USER).chain(["other"]) {
            let mut job = Box::pin(tokio::task::unconstrained(submit(name)));
            assert!(job.as_mut().now_or_never().is_none());
            jobs.push(job);
        }
        assert_eq!(submit("busy").await.unwrap_err().code(), Code::ResourceExhausted);

        drop(blocked_worker);
        futures::future::try_join_all(jobs).await.unwrap();
        assert_eq!(order.lock().unwrap()[..3], ["busy", "other", "busy"]);
    }
}
