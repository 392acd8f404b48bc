//! Keeps the global model in step with the store. The model depends on nothing else, so replicas agree.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use saytag_common::counts::{PairCounts, TagSets};
use saytag_common::starter;
use tokio::task::block_in_place;

use super::contributions::Contributor;
use super::{Contributions, Global, Public, Shots};
use crate::datasets::{Dataset, Kind};
use crate::profiles::Profiles;
use crate::store::{Store, User, UserId};

pub struct Builder {
    starter: Arc<PairCounts>,
    public: (Vec<Dataset>, Arc<Public>),
    contributions: (Vec<User>, Arc<Contributions>),
    users: HashMap<UserId, UserTags>,
    is_new: bool,
}

/// What one user's profile held at `event_count` events.
struct UserTags {
    event_count: u64,
    shots: Shots,
    /// The keys of the names that the user knows. They count for no member of the user's team.
    people: Vec<Box<str>>,
}

impl Default for Builder {
    fn default() -> Self {
        let (public, contributions, users) = Default::default();
        Self { starter: starter::counts().into(), public, contributions, users, is_new: true }
    }
}

impl Builder {
    /// `None` if nothing has changed since the last model.
    pub async fn build(
        &mut self,
        store: &dyn Store,
        datasets: &[Dataset],
        profiles: &Profiles,
    ) -> Result<Option<Global>> {
        let corpora: Vec<Dataset> = datasets.iter().filter(|dataset| dataset.kind != Kind::Articles).cloned().collect();
        if corpora != self.public.0 {
            let public = read_public(store, &corpora).await?;
            (self.public, self.is_new) = ((corpora, public.into()), true);
        }
        let mut users = store.users(None).await?;
        users.retain(|user| user.events > 0);
        if users != self.contributions.0 {
            let contributions = self.read_contributions(&users, profiles).await?;
            (self.contributions, self.is_new) = ((users, contributions.into()), true);
        }
        let build = || Global::new(self.starter.clone(), self.public.1.clone(), self.contributions.1.clone());
        let global = self.is_new.then(|| block_in_place(build));
        self.is_new = false;
        Ok(global)
    }

    async fn read_contributions(&mut self, users: &[User], profiles: &Profiles) -> Result<Contributions> {
        let present: HashSet<&UserId> = users.iter().map(|user| &user.id).collect();
        let is_start = self.users.is_empty();
        self.users.extract_if(|user, _| !present.contains(user)).for_each(|(user, _)| profiles.evict(&user));
        for user in users {
            if self.users.get(&user.id).is_none_or(|known| known.event_count != user.events) {
                let profile = profiles.merged(user).await?;
                let tags = block_in_place(|| UserTags {
                    event_count: user.events,
                    shots: Shots::new(profile.for_the_world()),
                    people: profile.collect_people().into_iter().map(Box::from).collect(),
                });
                self.users.insert(user.id.clone(), tags);
                if is_start {
                    profiles.evict(&user.id);
                }
            }
        }
        Ok(block_in_place(|| {
            let mut teams: BTreeMap<String, Contributor> = BTreeMap::new();
            for user in users {
                let tags = &self.users[&user.id];
                let team = teams.entry(user.circle()).or_default();
                team.shots.push(&tags.shots);
                team.people.extend(tags.people.iter().map(|name| &**name));
            }
            Contributions::new(&teams.into_values().collect::<Vec<_>>())
        }))
    }
}

/// A photo that is in several corpora counts once.
async fn read_public(store: &dyn Store, corpora: &[Dataset]) -> Result<Public> {
    let (mut sets, mut seen) = (TagSets::default(), HashSet::new());
    for corpus in corpora {
        for number in 0..corpus.parts {
            let shots: Shots = corpus.part(store, number).await?;
            block_in_place(|| {
                let keys: Vec<&str> = shots.keys().collect();
                for (_, places) in shots.iter().filter(|(shot, _)| seen.insert(*shot)) {
                    sets.push(places.iter().map(|&place| keys[place as usize]));
                }
            });
        }
    }
    Ok(block_in_place(|| Public::of(sets)))
}
