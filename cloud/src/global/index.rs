//! Finds the photos that have several tags.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use saytag_common::counts::{Counts, TagSets};

/// A tag on one photo in so many also gets a bit for each photo. That is at most eight times its list's size.
const FREQUENT: usize = 256;

#[derive(Default)]
pub struct Index {
    sets: TagSets,
    frequent: HashMap<String, FixedBitSet>,
}

impl Index {
    pub fn new(sets: TagSets) -> Self {
        let photos = sets.photos() as usize;
        let bits = |key: &str| {
            let mut bits = FixedBitSet::with_capacity(photos);
            bits.extend(sets.photos_of(key).iter().map(|&photo| photo as usize));
            (key.to_owned(), bits)
        };
        let frequent = sets.keys().filter(|key| sets.photos_of(key).len() * FREQUENT >= photos).map(bits).collect();
        Self { sets, frequent }
    }

    pub fn with_both(&self, a: &str, b: &str) -> Vec<u32> {
        let (rare, other) = if self.sets.count(a) <= self.sets.count(b) { (a, b) } else { (b, a) };
        self.narrow(self.sets.photos_of(rare), other)
    }

    /// Those of `photos`, which are in order, that have the tag.
    pub fn narrow(&self, photos: &[u32], key: &str) -> Vec<u32> {
        if let Some(bits) = self.frequent.get(key) {
            return photos.iter().copied().filter(|&photo| bits.contains(photo as usize)).collect();
        }
        let mut others = self.sets.photos_of(key).iter().peekable();
        let has_it = |photo: &&u32| {
            while others.next_if(|other| other < photo).is_some() {}
            others.peek() == Some(photo)
        };
        photos.iter().filter(has_it).copied().collect()
    }
}
