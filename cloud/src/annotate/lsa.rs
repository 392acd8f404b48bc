//! Latent semantic analysis of the public photos' tags.
//!
//! The singular vectors of the matrix of tags and photos are the eigenvectors of that matrix times its
//! transpose, which is the table of pairs. So the pairs are enough.

use std::collections::HashMap;

use saytag_common::counts::PairCounts;
use saytag_common::word_classes::{is_function_word, is_offensive};

use super::{Vector, dot, unit, words};

const MOST_TAGS: usize = 4000;
const RANK: usize = 96;
const ROUNDS: usize = 8;
/// A word is added to a text's if its cosine with their topic is at least this, and it can be seen.
const NEAR: f32 = 0.75;
const VISIBLE: f32 = 0.5;

#[derive(Default)]
pub struct Lsa {
    /// The most frequent first.
    keys: Vec<String>,
    vectors: HashMap<String, Vector>,
}

impl Lsa {
    pub fn new(counts: &PairCounts) -> Self {
        let mut rows: Vec<_> = counts.rows().enumerate().collect();
        rows.sort_by_key(|(_, (_, count, _))| std::cmp::Reverse(*count));
        rows.truncate(MOST_TAGS);
        let places: HashMap<u32, usize> =
            rows.iter().enumerate().map(|(place, (number, _))| (*number as u32, place)).collect();
        // Each tag's row has length 1, and the diagonal, which says nothing, is left out.
        let cosines = |a: usize| {
            let (_, (_, count, partners)) = rows[a];
            let known = partners.iter().filter_map(|(partner, both)| Some((*places.get(partner)?, *both as f32)));
            known.map(|(b, both)| (a, b, both / (count as f32 * rows[b].1.1 as f32).sqrt())).collect::<Vec<_>>()
        };
        let cells: Vec<(usize, usize, f32)> = (0..rows.len()).flat_map(cosines).collect();
        let times = |basis: &[Vector]| {
            let mut product = vec![vec![0.0; RANK]; rows.len()];
            for (to, from, value) in cells.iter().flat_map(|&(a, b, value)| [(a, b, value), (b, a, value)]) {
                product[to].iter_mut().zip(&basis[from]).for_each(|(sum, each)| *sum += value * each);
            }
            product
        };
        let mut dice = blake3::Hasher::new().finalize_xof();
        let mut random = || {
            let mut bytes = [0; RANK];
            dice.fill(&mut bytes);
            bytes.map(|byte| f32::from(byte) - 127.5).to_vec()
        };
        let basis = (0..ROUNDS)
            .fold(rows.iter().map(|_| random()).collect(), |basis: Vec<Vector>, _| orthonormal(&times(&basis)));
        let keys: Vec<String> = rows.iter().map(|(_, (key, ..))| key.to_string()).collect();
        Self { vectors: keys.iter().cloned().zip(times(&basis).into_iter().map(unit)).collect(), keys }
    }

    /// The weighted sum of the words' vectors.
    pub fn topic<'a>(&self, words: impl Iterator<Item = (&'a str, f32)>) -> Vector {
        let mut topic = vec![0.0; RANK];
        for (vector, weight) in words.filter_map(|(key, weight)| Some((self.vectors.get(key)?, weight))) {
            topic.iter_mut().zip(vector).for_each(|(sum, each)| *sum += weight * each);
        }
        topic
    }

    /// The cosine of one of the topic's words with the others.
    pub fn fit(&self, key: &str, weight: f32, topic: &[f32]) -> f32 {
        let Some(vector) = self.vectors.get(key) else { return 0.0 };
        let others: Vector = topic.iter().zip(vector).map(|(all, own)| all - weight * own).collect();
        if dot(&others, &others) < 1e-6 { 0.0 } else { dot(vector, &unit(others)) }
    }

    pub fn near(&self, topic: &[f32]) -> Vec<&str> {
        let (topic, lexicon) = (unit(topic.to_vec()), saytag_common::starter::lexicon());
        let is_thing = |key: &str| {
            lexicon.get(key).is_some_and(|entry| !entry.name) && !is_offensive(key) && !is_function_word(key)
        };
        let near = self.keys.iter().map(String::as_str).filter(|key| dot(&self.vectors[*key], &topic) >= NEAR);
        near.filter(|key| is_thing(key) && words::get(key).visibility >= VISIBLE).collect()
    }
}

/// Makes the columns so, by Gram and Schmidt.
fn orthonormal(rows: &[Vector]) -> Vec<Vector> {
    let mut columns: Vec<Vector> = Vec::new();
    for at in 0..RANK {
        let mut column: Vector = rows.iter().map(|row| row[at]).collect();
        for earlier in &columns {
            let overlap = dot(&column, earlier);
            column.iter_mut().zip(earlier).for_each(|(value, each)| *value -= overlap * each);
        }
        columns.push(unit(column));
    }
    (0..rows.len()).map(|at| columns.iter().map(|column| column[at]).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_one_topic_are_near_and_others_are_not() {
        let lsa = Lsa::new(&saytag_common::starter::counts());
        let topic = lsa.topic([("beach", 1.0), ("sand", 1.0), ("guitar", 1.0), ("waves", 1.0)].into_iter());
        assert!(lsa.fit("sand", 1.0, &topic) > lsa.fit("guitar", 1.0, &topic) + 0.3);
        assert!(lsa.near(&lsa.topic([("beach", 1.0), ("sand", 1.0)].into_iter())).contains(&"ocean"));
    }
}
