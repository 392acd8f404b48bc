//! The local model: a profile in the form that scoring and recognition read.

mod spellings;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub use self::spellings::Sense;
use self::spellings::Spellings;
use crate::Tag;
use crate::counts::{Counts, TagSets};
use crate::names::Names;
use crate::profile::Profile;
use crate::tag::BadTag;

/// The entries of one list weigh as much as so many photos together, and none more than one.
const LIST_WEIGHT: f32 = 50.0;

/// Added to a profile's number of photos, and of a pair's, so that its first few prove little.
const YOUNG_PROFILE: f32 = 200.0;
const YOUNG_PAIR: f32 = 20.0;

/// How a tag is to be written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Keyword {
    pub tag: Tag,
    /// Its place in the user's hierarchy, from the top.
    pub parents: Vec<String>,
    pub is_person: bool,
}

impl Keyword {
    pub fn plain(tag: &Tag) -> Self {
        Self { tag: tag.clone(), parents: Vec::new(), is_person: false }
    }

    /// A tag as a person typed it, perhaps with its hierarchy: `Places|Italy|Rome`.
    pub fn typed(path: &str) -> Result<Self, BadTag> {
        let mut parts: Vec<Tag> = path.split('|').map(Tag::typed).collect::<Result<_, _>>()?;
        Ok(Self {
            tag: parts.pop().ok_or(BadTag::Empty)?,
            parents: parts.into_iter().map(String::from).collect(),
            is_person: false,
        })
    }
}

/// All that a profile says about the candidates of one memo. A device sends it along for rescoring,
/// since its profile is often ahead of the server's.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Excerpt {
    pub shares: HashMap<Tag, f32>,
    pub correlations: Vec<([Tag; 2], f32)>,
}

#[derive(Default)]
pub struct Personal {
    /// In place of all the rest: each tag's share, and its correlations with later ones.
    excerpt: HashMap<String, (f32, HashMap<String, f32>)>,
    pub sets: TagSets,
    pub names: Names,
    /// Every tag of a shot or a list.
    spellings: Spellings,
    /// By key, what the lists that are on add to a tag's weight.
    list_weights: HashMap<String, f32>,
}

impl Personal {
    pub fn of(profile: &Profile) -> Self {
        let sets = TagSets::new(profile.tag_sets().map(|tags| tags.map(Tag::key)));
        let mut list_weights: HashMap<String, f32> = HashMap::new();
        for list in profile.lists().filter(|list| list.is_on()) {
            let weight = (LIST_WEIGHT / list.entries().len() as f32).min(1.0);
            for entry in list.entries() {
                let max_weight = list_weights.entry(entry.tag.key().to_owned()).or_default();
                *max_weight = max_weight.max(weight);
            }
        }
        let spellings = Spellings::new(profile, &sets);
        Self { sets, names: Names::of(profile), spellings, list_weights, ..Self::default() }
    }

    pub fn of_sets(sets: TagSets) -> Self {
        Self { sets, ..Self::default() }
    }

    pub fn of_excerpt(Excerpt { shares, correlations }: Excerpt) -> Self {
        let mut excerpt: HashMap<_, _> =
            shares.into_iter().map(|(tag, share)| (tag.key().to_owned(), (share, HashMap::new()))).collect();
        for ([a, b], value) in correlations {
            excerpt
                .entry(a.key().min(b.key()).to_owned())
                .or_default()
                .1
                .insert(a.key().max(b.key()).to_owned(), value);
        }
        Self { excerpt, ..Self::default() }
    }

    pub fn excerpt<'a>(&self, tags: impl Iterator<Item = &'a Tag>) -> Excerpt {
        let shares: HashMap<Tag, f32> =
            tags.map(|tag| (tag.clone(), self.share(tag.key()))).filter(|(_, share)| *share > 0.0).collect();
        let known: Vec<&Tag> = shares.keys().collect();
        let named = |((a, b), value): ((usize, usize), f32)| ([known[a].clone(), known[b].clone()], value);
        Excerpt { correlations: self.correlations(&known).into_iter().map(named).collect(), shares }
    }

    /// About the share of the user's photos that carry the tag.
    pub fn share(&self, key: &str) -> f32 {
        let counted = || self.weight(key) / (self.sets.photos() as f32 + YOUNG_PROFILE);
        self.excerpt.get(key).map_or_else(counted, |(share, _)| *share)
    }

    /// Of every two of `tags` that have any, by their places.
    pub fn correlations(&self, tags: &[&Tag]) -> Vec<((usize, usize), f32)> {
        let counted = self.sets.pairs(tags).into_iter();
        let mut found: Vec<_> =
            counted.map(|pair| (pair.places, pair.both as f32 / (pair.either as f32 + YOUNG_PAIR))).collect();
        for (a, (_, later)) in tags.iter().enumerate().filter_map(|(a, tag)| Some((a, self.excerpt.get(tag.key())?))) {
            found.extend(tags.iter().enumerate().filter_map(|(b, tag)| Some(((a, b), *later.get(tag.key())?))));
        }
        found
    }

    /// The tag's number of shots, and what lists add.
    fn weight(&self, key: &str) -> f32 {
        self.sets.count(key) as f32 + self.list_weights.get(key).copied().unwrap_or(0.0)
    }

    pub fn knows(&self, key: &str) -> bool {
        self.share(key) > 0.0
    }

    /// Every tag that has been learned, even from a roster that is off.
    pub fn tags(&self) -> impl Iterator<Item = &Tag> {
        self.spellings.tags()
    }

    /// Those of [`Self::tags`] with their numbers of shots, the most used first.
    pub fn by_use(&self) -> Vec<(u32, &Tag)> {
        let mut tags: Vec<(u32, &Tag)> = self.tags().map(|tag| (self.sets.count(tag.key()), tag)).collect();
        tags.sort_unstable_by_key(|&(count, tag)| (std::cmp::Reverse(count), tag.key()));
        tags
    }

    /// The user's spelling of `tag`, which may add accents.
    pub fn spell(&self, tag: &Tag) -> Tag {
        self.spellings.spell(tag)
    }

    /// How the tags of one shot are written, in the same order. A homonym gets the sense that is above or below
    /// the most other `shot_tags` in the hierarchy, and is flat if there is no such single sense.
    pub fn resolve_keywords(&self, shot_tags: &[Tag]) -> Vec<Keyword> {
        shot_tags.iter().map(|tag| self.spellings.resolve_keyword(tag, shot_tags)).collect()
    }

    /// How `tag` is written by itself. A homonym is flat.
    pub fn keyword(&self, tag: &Tag) -> Keyword {
        self.spellings.resolve_keyword(tag, &[])
    }
}
