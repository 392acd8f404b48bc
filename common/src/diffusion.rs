//! Indirect correlation (section 5.2 of the speech-tagging paper): tags that meet through others.
//!
//! The paper's A is a sum of powers of the matrix B of direct correlations, which is dense from the
//! second power on. Here each tag keeps its strongest neighbours only, and A is worked out for just
//! the tags that are asked about. It is divided by λ, so that its first term is B and one threshold
//! serves both methods.

use std::collections::HashMap;

use crate::Tag;
use crate::counts::PairCounts;

const NEIGHBOURS: usize = 48;
/// The paper's λ: what each further step of a path costs.
const DECAY: f32 = 0.5;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Kernel {
    /// A path of k steps weighs λ^k / k!.
    #[default]
    Exponential,
    /// λ^k.
    VonNeumann,
}

type Row = Vec<(u32, f32)>;

pub struct Diffusion {
    numbers: HashMap<String, usize>,
    rows: Vec<Row>,
    /// Of paths of two and of three steps: the paper's m is 3.
    weights: [f32; 2],
}

impl Diffusion {
    pub fn new(counts: &PairCounts, kernel: Kernel) -> Self {
        let numbers: HashMap<String, usize> = counts.keys().map(str::to_owned).zip(0..).collect();
        let mut rows = vec![Row::new(); numbers.len()];
        for pair in counts.all_pairs() {
            let (a, b) = pair.places;
            for (from, to) in [(a, b), (b, a)] {
                rows[from].push((to as u32, pair.jaccard()));
                if rows[from].len() == 4 * NEIGHBOURS {
                    keep_strongest(&mut rows[from]);
                }
            }
        }
        rows.iter_mut().for_each(keep_strongest);
        let weights = match kernel {
            Kernel::Exponential => [DECAY / 2.0, DECAY * DECAY / 6.0],
            Kernel::VonNeumann => [DECAY, DECAY * DECAY],
        };
        Self { numbers, rows, weights }
    }

    /// What the paths of more than one step add to the correlation of every two of `tags`.
    pub fn detours(&self, tags: &[&Tag]) -> Vec<((usize, usize), f32)> {
        let known: Vec<(usize, usize)> =
            tags.iter().enumerate().filter_map(|(place, tag)| Some((place, *self.numbers.get(tag.key())?))).collect();
        // How well each tag is reached from the current one in one or two steps, with the paths' weights.
        let mut reach = vec![0.0; self.rows.len()];
        let (mut found, mut touched) = (Vec::new(), Vec::new());
        for (at, &(place_a, a)) in known.iter().enumerate() {
            for &(middle, first) in &self.rows[a] {
                let further =
                    self.rows[middle as usize].iter().map(|&(next, second)| (next, self.weights[1] * first * second));
                for (tag, weight) in further.chain([(middle, self.weights[0] * first)]) {
                    reach[tag as usize] += weight;
                    touched.push(tag);
                }
            }
            for &(place_b, b) in known[at + 1..].iter().filter(|&&(_, b)| b != a) {
                let value: f32 = self.rows[b].iter().map(|&(tag, last)| reach[tag as usize] * last).sum();
                found.extend((value > 0.0).then_some(((place_a, place_b), value)));
            }
            touched.drain(..).for_each(|tag| reach[tag as usize] = 0.0);
        }
        found
    }
}

fn keep_strongest(row: &mut Row) {
    row.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    row.truncate(NEIGHBOURS);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::tests::counts;

    #[test]
    fn tags_that_never_met_are_joined_by_the_powers_of_the_matrix() {
        // A chain with the correlations 1/2, 1/3 and 1/2.
        let counts = counts(&["beach,sand", "sand,ocean", "ocean,ship"], 1);
        let tags = ["beach", "ocean", "ship"].map(Tag::new);
        for (kernel, [two, three]) in [(Kernel::Exponential, [0.25, 0.25 / 6.0]), (Kernel::VonNeumann, [0.5, 0.25])] {
            let found = Diffusion::new(&counts, kernel).detours(&tags.each_ref());
            let expected = [((0, 1), two / 6.0), ((0, 2), three / 12.0), ((1, 2), three * (1.0 / 8.0 + 1.0 / 18.0))];
            assert_eq!(found.len(), 3);
            for (found, expected) in found.iter().zip(expected) {
                assert!(found.0 == expected.0 && (found.1 - expected.1).abs() < 1e-6, "{found:?} {expected:?}");
            }
        }
    }
}
