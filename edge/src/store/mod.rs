//! The record of each shot, in sled.
//!
//! | Key | Value |
//! |---|---|
//! | `version` | The format's number |
//! | `since` | When this store took the place of a damaged one |
//! | `r`, shot id, memo hash | A [`Record`] |
//! | `g`, memo hash | The photos that got this memo by its time |
//! | `c`, memo hash | Whether the user gave a clock offset for that |
//! | `h`, hash of a path | The [`Holder`] of that path |
//! | `e`, shot id | The digests of the keywords that saytag embedded in the shot's photos |
//! | `d`, hash of a name | The state of the files of that name when the daemon last dealt with them |
//! | `i`, a hash | Receipts of uploads, pending uploads, and markers of copied files |
//! | `l`, shot id, hash of a tag | A [`Lesson`] that the profile has yet to take |
//! | `p`, account, id | A shot that is [`Outgoing`] for triage |
//! | `w`, account | The team's triage rules |
//! | `o`, account, shot id, memo hash | A record that is [`Waiting`] for the cloud |

mod ingest;
mod keeper;
mod record;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};
use std::time::SystemTime;

use anyhow::{Context, Result};
use saytag_common::Tag;
use saytag_common::encoding;
use saytag_common::triage::{Rule, Sighting};
use saytag_files::home::Lock;
use saytag_files::{locked, xmp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::ingest::IngestBatch;
use self::keeper::Keeper;
pub use self::keeper::LEAST_ROOM;
pub use self::record::{Answer, MemoHash, Record, ScoredBy};
use crate::card::{ShotId, absolute};

/// An entry of the outbox.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Waiting {
    pub shot: ShotId,
    pub memo: MemoHash,
    /// The run that made it had consent to write into the photo.
    pub embed: bool,
    /// And to send a preview, which the answer is doubtful enough for.
    pub preview: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outgoing {
    pub sighting: Sighting,
    /// For the preview.
    pub photo: String,
    pub made: SystemTime,
}

/// Whether a shot has a tag.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub shot: ShotId,
    pub tag: Tag,
    pub present: bool,
}

impl Lesson {
    fn key(&self) -> Vec<u8> {
        key(b'l', &[&self.shot.0, &digest(self.tag.key())])
    }
}

pub type Digest = [u8; 16];

pub fn digest(bytes: impl AsRef<[u8]>) -> Digest {
    blake3::hash(bytes.as_ref()).as_bytes().as_chunks().0[0]
}

/// The shot that was last tagged under a path.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Holder {
    pub shot: ShotId,
    pub memo: MemoHash,
    pub taken: Option<String>,
    pub picture: Digest,
}

pub enum Write<'a> {
    /// `None` deletes it.
    Record(ShotId, MemoHash, Option<&'a Record>),
    Guesses(MemoHash, &'a [String]),
    HasClockOffset(MemoHash, bool),
    Holder(&'a Path, &'a Holder),
    EmbeddedKeywords(ShotId, &'a [xmp::Digest]),
    /// With the account whose outbox it is.
    Wait(&'a str, Waiting),
    Waited(&'a str, ShotId, MemoHash),
    Post(&'a str, &'a Outgoing),
    /// With its id.
    Posted(&'a str, &'a str),
    Rules(&'a str, &'a [Rule]),
    Dealt(Digest, Digest),
    Learn(&'a Lesson),
    Learned(&'a Lesson),
}

impl Write<'_> {
    fn entry(&self) -> (Vec<u8>, Option<Vec<u8>>) {
        fn bytes(value: impl Serialize) -> Option<Vec<u8>> {
            Some(encoding::encode(&value))
        }
        match *self {
            Self::Record(shot, memo, record) => (key(b'r', &[&shot.0, &memo.0]), record.and_then(bytes)),
            Self::Guesses(memo, photos) => (key(b'g', &[&memo.0]), bytes(photos)),
            Self::HasClockOffset(memo, has_offset) => (key(b'c', &[&memo.0]), bytes(has_offset)),
            Self::Holder(photo, holder) => (key(b'h', &[&digest(absolute(photo))]), bytes(holder)),
            Self::EmbeddedKeywords(shot, digests) => (key(b'e', &[&shot.0]), bytes(digests)),
            Self::Wait(account, waiting) => {
                (key(b'o', &[account.as_bytes(), &waiting.shot.0, &waiting.memo.0]), bytes(waiting))
            }
            Self::Post(account, post) => (key(b'p', &[account.as_bytes(), post.sighting.id.as_bytes()]), bytes(post)),
            Self::Posted(account, id) => (key(b'p', &[account.as_bytes(), id.as_bytes()]), None),
            Self::Rules(account, rules) => (key(b'w', &[account.as_bytes()]), bytes(rules)),
            Self::Dealt(name, state) => (key(b'd', &[&name]), bytes(state)),
            Self::Learn(lesson) => (lesson.key(), bytes(lesson)),
            Self::Learned(lesson) => (lesson.key(), None),
            Self::Waited(account, shot, memo) => (key(b'o', &[account.as_bytes(), &shot.0, &memo.0]), None),
        }
    }
}

fn key(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    [&[kind], &parts.concat()[..]].concat()
}

pub struct Store {
    keeper: Keeper,
    writing: Mutex<()>,
    posts: AtomicU64,
    _lock: Lock,
}

impl Store {
    /// Takes the lock of the home folder.
    pub fn open(home: &Path, _lock: Lock) -> Result<Self> {
        Ok(Self { keeper: Keeper::open(home.join("store"))?, writing: Mutex::default(), posts: 0.into(), _lock })
    }

    /// Whoever reads a shot's record or files in order to change them holds this.
    pub fn turn_to_write(&self) -> MutexGuard<'_, ()> {
        locked(&self.writing)
    }

    /// Durably, and all at once.
    pub fn commit<'a>(&self, writes: impl IntoIterator<Item = Write<'a>>) -> Result<()> {
        let (mut batch, mut is_empty, mut posts) = (sled::Batch::default(), true, 0);
        for write in writes {
            (is_empty, posts) = (false, posts + u64::from(matches!(write, Write::Post(..))));
            match write.entry() {
                (key, Some(value)) => batch.insert(key, value),
                (key, None) => batch.remove(key),
            }
        }
        let outcome = if is_empty { Ok(()) } else { self.keeper.commit(batch) };
        self.posts.fetch_add(posts, SeqCst);
        outcome
    }

    /// Grows with each shot that is added for triage.
    pub fn posts(&self) -> u64 {
        self.posts.load(SeqCst)
    }

    /// When this store took the place of a damaged one.
    pub fn lost(&self) -> Result<Option<SystemTime>> {
        self.get(keeper::LOST.into())
    }

    /// One for each memo that the shot has had.
    pub fn records(&self, shot: ShotId) -> Result<Vec<(MemoHash, Record)>> {
        let with_memo = |(rest, record): (Vec<u8>, Record)| Ok((MemoHash(rest[..].try_into()?), record));
        self.scan(key(b'r', &[&shot.0]), usize::MAX)?.into_iter().map(with_memo).collect()
    }

    /// All that have a record.
    pub fn shots(&self) -> Result<Vec<ShotId>> {
        let shot = |(rest, ()): (Vec<u8>, ())| Ok(ShotId(*rest.first_chunk().context("a key is short")?));
        let mut shots = self.scan(key(b'r', &[]), usize::MAX)?.into_iter().map(shot).collect::<Result<Vec<_>>>()?;
        shots.dedup();
        Ok(shots)
    }

    pub fn record(&self, shot: ShotId, memo: MemoHash) -> Result<Option<Record>> {
        self.get(key(b'r', &[&shot.0, &memo.0]))
    }

    /// The photos that this memo was last given to by its time.
    pub fn guesses(&self, memo: MemoHash) -> Result<Vec<String>> {
        Ok(self.get(key(b'g', &[&memo.0]))?.unwrap_or_default())
    }

    pub fn has_clock_offset(&self, memo: MemoHash) -> Result<bool> {
        Ok(self.get(key(b'c', &[&memo.0]))?.unwrap_or_default())
    }

    pub fn holder(&self, photo: &Path) -> Result<Option<Holder>> {
        self.get(key(b'h', &[&digest(absolute(photo))]))
    }

    pub fn get_embedded_keywords(&self, shot: ShotId) -> Result<Vec<xmp::Digest>> {
        Ok(self.get(key(b'e', &[&shot.0]))?.unwrap_or_default())
    }

    pub fn waiting(&self, account: &str, most: usize) -> Result<Vec<Waiting>> {
        Ok(self.scan(key(b'o', &[account.as_bytes()]), most)?.into_iter().map(|(_, waiting)| waiting).collect())
    }

    /// The ids of the shots that wait to be posted.
    pub fn outgoing_ids(&self, account: &str) -> Result<Vec<String>> {
        let entries = self.scan(key(b'p', &[account.as_bytes()]), usize::MAX)?;
        entries.into_iter().map(|(id, ())| Ok(String::from_utf8(id)?)).collect()
    }

    pub fn outgoing(&self, account: &str, id: &str) -> Result<Option<Outgoing>> {
        self.get(key(b'p', &[account.as_bytes(), id.as_bytes()]))
    }

    pub fn rules(&self, account: &str) -> Result<Vec<Rule>> {
        Ok(self.get(key(b'w', &[account.as_bytes()]))?.unwrap_or_default())
    }

    pub fn dealt(&self, name: Digest) -> Result<Option<Digest>> {
        self.get(key(b'd', &[&name]))
    }

    pub fn lessons(&self, most: usize) -> Result<Vec<Lesson>> {
        Ok(self.scan(key(b'l', &[]), most)?.into_iter().map(|(_, lesson)| lesson).collect())
    }

    /// The one that waits for the same shot and tag.
    pub fn lesson(&self, like: &Lesson) -> Result<Option<Lesson>> {
        self.get(like.key())
    }

    fn get<T: DeserializeOwned>(&self, key: Vec<u8>) -> Result<Option<T>> {
        self.keeper.with(|db| Ok(db.get(&key)?.map(|bytes| encoding::decode(&bytes)).transpose()?))
    }

    /// Each entry, with its key after the prefix.
    fn scan<T: DeserializeOwned>(&self, prefix: Vec<u8>, most: usize) -> Result<Vec<(Vec<u8>, T)>> {
        let read = |entry: sled::Result<(sled::IVec, sled::IVec)>| {
            let (key, value) = entry?;
            Ok((key[prefix.len()..].to_vec(), encoding::decode(&value)?))
        };
        self.keeper.with(|db| db.scan_prefix(&prefix).take(most).map(read).collect())
    }
}
