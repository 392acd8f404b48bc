//! `saytag.v1.Profiles`.

use std::sync::Arc;

use async_stream::try_stream;
use prost::Message;
use saytag_common::profile::Profile;
use saytag_common::sync::{self, Block, Heads, MOST_EVENTS_IN_A_BLOCK};
use saytag_proto::v1::profiles_server::Profiles;
use saytag_proto::v1::{self, EventPage, PullRequest, PullResponse, PushRequest, PushResponse};
use saytag_proto::{checked_events, pages};
use tokio::task::block_in_place;
use tonic::{Request, Response, Status, async_trait};

use super::guard::Caller;
use super::{Answer, Answers, Api, unavailable};
use crate::logs::{self, MOST_BLOCKS_IN_A_PAGE, Page};
use crate::store::StoredBlock;
use crate::triage::now;

const LARGEST_BLOCK: usize = 2 << 20;
const MOST_EVENTS: u64 = 30_000_000;
const CENTURY: u64 = 36_525 * 24 * 3600 * 1000;
const MOST_DEVICES: usize = 10_000;

#[async_trait]
impl Profiles for Api {
    type GetTeamProfileStream = Answers<EventPage>;

    async fn push(&self, request: Request<PushRequest>) -> Answer<PushResponse> {
        let (user, request) = (Caller::of(&request).user, request.into_inner());
        if request.events.len() > MOST_EVENTS_IN_A_BLOCK || request.encoded_len() > LARGEST_BLOCK {
            return Err(Status::resource_exhausted("a push has at most 5,000 events and 2 MiB; send them in several"));
        }
        let ((device, after), events) = (v1::Head::checked(request.after)?, checked_events(request.events)?);
        if events.is_empty() {
            return Err(Status::invalid_argument("the push has no events; send at least one"));
        }
        if events.iter().any(|(clock, _)| *clock > now() as u64 + CENTURY) {
            return Err(Status::invalid_argument(
                "an event's clock is more than a century ahead; give milliseconds since 1970",
            ));
        }
        let is_crowded =
            after.length == 0 && self.store.heads(user.id.clone()).await.map_err(unavailable)?.len() >= MOST_DEVICES;
        if is_crowded || user.events >= MOST_EVENTS {
            return Err(Status::resource_exhausted(
                "an account holds at most 30 million events of 10,000 devices; ask the operator for a new one",
            ));
        }
        let head = after.after(&events);
        let block = StoredBlock { device: device.clone(), head, events: sync::encode(&events) };
        if !self.store.append(user.id.clone(), after, block).await.map_err(unavailable)? {
            let there = self.store.blocks(user.id, device.clone(), head.length, 1).await.map_err(unavailable)?;
            if there.first().is_none_or(|block| block.head != head) {
                return Err(Status::aborted(
                    "the device's log has another head; pull it, or push under a new device name",
                ));
            }
        }
        Ok(Response::new(PushResponse { head: Some((device, head).into()) }))
    }

    async fn pull(&self, request: Request<PullRequest>) -> Answer<PullResponse> {
        let (user, PullRequest { heads, page_size }) = (Caller::of(&request).user, request.into_inner());
        let seen: Heads = heads.into_iter().map(Some).map(v1::Head::checked).collect::<Result<_, _>>()?;
        let most = if page_size == 0 { MOST_BLOCKS_IN_A_PAGE } else { page_size.min(MOST_BLOCKS_IN_A_PAGE) };
        let Page { blocks, lost, more } = logs::page(&*self.store, &user.id, &seen, most).await.map_err(unavailable)?;
        let message = |block: StoredBlock| {
            Ok(Block { events: logs::decode(&block)?, device: block.device, head: block.head }.into())
        };
        let mut response = Response::new(PullResponse {
            blocks: block_in_place(|| blocks.into_iter().map(message).collect::<anyhow::Result<_>>())
                .map_err(unavailable)?,
            more,
            lost: lost.into_iter().map(|device| device.0).collect(),
            model_version: self.global().version.clone(),
            team_version: self.profiles.team(&user).await.map_err(unavailable)?.version.clone(),
        });
        response.metadata_mut().insert(saytag_net::client::SERVER_TIME, now().into());
        Ok(response)
    }

    async fn get_team_profile(&self, request: Request<v1::GetTeamProfileRequest>) -> Answer<Answers<EventPage>> {
        Ok(event_pages(self.profiles.team(&Caller::of(&request).user).await.map_err(unavailable)?.profile.clone()))
    }
}

pub(super) fn event_pages(profile: Arc<Profile>) -> Response<Answers<EventPage>> {
    Response::new(Box::pin(try_stream! {
        for events in pages(profile.events().map(v1::Event::from)) {
            yield EventPage { events };
        }
    }))
}
