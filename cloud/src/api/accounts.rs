//! `saytag.v1.Accounts`.

use saytag_common::tag;
use saytag_proto::v1::accounts_server::Accounts;
use saytag_proto::v1::{self, Account, DeleteAccountRequest, DeleteAccountResponse, EventPage};
use tonic::{Request, Response, Status, async_trait};

use super::guard::Caller;
use super::profiles::event_pages;
use super::{Answer, Answers, Api, unavailable};
use crate::accounts;

#[async_trait]
impl Accounts for Api {
    type ExportAccountStream = Answers<EventPage>;

    async fn get_account(&self, request: Request<v1::GetAccountRequest>) -> Answer<Account> {
        let user = Caller::of(&request).user;
        let team_pools_tags = accounts::pools_tags(&*self.store, &user.team).await.map_err(unavailable)?;
        Ok(Response::new(Account { id: user.id.0, name: user.name, team: user.team, team_pools_tags }))
    }

    async fn export_account(&self, request: Request<v1::ExportAccountRequest>) -> Answer<Answers<EventPage>> {
        Ok(event_pages(self.profiles.merged(&Caller::of(&request).user).await.map_err(unavailable)?))
    }

    async fn delete_account(&self, request: Request<DeleteAccountRequest>) -> Answer<DeleteAccountResponse> {
        let user = Caller::of(&request).user;
        if tag::key(&request.get_ref().name) != user.name {
            return Err(Status::permission_denied(format!(
                "this token can delete only its own account; name {:?}",
                user.name
            )));
        }
        accounts::delete(&*self.store, &user).await.map_err(unavailable)?;
        self.profiles.evict(&user.id);
        Ok(Response::new(DeleteAccountResponse {}))
    }
}
