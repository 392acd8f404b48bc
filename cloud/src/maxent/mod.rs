//! The probability that a photo has all of some tags, by maximum entropy (section 4 of the
//! speech-tagging paper), and rescoring with it.

mod solver;
mod tally;

use std::collections::HashMap;

use saytag_common::choose::{Rescoring, SLOTS_AT_ONCE, choose_with};
use saytag_common::counts::Counts;
use saytag_common::hints::Hints;
use saytag_common::paper::{Paper, Sequence};
use saytag_common::{Candidate, Models, Slot, Tag};

use self::solver::{MOST_TAGS, Unsolvable, solve};
use self::tally::{Id, Tally};
use crate::global::Global;

/// Far below what could change the order of two sequences.
const TOLERANCE: f64 = 0.01;
/// Lets the search for the M best weigh the order about as the rescoring does.
const CM_PER_NAT: f32 = 0.004;

/// One is made for each question, and remembers what it has counted.
pub struct MaxEnt<'a> {
    tally: Tally<'a>,
    photos: f64,
    /// The share of them that is not the starter's. From its pairs alone, rescoring gains nothing.
    in_sets: f32,
    associations: HashMap<Vec<Id>, f64>,
    pub tuning: Tuning,
}

/// `scripts/reproduce DATA tune` finds `order` again, and `scripts/bench DATA fit-cloud` `association`.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    /// The paper's M: so many sequences are rescored.
    pub m: usize,
    /// A set of several tags is a constraint if so many photos have it.
    pub support: u32,
    /// Lidstone's smoothing, as a number of imagined photos that have each tag by the toss of a coin.
    /// The paper's λ|V|^K overflows, and its estimates for different sets contradict each other.
    pub smoothing: f64,
    /// For lists without scores, a word's place stands in for the acoustic term: any but the first
    /// costs so many nats. Zero gives the paper's own method.
    pub order: f64,
    /// For lists with scores: what a nat of association counts for. It is added to the terms for
    /// pairs, which does better than taking their place.
    pub association: f32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { m: 10, support: 3, smoothing: 0.1, order: 2.0, association: 0.7 }
    }
}

/// Two places in a sequence, and the logarithm of how much likelier their tags are together than apart.
type Link = ((usize, usize), f64);

impl<'a> MaxEnt<'a> {
    pub fn new(global: &'a Global, tuning: Tuning) -> Self {
        let in_sets = 1.0 - global.starter.photos() as f32 / global.photos().max(1) as f32;
        Self {
            tally: Tally::new(global),
            photos: global.photos().into(),
            in_sets,
            associations: HashMap::new(),
            tuning,
        }
    }

    /// The paper's ME score, as a natural logarithm.
    pub fn log_probability(&mut self, tags: &[&'a Tag]) -> f64 {
        let ids = self.tally.ids(tags);
        self.log_association(&ids) + ids.iter().map(|&id| self.log_alone(id)).sum::<f64>()
    }

    fn log_alone(&self, id: Id) -> f64 {
        self.known(self.tally.single(id).into(), 1).ln()
    }

    /// How much likelier the tags are together than if they were independent.
    ///
    /// Tags that no constraint joins are independent, so each component is solved by itself. One
    /// that would outgrow [`MOST_TAGS`] is cut at its weakest pairs, and the strongest of the cut
    /// pairs joins the parts again, as in a tree.
    fn log_association(&mut self, ids: &[Id]) -> f64 {
        if let Some(&known) = self.associations.get(ids) {
            return known;
        }
        let mut links: Vec<Link> = Vec::new();
        for (a, b) in places_of_pairs(ids.len()) {
            let both = self.tally.pair(ids[a], ids[b]).both;
            let lift = self.known(both.into(), 2).ln() - self.log_alone(ids[a]) - self.log_alone(ids[b]);
            links.extend((both >= self.tuning.support).then_some(((a, b), lift)));
        }
        links.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));

        let mut component_of: Vec<usize> = (0..ids.len()).collect();
        let (inner, cut): (Vec<Link>, Vec<Link>) =
            links.into_iter().partition(|link| join(&mut component_of, link, MOST_TAGS));
        let mut association = 0.0;
        for name in 0..ids.len() {
            let component: Vec<Id> =
                (0..ids.len()).filter(|&place| component_of[place] == name).map(|place| ids[place]).collect();
            let links: Vec<Link> = inner.iter().copied().filter(|((a, _), _)| component_of[*a] == name).collect();
            // A tree is its own answer. It also serves where counts contradict each other, as
            // those from several sources can.
            let solved = (links.len() >= component.len().max(1)).then(|| self.solve(&component).ok()).flatten();
            association += match solved.filter(|together| *together > 0.0) {
                Some(together) => together.ln() - component.iter().map(|&id| self.log_alone(id)).sum::<f64>(),
                None => tree((0..ids.len()).collect(), &links),
            };
        }
        association += tree(component_of, &cut);
        *self.associations.entry(ids.to_vec()).or_insert(association)
    }

    fn solve(&mut self, ids: &[Id]) -> Result<f64, Unsolvable> {
        let mut known = vec![Some(1.0)];
        for set in 1..1usize << ids.len() {
            let places = || (0..ids.len()).filter(|place| set & 1 << place != 0);
            let counts = places().all(|place| known[set ^ 1 << place].is_some()).then(|| {
                match places().map(|place| ids[place]).collect::<Vec<_>>()[..] {
                    [id] => (u32::MAX, self.tally.single(id).into()),
                    [a, b] => (self.tally.pair(a, b).both, self.tally.pair(a, b).both.into()),
                    ref several => self.tally.several(several),
                }
            });
            let supported = counts.filter(|(photos, _)| *photos >= self.tuning.support);
            known.push(supported.map(|(_, count)| self.known(count, set.count_ones())));
        }
        known[known.len() - 1].map_or_else(|| Ok(solve(&known, TOLERANCE)?[known.len() - 1]), Ok)
    }

    /// Eq. 2, for a set of `size` tags that `count` photos have.
    fn known(&self, count: f64, size: u32) -> f64 {
        (count + self.tuning.smoothing / f64::from(1 << size)) / (self.photos + self.tuning.smoothing)
    }

    /// The place of the likeliest sequence. Those with more nulls than the first do not compete.
    pub fn likeliest(&mut self, lists: &[Vec<Tag>], sequences: &[Sequence<'a>]) -> Option<usize> {
        let tags: Vec<Vec<&Tag>> =
            sequences.iter().map(|sequence| sequence.iter().flatten().copied().collect()).collect();
        let lateness = |sequence: &Sequence| -> f64 {
            let places =
                sequence.iter().zip(lists).filter_map(|(word, list)| list.iter().position(|each| Some(each) == *word));
            places.filter(|&place| place > 0).count() as f64
        };
        let whole = tags.iter().enumerate().filter(|(_, each)| each.len() >= tags[0].len());
        whole
            .map(|(place, tags)| (place, self.tuning.order * lateness(&sequences[place]) - self.log_probability(tags)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(place, _)| place)
    }

    /// The paper's Figure 4: the M best by the CM score, the likeliest of those, and its nulls.
    pub fn choose(&mut self, lists: &'a [Vec<Tag>], paper: &Paper, models: &Models) -> Vec<Option<Tag>> {
        let search = Paper { order: paper.order + CM_PER_NAT * self.tuning.order as f32, ..*paper };
        let best_of = |part: &'a [Vec<Tag>]| {
            let mut sequences = search.best(part, models, self.tuning.m);
            self.likeliest(part, &sequences).map(|best| sequences.swap_remove(best)).unwrap_or_default()
        };
        let mut tags = paper.pick_nulls(&lists.chunks(SLOTS_AT_ONCE).flat_map(best_of).collect::<Sequence>(), models);
        // Where the order counts, an isolated word gives way to the recognizer's first, not to a null.
        for at in (0..tags.len()).filter(|_| self.tuning.order > 0.0) {
            let first = lists[at].first().map(|first| models.personal.spell(first));
            if tags[at].is_none() && !tags.contains(&first) {
                tags[at] = first;
            }
        }
        tags
    }

    /// For lists with scores. The acoustic term, the user's own model and the rule for nulls stay as on the edge.
    pub fn rescore(&mut self, lists: &'a [Vec<Candidate>], hints: &Hints, models: &Models) -> Vec<Slot> {
        let (m, weight) = (self.tuning.m, self.tuning.association * self.in_sets);
        let mut gain = |tags: &[&'a Tag]| {
            let ids = self.tally.ids(tags);
            weight * self.log_association(&ids) as f32
        };
        choose_with(lists, hints, models, Some(Rescoring { m, gain: &mut gain }))
    }
}

fn places_of_pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|b| (0..b).map(move |a| (a, b)))
}

/// The sum of the first links that join the components without a loop.
fn tree(mut component_of: Vec<usize>, links: &[Link]) -> f64 {
    let is_bridge =
        |link: &&Link| component_of[link.0.0] != component_of[link.0.1] && join(&mut component_of, link, usize::MAX);
    links.iter().filter(is_bridge).map(|(_, lift)| lift).sum()
}

/// Makes one component of a link's two, unless it would have more than `most` tags.
fn join(component_of: &mut [usize], &((a, b), _): &Link, most: usize) -> bool {
    let (a, b) = (component_of[a], component_of[b]);
    let fits = component_of.iter().filter(|&&each| each == a || each == b).count() <= most;
    component_of.iter_mut().filter(|each| fits && **each == b).for_each(|each| *each = a);
    fits
}

#[cfg(test)]
mod tests {
    use saytag_common::counts::{Support, TagSets};

    use super::*;

    fn global(photos: &[(&str, usize)]) -> Global {
        let sets = photos.iter().flat_map(|&(tags, times)| std::iter::repeat_n(tags.chars().map(String::from), times));
        Global::of_public(TagSets::new(sets), Support { tag: 1, pair: 1 })
    }

    fn probability(photos: &[(&str, usize)], tags: &str) -> f64 {
        let (global, tags): (_, Vec<Tag>) = (global(photos), tags.chars().map(Tag::new).collect());
        MaxEnt::new(&global, Tuning { smoothing: 1e-6, ..Tuning::default() })
            .log_probability(&tags.iter().collect::<Vec<_>>())
            .exp()
    }

    #[track_caller]
    fn assert_near(found: f64, expected: f64) {
        assert!((found / expected - 1.0).abs() < 0.02, "{found} for {expected}");
    }

    #[test]
    fn a_supported_set_has_its_share_and_others_follow_from_their_parts() {
        let photos = [("abc", 10), ("ab", 10), ("cd", 20), ("e", 38), ("ae", 2), ("", 20)];
        assert_near(probability(&photos, "abc"), 0.1);
        // The chain b - c - d, and a pair below the support, which counts as independent.
        assert_near(probability(&photos, "bcd"), 0.1 * 0.2 / 0.3);
        assert_near(probability(&photos, "ae"), 0.22 * 0.4);
        assert!(probability(&photos, "az") > 0.0);
    }

    #[test]
    fn the_likeliest_of_the_m_best_wins_where_pairs_alone_would_mislead() {
        // The pairs with x are stronger than those with c, but a, b and x are seldom all together.
        let global = global(&[("abc", 12), ("abx", 3), ("ax", 40), ("bx", 40), ("y", 50)]);
        let models = Models { counts: global.counts.clone(), ..Models::default() };
        let lists: Vec<Vec<Tag>> =
            ["a", "b", "xc", "qy"].iter().map(|list| list.chars().map(Tag::new).collect()).collect();
        let text =
            |tags: Vec<Option<Tag>>| tags.iter().map(|tag| tag.as_ref().map_or("-", Tag::key)).collect::<String>();
        let by_maxent = |order| {
            text(MaxEnt::new(&global, Tuning { order, ..Tuning::default() }).choose(&lists, &Paper::default(), &models))
        };
        assert_eq!(
            [text(Paper::default().choose(&lists, &models)), by_maxent(0.0), by_maxent(1.0)],
            ["abx-", "abc-", "abcq"]
        );
    }

    #[test]
    fn a_component_that_is_too_large_is_cut_and_is_exact_for_a_chain() {
        let letters = "abcdefghijklmn";
        let links: Vec<(&str, usize)> = (0..13).map(|at| (&letters[at..at + 2], 10)).collect();
        assert_near(probability(&links, letters), 10.0 / 130.0 * 0.5f64.powi(12));
    }
}
