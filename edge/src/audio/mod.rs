//! Decodes a memo, in whatever format it was recorded, to 16 kHz mono.

mod channels;
mod wav;

use std::io::{ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::codecs::registry::CodecRegistry;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use symphonia_adapter_libopus::OpusDecoder;

use self::channels::ChannelLevels;
use saytag_files::container::source::Source;

/// Samples a second, as Whisper wants them.
pub const RATE: usize = 16_000;
const LONGEST_SECONDS: u64 = 600;
const RATES: std::ops::RangeInclusive<u32> = 4_000..=384_000;
const TOO_LONG: &str = "the memo is longer than 10 minutes; cut it to the part about this photo";
/// A decoder takes memory for its largest packet at once.
const MOST_FRAMES_IN_A_PACKET: u64 = 1 << 20;
const NO_SOUND: &str = "the file ends after its header; copy it from the card again";
const CONVERT: &str = "convert it to WAV, FLAC or M4A";

static CODECS: LazyLock<CodecRegistry> = LazyLock::new(|| {
    let mut codecs = CodecRegistry::new();
    symphonia::default::register_enabled_codecs(&mut codecs);
    codecs.register_audio_decoder::<OpusDecoder>();
    codecs
});

/// Sound as [`Recording::decode`] gives it.
pub fn write_wav(sound: &[f32], out: impl Write + Seek) -> Result<()> {
    let format = hound::WavSpec {
        channels: 1,
        sample_rate: RATE as u32,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut wav = hound::WavWriter::new(out, format)?;
    sound.iter().try_for_each(|sample| wav.write_sample((sample * f32::from(i16::MAX)) as i16))?;
    Ok(wav.finalize()?)
}

/// A memo that is open, and in a known format.
pub struct Recording {
    path: PathBuf,
    container: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: Track,
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self> {
        let source = Source::open(path)?;
        ensure!(source.len > 0, "the file is empty; copy it from the card again");
        // Symphonia would search an AMR file for MP3 frames, and might find some.
        ensure!(!source.has(0, b"#!AMR"), "saytag cannot read AMR; {CONVERT}");
        let refusal = |error| refusal(error, source.head());
        let container = open_container(path, &source)?;
        let (track, codec) = container
            .default_track(TrackType::Audio)
            .and_then(|track| Some((track, track.codec_params.as_ref()?.audio()?)))
            .ok_or_else(|| refusal(Error::Unsupported("it has no sound track")))?;
        if codec.max_frames_per_packet > Some(MOST_FRAMES_IN_A_PACKET) {
            return Err(refusal(Error::DecodeError("its packets are too large")));
        }
        let decoder = CODECS.make_audio_decoder(codec, &AudioDecoderOptions::default()).map_err(refusal)?;
        Ok(Self { path: path.to_owned(), track: track.clone(), decoder, container })
    }

    /// The length in seconds, found without decoding, since headers cannot be trusted with it.
    /// Refuses a memo that is too long.
    pub fn seconds(mut self) -> Result<f64> {
        let Some(time_base) = self.track.time_base else { return Ok(0.0) };
        let start = time_base.calc_time_saturating(self.track.start_ts).as_secs_f64();
        let mut seconds = 0.0;
        while let Some(packet) = self.next_packet()? {
            seconds = time_base.calc_time_saturating(packet.pts).as_secs_f64() - start;
            ensure!(seconds < LONGEST_SECONDS as f64, TOO_LONG);
        }
        Ok(seconds)
    }

    /// The whole memo, between -1 and 1.
    pub fn decode(mut self) -> Result<Vec<f32>> {
        let mut planes: Vec<Vec<f32>> = Vec::new();
        let rate = self.decode_packet(&mut planes)?.context(NO_SOUND)?;
        let mut converter = Converter::new(rate)?;
        let channel = if planes.len() > 1 { Self::open(&self.path)?.choose_channel(rate)? } else { None };
        loop {
            let chosen_plane = channel.and_then(|index| planes.get(index..=index));
            converter.push(chosen_plane.unwrap_or(&planes))?;
            if self.decode_packet(&mut planes)?.is_none() {
                return converter.finish();
            }
        }
    }

    /// Decodes the memo in a pass of its own, so that memory does not grow with the number of channels.
    fn choose_channel(mut self, rate: u32) -> Result<Option<usize>> {
        let mut levels = ChannelLevels::new(rate);
        let mut planes = Vec::new();
        let mut frame_count = 0;
        while self.decode_packet(&mut planes)?.is_some() {
            frame_count += planes.first().map_or(0, Vec::len) as u64;
            ensure!(frame_count <= (LONGEST_SECONDS + 1) * u64::from(rate), TOO_LONG);
            levels.add_samples(&planes);
        }
        Ok(levels.choose_channel())
    }

    /// Puts the next packet's samples in `planes` and returns their rate, or `None` at the end.
    fn decode_packet(&mut self, planes: &mut Vec<Vec<f32>>) -> Result<Option<u32>> {
        while let Some(packet) = self.next_packet()? {
            match self.decoder.decode(&packet) {
                Ok(sound) => {
                    sound.copy_to_vecs_planar(planes);
                    return Ok(Some(sound.spec().rate()));
                }
                // A player would skip one bad packet too.
                Err(Error::DecodeError(_) | Error::IoError(_)) => {}
                Err(error) => return Err(refusal(error, &[])),
            }
        }
        Ok(None)
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        loop {
            match self.container.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                // Files that were written as a stream end this way although they are whole.
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                other => return other.map_err(|error| refusal(error, &[])),
            }
        }
    }
}

pub fn has_video_track(path: &Path) -> Result<bool> {
    let container = open_container(path, &Source::open(path)?)?;
    Ok(container.first_track(TrackType::Video).is_some())
}

fn open_container(path: &Path, source: &Source) -> Result<Box<dyn FormatReader>> {
    let stream = MediaSourceStream::new(wav::open_normalized(path, source)?, Default::default());
    let container = symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
    container.map_err(|error| refusal(error, source.head()))
}

fn refusal(error: Error, start: &[u8]) -> anyhow::Error {
    let holds = |code: &[u8]| start.windows(code.len()).any(|window| window == code);
    let known: [(&[u8], &[u8], &str); 3] =
        [(b"ftyp3g", b"", "AMR in a 3GP file"), (b"caff", b"alaw", "A-law CAF"), (b"AIFC", b"ima4", "ADPCM AIFF")];
    let named = known.iter().find(|(container, codec, _)| holds(container) && (codec.is_empty() || holds(codec)));
    match (named, error) {
        (Some((.., name)), _) => anyhow!("saytag cannot read {name}; {CONVERT}"),
        (_, Error::Unsupported(why)) => anyhow!("not a sound file that saytag can read ({why}); {CONVERT}"),
        (_, error) => anyhow!("the file is damaged ({error}); copy it from the card again"),
    }
}

/// Mixes and resamples as the packets come, so that memory follows the 16 kHz result.
pub(crate) struct Converter {
    rate: usize,
    resampler: Option<Fft<f32>>,
    waiting: Vec<f32>,
    frames: usize,
    pub done: Vec<f32>,
}

impl Converter {
    pub fn new(rate: u32) -> Result<Self> {
        ensure!(RATES.contains(&rate), "its sample rate of {rate} Hz is not between 4 and 384 kHz; {CONVERT}");
        let rate = rate as usize;
        let resampler = (rate != RATE).then(|| Fft::new(rate, RATE, 1024, 1, FixedSync::Both)).transpose()?;
        Ok(Self { rate, resampler, waiting: Vec::new(), frames: 0, done: Vec::new() })
    }

    pub fn push(&mut self, planes: &[Vec<f32>]) -> Result<()> {
        let frames = planes.first().map_or(0, Vec::len);
        self.frames += frames;
        ensure!(self.frames as u64 <= (LONGEST_SECONDS + 1) * self.rate as u64, TOO_LONG);
        let mixed = (0..frames).map(|at| planes.iter().map(|plane| plane[at]).sum::<f32>() / planes.len() as f32);
        self.waiting.extend(mixed.map(|sample| if sample.is_finite() { sample } else { 0.0 }));
        self.resample()
    }

    fn resample(&mut self) -> Result<()> {
        let Some(resampler) = &mut self.resampler else {
            self.done.append(&mut self.waiting);
            return Ok(());
        };
        let size = resampler.input_frames_next();
        for chunk in self.waiting.chunks_exact(size) {
            self.done.extend(resampler.process(&InterleavedSlice::new(chunk, 1, size)?, None)?.take_data());
        }
        self.waiting.drain(..self.waiting.len() / size * size);
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<f32>> {
        if let Some(resampler) = &self.resampler {
            let delay = resampler.output_delay();
            self.waiting.resize(3 * resampler.input_frames_next(), 0.0);
            self.resample()?;
            self.done.drain(..delay);
            self.done.truncate((self.frames as u64 * RATE as u64 / self.rate as u64) as usize);
        }
        Ok(self.done)
    }
}
