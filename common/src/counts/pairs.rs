//! Counts of single tags and of pairs only: small, and silent about any one photo.

use serde::{Deserialize, Serialize};

use super::{Counts, Pair, TagSets};
use crate::Tag;
use crate::encoding::{self, Undecodable};

const FORMAT_VERSION: u8 = 1;

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("the tag model has format {0}, and this saytag reads format {FORMAT_VERSION}; update saytag")]
    Version(u8),
    #[error("the tag model is damaged")]
    Damaged(#[from] Undecodable),
}

/// The least number of photos for a tag, or a pair, to be kept.
#[derive(Debug, Clone, Copy)]
pub struct Support {
    pub tag: u32,
    pub pair: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PairCounts {
    photos: u32,
    /// Keys in order, each with its count. A tag's number is its place here.
    tags: Vec<(String, u32)>,
    /// For each tag, its partners of a higher number, with the count of the pair.
    partners: Vec<Vec<(u32, u32)>>,
}

/// One tag of a [`PairCounts`]: its key, its count, and its partners of a higher number with their counts.
pub type Row = (String, u32, Vec<(u32, u32)>);

impl PairCounts {
    pub fn of(sets: &TagSets, support: Support) -> Self {
        let kept = |count: u32, size| if count >= [support.tag, support.pair][size - 1] { count } else { 0 };
        Self::tallied(sets, sets.photos(), |count: &mut u32, _| *count += 1, kept)
    }

    /// Counts in the caller's way. `add` gets the photos of each tag and pair in order, and `total`
    /// turns that tally, of a set of one or two tags, into its count. A count of 0 drops the set.
    pub fn tallied<T: Default + Clone + PartialEq>(
        sets: &TagSets,
        photos: u32,
        add: impl Fn(&mut T, u32),
        total: impl Fn(T, usize) -> u32,
    ) -> Self {
        let count = |photos: &[u32]| {
            let mut tally = T::default();
            photos.iter().for_each(|&photo| add(&mut tally, photo));
            total(tally, 1)
        };
        let all = sets.keys().map(|key| (key, sets.photos_of(key), count(sets.photos_of(key))));
        let mut kept: Vec<_> = all.filter(|&(.., count)| count > 0).collect();
        kept.sort_unstable_by_key(|(key, ..)| *key);
        // Each photo has a stretch of `later`. It is filled from the last tag to the first, so that
        // it always holds just the higher numbers.
        let mut stretches = vec![(0u32, 0u32); sets.photos() as usize];
        kept.iter().flat_map(|(_, photos, _)| *photos).for_each(|&photo| stretches[photo as usize].1 += 1);
        let mut length = 0;
        for stretch in &mut stretches {
            (*stretch, length) = ((length, length), length + stretch.1);
        }
        let mut later = vec![0u32; length as usize];
        let (mut tallies, mut met) = (vec![T::default(); kept.len()], Vec::new());
        let mut partners = vec![Vec::new(); kept.len()];
        for (number, (_, photos, _)) in kept.iter().enumerate().rev() {
            // A loop of its own, with no branch in it, so that its many cache misses overlap.
            let extend = |&photo: &u32| {
                let (start, end) = &mut stretches[photo as usize];
                later[*end as usize] = number as u32;
                *end += 1;
                (photo, *start..*end - 1)
            };
            for (photo, before) in photos.iter().map(extend).collect::<Vec<_>>() {
                for &partner in &later[before.start as usize..before.end as usize] {
                    met.extend((tallies[partner as usize] == T::default()).then_some(partner));
                    add(&mut tallies[partner as usize], photo);
                }
            }
            met.sort_unstable();
            let counted =
                met.drain(..).map(|partner| (partner, total(std::mem::take(&mut tallies[partner as usize]), 2)));
            partners[number] = counted.filter(|&(_, both)| both > 0).collect();
            partners[number].shrink_to_fit();
        }
        Self { photos, tags: kept.into_iter().map(|(key, _, count)| (key.to_owned(), count)).collect(), partners }
    }

    /// The counts of several collections of photos together.
    pub fn sum(parts: &[&Self]) -> Self {
        let mut keys: Vec<&str> = parts.iter().flat_map(|part| part.keys()).collect();
        keys.sort();
        keys.dedup();
        let mut tags: Vec<(String, u32)> = keys.iter().map(|&key| (key.to_owned(), 0)).collect();
        let mut partners: Vec<Vec<(u32, u32)>> = vec![Vec::new(); keys.len()];
        for part in parts {
            let numbers: Vec<usize> = part.keys().map(|key| keys.partition_point(|other| *other < key)).collect();
            for (&number, (_, count, row)) in numbers.iter().zip(part.rows()) {
                tags[number].1 += count;
                partners[number].extend(row.iter().map(|&(partner, both)| (numbers[partner as usize] as u32, both)));
            }
        }
        for row in &mut partners {
            row.sort_by_key(|(partner, _)| *partner);
            row.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
            row.shrink_to_fit();
        }
        Self { photos: parts.iter().map(|part| part.photos).sum(), tags, partners }
    }

    pub fn rows(&self) -> impl Iterator<Item = (&str, u32, &[(u32, u32)])> {
        self.tags.iter().zip(&self.partners).map(|((key, count), partners)| (key.as_str(), *count, &partners[..]))
    }

    /// `None` unless the rows are as [`Self::rows`] gives them.
    pub fn from_rows(photos: u32, rows: Vec<Row>) -> Option<Self> {
        let is_sound = |(number, (_, count, partners)): (usize, &Row)| {
            let fits = |&(partner, both): &(u32, u32)| {
                let other = rows.get(partner as usize).filter(|_| partner as usize > number);
                other.is_some_and(|(_, other, _)| (1..=*count.min(other)).contains(&both))
            };
            *count < 1 << 31 && partners.is_sorted_by(|a, b| a.0 < b.0) && partners.iter().all(fits)
        };
        (rows.is_sorted_by(|a, b| a.0 < b.0) && rows.iter().enumerate().all(is_sound)).then(|| {
            let (tags, partners) = rows.into_iter().map(|(key, count, partners)| ((key, count), partners)).unzip();
            Self { photos, tags, partners }
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        encoding::encode(&(FORMAT_VERSION, self))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        match encoding::decode_first(bytes)? {
            (FORMAT_VERSION, rest) => Ok(encoding::decode(rest)?),
            (other, _) => Err(DecodeError::Version(other)),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.tags.iter().map(|(key, _)| key.as_str())
    }

    pub(crate) fn number(&self, key: &str) -> Option<usize> {
        self.tags.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok()
    }

    /// Every pair, with its tags' numbers for places.
    pub(crate) fn all_pairs(&self) -> impl Iterator<Item = Pair> {
        let pairs = self
            .partners
            .iter()
            .enumerate()
            .flat_map(|(a, partners)| partners.iter().map(move |&(b, both)| (a, b as usize, both)));
        pairs.map(|(a, b, both)| Pair { places: (a, b), both, either: self.tags[a].1 + self.tags[b].1 - both })
    }
}

impl Counts for PairCounts {
    fn photos(&self) -> u32 {
        self.photos
    }

    fn count(&self, key: &str) -> u32 {
        self.number(key).map_or(0, |number| self.tags[number].1)
    }

    fn pairs(&self, tags: &[&Tag]) -> Vec<Pair> {
        let mut known: Vec<(usize, usize)> =
            tags.iter().enumerate().filter_map(|(place, tag)| Some((self.number(tag.key())?, place))).collect();
        known.sort_unstable();
        let mut found = Vec::new();
        for (at, &(a, place_a)) in known.iter().enumerate() {
            let mut rest = &self.partners[a][..];
            for &(b, place_b) in &known[at + 1..] {
                rest = &rest[rest.partition_point(|&(partner, _)| (partner as usize) < b)..];
                if let Some(&(_, both)) = rest.first().filter(|(partner, _)| *partner as usize == b) {
                    found.push(Pair {
                        places: (place_a, place_b),
                        both,
                        either: self.tags[a].1 + self.tags[b].1 - both,
                    });
                }
            }
        }
        found
    }
}
