//! `saytag tag`.

use std::io::{IsTerminal, stderr, stdin};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use saytag::card::Pairing;
use saytag::model::Model;
use saytag::pipeline::Options;
use saytag::report::Event;
use saytag::service::{Request, door};
use saytag::settings::{ClockOffset, Settings};

use super::printer::Printer;

const INTERRUPTED: u8 = 130;

static STOP: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Arguments {
    /// Photos, or folders to search with their subfolders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Use this memo for all the photos given
    #[arg(long, value_name = "FILE")]
    memo: Option<PathBuf>,
    /// Show the tags; write and record nothing
    #[arg(long)]
    dry_run: bool,
    /// Listen again to memos that an earlier run has heard or set aside
    #[arg(long)]
    redo: bool,
    #[command(flatten)]
    listening: Listening,
}

/// What `tag` and `watch` have in common.
#[derive(clap::Args)]
pub struct Listening {
    /// Give a memo's tags to every frame of its burst
    #[arg(long)]
    pub burst: bool,
    /// What to add to the camera's clock to get the recorder's, such as 1h or -2m30s
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    pub clock_offset: Option<ClockOffset>,
    /// Also write the keywords into JPEG, HEIF, AVIF, WebP, PNG, TIFF and DNG files
    #[arg(long)]
    pub embed: bool,
    /// Send each shot's tags, transcript, time, position and a small preview to your team's feed
    #[arg(long)]
    pub triage: bool,
    /// Send the cloud a small picture of each doubtful shot, which helps to settle its tags
    #[arg(long, conflicts_with = "offline")]
    pub send_previews: bool,
    /// Have a larger model, small.en, listen to doubtful memos too
    #[arg(long)]
    pub second_opinion: bool,
    /// Print one JSON object for each photo, with the transcript and all candidates
    #[arg(long)]
    pub json: bool,
    /// Never use the network: neither the cloud, nor a download of the speech model
    #[arg(long)]
    pub offline: bool,
    /// The speech model: a size such as small.en, a Hugging Face repository, or a whisper.cpp file [default: base.en]
    #[arg(long, value_name = "NAME|FILE", value_parser = |name: &str| Model::parse(name).map(|_| name.to_owned()))]
    pub model: Option<String>,
    /// How many threads to use [default: one for each core, up to 8]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl Listening {
    pub fn options(&self) -> Result<Options> {
        let model = self
            .model
            .as_ref()
            .map(|name| Model::parse(name).with_context(|| name.clone()))
            .transpose()?
            .unwrap_or_default();
        Ok(Options {
            embed: self.embed,
            offline: self.offline,
            triage: self.triage,
            send_previews: self.send_previews,
            second_opinion: self.second_opinion,
            model,
            threads: self.threads,
            ..Options::default()
        })
    }
}

pub fn run(Arguments { paths, memo, dry_run, redo, listening }: Arguments) -> Result<ExitCode> {
    let mut settings = Settings::load()?;
    let is_attended = !listening.json && stdin().is_terminal() && stderr().is_terminal();
    if settings.program.is_none() && !dry_run && is_attended && paths.iter().any(|path| path.exists()) {
        super::settings::ask(&mut settings)?;
    }
    let clock_offset_seconds = listening.clock_offset.unwrap_or_default().seconds;
    let pairing = Pairing { memo, burst: listening.burst, clock_offset_seconds };
    let options = Options { dry_run, redo, ..listening.options()? };
    let mut printer = Printer::new(listening.json);
    let outcome = door::call(Request::Tag { paths, pairing, options }, &STOP, &mut |event| {
        if matches!(event, Event::Listening(_)) {
            finish_memo_on_interrupt();
        }
        if printer.print(event).is_err() {
            STOP.store(true, Relaxed);
        }
    });
    let summary = printer.finish();
    outcome?;
    eprint!("{}", summary.text(&settings, dry_run));
    if STOP.load(Relaxed) {
        eprintln!("Stopped early. The same command does the rest.");
        return Ok(INTERRUPTED.into());
    }
    Ok(summary.exit_code())
}

/// Ctrl-C must not count as a crash of the memo at hand. A second one ends the process at once.
fn finish_memo_on_interrupt() {
    let handler = || {
        if STOP.swap(true, Relaxed) {
            process::exit(INTERRUPTED.into());
        }
    };
    ctrlc::set_handler(handler).ok();
}
