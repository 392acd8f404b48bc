//! The edge as a client of the cloud. Nothing here runs before `saytag login`.

mod account;
pub mod downloads;
pub mod outbox;
mod rescoring;
mod sync;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use saytag_common::profile::Profile;
use saytag_net::client::{self, Channel};
use saytag_proto::checked_events;
use saytag_proto::v1::accounts_client::AccountsClient;
use saytag_proto::v1::pictures_client::PicturesClient;
use saytag_proto::v1::profiles_client::ProfilesClient;
use saytag_proto::v1::tags_client::TagsClient;
use saytag_proto::v1::triage_client::TriageClient;
use saytag_proto::v1::{self, EventPage};
use tonic::{Status, Streaming};

pub use self::account::{Account, authenticate, login, logout};
pub use self::rescoring::{Pending, Rescorer};
pub use self::sync::{Synced, sync, sync_lock};

pub const NOT_SIGNED_IN: &str = "this needs the cloud; run `saytag login URL` first";
/// Of a picture that is sent: twice what the picture model sees, so that it can be shrunk well.
pub const PICTURE_SIDE: u32 = 448;

/// So long a call is tried again, while the server or its database restarts.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Cloud {
    pub account: Account,
    channel: Channel,
    has_answered: Arc<AtomicBool>,
}

impl Cloud {
    /// It connects at the first call.
    pub fn new(account: Account) -> Result<Self> {
        let _runtime = crate::runtime().enter();
        let pin = account.token.rsplit('_').next();
        let channel = client::connect(&account.url, &account.token, pin, account.certificate.as_deref())?;
        Ok(Self { account, channel, has_answered: Arc::default() })
    }

    pub fn tags(&self) -> TagsClient<Channel> {
        TagsClient::new(self.channel.clone())
    }

    fn profiles(&self) -> ProfilesClient<Channel> {
        ProfilesClient::new(self.channel.clone())
    }

    pub fn pictures(&self) -> PicturesClient<Channel> {
        PicturesClient::new(self.channel.clone())
    }

    pub fn triage(&self) -> TriageClient<Channel> {
        TriageClient::new(self.channel.clone())
    }

    pub fn accounts(&self) -> AccountsClient<Channel> {
        AccountsClient::new(self.channel.clone())
    }

    /// Makes a call that is safe to repeat. A server that has never answered is not waited for.
    pub async fn call<T, Call: Future<Output = Result<T, Status>>>(
        &self,
        call: impl Fn() -> Call,
    ) -> Result<T, Status> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(20));
        loop {
            let outcome = call().await;
            let has_answered = outcome.as_ref().err().is_none_or(|status| std::error::Error::source(status).is_none());
            let is_there = self.has_answered.fetch_or(has_answered, Relaxed) || has_answered;
            match outcome {
                Err(status) if is_there && client::is_passing(&status) && start.elapsed() < PATIENCE => {
                    tokio::time::sleep(pause).await
                }
                outcome => return outcome,
            }
            pause = Duration::from_secs(1).min(2 * pause);
        }
    }

    pub fn error(&self, status: Status) -> anyhow::Error {
        anyhow!("{}: {}", self.account.url, client::explain(&status))
    }

    pub async fn whoami(&self) -> Result<v1::Account> {
        let account = self.call(async || self.accounts().get_account(v1::GetAccountRequest {}).await).await;
        Ok(account.map_err(|status| self.error(status))?.into_inner())
    }

    /// The profile as the server has it.
    pub async fn export(&self) -> Result<Profile> {
        let export =
            async || profile_of(self.accounts().export_account(v1::ExportAccountRequest {}).await?.into_inner()).await;
        self.call(export).await.map_err(|status| self.error(status))
    }
}

async fn profile_of(mut pages: Streaming<EventPage>) -> Result<Profile, Status> {
    let mut profile = Profile::default();
    while let Some(page) = pages.message().await? {
        checked_events(page.events)?.into_iter().for_each(|(clock, event)| profile.apply(clock, event));
    }
    Ok(profile)
}
