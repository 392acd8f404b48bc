//! Affinity propagation (Frey and Dueck): points choose exemplars among themselves by passing messages.

const ROUNDS: usize = 60;
const DAMPING: f32 = 0.7;

/// For each point, its exemplar. A point's preference for itself is the median of all similarities.
pub fn exemplars(count: usize, similarity: impl Fn(usize, usize) -> f32) -> Vec<usize> {
    let cells = || (0..count).flat_map(|a| (0..count).map(move |b| (a, b)));
    let mut others: Vec<f32> = cells().filter(|(a, b)| a < b).map(|(a, b)| similarity(a, b)).collect();
    others.sort_by(f32::total_cmp);
    let Some(&preference) = others.get(others.len() / 2) else { return (0..count).collect() };
    // Equal points would never agree which of them is to stand for the others.
    let liking: Vec<f32> =
        cells().map(|(a, b)| if a == b { preference } else { similarity(a, b) } - 1e-6 * b as f32).collect();
    let (mut responsibility, mut availability) = (vec![0.0f32; count * count], vec![0.0f32; count * count]);
    let damp = |old: &mut f32, new: f32| *old = DAMPING * *old + (1.0 - DAMPING) * new;
    for _ in 0..ROUNDS {
        for row in (0..count).map(|a| a * count..(a + 1) * count) {
            let offers = row.clone().map(|cell| availability[cell] + liking[cell]);
            let (best, second) = offers
                .fold((f32::MIN, f32::MIN), |(best, second), offer| (best.max(offer), second.max(best.min(offer))));
            for cell in row {
                let rival = if availability[cell] + liking[cell] == best { second } else { best };
                damp(&mut responsibility[cell], liking[cell] - rival);
            }
        }
        for b in 0..count {
            let vote =
                |a: usize| if a == b { responsibility[b * count + b] } else { responsibility[a * count + b].max(0.0) };
            let total: f32 = (0..count).map(vote).sum();
            (0..count).for_each(|a| {
                damp(&mut availability[a * count + b], (total - vote(a)).min(if a == b { f32::MAX } else { 0.0 }))
            });
        }
    }
    let evidence = |a: usize| availability[a * count + a] + responsibility[a * count + a];
    let strongest = (0..count).map(evidence).fold(f32::MIN, f32::max);
    let chosen: Vec<usize> = (0..count).filter(|&a| evidence(a) > 0.0 || evidence(a) == strongest).collect();
    let nearest = |a: usize| {
        chosen
            .iter()
            .copied()
            .max_by(|&b, &c| (a == b).cmp(&(a == c)).then(liking[a * count + b].total_cmp(&liking[a * count + c])))
    };
    (0..count).map(|a| nearest(a).unwrap_or(a)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_cluster_gets_its_middle_point() {
        let points = [0.0f32, 1.0, 2.0, 20.0, 21.0, 22.0, 50.0, 51.0, 52.0];
        assert_eq!(super::exemplars(9, |a, b| -(points[a] - points[b]).powi(2)), [1, 1, 1, 4, 4, 4, 7, 7, 7]);
        assert_eq!(super::exemplars(1, |_, _| 0.0), [0]);
    }
}
