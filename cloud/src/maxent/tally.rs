//! The counts that one question needs, each worked out once: its sequences share most of their tags.

use std::collections::HashMap;

use saytag_common::Tag;
use saytag_common::counts::Counts;

use crate::global::{Global, Photos};

/// A tag's place in the tally.
pub type Id = usize;

#[derive(Clone, Copy)]
pub struct Met {
    pub both: u32,
    /// Its count over the part of that which comes from whole tag sets, and not from the starter.
    lift: f32,
}

pub struct Tally<'a> {
    global: &'a Global,
    tags: Vec<(&'a Tag, u32)>,
    pairs: HashMap<(Id, Id), Met>,
    /// By their tags, from the rarest on.
    photos: HashMap<Vec<Id>, Photos>,
}

impl<'a> Tally<'a> {
    pub fn new(global: &'a Global) -> Self {
        Self { global, tags: Vec::new(), pairs: HashMap::new(), photos: HashMap::new() }
    }

    /// From the rarest on, which keeps the intersections small, and each once.
    pub fn ids(&mut self, tags: &[&'a Tag]) -> Vec<Id> {
        let mut id = |tag: &&'a Tag| {
            self.tags.iter().position(|(known, _)| known == tag).unwrap_or_else(|| {
                self.tags.push((tag, self.global.counts.count(tag.key())));
                self.tags.len() - 1
            })
        };
        let mut ids: Vec<Id> = tags.iter().map(&mut id).collect();
        ids.sort_unstable_by_key(|&id| (self.tags[id].1, self.tags[id].0.key()));
        ids.dedup();
        ids
    }

    pub fn single(&self, id: Id) -> u32 {
        self.tags[id].1
    }

    pub fn pair(&mut self, a: Id, b: Id) -> Met {
        *self.pairs.entry((a, b)).or_insert_with(|| {
            let tags = [self.tags[a].0, self.tags[b].0];
            let Some(pair) = self.global.counts.pairs(&tags).pop() else {
                return Met { both: 0, lift: 1.0 };
            };
            let in_sets = pair.both - self.global.starter.pairs(&tags).pop().map_or(0, |pair| pair.both);
            Met { both: pair.both, lift: pair.both as f32 / in_sets as f32 }
        })
    }

    /// The photos with three tags or more, in the order of [`Self::ids`], and what they stand for in
    /// the whole model. The starter has no such counts, so they are scaled as the least of their pairs is.
    pub fn several(&mut self, ids: &[Id]) -> (u32, f64) {
        let pairs = (0..ids.len()).flat_map(|b| (0..b).map(move |a| (ids[a], ids[b])));
        let lifts: Vec<f32> = pairs.map(|(a, b)| self.pair(a, b).lift).collect();
        if lifts.iter().any(|lift| lift.is_infinite()) {
            return (0, 0.0);
        }
        let count = self.global.count(self.photos(ids));
        (count, f64::from(count) * f64::from(lifts.into_iter().fold(f32::MAX, f32::min)))
    }

    fn photos(&mut self, ids: &[Id]) -> &Photos {
        if !self.photos.contains_key(ids) {
            let (global, last) = (self.global, self.tags[ids[ids.len() - 1]].0.key());
            let photos = match ids {
                [first, _] => global.with_both(self.tags[*first].0.key(), last),
                _ => global.narrow(self.photos(&ids[..ids.len() - 1]), last),
            };
            self.photos.insert(ids.to_vec(), photos);
        }
        &self.photos[ids]
    }
}
