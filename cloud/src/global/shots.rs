//! The tag sets of many shots, in little space: a part of a corpus, or what one user contributes.

use std::collections::HashMap;

use saytag_common::Tag;
use saytag_common::profile::ShotKey;
use serde::{Deserialize, Serialize};

/// A shot's pairs grow with the square of its tags.
const MOST_TAGS: usize = 100;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shots {
    keys: Vec<String>,
    /// Each shot, and its number of tags.
    shots: Vec<(ShotKey, u8)>,
    /// Places in `keys`, shot after shot.
    tags: Vec<u32>,
}

impl Shots {
    pub fn new<T: std::borrow::Borrow<Tag>>(shots: impl IntoIterator<Item = (ShotKey, Vec<T>)>) -> Self {
        let (mut packed, mut numbers) = (Self::default(), HashMap::<String, u32>::new());
        for (shot, tags) in shots.into_iter().filter(|(_, tags)| !tags.is_empty()) {
            let mut keys: Vec<&str> = tags.iter().map(|tag| tag.borrow().key()).collect();
            keys.sort_unstable();
            keys.dedup();
            keys.truncate(MOST_TAGS);
            packed.shots.push((shot, keys.len() as u8));
            for key in keys {
                packed.tags.push(numbers.get(key).copied().unwrap_or_else(|| {
                    packed.keys.push(key.to_owned());
                    *numbers.entry(key.to_owned()).or_insert(packed.keys.len() as u32 - 1)
                }));
            }
        }
        packed
    }

    pub fn count(&self) -> usize {
        self.shots.len()
    }

    /// Each tag once.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(String::as_str)
    }

    /// Each shot, with the places of its tags in [`Self::keys`].
    pub fn iter(&self) -> impl Iterator<Item = (ShotKey, &[u32])> {
        let mut rest = &self.tags[..];
        self.shots.iter().map(move |&(shot, size)| (shot, rest.split_off(..usize::from(size)).unwrap_or_default()))
    }
}
