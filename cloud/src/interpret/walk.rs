//! The absorbing random walk that rewards compactness (Eq. 12 to 18): a ranking in which each next item is unlike those before.

/// Eq. 12's λ: how often the walk follows similarity, and does not start afresh.
const FOLLOW: f32 = 0.6;
const STEPS: usize = 200;

/// The places of the `most` first items. `merit` is each one's prior times its compactness.
///
/// Eq. 18 scales the rows, which their normalising would undo. Here the columns are scaled, so that the walk is drawn to compact items.
pub fn rank(merit: &[f32], similarity: impl Fn(usize, usize) -> f32, most: usize) -> Vec<usize> {
    let (count, total) = (merit.len(), merit.iter().sum::<f32>());
    let row = |from: usize| {
        let pulls: Vec<f32> = (0..count).map(|to| similarity(from, to) * merit[to]).collect();
        let sum = pulls.iter().sum::<f32>().max(1e-12);
        pulls
            .iter()
            .zip(merit)
            .map(|(pull, merit)| FOLLOW * pull / sum + (1.0 - FOLLOW) * merit / total)
            .collect::<Vec<f32>>()
    };
    let (moves, mut ranked): (Vec<Vec<f32>>, Vec<usize>) = ((0..count).map(row).collect(), Vec::new());
    while ranked.len() < most.min(count) {
        // The sum of the powers of Q is Eq. 14's N. With nothing absorbed, it ranks as the stationary distribution does.
        let (mut present, mut visits) = (vec![1.0; count], vec![0.0; count]);
        for _ in 0..STEPS {
            ranked.iter().for_each(|&absorbed| present[absorbed] = 0.0);
            visits.iter_mut().zip(&present).for_each(|(visits, present)| *visits += present);
            present =
                (0..count).map(|to| moves.iter().zip(&present).map(|(row, present)| present * row[to]).sum()).collect();
        }
        ranked.extend((0..count).max_by(|&a, &b| f32::total_cmp(&visits[a], &visits[b])));
    }
    ranked
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_most_compact_is_first_and_its_twin_gives_way_to_something_else() {
        let similarity = |a: usize, b: usize| if a == b || a + b == 1 { 1.0 } else { 0.01 };
        assert_eq!(super::rank(&[1.9, 2.0, 1.6], similarity, 3), [1, 2, 0]);
    }
}
