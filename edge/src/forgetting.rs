//! Erases tags, lists or everything from the profile and the catalog.

use std::path::Path;

use anyhow::Result;
use saytag_common::Tag;
use saytag_common::personal::Personal;
use saytag_common::profile::{Event, Profile, tombstone};

use crate::catalog::Catalog;
use crate::cloud::{self, Account};
use crate::profile_file::ProfileFile;

/// An account's other devices have to hear of it, so while signed in it is an event. Returns whether it was.
pub fn all(home: &Path) -> Result<bool> {
    let mut file = ProfileFile::unread(home);
    let (_turn, lock, is_signed_in) = (cloud::sync_lock(home)?, file.lock()?, Account::load(home)?.is_some());
    if is_signed_in {
        file.profile.apply(file.profile.next_clock(), Event::ForgetAll);
    } else {
        file.profile = Profile::default();
        file.owner.iter_mut().for_each(|owner| owner.progress = Default::default());
    }
    file.save(&lock)?;
    Catalog::of(home).forget(None).map(|()| is_signed_in)
}

/// `unknown` is told of each that the profile does not have, and nothing is changed for it.
pub fn some(home: &Path, tags: &[Tag], lists: &[Tag], mut unknown: impl FnMut(&str)) -> Result<()> {
    let mut file = ProfileFile::load(home)?;
    let personal = Personal::of(&file.profile);
    let mut known_tags = Vec::new();
    for tag in tags {
        match file.profile.spelling(tag.key()).is_some() || personal.tags().any(|known| known == tag) {
            true => known_tags.push(tag.clone()),
            false => unknown(&format!("your own profile has no tag {:?}", tag.spelling())),
        }
    }
    let mut events: Vec<Event> = known_tags.iter().map(|tag| Event::ForgetTag { hash: tombstone(tag.key()) }).collect();
    for name in lists {
        match file.profile.list(name) {
            Some(_) => events.push(Event::ForgetList { hash: tombstone(name.key()) }),
            None => unknown(&format!("your own profile has no list {:?}; `saytag roster` shows them", name.spelling())),
        }
    }
    // The catalog comes first: after a failure or a kill, the profile still has the tags, so a retry is accepted.
    if !known_tags.is_empty() {
        Catalog::of(home).forget(Some(&known_tags))?;
    }
    file.record(events)
}
