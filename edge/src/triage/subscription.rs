//! A team's feed as one unbroken stream, whatever becomes of the connection.

use std::time::Duration;

use anyhow::{Result, ensure};
use saytag_net::client;
use saytag_proto::v1::{FeedItem, SubscribeRequest};
use tonic::{Status, Streaming};

use crate::cloud::Cloud;

/// The server sends a heartbeat every five seconds.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(12);
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub struct Subscription {
    cloud: Cloud,
    request: SubscribeRequest,
    items: Option<Streaming<FeedItem>>,
    has_failed: bool,
}

impl Subscription {
    pub fn new(cloud: &Cloud, request: SubscribeRequest) -> Self {
        Self { cloud: cloud.clone(), request, items: None, has_failed: false }
    }

    /// The inner error is a lost connection: the next call subscribes again from the last cursor.
    pub async fn next(&mut self) -> Result<Result<FeedItem>> {
        if std::mem::take(&mut self.has_failed) {
            tokio::time::sleep(RETRY_DELAY).await;
            // The old channel would go on using a dead connection until its keep-alive fails.
            self.cloud = Cloud::new(self.cloud.account.clone())?;
        }
        let item = tokio::time::timeout(SILENCE_TIMEOUT, self.read()).await.unwrap_or(Ok(None));
        match item.and_then(|item| item.ok_or_else(|| Status::unavailable("the server has gone silent"))) {
            Ok(item) => {
                self.request.cursor.clone_from(&item.cursor);
                Ok(Ok(item))
            }
            Err(status) => {
                ensure!(client::is_passing(&status), self.cloud.error(status));
                self.items = None;
                self.has_failed = true;
                Ok(Err(self.cloud.error(status)))
            }
        }
    }

    async fn read(&mut self) -> Result<Option<FeedItem>, Status> {
        let items = match &mut self.items {
            Some(items) => items,
            none => none.insert(self.cloud.triage().subscribe(self.request.clone()).await?.into_inner()),
        };
        items.message().await
    }
}
