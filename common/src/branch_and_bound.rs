//! The M best ways to take one entry from each list (section 6 of the speech-tagging paper).
//!
//! A sequence scores the sum of a term for each entry and a term for each pair of entries. The
//! search goes depth first, which needs no queue. It is exact unless it outruns [`MOST_NODES`].

use std::ops::Range;

/// Lists that are nearly all ties defeat any bound. The search then stops with the best so far.
const MOST_NODES: usize = 20_000;
/// Rounds of balancing the bound. One makes it valid, and each further one tighter.
const SWEEPS: usize = 5;

/// The terms of a score. Entries are numbered through all lists, in order.
#[derive(Debug, Clone)]
pub struct Terms {
    lists: Vec<Range<usize>>,
    single: Vec<f32>,
    /// A symmetric square table.
    pair: Vec<f32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sequence {
    /// The entry taken from each list.
    pub entries: Vec<usize>,
    pub score: f32,
}

/// How to search.
#[derive(Debug, Clone, Copy)]
pub struct Strategy {
    /// The paper's N_leaf: the search stops after so many whole sequences.
    pub leaves: usize,
    /// Go on with the list that the paper would (its Figure 9), not with the one of the highest hope.
    pub papers_order: bool,
}

impl Default for Strategy {
    fn default() -> Self {
        Self { leaves: usize::MAX, papers_order: false }
    }
}

impl Terms {
    /// Takes each list's terms for single entries. Every pair starts at zero.
    pub fn new(lists: impl IntoIterator<Item = impl IntoIterator<Item = f32>>) -> Self {
        let mut single = Vec::new();
        let mut append = |list| {
            let start = single.len();
            single.extend(list);
            start..single.len()
        };
        let lists = lists.into_iter().map(&mut append).collect();
        Self { lists, pair: vec![0.0; single.len().pow(2)], single }
    }

    pub fn set_pair(&mut self, a: usize, b: usize, term: f32) {
        let size = self.single.len();
        self.pair[a * size + b] = term;
        self.pair[b * size + a] = term;
    }

    pub fn list(&self, list: usize) -> Range<usize> {
        self.lists[list].clone()
    }

    pub fn lists(&self) -> &[Range<usize>] {
        &self.lists
    }

    pub fn single(&self, entry: usize) -> f32 {
        self.single[entry]
    }

    /// The terms that `entry` shares with each entry.
    pub fn pairs(&self, entry: usize) -> &[f32] {
        &self.pair[entry * self.single.len()..][..self.single.len()]
    }

    /// The `m` sequences with the highest scores, best first.
    pub fn best(&self, m: usize, strategy: Strategy) -> Vec<Sequence> {
        if m == 0 || self.lists.iter().any(Range::is_empty) {
            return Vec::new();
        }
        let mut search = Search::new(self, m, strategy);
        search.branch(0, 0.0);
        search.best
    }
}

/// The bound. Every pair's term is covered by two *shares*, one held by each of its entries. An
/// entry's *hope* is its own term, its pairs with the entries already taken, and its shares towards
/// the open lists. No completion can add more than the highest hope of each open list.
///
/// The paper covers a pair by the best pair of its two lists, however unlikely those two words are.
/// Here the shares are balanced between the lists (max-product message passing, by Globerson and
/// Jaakkola), which leaves a small part of the nodes.
struct Search<'a> {
    terms: &'a Terms,
    m: usize,
    /// Its `leaves` count down.
    strategy: Strategy,
    /// For each list, the share that each entry holds towards it.
    shares: Vec<Vec<f32>>,
    /// The hopes at each depth.
    hopes: Vec<Vec<f32>>,
    /// The lists, in the order of their branching; those from the current depth on are open.
    order: Vec<usize>,
    taken: Vec<usize>,
    best: Vec<Sequence>,
    nodes: usize,
}

impl<'a> Search<'a> {
    fn new(terms: &'a Terms, m: usize, strategy: Strategy) -> Self {
        let mut hopes = terms.single.clone();
        let mut shares = vec![vec![0.0; hopes.len()]; terms.lists.len()];
        let mut offers = vec![0.0; hopes.len()];
        let edges = (0..terms.lists.len()).flat_map(|a| (0..a).map(move |b| [(a, b), (b, a)]));
        for both_ways in std::iter::repeat_n(edges, SWEEPS).flatten() {
            for (list, other) in both_ways {
                terms.list(list).for_each(|entry| hopes[entry] -= shares[other][entry]);
            }
            for (list, other) in both_ways {
                let offers = &mut offers[terms.list(list)];
                offers.fill(f32::MIN);
                for partner in terms.list(other) {
                    let (pairs, hope) = (&terms.pairs(partner)[terms.list(list)], hopes[partner]);
                    offers.iter_mut().zip(pairs).for_each(|(offer, pair)| *offer = higher(*offer, pair + hope));
                }
            }
            for (list, other) in both_ways {
                for entry in terms.list(list) {
                    shares[other][entry] = (offers[entry] - hopes[entry]) / 2.0;
                    hopes[entry] += shares[other][entry];
                }
            }
        }
        let depth = terms.lists.len();
        let (order, taken) = ((0..depth).collect(), vec![0; depth]);
        Self { terms, m, strategy, shares, hopes: vec![hopes; depth + 1], order, taken, best: Vec::new(), nodes: 0 }
    }

    /// The score that a sequence has to beat.
    fn bar(&self) -> f32 {
        self.best.get(self.m - 1).map_or(f32::NEG_INFINITY, |last| last.score)
    }

    fn branch(&mut self, depth: usize, score: f32) {
        if depth == self.order.len() {
            self.strategy.leaves = self.strategy.leaves.saturating_sub(1);
            let place = self.best.partition_point(|other| other.score >= score);
            self.best.insert(place, Sequence { entries: self.taken.clone(), score });
            return self.best.truncate(self.m);
        }
        let (mut bound, mut next, mut highest) = (score, depth, f32::NEG_INFINITY);
        for (place, &list) in self.order.iter().enumerate().skip(depth) {
            let hope = self.hopes[depth][self.terms.list(list)].iter().copied().fold(f32::MIN, higher);
            bound += hope;
            if hope > highest {
                (next, highest) = (place, hope);
            }
        }
        let bar = self.bar();
        if bound <= bar {
            return;
        }
        if self.strategy.papers_order {
            next = self.papers_choice(depth);
        }
        self.order.swap(depth, next);
        let list = self.order[depth];
        let hopes = &self.hopes[depth];
        let highest = hopes[self.terms.list(list)].iter().copied().fold(f32::MIN, higher);
        let mut children: Vec<(usize, f32)> = (self.terms.list(list))
            .map(|entry| (entry, bound - highest + hopes[entry]))
            .filter(|&(_, bound)| bound > bar)
            .collect();
        children.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (entry, bound) in children {
            let is_spent = (self.strategy.leaves == 0 && !self.best.is_empty())
                || (self.nodes >= MOST_NODES && self.best.len() == self.m);
            if is_spent || bound <= self.bar() {
                break;
            }
            self.nodes += 1;
            let gain = self.take(depth, list, entry);
            self.branch(depth + 1, score + gain);
        }
    }

    /// Sets up the next depth, and returns what the entry adds to the score.
    fn take(&mut self, depth: usize, list: usize, entry: usize) -> f32 {
        let pairs = self.terms.pairs(entry);
        let (now, next) = self.hopes.split_at_mut(depth + 1);
        for (((next, now), pair), share) in next[0].iter_mut().zip(&now[depth]).zip(pairs).zip(&self.shares[list]) {
            *next = now + pair - share;
        }
        self.taken[list] = entry;
        self.gain(depth, entry)
    }

    fn gain(&self, depth: usize, entry: usize) -> f32 {
        self.terms.single(entry)
            + self.order[..depth].iter().map(|&list| self.terms.pairs(entry)[self.taken[list]]).sum::<f32>()
    }

    /// The open list with the word that adds most. At the root: with the better word of the best pair.
    fn papers_choice(&self, depth: usize) -> usize {
        let terms = self.terms;
        let with_partner = |entry: usize, own: &Range<usize>| {
            let partners = (0..terms.single.len()).filter(|partner| depth == 0 && !own.contains(partner));
            partners
                .map(|partner| terms.single(entry) + terms.single(partner) + terms.pairs(entry)[partner])
                .fold(f32::MIN, higher)
        };
        let words = (depth..self.order.len()).flat_map(|place| {
            let list = &terms.lists[self.order[place]];
            list.clone().map(move |entry| (with_partner(entry, list), self.gain(depth, entry), place))
        });
        words.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).map_or(depth, |(.., place)| place)
    }
}

/// Unlike `f32::max`, this compiles to one vector instruction.
fn higher(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::strategy::Strategy as _;
    use proptest::test_runner::RngSeed;

    use super::{Strategy, Terms};

    fn score(terms: &Terms, entries: &[usize]) -> f32 {
        let with_earlier = |(at, &entry): (usize, &usize)| {
            terms.single(entry) + entries[..at].iter().map(|&other| terms.pairs(entry)[other]).sum::<f32>()
        };
        entries.iter().enumerate().map(with_earlier).sum()
    }

    fn brute_force(terms: &Terms) -> Vec<f32> {
        let mut sequences = vec![Vec::new()];
        for list in &terms.lists {
            let extend =
                |start: &Vec<usize>| list.clone().map(|entry| [&start[..], &[entry]].concat()).collect::<Vec<_>>();
            sequences = sequences.iter().flat_map(extend).collect();
        }
        let mut scores: Vec<f32> = sequences.iter().map(|entries| score(terms, entries)).collect();
        scores.sort_by(|a, b| b.total_cmp(a));
        scores
    }

    /// Eighths add up without rounding, so that scores compare exactly and ties are common.
    fn term() -> impl proptest::strategy::Strategy<Value = f32> {
        prop_oneof![Just(0.0), (-40..40).prop_map(|eighths| eighths as f32 / 8.0)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn branch_and_bound_equals_brute_force(
            lists in vec(vec(term(), 1..5), 0..7),
            pairs in vec(term(), 24 * 24),
            m in 1..12usize,
            papers_order: bool,
        ) {
            let mut terms = Terms::new(lists);
            for a in 0..terms.single.len() {
                (0..a).for_each(|b| terms.set_pair(a, b, pairs[a * 24 + b]));
            }
            let found = terms.best(m, Strategy { papers_order, ..Strategy::default() });
            let mut expected = brute_force(&terms);
            expected.truncate(m);
            prop_assert_eq!(found.iter().map(|each| each.score).collect::<Vec<_>>(), expected);
            for (at, each) in found.iter().enumerate() {
                prop_assert_eq!(score(&terms, &each.entries), each.score);
                prop_assert!(each.entries.iter().zip(&terms.lists).all(|(entry, list)| list.contains(entry)));
                prop_assert!(!found[..at].contains(each));
            }
        }
    }

    #[test]
    fn lists_that_no_bound_can_cut_still_get_an_answer() {
        // Each entry clashes with its twins in the other lists, so all 16! assignments tie.
        let mut terms =
            Terms::new([[1.0; 15].into_iter().chain([0.0]).collect::<Vec<_>>()].into_iter().cycle().take(16));
        for a in (0..256).filter(|a| a % 16 != 15) {
            (a % 16..a).step_by(16).for_each(|b| terms.set_pair(a, b, -1000.0));
        }
        assert_eq!(terms.best(1, Strategy::default())[0].score, 15.0);
    }

    #[test]
    fn an_empty_list_allows_no_sequence() {
        assert_eq!(Terms::new([vec![1.0], vec![]]).best(3, Strategy::default()), []);
    }

    #[test]
    fn the_search_stops_after_its_leaves() {
        let terms = Terms::new([[1.0, 0.5, 0.0]; 3]);
        assert_eq!(terms.best(10, Strategy { leaves: 4, ..Strategy::default() }).len(), 4);
    }
}
