//! How many photos carry a tag, or several.

mod pairs;
mod tag_sets;

pub use self::pairs::{DecodeError, PairCounts, Row, Support};
pub use self::tag_sets::TagSets;
use crate::Tag;

/// Two tags that have met, by their places in the question.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pair {
    pub places: (usize, usize),
    /// The photos that carry both.
    pub both: u32,
    /// The photos that carry at least one.
    pub either: u32,
}

impl Pair {
    /// Direct correlation (Eq. 4 of the speech-tagging paper).
    pub fn jaccard(&self) -> f32 {
        self.both as f32 / self.either as f32
    }
}

pub trait Counts {
    fn photos(&self) -> u32;

    /// The paper's n(w).
    fn count(&self, key: &str) -> u32;

    /// Every two different tags of `tags` that have met.
    fn pairs(&self, tags: &[&Tag]) -> Vec<Pair>;
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn sets(photos: &[&str]) -> TagSets {
        TagSets::new(photos.iter().map(|tags| tags.split(',')))
    }

    pub fn counts(photos: &[&str], support: u32) -> PairCounts {
        PairCounts::of(&sets(photos), Support { tag: support, pair: support })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_models_count_as_a_look_at_every_photo_does(photos in vec(vec("[a-f]", 0..6), 0..30), asked in vec("[a-g]", 0..8)) {
            let sets = TagSets::new(&photos);
            let carrying = |test: &dyn Fn(&Vec<String>) -> bool| photos.iter().filter(|photo| test(photo)).count() as u32;
            let mut expected = Vec::new();
            for (a, b) in (0..asked.len()).flat_map(|b| (0..b).map(move |a| (a, b))).filter(|&(a, b)| asked[a] != asked[b]) {
                let both = carrying(&|photo| photo.contains(&asked[a]) && photo.contains(&asked[b]));
                let either = carrying(&|photo| photo.contains(&asked[a]) || photo.contains(&asked[b]));
                expected.extend((both > 0).then_some((a, b, both, either)));
            }
            expected.sort_unstable();
            let tags: Vec<Tag> = asked.iter().map(Tag::new).collect();
            for model in [&sets as &dyn Counts, &PairCounts::of(&sets, Support { tag: 1, pair: 1 })] {
                let flatten = |&Pair { places: (a, b), both, either }| (a.min(b), a.max(b), both, either);
                let mut found: Vec<_> = model.pairs(&tags.iter().collect::<Vec<_>>()).iter().map(flatten).collect();
                found.sort_unstable();
                prop_assert_eq!(&found, &expected);
                prop_assert!(asked.iter().all(|key| model.count(key) == carrying(&|photo| photo.contains(key))));
            }
        }
    }

    #[test]
    fn a_sum_counts_as_one_collection_does_and_its_rows_make_it_again() {
        let (first, second) = (["rose,garden", "rose,bee"], ["rose,garden", "ant,garden"]);
        let sum = PairCounts::sum(&[&counts(&first, 1), &counts(&second, 1)]);
        assert_eq!(sum.encode(), counts(&[first, second].concat(), 1).encode());
        let mut rows: Vec<Row> =
            sum.rows().map(|(key, count, partners)| (key.into(), count, partners.into())).collect();
        assert_eq!(PairCounts::from_rows(4, rows.clone()).unwrap().encode(), sum.encode());
        rows.pop();
        assert!(PairCounts::from_rows(4, rows).is_none());
    }

    #[test]
    fn what_lacks_support_is_dropped() {
        let counts = counts(&["rose,garden", "rose", "garden,shed"], 2);
        assert_eq!(counts.keys().collect::<Vec<_>>(), ["garden", "rose"]);
        assert_eq!(counts.pairs(&[&Tag::new("rose"), &Tag::new("garden")]), []);
    }

    #[test]
    fn a_model_of_another_format_is_refused() {
        let mut bytes = counts(&["rose"], 1).encode();
        assert_eq!(PairCounts::decode(&bytes).unwrap().count("rose"), 1);
        bytes[0] += 1;
        std::assert_matches!(PairCounts::decode(&bytes), Err(DecodeError::Version(2)));
    }
}
