//! Makes one set of N-best lists of two recognizers' lists for the same memo.

use crate::Candidate;

/// The first recognizer's share in each log-probability.
const FIRST: f32 = 0.5;
/// Added to every probability, so that a word that one list lacks is not ruled out.
const UNLISTED: f32 = 0.01;
/// Two lists with no word in common are still one slot if they stand in the same place.
const SAME_PLACE: f32 = 0.05;
/// What is left of the probabilities of a slot that only the first, or only the second, has heard.
const ALONE: [f32; 2] = [0.7, 0.3];
const CANDIDATES: usize = 8;

type List = Vec<Candidate>;

pub fn combine(first: &[List], second: &[List]) -> Vec<List> {
    // The best alignment of each two endings.
    let mut best = vec![vec![0.0f32; second.len() + 1]; first.len() + 1];
    for (a, b) in (0..first.len()).rev().flat_map(|a| (0..second.len()).rev().map(move |b| (a, b))) {
        let overlap: f32 = first[a].iter().map(|each| (each.log_prob.exp() * chance(each, &second[b])).sqrt()).sum();
        best[a][b] = (best[a + 1][b + 1] + overlap + SAME_PLACE).max(best[a + 1][b]).max(best[a][b + 1]);
    }
    let (mut lists, mut a, mut b) = (Vec::new(), 0, 0);
    while a < first.len() || b < second.len() {
        let (list, step) = match () {
            _ if a < first.len() && best[a][b] == best[a + 1][b] => (alone(&first[a], ALONE[0]), (1, 0)),
            _ if b < second.len() && best[a][b] == best[a][b + 1] => (alone(&second[b], ALONE[1]), (0, 1)),
            _ => (both(&first[a], &second[b]), (1, 1)),
        };
        lists.push(list);
        (a, b) = (a + step.0, b + step.1);
    }
    lists
}

fn chance(word: &Candidate, list: &List) -> f32 {
    list.iter().find(|each| each.tag == word.tag).map_or(0.0, |each| each.log_prob.exp())
}

fn alone(list: &List, share: f32) -> List {
    list.iter().map(|each| Candidate { log_prob: each.log_prob + share.ln(), ..each.clone() }).collect()
}

fn both(first: &List, second: &List) -> List {
    let mean = |word: &Candidate| {
        let [a, b] = [first, second].map(|list| (chance(word, list) + UNLISTED).ln());
        Candidate { log_prob: ((FIRST * a + (1.0 - FIRST) * b).exp() - UNLISTED).clamp(1e-6, 1.0).ln(), ..word.clone() }
    };
    let mut list: List =
        first.iter().chain(second.iter().filter(|each| chance(each, first) == 0.0)).map(mean).collect();
    list.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob));
    list.truncate(CANDIDATES);
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_matched_by_their_words_and_what_both_heard_comes_first() {
        let list = |words: &[(&str, f32)]| words.iter().map(|&(tag, p)| Candidate::new(tag, p.ln())).collect::<List>();
        let first = [list(&[("dog", 0.9)]), list(&[("pit", 0.5), ("pet", 0.4)])];
        let second = [list(&[("um", 0.5)]), list(&[("dog", 0.9)]), list(&[("bet", 0.5), ("pet", 0.4)])];
        let lists = combine(&first, &second);
        assert_eq!(lists.iter().map(|list| list[0].tag.key()).collect::<Vec<_>>(), ["um", "dog", "pet"]);
        assert!(lists[0][0].log_prob < 0.4f32.ln() && lists[1][0].log_prob > 0.89f32.ln());
    }
}
