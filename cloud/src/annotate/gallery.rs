//! The imported pictures, which a new one is compared with.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use dashmap::DashMap;
use serde::{Deserialize, Serialize};

use super::{Vector, affinity, dot};
use crate::global::Shots;

/// Of one word, for clustering, and of all, for a word's usual likeness.
const MOST_EXAMPLES: usize = 150;
const MOST_BACKGROUND: usize = 512;
/// Eq. 3's σ, in the distance of unit vectors.
const SIGMA: f32 = 0.1;
/// A word's usual likeness starts from so many imagined pictures, for which SigLIP's cosine is about this.
const IMAGINED: f32 = 5.0;
const USUAL_MEAN: f32 = -0.03;
const USUAL_SPREAD: f32 = 0.025;

/// Some pictures of an import. It starts as a part of a tag corpus does, and is read as one too.
#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    pub shots: Shots,
    pub pictures: Vec<Vector>,
    pub words: Vec<(String, Vector)>,
}

/// Pictures, each with the share of the word's that it stands for.
type Exemplars = Arc<[(usize, f32)]>;

#[derive(Default)]
pub struct Gallery {
    pictures: Vec<Vector>,
    with_tag: HashMap<String, Vec<usize>>,
    pub words: HashMap<String, Vector>,
    exemplars: DashMap<String, Exemplars>,
}

fn sample<T>(all: &[T], most: usize) -> impl Iterator<Item = &T> {
    all.iter().step_by(all.len().div_ceil(most).max(1))
}

impl Gallery {
    pub fn add(&mut self, Part { shots, pictures, words }: Part) {
        let keys: Vec<&str> = shots.keys().collect();
        for ((_, places), picture) in shots.iter().zip(pictures) {
            for &place in places {
                self.with_tag.entry(keys[place as usize].to_owned()).or_default().push(self.pictures.len());
            }
            self.pictures.push(picture);
        }
        self.words.extend(words);
    }

    /// Eq. 3 for each word, as the logarithm of how much more it is than for any pictures. 0 for a word with none.
    pub fn visual_ranks(&self, picture: &[f32], keys: &[&str]) -> Vec<f32> {
        let nearness = |other: &Vector| (-(2.0 - 2.0 * dot(picture, other)).max(0.0).sqrt() / SIGMA).exp();
        let background: Vec<f32> = sample(&self.pictures, MOST_BACKGROUND).map(nearness).collect();
        let usual = background.iter().sum::<f32>() / background.len() as f32;
        let rank = |key: &&str| {
            let photos = self.with_tag.get(*key)?;
            let sum: f32 = self
                .exemplars(key, photos)
                .iter()
                .map(|&(exemplar, share)| share * nearness(&self.pictures[exemplar]))
                .sum();
            // One or two pictures prove little.
            Some((sum / usual).ln() * photos.len() as f32 / (photos.len() as f32 + 2.0))
        };
        keys.iter().map(|key| rank(key).unwrap_or(0.0)).collect()
    }

    fn exemplars(&self, key: &str, photos: &[usize]) -> Exemplars {
        let cluster = || {
            let (examples, mut shares): (Vec<usize>, _) =
                (sample(photos, MOST_EXAMPLES).copied().collect(), BTreeMap::new());
            for exemplar in affinity::exemplars(examples.len(), |a, b| {
                dot(&self.pictures[examples[a]], &self.pictures[examples[b]])
            }) {
                *shares.entry(examples[exemplar]).or_default() += 1.0 / examples.len() as f32;
            }
            shares.into_iter().collect()
        };
        self.exemplars.entry(key.to_owned()).or_insert_with(cluster).clone()
    }

    /// How far the picture's likeness to each word is above that word's usual one, in its usual spreads.
    pub fn likenesses(&self, picture: &[f32], words: &[Vector]) -> Vec<f32> {
        let likeness = |word: &Vector| {
            let others: Vec<f32> = sample(&self.pictures, MOST_BACKGROUND).map(|other| dot(word, other)).collect();
            let count = others.len() as f32 + IMAGINED;
            let mean = (others.iter().sum::<f32>() + IMAGINED * USUAL_MEAN) / count;
            let squares =
                others.iter().map(|each| (each - mean).powi(2)).sum::<f32>() + IMAGINED * USUAL_SPREAD.powi(2);
            (dot(word, picture) - mean) / (squares / count).sqrt()
        };
        words.iter().map(likeness).collect()
    }
}
