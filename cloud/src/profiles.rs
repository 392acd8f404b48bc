//! Each user's logs, merged into a profile that stays in memory while it is in use.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use dashmap::DashMap;
use saytag_common::personal::Personal;
use saytag_common::profile::Profile;
use saytag_common::sync::{self, Dated, Heads};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::block_in_place;

use crate::accounts;
use crate::logs::{decode, read_logs};
use crate::store::{Store, StoredBlock, User, UserId};

const KEPT_FOR: Duration = Duration::from_secs(600);

#[derive(Default)]
struct Merged {
    /// Shared with the calls that are reading it.
    profile: Arc<Profile>,
    heads: Heads,
    events: u64,
    /// With the version of the team's profile that is in it.
    personal: Option<(String, Arc<Personal>)>,
}

impl Merged {
    /// False if that is not enough, because something has been forgotten.
    fn extend(&mut self, blocks: &[StoredBlock]) -> Result<bool> {
        let profile = Arc::make_mut(&mut self.profile);
        for block in blocks {
            for (clock, event) in decode(block)? {
                if event.forgets() || profile.is_void(clock, &event) {
                    return Ok(false);
                }
                profile.apply(clock, event);
            }
        }
        Ok(true)
    }

    /// Starts afresh from all blocks. Returns those that held forgotten text, without it.
    fn reset(&mut self, blocks: &[StoredBlock]) -> Result<Vec<StoredBlock>> {
        let (mut profile, mut cleaned) = (Profile::default(), Vec::new());
        for block in blocks {
            decode(block)?
                .into_iter()
                .filter(|(_, event)| event.forgets())
                .for_each(|(clock, event)| profile.apply(clock, event));
        }
        for block in blocks {
            let mut events = decode(block)?;
            if events.extract_if(.., |(clock, event)| profile.is_void(*clock, event)).count() > 0 {
                cleaned.push(StoredBlock { events: sync::encode(&events), ..block.clone() });
            }
            events
                .into_iter()
                .filter(|(_, event)| !event.forgets())
                .for_each(|(clock, event)| profile.apply(clock, event));
        }
        self.profile = profile.into();
        Ok(cleaned)
    }

    async fn catch_up(&mut self, store: &dyn Store, user: &User) -> Result<()> {
        if self.events == user.events {
            return Ok(());
        }
        let news = read_logs(store, &user.id, self.heads.clone()).await?;
        // If this is cut short, the next call finds an empty cache.
        let mut next = Self { events: user.events, personal: None, ..std::mem::take(self) };
        let blocks = match news {
            Some(blocks) if block_in_place(|| next.extend(&blocks))? => blocks,
            _ => {
                next.heads.clear();
                let blocks = read_logs(store, &user.id, Heads::new()).await?.unwrap_or_default();
                for block in block_in_place(|| next.reset(&blocks))? {
                    store.rewrite(user.id.clone(), block).await?;
                }
                blocks
            }
        };
        next.heads.extend(blocks.into_iter().map(|block| (block.device, block.head)));
        *self = next;
        Ok(())
    }
}

/// What a user's teammates share.
#[derive(Default)]
pub struct Team {
    pub profile: Arc<Profile>,
    /// Empty if there is nothing.
    pub version: String,
    made_from: (Vec<User>, bool),
}

#[derive(Default)]
struct Entry {
    merged: Arc<Mutex<Merged>>,
    team: Arc<Team>,
    used: Option<Instant>,
}

pub struct Profiles {
    store: Arc<dyn Store>,
    cache: DashMap<UserId, Entry>,
}

impl Profiles {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, cache: DashMap::new() }
    }

    async fn lock(&self, user: &User) -> OwnedMutexGuard<Merged> {
        let merged = {
            let mut entry = self.cache.entry(user.id.clone()).or_default();
            entry.used = Some(Instant::now());
            entry.merged.clone()
        };
        merged.lock_owned().await
    }

    /// Brings the profile up to date, and erases from the logs what it has forgotten.
    pub async fn merged(&self, user: &User) -> Result<Arc<Profile>> {
        let mut merged = self.lock(user).await;
        merged.catch_up(&*self.store, user).await.map(|()| merged.profile.clone())
    }

    pub async fn team(&self, user: &User) -> Result<Arc<Team>> {
        if user.team.is_empty() {
            return Ok(Arc::default());
        }
        let mut mates = self.store.users(Some(user.team.clone())).await?;
        mates.retain(|mate| mate.id != user.id);
        let made_from = (mates, accounts::pools_tags(&*self.store, &user.team).await?);
        let known = self.known_team(user);
        if known.made_from == made_from {
            return Ok(known);
        }
        let mut profile = Profile::default();
        for mate in &made_from.0 {
            let merged = self.merged(mate).await?;
            block_in_place(|| profile.add_teammate(&merged, made_from.1));
        }
        // A sum does not depend on the order of the events, which differs between replicas.
        let hash =
            |dated: Dated| u128::from_le_bytes(blake3::hash(&sync::encode(&[dated])).as_bytes().as_chunks().0[0]);
        let sum = block_in_place(|| profile.events().map(hash).reduce(u128::wrapping_add));
        let team = Arc::new(Team {
            profile: profile.into(),
            version: sum.map(|sum| format!("{sum:032x}")).unwrap_or_default(),
            made_from,
        });
        let mut entry = self.cache.entry(user.id.clone()).or_default();
        (entry.team, entry.used) = (team.clone(), Some(Instant::now()));
        Ok(team)
    }

    fn known_team(&self, user: &User) -> Arc<Team> {
        self.cache.get(&user.id).map(|entry| entry.team.clone()).unwrap_or_default()
    }

    /// The user's local model, with what their team shares. While the store is away, the last one known.
    pub async fn personal(&self, user: &User) -> Result<Arc<Personal>> {
        let team = self.team(user).await.unwrap_or_else(|_| self.known_team(user));
        let mut merged = self.lock(user).await;
        if let Err(error) = merged.catch_up(&*self.store, user).await {
            // A sync leaves a merged profile in the cache, but no model.
            let is_cached = merged.events > 0 || merged.personal.is_some();
            if !is_cached {
                return Err(error);
            }
        }
        if let Some((_, personal)) = merged.personal.as_ref().filter(|(version, _)| *version == team.version) {
            return Ok(personal.clone());
        }
        let personal = Arc::new(block_in_place(|| Personal::of(&merged.profile.with_team(&team.profile))));
        merged.personal = Some((team.version.clone(), personal.clone()));
        Ok(personal)
    }

    pub fn evict(&self, user: &UserId) {
        self.cache.remove(user);
    }

    pub fn evict_idle(&self) {
        self.cache.retain(|_, entry| entry.used.is_some_and(|used| used.elapsed() < KEPT_FOR));
    }
}
