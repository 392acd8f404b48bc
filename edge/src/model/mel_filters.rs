//! Whisper's mel filter bank: triangles of equal area on Slaney's mel scale, from 0 Hz to half the sample rate.

use crate::audio::RATE;

/// The bins of an FFT over 400 samples.
pub const FREQUENCY_COUNT: usize = 201;

/// The scale is linear up to this frequency, and logarithmic above it.
const BREAK_HZ: f64 = 1000.0;
const BREAK_MEL: f64 = 15.0;

/// Above the break, 27 mels multiply the frequency by 6.4.
fn get_log_step() -> f64 {
    6.4f64.ln() / 27.0
}

fn convert_mel_to_hz(mel: f64) -> f64 {
    if mel < BREAK_MEL { BREAK_HZ * mel / BREAK_MEL } else { BREAK_HZ * (get_log_step() * (mel - BREAK_MEL)).exp() }
}

/// `filter_count` rows of [`FREQUENCY_COUNT`] weights.
pub fn compute_mel_filters(filter_count: usize) -> Vec<Vec<f32>> {
    let max_hz = RATE as f64 / 2.0;
    let max_mel = BREAK_MEL + (max_hz / BREAK_HZ).ln() / get_log_step();
    let mel_step = max_mel / (filter_count + 1) as f64;
    let corners_hz: Vec<f64> = (0..filter_count + 2).map(|index| convert_mel_to_hz(index as f64 * mel_step)).collect();
    let compute_filter = |&[low, peak, high]: &[f64; 3]| {
        let compute_weight = |bin: usize| {
            let hz = max_hz * bin as f64 / (FREQUENCY_COUNT - 1) as f64;
            let height = f64::min((hz - low) / (peak - low), (high - hz) / (high - peak)).max(0.0);
            (2.0 * height / (high - low)) as f32
        };
        (0..FREQUENCY_COUNT).map(compute_weight).collect()
    };
    corners_hz.array_windows().map(compute_filter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eighty_filters_have_the_weights_that_base_en_publishes() {
        let filters = compute_mel_filters(80);
        let published =
            [(0, 1, 0.024_862_595), (0, 2, 0.0), (40, 43, 0.014_735_566), (79, 192, 0.003_164_712), (79, 200, 0.0)];
        for (row, bin, expected) in published {
            assert!((filters[row][bin] - expected).abs() < 1e-8, "{row}, {bin}: {}", filters[row][bin]);
        }
    }
}
