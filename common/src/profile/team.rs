//! What a profile gives to its team.

use std::borrow::Cow;

use super::{Clock, Event, List, Profile};
use crate::Tag;

/// Earlier than anything that users do themselves, so that it gives way to all of that.
pub const TEAM_CLOCK: Clock = 1;

impl Profile {
    /// Adds a teammate's shared lists, and their shots too if the team pools its tags.
    pub fn add_teammate(&mut self, mate: &Self, pools_tags: bool) {
        let shots = pools_tags.then(|| mate.shot_events(0)).into_iter().flatten();
        let (shared, unshared): (Vec<&List>, Vec<&List>) = mate.lists().partition(|list| mate.is_shared(&list.name));
        let mut private = mate.collect_people();
        for name in shared.into_iter().flat_map(List::iter_people) {
            private.remove(name.key());
        }
        private.extend(unshared.into_iter().flat_map(List::iter_people).map(Tag::key));
        let shots = shots.filter(|(_, event)| match event {
            Event::Shot { tag, present, .. } => *present && !private.contains(tag.key()),
            Event::Spelling { tag, .. } => !private.contains(tag.key()),
            _ => true,
        });
        let shared = mate.lists.values().filter(|list| mate.is_shared(&list.name));
        shots.chain(shared.flat_map(|list| list.events(0))).for_each(|(_, event)| self.apply(TEAM_CLOCK, event));
    }

    /// This profile on top of what the team shares. Only its owner can make the team forget a thing.
    pub fn with_team(&self, team: &Self) -> Cow<'_, Self> {
        if team.clock == 0 {
            return Cow::Borrowed(self);
        }
        let (forgotten_tags, forgotten_lists, all_forgotten) = Default::default();
        let mut both = Self { forgotten_tags, forgotten_lists, all_forgotten, ..self.clone() };
        team.events().for_each(|(clock, event)| both.apply(clock, event));
        Cow::Owned(both)
    }
}
