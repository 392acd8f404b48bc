//! The CM score (Eq. 8 of the speech-tagging paper) with an acoustic term: a term for each tag,
//! and a term for each pair. Terms are in the units of a natural log-probability.

use crate::branch_and_bound::Terms;
use crate::counts::Counts;
use crate::hints::{Hint, Hints};
use crate::{Candidate, Models, Tag};

/// `scripts/bench DATA fit` finds these again.
#[derive(Debug, Clone, Copy)]
pub struct Weights {
    /// Of the recognizer's log-probability.
    pub acoustic: f32,
    /// Of the probability itself, which lets a clear word stand against any prior.
    pub clarity: f32,
    /// Of the logarithm of one more than the tag's count: the paper's membership score.
    pub membership: f32,
    /// For being in the lexicon.
    pub word: f32,
    /// Of the lexicon's rarity. It takes back Whisper's own taste for the words of everyday text.
    pub rarity: f32,
    pub inflected: f32,
    /// For one or two letters, which are mostly scraps of a longer word.
    pub scrap: f32,
    /// For each letter, up to [`LONG_WORD`]: a long word is rarely heard by chance.
    pub letter: f32,
    /// For a tag of several words.
    pub phrase: f32,
    /// Of the direct correlation of two tags, on the scale of [`Models::pair_term`].
    pub correlation: f32,
    /// Of the two parts of a [`Hint`].
    pub moment: f32,
    pub picture: f32,
    /// The term of a null.
    pub null: f32,
    /// What the null gains from a list that holds little of the recognizer's probability.
    pub unlisted: f32,
}

const LONG_WORD: usize = 10;
const USUAL_LETTERS: f32 = 7.0;
/// Assumed for what the lexicon lacks.
const USUAL_RARITY: f32 = 16.0;
/// The weights are fitted on about so many photos. A larger model's counts are scaled down to that.
const FITTED_PHOTOS: f32 = 40_000.0;
/// Keeps one tag out of two slots; finite, so that the bounds stay numbers.
const TWICE: f32 = -1000.0;

impl Default for Weights {
    fn default() -> Self {
        Self {
            acoustic: 0.81,
            clarity: 0.33,
            membership: 0.12,
            word: 0.81,
            rarity: 0.2,
            inflected: 0.07,
            scrap: -0.82,
            letter: 0.23,
            phrase: 2.75,
            correlation: 1.2,
            moment: 0.26,
            picture: 0.75,
            null: 2.19,
            unlisted: 1.28,
        }
    }
}

impl Models {
    /// How likely a tag is before anything is heard.
    pub fn prior(&self, key: &str) -> f32 {
        let weights = &self.weights;
        let when = |condition: bool, weight: f32| if condition { weight } else { 0.0 };
        weights.membership * self.familiarity(key).ln_1p()
            + self.lexicon.get(key).map_or(weights.rarity * USUAL_RARITY, |entry| {
                weights.word + weights.rarity * f32::from(entry.rarity) + when(entry.inflected, weights.inflected)
            })
            + when(key.len() < 3, weights.scrap)
            + weights.letter * key.len().min(LONG_WORD) as f32
            + when(key.contains(' '), weights.phrase)
    }

    /// The paper's mix of the global and the local share of photos, as a global count.
    pub fn familiarity(&self, key: &str) -> f32 {
        self.global_count(key) + self.personal.share(key) * self.local_odds() * self.photos()
    }

    /// Those that [`Self::familiarity`] is a count of.
    pub fn photos(&self) -> f32 {
        FITTED_PHOTOS.min(self.counts.photos() as f32)
    }

    pub fn global_count(&self, key: &str) -> f32 {
        self.counts.count(key) as f32 * (FITTED_PHOTOS / self.counts.photos() as f32).min(1.0)
    }

    fn local_odds(&self) -> f32 {
        (1.0 - self.gamma) / self.gamma.max(0.01)
    }

    /// The prior of a usual word that no corpus has, if it is in the lexicon or not.
    pub fn usual_prior(&self, in_lexicon: bool) -> f32 {
        self.weights.rarity * USUAL_RARITY
            + self.weights.letter * USUAL_LETTERS
            + if in_lexicon { self.weights.word } else { 0.0 }
    }

    /// The term of one candidate.
    fn term(&self, candidate: &Candidate, hint: Hint) -> f32 {
        let Weights { acoustic, clarity, moment, picture, .. } = self.weights;
        let sound = acoustic * candidate.log_prob + clarity * candidate.log_prob.exp();
        sound + self.prior(candidate.tag.key()) + moment * hint.moment + picture * hint.picture
    }

    fn null_term(&self, list: &[Candidate]) -> f32 {
        let listed: f32 = list.iter().map(|each| each.log_prob.exp()).sum();
        self.weights.null - self.weights.unlisted * listed.clamp(1e-3, 1.0).ln()
    }

    /// The terms of all candidates. Each list gets one more entry, at its end, for the null.
    pub fn terms(&self, lists: &[Vec<Candidate>], hints: &Hints) -> Terms {
        let term = |each: &Candidate| self.term(each, hints.get(&each.tag));
        let singles = lists.iter().map(|list| list.iter().map(term).chain([self.null_term(list)]));
        let tags: Vec<&Tag> = lists.iter().flatten().map(|each| &each.tag).collect();
        let correlations = self.correlations(&tags, [1.0, self.local_odds()], self.personal.correlations(&tags));
        let pairs = correlations.into_iter().map(|(places, value)| (places, self.pair_term(value, lists.len())));
        assemble(Terms::new(singles), &tags, pairs)
    }

    /// The partners of a tag repeat each other's evidence, so each counts for less in a longer memo.
    fn pair_term(&self, correlation: f32, slots: usize) -> f32 {
        self.weights.correlation * strength(correlation) / (slots.max(2) as f32 - 1.0).sqrt()
    }
}

/// Most correlations are below 0.01, so they count by their logarithm.
pub fn strength(correlation: f32) -> f32 {
    (300.0 * correlation).ln_1p()
}

/// Adds the pairs, by their places in `tags`, to lists that each end in a null.
pub(crate) fn assemble(mut terms: Terms, tags: &[&Tag], pairs: impl Iterator<Item = ((usize, usize), f32)>) -> Terms {
    let entries: Vec<usize> = terms.lists().iter().flat_map(|list| list.start..list.end - 1).collect();
    pairs.for_each(|((a, b), term)| terms.set_pair(entries[a], entries[b], term));
    let mut by_key: Vec<(&str, usize)> = tags.iter().map(|tag| tag.key()).zip(entries).collect();
    by_key.sort_unstable();
    for same in by_key.chunk_by(|a, b| a.0 == b.0) {
        for (at, &(_, a)) in same.iter().enumerate() {
            same[..at].iter().for_each(|&(_, b)| terms.set_pair(a, b, TWICE));
        }
    }
    terms
}
