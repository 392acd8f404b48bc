//! How the device stands with its account and its folder.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Edge;
use crate::cloud::downloads::MODEL;
use crate::profile_file::ProfileFile;
use crate::runtime;
use saytag_files::locked;

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Status {
    pub signed_in: bool,
    pub url: Option<String>,
    pub user: Option<String>,
    pub team: Option<String>,
    pub reachable: bool,
    pub error: Option<String>,
    pub unsent_events: usize,
    /// Shots to rescore, and shots to post.
    pub outbox: usize,
    pub unposted: usize,
    /// The version of the downloaded model.
    pub model: Option<String>,
    pub watching: Option<Watching>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Watching {
    pub folder: String,
    /// Shots that it has yet to look at.
    pub backlog: usize,
    /// Why, if it is.
    pub paused: Option<String>,
    /// Only with `--out`.
    pub card: Option<CardStatus>,
}

/// How far the copy of the watched directory is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CardStatus {
    /// All photos, memos and sidecars that are there now have a verified copy.
    pub can_remove: bool,
    /// Shots that wait to be copied or checked.
    pub pending: usize,
    /// Shots and directories that could not be read or copied. They are tried again.
    pub failed: usize,
    /// Shots that were pending when their card was removed.
    pub interrupted: usize,
}

/// Asks the daemon of this process. It may block while the daemon scans the card.
pub type WatchStatusSource = Arc<dyn Fn() -> Option<Watching> + Send + Sync>;

impl Edge {
    pub(super) fn status(&self) -> Result<Status> {
        let watch_status_source = locked(&self.watching).clone();
        let watching = watch_status_source.and_then(|get_status| get_status());
        let Some(cloud) = self.cloud()? else { return Ok(Status { watching, ..Status::default() }) };
        let (account, store) = (&cloud.account, self.store()?);
        let answer = match runtime().block_on(async {
            tokio::time::timeout(PATIENCE, cloud.accounts().get_account(saytag_proto::v1::GetAccountRequest {})).await
        }) {
            Ok(answer) => answer.map(tonic::Response::into_inner).map_err(|status| cloud.error(status).to_string()),
            Err(_) => Err(format!("{}: no answer", account.url)),
        };
        Ok(Status {
            signed_in: true,
            url: Some(account.url.clone()),
            user: Some(account.name.clone()),
            team: answer.as_ref().ok().map(|known| known.team.clone()).filter(|team| !team.is_empty()),
            reachable: answer.is_ok(),
            error: answer.err(),
            unsent_events: ProfileFile::load(&self.home)?.unsent(),
            outbox: store.waiting(&account.id, usize::MAX)?.len(),
            unposted: store.outgoing_ids(&account.id)?.len(),
            model: Some(MODEL.version(&self.home)).filter(|version| !version.is_empty()),
            watching,
        })
    }
}
