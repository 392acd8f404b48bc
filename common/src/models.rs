//! All that saytag knows about tags.

use std::sync::Arc;

use crate::Tag;
use crate::counts::{Counts, PairCounts, Support};
use crate::diffusion::{Diffusion, Kernel};
use crate::lexicon::Lexicon;
use crate::personal::Personal;
use crate::score::Weights;

pub struct Models {
    /// The global model.
    pub counts: Arc<PairCounts>,
    /// The local one.
    pub personal: Arc<Personal>,
    pub lexicon: Lexicon,
    pub weights: Weights,
    /// The paper's γ: the global model's share in the mix. `scripts/reproduce DATA tune` finds it again.
    pub gamma: f32,
    /// For indirect correlation: over the global and the local model.
    pub diffusion: Option<[Diffusion; 2]>,
}

impl Default for Models {
    fn default() -> Self {
        let (counts, personal, lexicon, weights) = Default::default();
        Self { counts, personal, lexicon, weights, gamma: 0.6, diffusion: None }
    }
}

impl Models {
    /// The starter's lexicon and the default weights, on these counts.
    pub fn new(counts: impl Into<Arc<PairCounts>>, personal: impl Into<Arc<Personal>>) -> Self {
        Self { counts: counts.into(), personal: personal.into(), lexicon: crate::starter::lexicon(), ..Self::default() }
    }

    /// Switches from direct to indirect correlation.
    pub fn diffuse(&mut self, kernel: Kernel) {
        let local = PairCounts::of(&self.personal.sets, Support { tag: 1, pair: 1 });
        self.diffusion = Some([&*self.counts, &local].map(|counts| Diffusion::new(counts, kernel)));
    }

    /// The correlation of every two of `tags` that have any, by their places: the global and the
    /// local one in these shares. `local` are the user's pairs.
    pub(crate) fn correlations(
        &self,
        tags: &[&Tag],
        shares: [f32; 2],
        local: impl IntoIterator<Item = ((usize, usize), f32)>,
    ) -> Vec<((usize, usize), f32)> {
        let mut found: Vec<_> =
            self.counts.pairs(tags).iter().map(|pair| (pair.places, shares[0] * pair.jaccard())).collect();
        let global = found.len();
        found.extend(local.into_iter().map(|(places, value)| (places, shares[1] * value)));
        for (diffusion, share) in self.diffusion.iter().flatten().zip(shares) {
            found.extend(diffusion.detours(tags).into_iter().map(|(places, value)| (places, share * value)));
        }
        if found.len() > global {
            found.iter_mut().for_each(|((a, b), _)| (*a, *b) = (*a.min(b), *a.max(b)));
            found.sort_by_key(|(places, _)| *places);
            found = found
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|each| each.1).sum()))
                .collect();
        }
        found
    }
}
