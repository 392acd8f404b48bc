//! Times branch and bound on 10 slots of 20 candidates with M = 10, the counts' look-ups included.

use std::hint::black_box;
use std::time::Instant;

use saytag_common::counts::Counts;
use saytag_common::personal::Personal;
use saytag_common::{Candidate, Models, starter};

const PROBLEMS: usize = 500;
/// The most frequent tags are the hard case: nearly every two of them have a correlation.
const FREQUENT: usize = 1000;

fn main() {
    let models = Models::new(starter::counts(), Personal::default());
    let mut tags: Vec<&str> = models.counts.keys().collect();
    tags.sort_by_key(|tag| std::cmp::Reverse(models.counts.count(tag)));
    let mut dice = blake3::Hasher::new().finalize_xof();
    let mut roll = || {
        let mut bytes = [0; 2];
        dice.fill(&mut bytes);
        f32::from(u16::from_le_bytes(bytes)) / 65536.0
    };
    // The recognizer's lists fall by about 0.5 a place at 0 dB.
    for (name, fall) in [("as in noise", 0.5), ("five times flatter", 0.1)] {
        let mut times = Vec::new();
        for _ in 0..PROBLEMS {
            let mut candidate = |place| {
                Candidate::new(tags[(roll() * FREQUENT as f32) as usize], -1.0 - fall * (place as f32 + roll()))
            };
            let lists: Vec<Vec<Candidate>> = (0..10).map(|_| (0..20).map(&mut candidate).collect()).collect();
            let start = Instant::now();
            black_box(models.terms(&lists, &Default::default()).best(10, Default::default()));
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        times.sort_by(f64::total_cmp);
        println!(
            "Branch and bound, lists {name}: median {:.2} ms, p99 {:.2} ms",
            times[PROBLEMS / 2],
            times[PROBLEMS * 99 / 100]
        );
    }
}
