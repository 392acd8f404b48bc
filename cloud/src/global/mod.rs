//! The global model: the starter, the operator's corpora, and what enough users have in common.

mod builder;
mod contributions;
mod index;
mod shots;

use std::sync::{Arc, OnceLock};

use saytag_common::counts::{Counts, PairCounts, Support, TagSets};

pub use self::builder::Builder;
pub use self::contributions::Contributions;
use self::index::Index;
pub use self::shots::Shots;
use crate::annotate::Lsa;

/// Tag sets that anybody may see.
#[derive(Default)]
pub struct Public {
    index: Index,
    counts: PairCounts,
    lsa: OnceLock<Lsa>,
}

impl Public {
    fn new(sets: TagSets, support: Support) -> Self {
        Self { counts: PairCounts::of(&sets, support), index: Index::new(sets), lsa: OnceLock::new() }
    }

    /// The more photos, the more of them a tag or a pair needs, so that the model stays small enough to download.
    pub fn of(sets: TagSets) -> Self {
        let photos = sets.photos();
        Self::new(
            sets,
            Support { tag: 1 + photos / 250_000, pair: if photos < 10_000 { 1 } else { 2 + photos / 250_000 } },
        )
    }
}

pub struct Global {
    /// Of all three sources together. This is what devices download.
    pub counts: Arc<PairCounts>,
    /// A hash of `counts`.
    pub version: String,
    /// It has pairs only.
    pub starter: Arc<PairCounts>,
    public: Arc<Public>,
    contributions: Arc<Contributions>,
}

/// The public and the contributed photos that have some set of tags.
pub type Photos = [Vec<u32>; 2];

impl Global {
    pub fn new(starter: Arc<PairCounts>, public: Arc<Public>, contributions: Arc<Contributions>) -> Self {
        let counts = PairCounts::sum(&[&starter, &public.counts, &contributions.counts]);
        let version = blake3::hash(&counts.encode()).to_hex()[..16].to_owned();
        Self { counts: counts.into(), version, starter, public, contributions }
    }

    pub fn of_public(sets: TagSets, support: Support) -> Self {
        Self::new(Arc::default(), Public::new(sets, support).into(), Arc::default())
    }

    /// Made at first need, and of public data alone, which seldom changes.
    pub fn lsa(&self) -> &Lsa {
        self.public.lsa.get_or_init(|| Lsa::new(&PairCounts::sum(&[&self.starter, &self.public.counts])))
    }

    pub fn photos(&self) -> u32 {
        self.counts.photos()
    }

    pub fn with_both(&self, a: &str, b: &str) -> Photos {
        [&self.public.index, &self.contributions.index].map(|index| index.with_both(a, b))
    }

    /// Those of `photos` that also have the tag.
    pub fn narrow(&self, photos: &Photos, key: &str) -> Photos {
        [self.public.index.narrow(&photos[0], key), self.contributions.index.narrow(&photos[1], key)]
    }

    /// What they count for, under the rule of privacy.
    pub fn count(&self, photos: &Photos) -> u32 {
        photos[0].len() as u32 + self.contributions.count(&photos[1])
    }
}
