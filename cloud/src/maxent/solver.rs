//! The distribution of most entropy that has some known probabilities (Eq. 3 of the speech-tagging paper).
//!
//! A set of tags is a bit mask, and so is an *atom*: the photos that have just those tags. If a set
//! and all its subsets are known, so is the whole table of its atoms. Scaling to each largest such
//! table in turn needs far fewer rounds than scaling to one constraint at a time.

/// The work and the memory double with each tag.
pub const MOST_TAGS: usize = 10;
const MOST_ROUNDS: usize = 300;
/// The share of probability that may be misplaced when the rounds run out.
const MOST_MISFIT: f64 = 1e-3;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unsolvable {
    #[error(
        "it takes a place for each subset of up to {MOST_TAGS} tags, and each known set's subsets have to be known"
    )]
    Malformed,
    #[error("no distribution has these probabilities")]
    Inconsistent,
}

struct Table {
    /// For each atom, its cell.
    cell_of: Vec<u16>,
    wanted: Vec<f64>,
}

/// `known[set]` is the probability of a photo having at least that set. Returns each atom's
/// probability, once no table's cell is off by more than the share `tolerance` of itself.
pub fn solve(known: &[Option<f64>], tolerance: f64) -> Result<Vec<f64>, Unsolvable> {
    if !known.len().is_power_of_two() || known.len() > 1 << MOST_TAGS || known[0] != Some(1.0) {
        return Err(Unsolvable::Malformed);
    }
    let bits = || (0..known.len().ilog2()).map(|bit| 1 << bit);
    let is_largest =
        |&set: &usize| known[set].is_some() && bits().all(|bit| set & bit != 0 || known[set | bit].is_none());
    let tables: Vec<Table> =
        (0..known.len()).filter(is_largest).map(|set| table(set, known)).collect::<Result<_, _>>()?;

    let mut atoms = vec![1.0 / known.len() as f64; known.len()];
    let (mut factors, mut misfit) = (Vec::new(), 0.0);
    for _ in 0..MOST_ROUNDS {
        let mut is_settled = true;
        misfit = 0.0f64;
        for Table { cell_of, wanted } in &tables {
            factors.clear();
            factors.resize(wanted.len(), 0.0);
            atoms.iter().zip(cell_of).for_each(|(atom, &cell)| factors[cell as usize] += atom);
            for (factor, wanted) in factors.iter_mut().zip(wanted) {
                is_settled &= (*factor - wanted).abs() <= tolerance * wanted;
                misfit = misfit.max((*factor - wanted).abs());
                *factor = if *factor > 0.0 { wanted / *factor } else { 0.0 };
            }
            atoms.iter_mut().zip(cell_of).for_each(|(atom, &cell)| *atom *= factors[cell as usize]);
        }
        if is_settled || tables.len() == 1 {
            return Ok(atoms);
        }
    }
    if misfit <= MOST_MISFIT { Ok(atoms) } else { Err(Unsolvable::Inconsistent) }
}

/// The table of one set, by inclusion and exclusion.
fn table(set: usize, known: &[Option<f64>]) -> Result<Table, Unsolvable> {
    let subsets = (0..known.len()).filter(|subset| subset & !set == 0);
    let (mut cell_of, mut wanted) = (vec![0; known.len()], Vec::new());
    for subset in subsets {
        cell_of[subset] = wanted.len() as u16;
        wanted.push(known[subset].ok_or(Unsolvable::Malformed)?);
    }
    (0..known.len()).for_each(|atom| cell_of[atom] = cell_of[atom & set]);
    for bit in (0..set.count_ones()).map(|bit| 1 << bit) {
        (0..wanted.len()).filter(|cell| cell & bit == 0).for_each(|cell| wanted[cell] -= wanted[cell | bit]);
    }
    // Rounding may leave a cell just below zero.
    if !wanted.iter().all(|cell| (-1e-12..=1.0 + 1e-12).contains(cell)) {
        return Err(Unsolvable::Inconsistent);
    }
    Ok(Table { cell_of, wanted: wanted.into_iter().map(|cell| cell.max(0.0)).collect() })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Three tags, with the probabilities of each and of each pair.
    fn three([a, b, c]: [f64; 3], [ab, ac, bc]: [f64; 3]) -> Result<Vec<f64>, Unsolvable> {
        solve(&[Some(1.0), Some(a), Some(b), Some(ab), Some(c), Some(ac), Some(bc), None], 1e-7)
    }

    #[test]
    fn the_papers_worked_example_gives_0_1083() {
        assert_eq!(format!("{:.4}", three([0.2, 0.3, 0.3], [0.12, 0.13, 0.23]).unwrap()[0b111]), "0.1083");
    }

    #[test]
    fn inconsistent_constraints_end_in_an_error() {
        // A pair that is likelier than one of its tags; three halves that never meet; no number at all.
        assert_eq!(three([0.1, 0.3, 0.3], [0.2, 0.1, 0.1]), Err(Unsolvable::Inconsistent));
        assert_eq!(three([0.5; 3], [0.0; 3]), Err(Unsolvable::Inconsistent));
        assert_eq!(three([0.5; 3], [0.05; 3]), Err(Unsolvable::Inconsistent));
        assert_eq!(three([f64::NAN, 0.3, 0.3], [0.1; 3]), Err(Unsolvable::Inconsistent));
        assert_eq!(solve(&[Some(1.0), None, Some(0.5), Some(0.2)], 1e-7), Err(Unsolvable::Malformed));
    }

    fn at_least(set: usize, atoms: &[f64]) -> f64 {
        atoms.iter().enumerate().filter(|(atom, _)| atom & set == set).map(|(_, probability)| probability).sum()
    }

    /// An optimiser that shares no step with the solver: accelerated gradient ascent on the Lagrange multipliers.
    fn by_lagrange(known: &[Option<f64>]) -> Vec<f64> {
        let constraints: Vec<(usize, f64)> =
            known.iter().enumerate().skip(1).filter_map(|(set, p)| Some((set, (*p)?))).collect();
        let mut state = vec![(0.0, 0.0); constraints.len()];
        let mut atoms = Vec::new();
        for _ in 0..6000 {
            let exponent = |atom: usize| {
                constraints.iter().zip(&state).filter(|((set, _), _)| atom & set == *set).map(|(_, each)| each.0).sum()
            };
            atoms = (0..known.len()).map(|atom| f64::exp(exponent(atom))).collect();
            let total: f64 = atoms.iter().sum();
            atoms.iter_mut().for_each(|atom| *atom /= total);
            for ((multiplier, speed), &(set, wanted)) in state.iter_mut().zip(&constraints) {
                *speed = 0.95 * *speed + (wanted - at_least(set, &atoms));
                *multiplier += *speed;
            }
        }
        atoms
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_independent_optimiser_agrees(weights in vec(0.05..1.0f64, 32), largest in vec(0..31usize, 1..6)) {
            let truth: Vec<f64> = weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect();
            let is_known = |set: usize| set.count_ones() == 1 || largest.iter().any(|large| set & !large == 0);
            let known: Vec<_> = (0..32).map(|set| is_known(set).then(|| if set == 0 { 1.0 } else { at_least(set, &truth) })).collect();
            for (ours, theirs) in solve(&known, 1e-8).unwrap().iter().zip(by_lagrange(&known)) {
                prop_assert!((ours - theirs).abs() < 1e-5, "{ours} {theirs}");
            }
        }
    }
}
