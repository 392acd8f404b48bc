//! Finds a channel that is much clearer than the mix of all channels.
//! Mixing cancels speech in channels of opposite polarity, and adds the noise of an unused input.

const WINDOWS_PER_SECOND: u32 = 50;
/// The speech level is the mean of this many of the loudest windows, about one word.
const SPEECH_WINDOW_COUNT: usize = 15;
const NOISE_PERCENTILE: usize = 10;
/// Noise counts as at most 50 dB below the loudest channel, so that a nearly silent channel cannot win.
const MIN_NOISE_RATIO: f32 = 1e-5;
/// 6 dB. Without such a gain in signal-to-noise ratio the mix is safer, since it has every speaker.
const MIN_GAIN_RATIO: f32 = 4.0;
/// Further channels count only in the mix.
const MAX_CHANNELS: usize = 32;

/// The energy in each window of a signal.
#[derive(Default)]
struct Energies(Vec<f32>);

impl Energies {
    fn add_sample(&mut self, window_index: usize, sample: f32) {
        self.0.resize(window_index + 1, 0.0);
        if sample.is_finite() {
            self.0[window_index] += sample * sample;
        }
    }

    fn measure_levels(mut self) -> Levels {
        self.0.sort_unstable_by(f32::total_cmp);
        let speech = self.0.iter().rev().take(SPEECH_WINDOW_COUNT).sum::<f32>() / SPEECH_WINDOW_COUNT as f32;
        let noise = self.0.get(self.0.len() * NOISE_PERCENTILE / 100).copied().unwrap_or_default();
        Levels { speech, noise }
    }
}

struct Levels {
    speech: f32,
    noise: f32,
}

pub struct ChannelLevels {
    frames_per_window: usize,
    frame_count: usize,
    mix: Energies,
    channels: Vec<Energies>,
}

impl ChannelLevels {
    pub fn new(rate: u32) -> Self {
        let frames_per_window = (rate / WINDOWS_PER_SECOND) as usize;
        Self { frames_per_window, frame_count: 0, mix: Energies::default(), channels: Vec::new() }
    }

    pub fn add_samples(&mut self, planes: &[Vec<f32>]) {
        self.channels.resize_with(planes.len().min(MAX_CHANNELS), Energies::default);
        for frame_index in 0..planes.first().map_or(0, Vec::len) {
            let window_index = self.frame_count / self.frames_per_window;
            let sum: f32 = planes.iter().map(|plane| plane[frame_index]).sum();
            self.mix.add_sample(window_index, sum / planes.len() as f32);
            for (energies, plane) in self.channels.iter_mut().zip(planes) {
                energies.add_sample(window_index, plane[frame_index]);
            }
            self.frame_count += 1;
        }
    }

    /// The index of the channel to use alone, or `None` for the mix.
    pub fn choose_channel(self) -> Option<usize> {
        let channels: Vec<Levels> = self.channels.into_iter().map(Energies::measure_levels).collect();
        let loudest = channels.iter().map(|levels| levels.speech).fold(0.0, f32::max);
        let get_ratio = |levels: &Levels| levels.speech / levels.noise.max(MIN_NOISE_RATIO * loudest);
        let mix = self.mix.measure_levels();
        let (index, best) = channels.iter().enumerate().max_by(|a, b| get_ratio(a.1).total_cmp(&get_ratio(b.1)))?;
        (get_ratio(best) > MIN_GAIN_RATIO * get_ratio(&mix)).then_some(index)
    }
}
