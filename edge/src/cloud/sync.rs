//! Exchanges the profile, and fetches the team's and the global model if they have changed.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use saytag_common::counts::PairCounts;
use saytag_common::profile::{Clock, read_system_clock};
use saytag_common::sync::{DeviceId, Exchange};
use saytag_files::home::Lock;
use saytag_net::client::SERVER_TIME;
use saytag_proto::v1::{self, PullRequest, PullResponse, PushRequest};
use serde::{Deserialize, Serialize};
use tonic::{Code, Status};

use super::downloads::{MODEL, TEAM};
use super::{Account, Cloud, profile_of};
use crate::folders;
use crate::profile_file::{Owner, ProfileFile};

/// A server that refuses so many new logs in a row is broken.
const MOST_FORKS: usize = 3;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Synced {
    pub sent: usize,
    pub received: usize,
    pub new_model: bool,
    pub new_team_profile: bool,
    /// Shots of the outbox.
    pub rescored: usize,
    /// Those whose photos are no longer where they were, and that keep the edge's tags.
    pub out_of_reach: usize,
    /// Shots that went to the team's feed.
    pub posted: usize,
}

/// Whoever changes what has been sent, or to whom, holds this. Learning goes on meanwhile.
pub fn sync_lock(home: &Path) -> Result<Lock> {
    Lock::take(&home.join(folders::SYNC_LOCK), folders::busy)
}

pub fn sync(cloud: &Cloud, home: &Path, file: &mut ProfileFile, wants_model: bool) -> Result<Synced> {
    let turn = sync_lock(home)?;
    ensure!(Account::load(home)?.as_ref() == Some(&cloud.account), "the account has just changed; sync again");
    file.refresh()?;
    let account = cloud.account.id.clone();
    // A profile that was lost or moved away comes back from the server.
    let owner = file.owner.clone().unwrap_or_else(|| Owner { account: account.clone(), progress: Default::default() });
    let progress = (owner.account == account)
        .then_some(owner.progress)
        .context("the profile is another account's; run `saytag login` again")?;
    let spare_id = || DeviceId(saytag_net::random_hex(16));
    let block_on_pull = |exchange: &mut Exchange| {
        crate::runtime().block_on(pull_events(cloud, exchange)).map_err(|status| cloud.error(status))
    };
    let mut exchange = Exchange::new(&file.profile, progress.clone(), spare_id());
    let mut pulled = block_on_pull(&mut exchange)?;
    if let Some(server_time) = pulled.server_time
        && exchange.has_future_clocks(server_time)
    {
        let outcome = exchange.finish();
        let lock = file.lock()?;
        outcome.repair_clocks(&mut file.profile, server_time, pulled.device_time);
        file.save(&lock)?;
        drop(lock);
        exchange = Exchange::new(&file.profile, progress.clone(), spare_id());
        pulled = block_on_pull(&mut exchange)?;
    }
    let sent = crate::runtime().block_on(push_events(cloud, &mut exchange)).map_err(|status| cloud.error(status))?;
    let mut synced = Synced { sent, received: pulled.event_count, ..Synced::default() };
    let Pulled { model_version: model, team_version: team, .. } = pulled;

    let outcome = exchange.finish();
    if outcome.progress.heads != progress.heads || progress.is_newcomer || file.owner.is_none() {
        let lock = file.lock()?;
        file.owner = Some(Owner { account, progress: outcome.merge_into(&mut file.profile) });
        file.save(&lock)?;
    }
    // What a newcomer has learned again is sent at once.
    if progress.is_newcomer && file.unsent() > 0 {
        drop(turn);
        return sync(cloud, home, file, wants_model)
            .map(|more| Synced { received: synced.received + more.received, ..more });
    }
    synced.new_team_profile = team != TEAM.version(home);
    if synced.new_team_profile {
        let fetch = async || {
            profile_of(cloud.profiles().get_team_profile(v1::GetTeamProfileRequest {}).await?.into_inner()).await
        };
        TEAM.save(home, &team, &crate::runtime().block_on(cloud.call(fetch)).map_err(|status| cloud.error(status))?)?;
    }
    synced.new_model = wants_model && model != MODEL.version(home);
    if synced.new_model {
        let (version, counts) =
            crate::runtime().block_on(cloud.call(|| fetch_model(cloud))).map_err(|status| cloud.error(status))?;
        MODEL.save(home, &version, &counts)?;
    }
    Ok(synced)
}

struct Pulled {
    /// Of other devices.
    event_count: usize,
    model_version: String,
    team_version: String,
    /// The two clocks at the last response.
    server_time: Option<Clock>,
    device_time: Clock,
}

async fn pull_events(cloud: &Cloud, exchange: &mut Exchange<'_>) -> Result<Pulled, Status> {
    let mut event_count = 0;
    loop {
        let request =
            PullRequest { heads: exchange.heads().clone().into_iter().map(Into::into).collect(), page_size: 0 };
        let response = cloud.call(async || cloud.profiles().pull(request.clone()).await).await?;
        let device_time = read_system_clock();
        let server_time = response.metadata().get(SERVER_TIME).and_then(|value| value.to_str().ok()?.parse().ok());
        let PullResponse { blocks, more, lost, model_version, team_version } = response.into_inner();
        lost.into_iter().for_each(|device| exchange.refill(&DeviceId(device)));
        for block in blocks {
            event_count += exchange.receive(block.try_into()?);
        }
        if !more {
            return Ok(Pulled { event_count, model_version, team_version, server_time, device_time });
        }
    }
}

/// Returns the number of events that were sent.
async fn push_events(cloud: &Cloud, exchange: &mut Exchange<'_>) -> Result<usize, Status> {
    let mut event_count = 0;
    let mut forks = 0;
    loop {
        let events: Vec<v1::Event> = exchange.next_block().into_iter().map(Into::into).collect();
        if events.is_empty() {
            return Ok(event_count);
        }
        let request = PushRequest { after: Some(exchange.own_head().into()), events };
        match cloud.call(async || cloud.profiles().push(request.clone()).await).await {
            Err(status) if status.code() == Code::Aborted && forks < MOST_FORKS => {
                forks += 1;
                exchange.fork();
            }
            answer => {
                exchange.acknowledge(v1::Head::checked(answer?.into_inner().head)?.1);
                event_count += request.events.len();
            }
        }
    }
}

async fn fetch_model(cloud: &Cloud) -> Result<(String, PairCounts), Status> {
    let mut pages = cloud.tags().get_model(v1::GetModelRequest {}).await?.into_inner();
    let (mut version, mut photos, mut rows) = (String::new(), 0, Vec::new());
    while let Some(page) = pages.message().await? {
        (version, photos) = (page.version, page.photos);
        rows.extend(page.tags.into_iter().map(Into::into));
    }
    let counts = PairCounts::from_rows(photos, rows).filter(|_| photos > 0);
    Ok((version, counts.ok_or_else(|| Status::data_loss("its model makes no sense, so the one before stays"))?))
}
