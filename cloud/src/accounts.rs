//! Users, their teams and their tokens.

use anyhow::{Context, Result, ensure};
use saytag_common::tag;
use saytag_net::certificates::Authority;
use saytag_net::random_hex;

use crate::store::{Store, Token, User, UserId};

const LONGEST_NAME: usize = 100;

/// A user's or a team's name. Letter case and spacing make no other name.
pub fn name(typed: &str) -> Result<String> {
    let name = tag::key(typed);
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || " ._-@+'&".contains(c));
    ensure!(
        is_plain && (1..=LONGEST_NAME).contains(&name.chars().count()),
        "a name has 1 to {LONGEST_NAME} letters, digits, spaces or any of . _ - @ + ' &"
    );
    Ok(name)
}

/// Returns the new user's first token.
pub async fn add(store: &dyn Store, name: String, team: Option<String>) -> Result<String> {
    let user = User { id: UserId(random_hex(16)), name, team: team.unwrap_or_default(), events: 0 };
    ensure!(
        store.add_user(user.clone()).await?,
        "the user {:?} exists; `saytag-cloud token add` gives them another token",
        user.name
    );
    add_token(store, user.id).await
}

pub async fn find(store: &dyn Store, name: &str) -> Result<User> {
    let user = store.users(None).await?.into_iter().find(|user| user.name == name);
    user.with_context(|| format!("there is no user {name:?}; `saytag-cloud user list` shows them"))
}

pub async fn delete(store: &dyn Store, user: &User) -> Result<()> {
    store.remove_all(format!("device/{}/", user.id.0)).await?;
    store.remove_all(format!("rule/{}/", User { team: String::new(), ..user.clone() }.circle())).await?;
    store.delete_user(user.id.clone()).await
}

/// A token ends in the fingerprint of the server's own authority, so that `saytag login` knows the
/// right server before it sends anything.
pub async fn add_token(store: &dyn Store, user: UserId) -> Result<String> {
    let token = format!("saytag_{}_{}", random_hex(24), authority(store).await?.pin()?);
    store.add_token(Token { hash: token_hash(&token), user, created: jiff::Timestamp::now().as_second() }).await?;
    Ok(token)
}

/// A token is random and long, so a fast hash is enough.
pub fn token_hash(token: &str) -> String {
    blake3::hash(token.as_bytes()).to_hex().to_string()
}

/// It is made at first need and kept in the store, so replicas and restored servers share it.
pub async fn authority(store: &dyn Store) -> Result<Authority> {
    loop {
        if let Some(authority) = store.read("authority".into()).await? {
            return Ok(authority);
        }
        store.put("authority".into(), postcard::to_vec(&Authority::generate()?)?, false).await?;
    }
}

pub async fn pools_tags(store: &dyn Store, team: &str) -> Result<bool> {
    Ok(store.read(format!("pools/{team}")).await?.unwrap_or(false))
}

pub async fn set_pools_tags(store: &dyn Store, team: &str, pools: bool) -> Result<()> {
    store.write(format!("pools/{team}"), &pools).await
}
