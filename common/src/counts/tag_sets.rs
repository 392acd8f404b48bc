//! Each photo's set of tags, from which any subset can be counted.

use std::collections::HashMap;

use super::{Counts, Pair};
use crate::Tag;

#[derive(Debug, Default)]
pub struct TagSets {
    numbers: HashMap<String, u32>,
    /// For each tag, its photos in order.
    photos_of: Vec<Vec<u32>>,
    photos: u32,
}

impl TagSets {
    /// Takes the keys of each photo's tags.
    pub fn new(photos: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>) -> Self {
        let mut sets = Self::default();
        photos.into_iter().for_each(|keys| sets.push(keys));
        sets
    }

    pub fn push(&mut self, keys: impl IntoIterator<Item = impl AsRef<str>>) {
        let numbers: Vec<u32> = keys.into_iter().map(|key| self.number(key.as_ref())).collect();
        self.push_numbers(&numbers);
    }

    /// For a caller that has many photos with one tag, and looks it up once.
    pub fn number(&mut self, key: &str) -> u32 {
        self.numbers.get(key).copied().unwrap_or_else(|| {
            self.photos_of.push(Vec::new());
            *self.numbers.entry(key.to_owned()).or_insert(self.photos_of.len() as u32 - 1)
        })
    }

    pub fn push_numbers(&mut self, numbers: &[u32]) {
        for &number in numbers {
            let photos = &mut self.photos_of[number as usize];
            if photos.last() != Some(&self.photos) {
                photos.push(self.photos);
            }
        }
        self.photos += 1;
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.numbers.keys().map(String::as_str)
    }

    /// The numbers of the photos that carry a tag, in order.
    pub fn photos_of(&self, key: &str) -> &[u32] {
        self.numbers.get(key).map_or(&[], |&number| &self.photos_of[number as usize])
    }

    /// Visits each photo that carries any of `tags`, with the places of those that it carries.
    fn for_each_photo(&self, tags: &[&Tag], mut visit: impl FnMut(&[u32])) {
        let hits =
            (0..).zip(tags).flat_map(|(place, tag)| self.photos_of(tag.key()).iter().map(move |&photo| (photo, place)));
        let mut hits: Vec<(u32, u32)> = hits.collect();
        // The stable sort finds the runs that are in order already, and only merges them.
        hits.sort_by_key(|(photo, _)| *photo);
        let mut places = Vec::new();
        for photo in hits.chunk_by(|a, b| a.0 == b.0) {
            places.clear();
            places.extend(photo.iter().map(|(_, place)| place));
            visit(&places);
        }
    }
}

impl Counts for TagSets {
    fn photos(&self) -> u32 {
        self.photos
    }

    fn count(&self, key: &str) -> u32 {
        self.photos_of(key).len() as u32
    }

    fn pairs(&self, tags: &[&Tag]) -> Vec<Pair> {
        let (places, known): (Vec<usize>, Vec<&Tag>) =
            tags.iter().enumerate().filter(|(_, tag)| self.count(tag.key()) > 0).unzip();
        let mut both = vec![0; known.len().pow(2)];
        self.for_each_photo(&known, |carried| {
            for (at, &a) in carried.iter().enumerate() {
                carried[at + 1..].iter().for_each(|&b| both[a as usize * known.len() + b as usize] += 1);
            }
        });
        let counts: Vec<u32> = known.iter().map(|tag| self.count(tag.key())).collect();
        let met = both
            .into_iter()
            .enumerate()
            .filter(|&(_, both)| both > 0)
            .map(|(cell, both)| (cell / known.len(), cell % known.len(), both));
        let pair = |(a, b, both): (usize, usize, u32)| Pair {
            places: (places[a], places[b]),
            both,
            either: counts[a] + counts[b] - both,
        };
        met.filter(|&(a, b, _)| known[a] != known[b]).map(pair).collect()
    }
}
