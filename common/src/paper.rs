//! The speech-tagging paper's own method, for lists that have no scores: the CM score (Eq. 8), the
//! mix of two models (section 7.2), and nulls by isolation (section 7.1).

use crate::branch_and_bound::{Strategy, Terms};
use crate::choose::SLOTS_AT_ONCE;
use crate::counts::Counts;
use crate::score::assemble;
use crate::{Models, Tag};

/// For each place in a list: breaks ties in favour of the recognizer's order.
const TIE: f32 = 1e-7;
/// Only a list that is empty, or whose words are all taken, ends up with its null.
const NULL: f32 = -1.0;

/// `scripts/reproduce DATA tune` finds α and τ again.
#[derive(Debug, Clone, Copy)]
pub struct Paper {
    /// The correlation score's share, against the membership score.
    pub alpha: f32,
    /// A tag whose correlations with the others are all lower is isolated.
    pub tau: f32,
    /// What it costs not to be the first of a list. The paper ignores the order.
    pub order: f32,
    pub strategy: Strategy,
}

impl Default for Paper {
    fn default() -> Self {
        Self { alpha: 0.5, tau: 0.002, order: 0.0, strategy: Strategy { papers_order: true, ..Strategy::default() } }
    }
}

pub type Sequence<'a> = Vec<Option<&'a Tag>>;

impl Paper {
    pub fn choose(&self, lists: &[Vec<Tag>], models: &Models) -> Vec<Option<Tag>> {
        let best: Sequence =
            lists.chunks(SLOTS_AT_ONCE).flat_map(|part| self.best(part, models, 1).swap_remove(0)).collect();
        self.pick_nulls(&best, models)
    }

    /// The `m` sequences with the highest CM scores.
    pub fn best<'a>(&self, lists: &'a [Vec<Tag>], models: &Models, m: usize) -> Vec<Sequence<'a>> {
        let shares = shares(models);
        let share_of_photos =
            |counts: &dyn Counts, tag: &Tag| counts.count(tag.key()) as f32 / counts.photos().max(1) as f32;
        let single = |(place, tag): (usize, &Tag)| {
            let membership = shares[0] * share_of_photos(&*models.counts, tag)
                + shares[1] * share_of_photos(&models.personal.sets, tag);
            (1.0 - self.alpha) * membership - self.order * place.min(1) as f32 - TIE * place as f32
        };
        let singles = Terms::new(lists.iter().map(|list| list.iter().enumerate().map(single).chain([NULL])));
        let tags: Vec<&Tag> = lists.iter().flatten().collect();
        let pairs = correlations(&tags, models).into_iter().map(|(places, value)| (places, self.alpha * value));
        let terms = assemble(singles, &tags, pairs);
        let words = |entries: Vec<usize>| {
            entries
                .iter()
                .zip(terms.lists())
                .zip(lists)
                .map(|((entry, range), list)| list.get(entry - range.start))
                .collect()
        };
        terms.best(m, self.strategy).into_iter().map(|sequence| words(sequence.entries)).collect()
    }

    /// Turns isolated tags into nulls. A tag with no company at all cannot be judged so, and stays.
    pub fn pick_nulls(&self, sequence: &[Option<&Tag>], models: &Models) -> Vec<Option<Tag>> {
        let tags: Vec<&Tag> = sequence.iter().flatten().copied().collect();
        let mut joined = vec![tags.len() == 1; tags.len()];
        for ((a, b), _) in correlations(&tags, models).into_iter().filter(|(_, value)| *value >= self.tau) {
            (joined[a], joined[b]) = (true, true);
        }
        let mut keep = (0..tags.len()).map(|at| (joined[at] || self.tau == 0.0) && !tags[..at].contains(&tags[at]));
        sequence
            .iter()
            .map(|tag| tag.filter(|_| keep.next() == Some(true)).map(|tag| models.personal.spell(tag)))
            .collect()
    }
}

fn correlations(tags: &[&Tag], models: &Models) -> Vec<((usize, usize), f32)> {
    let local = models.personal.sets.pairs(tags).into_iter().map(|pair| (pair.places, pair.jaccard()));
    models.correlations(tags, shares(models), local)
}

fn shares(models: &Models) -> [f32; 2] {
    if models.personal.sets.photos() == 0 { [1.0, 0.0] } else { [models.gamma, 1.0 - models.gamma] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::tests::{counts, sets};

    fn chosen(lists: &[&str], models: &Models) -> Vec<String> {
        let lists: Vec<Vec<Tag>> = lists.iter().map(|list| list.split_whitespace().map(Tag::new).collect()).collect();
        Paper::default().choose(&lists, models).into_iter().map(|tag| tag.map_or("null".into(), String::from)).collect()
    }

    #[test]
    fn correlated_words_are_chosen_and_isolated_ones_become_nulls() {
        let models = Models { counts: counts(&["rose,garden", "nose", "nose", "sad"], 1).into(), ..Models::default() };
        assert_eq!(
            chosen(&["nose rose", "pardon garden", "sad", "", "rose"], &models)[1..4],
            ["garden", "null", "null"]
        );
        assert_eq!(chosen(&["nose rose", "pardon garden"], &models), ["rose", "garden"]);
        assert_eq!(chosen(&["Zed zest"], &models), ["Zed"]);
    }

    #[test]
    fn gamma_weighs_the_global_model_against_the_users() {
        let mut models = Models { counts: counts(&["nose,face"], 1).into(), ..Models::default() };
        models.personal = crate::personal::Personal::of_sets(sets(&["rose,vase"])).into();
        for (gamma, expected) in [(0.9, ["nose", "face"]), (0.1, ["rose", "vase"])] {
            models.gamma = gamma;
            assert_eq!(chosen(&["nose rose", "face vase"], &models), expected);
        }
    }
}
