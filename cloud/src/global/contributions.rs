//! What users give to the global model, under the rule of privacy.
//!
//! A set of tags counts only if [`CONTRIBUTORS`] have it. Every number here is made from such sets
//! alone, so a rarer tag or pair leaves no trace: not in a count, the total, or the model's version.

use std::collections::{HashMap, HashSet};

use saytag_common::counts::{PairCounts, TagSets};

use super::Shots;
use super::index::Index;

const CONTRIBUTORS: u32 = 5;
/// A contributor's photos weigh so little that no tag of theirs adds more than this to its count.
/// One weight for all their photos keeps the counts of different sets consistent.
const CAP: f32 = 10.0;
/// The total of photos is estimated from the tags that count, since the true one could give away the others.
const TAGS_OF_A_PHOTO: u32 = 3;

/// A team.
#[derive(Default)]
pub struct Contributor<'a> {
    /// Of each member.
    pub shots: Vec<&'a Shots>,
    /// The keys that any member knows as a person's name.
    pub people: HashSet<&'a str>,
}

#[derive(Default)]
pub struct Contributions {
    pub(super) index: Index,
    pub(super) counts: PairCounts,
    /// For each photo. A contributor's photos are together.
    owners: Vec<u32>,
    weights: Vec<f32>,
}

/// The photos of one set of tags so far.
#[derive(Default, Clone, PartialEq)]
struct Tally {
    contributors: u32,
    last: u32,
    weight: f64,
}

impl Tally {
    fn total(self) -> u32 {
        if self.contributors >= CONTRIBUTORS { (self.weight.round() as u32).max(1) } else { 0 }
    }
}

impl Contributions {
    pub fn new(contributors: &[Contributor]) -> Self {
        let mut holders: HashMap<&str, u32> = HashMap::new();
        for team in contributors {
            let keys: HashSet<&str> = team.shots.iter().flat_map(|shots| shots.keys()).collect();
            keys.difference(&team.people).for_each(|key| *holders.entry(key).or_default() += 1);
        }
        let (mut all, mut sets) = (Self::default(), TagSets::default());
        for (owner, team) in (0..).zip(contributors) {
            let (mut shared, mut seen) = (Vec::new(), HashSet::new());
            for shots in &team.shots {
                let is_public = |key| !team.people.contains(key) && holders[key] >= CONTRIBUTORS;
                let number = |key| is_public(key).then(|| sets.number(key));
                let numbers: Vec<Option<u32>> = shots.keys().map(number).collect();
                for (shot, places) in shots.iter() {
                    shared.clear();
                    shared.extend(places.iter().filter_map(|&place| numbers[place as usize]));
                    if !shared.is_empty() && (team.shots.len() == 1 || seen.insert((shot, shared.clone()))) {
                        sets.push_numbers(&shared);
                        all.owners.push(owner);
                    }
                }
            }
        }
        all.weights = vec![1.0; contributors.len()];
        let owner = |photo: &u32| all.owners[*photo as usize] as usize;
        for own in sets.keys().flat_map(|key| sets.photos_of(key).chunk_by(|a, b| owner(a) == owner(b))) {
            let weight = &mut all.weights[owner(&own[0])];
            *weight = weight.min(CAP / own.len() as f32);
        }
        let counts: Vec<u32> = sets.keys().map(|key| all.count(sets.photos_of(key))).collect();
        let photos = counts.iter().copied().fold(counts.iter().sum::<u32>() / TAGS_OF_A_PHOTO, u32::max);
        all.counts =
            PairCounts::tallied(&sets, photos, |tally, photo| all.add(tally, photo), |tally: Tally, _| tally.total());
        Self { index: Index::new(sets), ..all }
    }

    fn add(&self, tally: &mut Tally, photo: u32) {
        let owner = self.owners[photo as usize];
        tally.contributors += u32::from(tally.contributors == 0 || tally.last != owner);
        tally.last = owner;
        tally.weight += f64::from(self.weights[owner as usize]);
    }

    pub(super) fn count(&self, photos: &[u32]) -> u32 {
        let mut tally = Tally::default();
        photos.iter().for_each(|&photo| self.add(&mut tally, photo));
        tally.total()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use saytag_common::Tag;
    use saytag_common::counts::Counts;
    use saytag_common::profile::ShotKey;

    use super::*;

    /// Each user is a team, each string a photo, and each letter a tag.
    fn contributed(users: &[Vec<String>]) -> Contributions {
        let shots = |photos: &Vec<String>| {
            Shots::new((0..).zip(photos).map(|(at, tags)| (ShotKey([at; 4]), tags.chars().map(Tag::new).collect())))
        };
        let users: Vec<Shots> = users.iter().map(shots).collect();
        let teams = users.iter().map(|shots| Contributor { shots: vec![shots], ..Contributor::default() });
        Contributions::new(&teams.collect::<Vec<_>>())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_tag_of_four_users_changes_no_byte(users in vec(vec("[a-e]{1,4}", 1..20), 5..9), times in 1..30usize) {
            let mut with_secret = users.clone();
            for photos in &mut with_secret[..4] {
                photos[0].push('z');
                photos.extend(std::iter::repeat_n("z".to_owned(), times));
            }
            prop_assert_eq!(contributed(&with_secret).counts.encode(), contributed(&users).counts.encode());
            with_secret[4].push("z".into());
            prop_assert!(contributed(&with_secret).counts.count("z") > 0);
        }
    }

    #[test]
    fn a_pair_or_triple_of_shared_tags_needs_five_of_its_own_and_a_flood_is_capped() {
        let mut users = vec![vec!["ab".to_owned(), "bc".into(), "d".into()]; 5];
        users[0].extend(std::iter::repeat_n("abcd".to_owned(), 100_000));
        let all = contributed(&users);
        let tags = ["a", "b", "d"].map(Tag::new);
        assert_eq!(all.counts.pairs(&tags.each_ref()).iter().map(|pair| pair.places).collect::<Vec<_>>(), [(0, 1)]);
        assert_eq!(all.count(&all.index.narrow(&all.index.with_both("a", "b"), "c")), 0);
        assert_eq!(all.counts.count("d"), 4 + CAP as u32);
    }
}
