//! The store on sled, for one machine.
//!
//! | Key | Value |
//! |---|---|
//! | `version` | The format's number |
//! | `u` user | The [`User`] |
//! | `n` name | Present if a user has that name |
//! | `t` hash | The [`Token`] |
//! | `h` user, device | The log's head |
//! | `b` user, device, length | The [`StoredBlock`] |
//! | `f` circle | The [`Feed`] |
//! | `p` circle, number | The circle, the number and the [`Post`] |
//! | `k` circle, key | Present if the feed has a post with that key |
//! | `d` name | The document |
//! | `x` user | The user's id, while their logs and posts are still being deleted |
//! | `stale` | Present while the files may hold something that was erased |
//!
//! The database is in one of the numbered [generations](super::generations). The [parts of imports](super::parts)
//! are files beside those.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use saytag_common::encoding;
use saytag_common::sync::{DeviceId, Head, Heads};
use saytag_files::database::Database;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sled::{Db, IVec};
use tokio::task::block_in_place;
use tonic::async_trait;

use super::generations::{Batch, CACHE_BYTES, Generations, VERSION_KEY};
use super::parts::{self, Parts};
use super::{BLOCKS_BYTES, Feed, Post, Store, StoredBlock, Token, User, UserId};

const FORMAT_VERSION: u8 = 2;
/// A long deletion commits after so many bytes or entries, so that it holds the write lock only briefly.
const DELETION_STEP_BYTES: usize = 256 << 10;
const DELETION_STEP_ENTRIES: usize = 256;

pub struct Embedded {
    generations: Generations,
    parts: Parts,
}

fn key(kind: &str, parts: &[&str]) -> Vec<u8> {
    parts.iter().fold(kind.into(), |key: Vec<u8>, part| [&key, part.as_bytes(), b"\0"].concat())
}

fn block_key(user: &UserId, device: &DeviceId, length: u64) -> Vec<u8> {
    [key("b", &[&user.0, &device.0]), length.to_be_bytes().into()].concat()
}

fn post_key(circle: &str, number: u64) -> Vec<u8> {
    [key("p", &[circle]), number.to_be_bytes().into()].concat()
}

type Numbered = (String, u64, Post);

/// If the post is gone already, its key may be that of a later post.
fn drop_post(db: &Db, batch: &mut Batch, (circle, number, post): &Numbered) -> Result<()> {
    if db.contains_key(post_key(circle, *number))? {
        batch.remove(post_key(circle, *number));
        batch.remove(key("k", &[circle, &post.key]));
    }
    Ok(())
}

fn feed(db: &Db, batch: &mut Batch, circle: &str) -> Result<Feed> {
    get(db, key("f", &[circle]))?.map_or_else(
        || {
            let feed = Feed { epoch: saytag_net::random_hex(4), ..Feed::default() };
            set(batch, key("f", &[circle]), &feed).map(|()| feed)
        },
        Ok,
    )
}

fn document_key(name: &str) -> Vec<u8> {
    [b"d", name.as_bytes()].concat()
}

/// Format 1 keeps the parts of imports in a sled of their own.
fn migrate(db: &Database, folder: &Path, parts: &Parts) -> Result<()> {
    let (version, former) = (db.get(VERSION_KEY)?, folder.join("parts"));
    ensure!(
        matches!(version.as_deref(), None | Some([1 | FORMAT_VERSION])),
        "a newer saytag-cloud wrote it; update saytag-cloud"
    );
    if version.as_deref() != Some(&[FORMAT_VERSION]) {
        for entry in
            former.exists().then(|| Database::open(&former, CACHE_BYTES)).transpose()?.iter().flat_map(|old| old.iter())
        {
            let (key, content) = entry?;
            parts.put(str::from_utf8(&key[1..])?, &content)?;
        }
        db.insert(VERSION_KEY, &[FORMAT_VERSION])?;
        db.sync()?;
    }
    Ok(saytag_files::if_present(fs::remove_dir_all(former)).map(drop)?)
}

fn get<T: DeserializeOwned>(db: &Db, key: Vec<u8>) -> Result<Option<T>> {
    Ok(db.get(key)?.map(|bytes| encoding::decode(&bytes)).transpose()?)
}

fn scan<T: DeserializeOwned>(db: &Db, prefix: Vec<u8>) -> Result<Vec<T>> {
    db.scan_prefix(prefix).values().map(|bytes| Ok(encoding::decode(&bytes?)?)).collect()
}

fn set(batch: &mut Batch, key: Vec<u8>, value: &impl Serialize) -> Result<()> {
    batch.insert(key, postcard::to_vec(value)?);
    Ok(())
}

impl Embedded {
    /// The caller holds the lock of the home folder.
    pub fn open(folder: &Path) -> Result<Self> {
        let attempt = || {
            saytag_files::home::create(folder)?;
            let generations = Generations::open(folder)?;
            let parts = Parts::open(folder.join("imports"))?;
            migrate(&generations.get_database(), folder, &parts)?;
            anyhow::Ok(Self { generations, parts })
        };
        attempt().with_context(|| format!("cannot open the store in {}", folder.display()))
    }

    fn read<T>(&self, look: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        block_in_place(|| look(&self.generations.get_database()))
    }

    fn change<T>(&self, plan: impl FnOnce(&Db, &mut Batch) -> Result<T>) -> Result<T> {
        block_in_place(|| self.generations.write(plan))
    }

    /// Finds entries without the write lock, and takes it only to delete a few of them at a time.
    ///
    /// `select` is given each entry under `prefix`, in order. `delete` adds the deletion of a selected one to a batch.
    fn delete_in_steps<T>(
        &self,
        prefix: &[u8],
        select: impl Fn(IVec, &[u8]) -> Result<Selection<T>>,
        delete: impl Fn(&Db, &mut Batch, T) -> Result<()>,
    ) -> Result<()> {
        let commit = |selected: Vec<T>| match selected.is_empty() {
            true => Ok(()),
            false => self.change(|db, batch| selected.into_iter().try_for_each(|item| delete(db, batch, item))),
        };
        self.read(|db| {
            let mut selected = Vec::new();
            let mut selected_bytes = 0;
            for entry in db.scan_prefix(prefix) {
                let (key, value) = entry?;
                match select(key, &value)? {
                    Selection::Delete(item) => selected.push(item),
                    Selection::Keep => continue,
                    Selection::Stop => break,
                }
                selected_bytes += value.len();
                if selected_bytes >= DELETION_STEP_BYTES || selected.len() >= DELETION_STEP_ENTRIES {
                    commit(std::mem::take(&mut selected))?;
                    selected_bytes = 0;
                }
            }
            commit(selected)
        })
    }

    /// Deletes the tokens, logs and posts of a user who has been removed. It can be repeated after a kill.
    fn delete_user_data(&self, user: &UserId) -> Result<()> {
        let remove_key = |_: &Db, batch: &mut Batch, key: IVec| {
            batch.remove(key);
            Ok(())
        };
        let select_token = |key: IVec, value: &[u8]| {
            let token: Token = encoding::decode(value)?;
            Ok(if token.user == *user { Selection::Delete(key) } else { Selection::Keep })
        };
        self.delete_in_steps(b"t", select_token, remove_key)?;
        for kind in ["h", "b"] {
            self.delete_in_steps(&key(kind, &[&user.0]), |key, _| Ok(Selection::Delete(key)), remove_key)?;
        }
        let select_post = |_, value: &[u8]| {
            let numbered: Numbered = encoding::decode(value)?;
            Ok(if numbered.2.author == *user { Selection::Delete(numbered) } else { Selection::Keep })
        };
        self.delete_in_steps(b"p", select_post, |db, batch, numbered| drop_post(db, batch, &numbered))?;
        self.change(|_, batch| {
            batch.remove(key("x", &[&user.0]));
            batch.mark_stale();
            Ok(())
        })
    }
}

enum Selection<T> {
    Delete(T),
    Keep,
    /// Keep this entry and all after it.
    Stop,
}

#[async_trait]
impl Store for Embedded {
    async fn add_user(&self, user: User) -> Result<bool> {
        self.change(|db, batch| match db.contains_key(key("n", &[&user.name]))? {
            true => Ok(false),
            false => {
                batch.insert(key("n", &[&user.name]), "");
                set(batch, key("u", &[&user.id.0]), &user).map(|()| true)
            }
        })
    }

    async fn users(&self, team: Option<String>) -> Result<Vec<User>> {
        let mut users: Vec<User> = self.read(|db| scan(db, "u".into()))?;
        users.retain(|user| team.as_ref().is_none_or(|team| *team == user.team));
        users.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(users)
    }

    async fn set_team(&self, user: UserId, team: String) -> Result<()> {
        let key = key("u", &[&user.0]);
        self.change(|db, batch| get(db, key.clone())?.map_or(Ok(()), |user| set(batch, key, &User { team, ..user })))
    }

    /// The first commit ends the user's access. [`Store::scrub`] completes the rest after a kill.
    async fn delete_user(&self, user: UserId) -> Result<()> {
        self.change(|db, batch| {
            if let Some(User { name, .. }) = get(db, key("u", &[&user.0]))? {
                batch.remove(key("n", &[&name]));
            }
            batch.remove(key("u", &[&user.0]));
            set(batch, key("x", &[&user.0]), &user)
        })?;
        self.delete_user_data(&user)
    }

    async fn add_token(&self, token: Token) -> Result<()> {
        self.change(|_, batch| set(batch, key("t", &[&token.hash]), &token))
    }

    async fn tokens(&self, user: UserId) -> Result<Vec<Token>> {
        Ok(self.read(|db| scan::<Token>(db, "t".into()))?.into_iter().filter(|token| token.user == user).collect())
    }

    async fn remove_token(&self, hash: String) -> Result<()> {
        self.change(|_, batch| {
            batch.remove(key("t", &[&hash]));
            Ok(())
        })
    }

    /// Every call starts with this, and its few pages stay in the cache.
    async fn bearer_of(&self, hash: String) -> Result<Option<User>> {
        let db = self.generations.get_database();
        get::<Token>(&db, key("t", &[&hash]))?.map_or(Ok(None), |token| get(&db, key("u", &[&token.user.0])))
    }

    async fn heads(&self, user: UserId) -> Result<Heads> {
        Ok(self.read(|db| scan(db, key("h", &[&user.0])))?.into_iter().collect())
    }

    async fn append(&self, user: UserId, after: Head, block: StoredBlock) -> Result<bool> {
        self.change(|db, batch| {
            let (user_key, head_key) = (key("u", &[&user.0]), key("h", &[&user.0, &block.device.0]));
            let (_, head): (DeviceId, Head) = get(db, head_key.clone())?.unwrap_or_default();
            let Some(owner) = get::<User>(db, user_key.clone())?.filter(|_| head == after) else { return Ok(false) };
            set(batch, user_key, &User { events: owner.events + block.head.length - after.length, ..owner })?;
            set(batch, head_key, &(&block.device, block.head))?;
            set(batch, block_key(&user, &block.device, block.head.length), &block).map(|()| true)
        })
    }

    async fn blocks(&self, user: UserId, device: DeviceId, length: u64, most: u32) -> Result<Vec<StoredBlock>> {
        self.read(|db| {
            let mut values = db.range(block_key(&user, &device, length)..block_key(&user, &device, u64::MAX)).values();
            let (mut blocks, mut bytes) = (Vec::<StoredBlock>::new(), 0);
            while let Some(value) =
                (bytes < BLOCKS_BYTES && blocks.len() < most as usize).then(|| values.next()).flatten()
            {
                blocks.push(encoding::decode(&value?)?);
                bytes += blocks[blocks.len() - 1].events.len();
            }
            Ok(blocks)
        })
    }

    async fn rewrite(&self, user: UserId, block: StoredBlock) -> Result<()> {
        let key = block_key(&user, &block.device, block.head.length);
        self.change(|db, batch| match db.contains_key(&key)? {
            true => set(batch, key, &block).map(|()| batch.mark_stale()),
            false => Ok(()),
        })
    }

    async fn feed(&self, circle: String) -> Result<Feed> {
        self.change(|db, batch| feed(db, batch, &circle))
    }

    async fn post(&self, circle: String, posts: Vec<Post>) -> Result<()> {
        self.change(|db, batch| {
            let (mut feed, mut taken) = (feed(db, batch, &circle)?, HashSet::new());
            for post in &posts {
                let mark = key("k", &[&circle, &post.key]);
                if db.contains_key(key("u", &[&post.author.0]))? && !db.contains_key(&mark)? && taken.insert(&post.key)
                {
                    feed.last += 1;
                    batch.insert(mark, "");
                    set(batch, post_key(&circle, feed.last), &(&circle, feed.last, post))?;
                }
            }
            set(batch, key("f", &[&circle]), &feed)
        })
    }

    async fn posts(&self, circle: String, after: u64, most: u32) -> Result<Vec<(u64, Post)>> {
        // Under the write lock the feed's last number is durable, so nobody sees one that a crash could give again.
        let feed: Option<Feed> = self.change(|db, _| get(db, key("f", &[&circle])))?;
        let last = feed.unwrap_or_default().last;
        if after >= last {
            return Ok(Vec::new());
        }
        let decode = |bytes: sled::Result<IVec>| {
            Ok(encoding::decode(&bytes?).map(|(_, number, post): Numbered| (number, post))?)
        };
        let keys = post_key(&circle, after + 1)..=post_key(&circle, last);
        self.read(|db| db.range(keys).values().take(most as usize).map(decode).collect())
    }

    async fn expire(&self, before: i64) -> Result<()> {
        let select = |_, value: &[u8]| {
            let numbered: Numbered = encoding::decode(value)?;
            Ok(if numbered.2.received < before { Selection::Delete(numbered) } else { Selection::Stop })
        };
        let delete = |db: &Db, batch: &mut Batch, numbered: Numbered| {
            let feed = feed(db, batch, &numbered.0)?;
            set(batch, key("f", &[&numbered.0]), &Feed { expired: feed.expired.max(numbered.1), ..feed })?;
            drop_post(db, batch, &numbered)
        };
        for feed_key in self.read(|db| Ok(db.scan_prefix("f").keys().collect::<Result<Vec<_>, _>>()?))? {
            self.delete_in_steps(&[b"p", &feed_key[1..]].concat(), select, delete)?;
        }
        Ok(())
    }

    async fn documents(&self, prefix: String) -> Result<Vec<(String, Vec<u8>)>> {
        let named = |(key, content): (IVec, IVec)| Ok((String::from_utf8(key[1..].to_vec())?, content.to_vec()));
        self.read(|db| db.scan_prefix(document_key(&prefix)).map(|entry| named(entry?)).collect())
    }

    async fn put(&self, name: String, content: Vec<u8>, replace: bool) -> Result<bool> {
        if name.starts_with(parts::PREFIX) {
            return block_in_place(|| self.parts.put(&name, &content).map(|()| true));
        }
        self.change(|db, batch| {
            let is_free = replace || !db.contains_key(document_key(&name))?;
            Ok(is_free.then(|| batch.insert(document_key(&name), content)).is_some())
        })
    }

    async fn get(&self, name: String) -> Result<Option<Vec<u8>>> {
        self.read(|db| match name.starts_with(parts::PREFIX) {
            true => self.parts.get(&name),
            false => Ok(db.get(document_key(&name))?.map(|content| content.to_vec())),
        })
    }

    async fn names(&self, prefix: String) -> Result<Vec<String>> {
        self.read(|db| {
            let own =
                db.scan_prefix(document_key(&prefix)).keys().map(|key| Ok(String::from_utf8(key?[1..].to_vec())?));
            own.chain(self.parts.names(&prefix)?.into_iter().map(Ok)).collect()
        })
    }

    async fn remove(&self, names: Vec<String>) -> Result<()> {
        let (part_names, document_names): (Vec<_>, Vec<_>) =
            names.iter().partition(|name| name.starts_with(parts::PREFIX));
        self.change(|_, batch| {
            document_names.into_iter().for_each(|name| batch.remove(document_key(name)));
            Ok(())
        })?;
        block_in_place(|| part_names.into_iter().try_for_each(|name| self.parts.remove(name)))
    }

    /// Readers and writers go on meanwhile.
    async fn scrub(&self) -> Result<()> {
        for user in self.read(|db| scan::<UserId>(db, "x".into()))? {
            self.delete_user_data(&user)?;
        }
        block_in_place(|| self.generations.compact())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn scrub_completes_a_user_deletion_that_a_kill_interrupted() {
        let directory = tempfile::tempdir().unwrap();
        let store = Embedded::open(directory.path()).unwrap();
        let [deleted, kept] = ["deleted", "kept"].map(|name| UserId(name.into()));
        for id in [&deleted, &kept] {
            store.add_user(User { id: id.clone(), name: id.0.clone(), team: "red".into(), events: 0 }).await.unwrap();
            let create_post =
                |index| Post { key: format!("{} {index}", id.0), author: id.clone(), received: 0, content: vec![] };
            store.post("red".into(), (0..=DELETION_STEP_ENTRIES).map(create_post).collect()).await.unwrap();
        }
        store.change(|_, batch| set(batch, key("x", &[&deleted.0]), &deleted)).unwrap();

        store.scrub().await.unwrap();
        let posts = store.posts("red".into(), 0, u32::MAX).await.unwrap();
        let authors: Vec<UserId> = posts.into_iter().map(|(_, post)| post.author).collect();
        assert_eq!(authors, vec![kept; DELETION_STEP_ENTRIES + 1]);
    }
}
