//! Keeps the database open: it migrates older formats, outlasts a full disk, and starts afresh after damage.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use saytag_common::encoding::{self, Undecodable};
use saytag_files::database::{Database, caught, check_room, is_damage};
use saytag_files::locked;

use super::{Record, Waiting};
use crate::folders;

const FORMAT_VERSION: u8 = 3;
const CACHE_BYTES: u64 = 8 << 20;
pub const LEAST_ROOM: u64 = 4 << 20;
/// Its first letter is no other key's, so no scan meets it.
pub const LOST: &str = "since";

pub struct Keeper {
    /// After a failed write sled refuses all others, so it is closed then, and opened at the next need.
    db: Mutex<Option<Arc<Database>>>,
    folder: PathBuf,
}

fn is_beyond_repair(error: &anyhow::Error) -> bool {
    is_damage(error) || error.is::<Undecodable>()
}

impl Keeper {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let keeper = Self { db: Mutex::default(), folder };
        keeper.with(|_| Ok(())).map(|()| keeper)
    }

    /// If `work` meets damage, it is done again on an empty store.
    pub fn with<T>(&self, work: impl Fn(&Database) -> Result<T>) -> Result<T> {
        let attempt = || {
            let db = self.db()?;
            match caught(|| work(&db)) {
                Err(error) if is_beyond_repair(&error) => work(&*self.replace(db)?),
                outcome => outcome,
            }
        };
        attempt().with_context(|| format!("cannot use the store in {}", self.folder.display()))
    }

    pub fn commit(&self, batch: sled::Batch) -> Result<()> {
        check_room(&self.folder, LEAST_ROOM)?;
        self.with(|db| db.commit(batch.clone())).inspect_err(|_| *locked(&self.db) = None)
    }

    fn db(&self) -> Result<Arc<Database>> {
        match &mut *locked(&self.db) {
            Some(db) => Ok(db.clone()),
            closed => {
                let opened = caught(|| self.load())
                    .or_else(|error| if is_beyond_repair(&error) { self.start_afresh() } else { Err(error) });
                Ok(closed.insert(opened?).clone())
            }
        }
    }

    /// Another thread may have met the damage first.
    fn replace(&self, damaged: Arc<Database>) -> Result<Arc<Database>> {
        let mut open = locked(&self.db);
        if open.take_if(|open| Arc::ptr_eq(open, &damaged)).is_some() {
            drop(damaged);
            *open = Some(self.start_afresh()?);
        }
        drop(open);
        self.db()
    }

    fn load(&self) -> Result<Arc<Database>> {
        let db = Database::open(&self.folder, CACHE_BYTES)?;
        migrate(&db).map(|()| db.into())
    }

    fn start_afresh(&self) -> Result<Arc<Database>> {
        let kept = self.folder.with_extension(folders::DAMAGED.to_owned() + &saytag_net::random_hex(4));
        fs::rename(&self.folder, &kept)?;
        folders::say_damaged(&self.folder, &kept, "It is made again from the sidecars, as their photos are met.");
        let db = self.load()?;
        db.insert(LOST, postcard::to_vec(&SystemTime::now())?)?;
        db.sync().map(|()| db)
    }
}

fn migrate(db: &Database) -> Result<()> {
    let mut batch = sled::Batch::default();
    let read = match db.get("version")?.as_deref() {
        Some([FORMAT_VERSION]) => return Ok(()),
        Some([1]) | None => Record::from_format_1,
        Some([2]) => Record::from_format_2,
        Some(_) => bail!("a newer saytag wrote it; update saytag"),
    };
    for entry in db.scan_prefix("r") {
        let (key, value) = entry?;
        batch.insert(key, postcard::to_vec(&read(&value)?)?);
    }
    for entry in db.scan_prefix("o") {
        let (key, value) = entry?;
        let (shot, memo, embed) = encoding::decode(&value)?;
        batch.insert(key, postcard::to_vec(&Waiting { shot, memo, embed, preview: false })?);
    }
    batch.insert("version", &[FORMAT_VERSION]);
    db.commit(batch)
}
