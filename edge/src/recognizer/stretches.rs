//! Cuts a memo into stretches that the encoder can take in one pass.

use crate::audio::RATE;

/// Leaves room for the padding within Whisper's 30 s.
const LONGEST: usize = 28 * RATE;
/// A cut falls on the quietest moment from here on.
const EARLIEST_CUT: usize = 18 * RATE;
const MOMENT: usize = RATE / 5;
/// No word is shorter.
const SHORTEST: usize = RATE / 8;
/// Below this peak (-66 dB) there is nothing to hear.
const SILENT: f32 = 0.0005;
const PEAK: f32 = 0.7;

/// The stretches that hold any sound, each at the same loudness.
pub fn of(mut samples: &[f32]) -> impl Iterator<Item = Vec<f32>> {
    let cuts = std::iter::from_fn(move || {
        let (stretch, rest) = samples.split_at(first_cut(samples));
        samples = rest;
        (!stretch.is_empty()).then_some(stretch)
    });
    cuts.filter_map(|stretch| {
        let peak = stretch.iter().fold(0.0f32, |peak, sample| peak.max(sample.abs()));
        (stretch.len() >= SHORTEST && peak > SILENT)
            .then(|| stretch.iter().map(|sample| sample * (PEAK / peak)).collect())
    })
}

fn first_cut(samples: &[f32]) -> usize {
    if samples.len() <= LONGEST {
        return samples.len();
    }
    let energy = |start: usize| samples[start..start + MOMENT].iter().map(|sample| sample * sample).sum::<f32>();
    let moments = (EARLIEST_CUT..LONGEST - MOMENT).step_by(MOMENT / 4).map(|start| (energy(start), start));
    moments.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(LONGEST, |(_, start)| start + MOMENT / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_memo_is_cut_in_a_pause_and_loses_nothing() {
        let mut samples = vec![0.1; 45 * RATE];
        samples[22 * RATE..22 * RATE + MOMENT].fill(0.0);
        let lengths: Vec<usize> = of(&samples).map(|stretch| stretch.len()).collect();
        assert_eq!(lengths, [22 * RATE + MOMENT / 2, 23 * RATE - MOMENT / 2]);
    }

    #[test]
    fn silence_and_clicks_never_reach_the_model() {
        assert_eq!(of(&vec![0.0; 40 * RATE]).count(), 0);
        assert_eq!(of(&[0.5; 10]).count(), 0);
    }
}
