//! `--mic`: after a shot, records what is said and saves it as that shot's memo. At other times the microphone is closed.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{Device, FromSample, SampleFormat, SizedSample, Stream, StreamConfig};
use saytag_files::atomic;

use super::Daemon;
use crate::audio::{Converter, RATE};
use crate::card::{Kind, namesakes};
use crate::report::Event;

/// The detector's step. The times below are counted in these.
const FRAME: usize = 256;
const SECOND: usize = RATE / FRAME;
/// For the first word, after the last shot.
const WAIT: usize = 6 * SECOND;
const CLOSING_PAUSE: usize = 3 * SECOND / 2;
const LONGEST: usize = 30 * SECOND;
/// A shutter's click is shorter.
const SHORTEST_WORD: usize = SECOND / 7;
/// Kept before the first word and after the last.
const MARGIN: usize = SECOND / 2;
const DEAD: Duration = Duration::from_secs(5);

/// Whether it gives sound. Returns its name.
pub fn check(wanted: Option<&str>) -> Result<String> {
    let device = find(wanted)?;
    Microphone::open(&device)?.frame().map(|_| label(&device))
}

fn find(wanted: Option<&str>) -> Result<Device> {
    // Or ALSA prints a line for each device that it tries in vain.
    #[cfg(target_os = "linux")]
    alsa::Output::local_error_handler()?;
    let host = cpal::default_host();
    let Some(wanted) = wanted else { return host.default_input_device().context("there is no microphone") };
    let mut all: Vec<(String, Device)> = host.input_devices()?.map(|device| (label(&device), device)).collect();
    match all.iter().position(|(label, _)| label.to_lowercase().contains(&wanted.to_lowercase())) {
        Some(at) => Ok(all.swap_remove(at).1),
        None => bail!(
            "no microphone is called {wanted:?}; there are: {}",
            all.into_iter().map(|(label, _)| label).collect::<Vec<_>>().join("; ")
        ),
    }
}

fn label(device: &Device) -> String {
    let (id, name) = (device.id().map(|id| id.to_string()), device.description().map(|known| known.name().to_owned()));
    format!("{} ({})", name.unwrap_or_default(), id.unwrap_or_default())
}

/// The sound of an open microphone, as each channel's samples.
struct Microphone {
    _stream: Stream,
    sound: Receiver<Vec<Vec<f32>>>,
    converter: Converter,
}

impl Microphone {
    fn open(device: &Device) -> Result<Self> {
        fn stream<T: SizedSample>(
            device: &Device,
            config: StreamConfig,
            sender: mpsc::Sender<Vec<Vec<f32>>>,
        ) -> Result<Stream>
        where
            f32: FromSample<T>,
        {
            let channels = usize::from(config.channels);
            let plane = move |samples: &[T], channel| {
                samples.iter().skip(channel).step_by(channels).map(|sample| sample.to_sample()).collect()
            };
            let relay = move |samples: &[T], _: &_| {
                _ = sender.send((0..channels).map(|channel| plane(samples, channel)).collect())
            };
            Ok(device.build_input_stream(config, relay, drop, None)?)
        }
        let (config, (sender, sound)) = (device.default_input_config()?, mpsc::channel());
        let _stream = match config.sample_format() {
            SampleFormat::F32 => stream::<f32>(device, config.config(), sender)?,
            SampleFormat::I32 => stream::<i32>(device, config.config(), sender)?,
            _ => stream::<i16>(device, config.config(), sender)?,
        };
        _stream.play()?;
        Ok(Self { _stream, sound, converter: Converter::new(config.sample_rate())? })
    }

    fn frame(&mut self) -> Result<Vec<f32>> {
        while self.converter.done.len() < FRAME {
            self.converter.push(&self.sound.recv_timeout(DEAD).map_err(|_| anyhow!("it gives no sound"))?)?;
        }
        Ok(self.converter.done.drain(..FRAME).map(|sample| sample.clamp(-1.0, 1.0)).collect())
    }
}

/// Listens after each photo that comes, until the daemon stops.
pub fn run(daemon: &Daemon, device: Option<&str>, photos: &Receiver<PathBuf>) {
    let mut spoken_of = None;
    while let Ok(first) = photos.recv() {
        // The other file of a shot comes a moment later.
        let mut photo = photos.try_iter().last().unwrap_or(first);
        if has_memo(&photo) || spoken_of == Some(photo.with_extension("")) {
            continue;
        }
        let outcome = find(device).and_then(|device| listen(&mut Microphone::open(&device)?, &mut photo, photos));
        spoken_of = Some(photo.with_extension(""));
        if let Err(error) = outcome
            .and_then(|speech| speech.filter(|_| !has_memo(&photo)).map_or(Ok(()), |speech| save(&photo, &speech)))
        {
            daemon.report(Event::Note(format!("The microphone recorded nothing for {}: {error:#}.", photo.display())));
        }
    }
}

fn has_memo(photo: &Path) -> bool {
    namesakes(photo).any(|path| Kind::of(&path) == Some(Kind::Memo))
}

/// Until the first word, each further shot takes the place of `photo`: one speaks after a burst.
fn listen(microphone: &mut Microphone, photo: &mut PathBuf, photos: &Receiver<PathBuf>) -> Result<Option<Vec<f32>>> {
    let (mut detector, mut frames) = (earshot::Detector::default_boxed(), Vec::new());
    let (mut voiced, mut quiet, mut has_begun) = (0, 0, false);
    while quiet < if has_begun { CLOSING_PAUSE } else { WAIT } && frames.len() < LONGEST {
        let frame = microphone.frame()?;
        voiced = if detector.predict_f32(&frame) > 0.5 { voiced + 1 } else { 0 };
        quiet = if voiced >= SHORTEST_WORD { 0 } else { quiet + 1 };
        has_begun |= voiced >= SHORTEST_WORD;
        frames.push(frame);
        if !has_begun {
            frames.drain(..frames.len().saturating_sub(MARGIN + SHORTEST_WORD));
            if let Some(later) = photos.try_iter().last() {
                (*photo, quiet) = (later, 0);
            }
        }
    }
    Ok(has_begun.then(|| frames[..frames.len() - quiet.saturating_sub(MARGIN)].concat()))
}

fn save(photo: &Path, speech: &[f32]) -> Result<()> {
    atomic::replace(&photo.with_extension("WAV"), |out| crate::audio::write_wav(speech, out))
}
