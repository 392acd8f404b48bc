//! The store of a running server, as the commands beside it see it.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use axum::Router;
use futures::stream::{self, Iter};
use saytag_common::encoding;
use saytag_net::client::{self, Channel};
use saytag_proto::internal::Parcel;
use saytag_proto::internal::door_client::DoorClient;
use saytag_proto::internal::door_server::{Door, DoorServer};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tonic::service::Routes;
use tonic::{Request, Response, Status, async_trait};

use crate::api::Cloud;

const LARGEST_PARCEL: usize = 64 << 20;
const REFRESH: &str = "refresh";

#[derive(Clone)]
pub struct Remote(DoorClient<Channel>);

impl Remote {
    pub fn new(channel: Channel) -> Self {
        Self(DoorClient::new(channel).max_decoding_message_size(LARGEST_PARCEL))
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, operation: &str, arguments: impl Serialize) -> Result<T> {
        let parcel = Parcel { content: postcard::to_vec(&(operation, arguments))? };
        let answer = async { self.0.clone().call(parcel).await?.into_inner().message().await };
        Ok(encoding::decode(
            &answer.await.map_err(|status| anyhow!(client::explain(&status)))?.unwrap_or_default().content,
        )?)
    }

    /// Returns once the server answers from what the store now holds.
    pub async fn refresh(&self) -> Result<()> {
        self.call(REFRESH, ()).await
    }
}

pub fn door(cloud: Arc<Cloud>) -> Router {
    Routes::new(DoorServer::from_arc(cloud).max_decoding_message_size(LARGEST_PARCEL)).into_axum_router()
}

#[async_trait]
impl Door for Cloud {
    type CallStream = Iter<std::option::IntoIter<Result<Parcel, Status>>>;

    async fn call(&self, request: Request<Parcel>) -> Result<Response<Self::CallStream>, Status> {
        let content = async {
            match encoding::decode_first(&request.get_ref().content)? {
                (REFRESH, _) => self.refresh().await.map(|()| Vec::new()),
                (operation, arguments) => super::dispatch(&*self.store, operation, arguments).await,
            }
        };
        let content = content.await.map_err(|error| Status::unknown(format!("{error:#}")))?;
        Ok(Response::new(stream::iter(Some(Ok(Parcel { content })))))
    }
}
