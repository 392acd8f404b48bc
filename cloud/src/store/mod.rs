//! What the service keeps, behind one trait: on sled, on PostgreSQL, or through a running server's door.

mod embedded;
mod generations;
mod parts;
mod postgres;
mod remote;

use anyhow::{Result, bail};
use saytag_common::encoding;
use saytag_common::sync::{DeviceId, Head, Heads};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tonic::async_trait;

pub use self::embedded::Embedded;
pub use self::postgres::Postgres;
pub use self::remote::{Remote, door};

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UserId(pub String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub id: UserId,
    pub name: String,
    /// Empty for a team of one.
    pub team: String,
    /// The number of events in all their logs, so it changes with each push.
    pub events: u64,
}

impl User {
    /// The team's name, or for a team of one a name that no team can have.
    pub fn circle(&self) -> String {
        if self.team.is_empty() { format!("#{}", self.id.0) } else { self.team.clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Token {
    /// In hexadecimal. The token itself is not kept.
    pub hash: String,
    pub user: UserId,
    /// In seconds since 1970.
    pub created: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredBlock {
    pub device: DeviceId,
    pub head: Head,
    /// In postcard.
    pub events: Vec<u8>,
}

/// A team's log of posts. They are numbered from 1, in the order in which they became visible.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Feed {
    /// Random, so that a cursor of another feed is told apart.
    pub epoch: String,
    pub last: u64,
    /// The highest number that has expired.
    pub expired: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Post {
    /// A feed takes each key once.
    pub key: String,
    pub author: UserId,
    /// In milliseconds since 1970.
    pub received: i64,
    /// A `FeedItem`.
    pub content: Vec<u8>,
}

/// Declares each operation once, for the trait and for both sides of the door.
macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// Every change is durable once it returns. All but the deletion of many entries are atomic.
        #[async_trait]
        pub trait Store: Send + Sync {
            $($(#[$doc])* async fn $name(&self, $($argument: $type),*) -> Result<$result>;)*
        }

        #[async_trait]
        impl Store for Remote {
            $(async fn $name(&self, $($argument: $type),*) -> Result<$result> {
                self.call(stringify!($name), ($($argument,)*)).await
            })*
        }

        async fn dispatch(store: &dyn Store, operation: &str, arguments: &[u8]) -> Result<Vec<u8>> {
            match operation {
                $(stringify!($name) => {
                    let ($($argument,)*): ($($type,)*) = encoding::decode(arguments)?;
                    Ok(postcard::to_vec(&store.$name($($argument),*).await?)?)
                })*
                _ => bail!("the running server is of another version; restart it"),
            }
        }
    };
}

operations! {
    /// False if the name is taken.
    fn add_user(user: User) -> bool;
    /// Everybody, or one team, by name.
    fn users(team: Option<String>) -> Vec<User>;
    fn set_team(user: UserId, team: String) -> ();
    /// With their tokens, logs and posts.
    fn delete_user(user: UserId) -> ();

    fn add_token(token: Token) -> ();
    fn tokens(user: UserId) -> Vec<Token>;
    fn remove_token(hash: String) -> ();
    fn bearer_of(hash: String) -> Option<User>;

    fn heads(user: UserId) -> Heads;
    /// False, and no change, if the user is gone or the device's log is not at `after`.
    fn append(user: UserId, after: Head, block: StoredBlock) -> bool;
    /// The blocks of a log that end at `length` or later, in order: `most` of them, or fewer if they are large.
    fn blocks(user: UserId, device: DeviceId, length: u64, most: u32) -> Vec<StoredBlock>;
    /// Replaces the events of a block that exists.
    fn rewrite(user: UserId, block: StoredBlock) -> ();

    /// It is begun if there is none.
    fn feed(circle: String) -> Feed;
    fn post(circle: String, posts: Vec<Post>) -> ();
    fn posts(circle: String, after: u64, most: u32) -> Vec<(u64, Post)>;
    /// Drops from every feed what was received before this time.
    fn expire(before: i64) -> ();

    /// Documents hold the rest. False, and no change, if it exists and `replace` is false.
    fn put(name: String, content: Vec<u8>, replace: bool) -> bool;
    fn get(name: String) -> Option<Vec<u8>>;
    /// In order, but for the parts of imports, which may come last.
    fn names(prefix: String) -> Vec<String>;
    fn documents(prefix: String) -> Vec<(String, Vec<u8>)>;
    fn remove(names: Vec<String>) -> ();

    /// Drops from the disk what was deleted or rewritten, as far as the store can.
    fn scrub() -> ();
}

/// [`Store::blocks`] stops once it has so much.
const BLOCKS_BYTES: usize = 1 << 20;

impl dyn Store + '_ {
    pub async fn read<T: DeserializeOwned>(&self, name: String) -> Result<Option<T>> {
        Ok(self.get(name).await?.map(|bytes| encoding::decode(&bytes)).transpose()?)
    }

    pub async fn write(&self, name: String, value: &(impl Serialize + Sync)) -> Result<()> {
        self.put(name, postcard::to_vec(value)?, true).await.map(drop)
    }

    /// Every document whose name starts so, with the rest of its name.
    pub async fn read_all<T: DeserializeOwned + Send>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let decode =
            |(name, bytes): (String, Vec<u8>)| Ok((name[prefix.len()..].to_owned(), encoding::decode(&bytes)?));
        self.documents(prefix.to_owned()).await?.into_iter().map(decode).collect()
    }

    pub async fn remove_all(&self, prefix: String) -> Result<()> {
        self.remove(self.names(prefix).await?).await
    }
}
