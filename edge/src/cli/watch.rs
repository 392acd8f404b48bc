//! `saytag watch`.

use std::path::PathBuf;

use anyhow::Result;
use saytag::daemon;
use saytag::settings::{Settings, Watch};

use super::printer::Printer;
use super::tag::Listening;

#[derive(clap::Args)]
#[command(
    after_help = "Options can also stand in settings.toml: embed and triage at the top, the others under [watch]. `saytag settings` shows where that is."
)]
pub struct Arguments {
    /// The folder, with its subfolders. It may come and go, as a card does
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Copy the shots here, and tag the copies
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Take uploads by FTP and FTPS, such as on 0.0.0.0:2121
    #[arg(long, value_name = "ADDR")]
    ftp: Option<String>,
    /// Let other machines upload without TLS, for cameras that have none
    #[arg(long)]
    ftp_plain: bool,
    /// Record a memo with the microphone after each shot or burst
    #[arg(long)]
    mic: bool,
    /// A part of the microphone's name [default: the system's]
    #[arg(long, value_name = "NAME")]
    mic_device: Option<String>,
    /// Serve the review page, and print its link. A port alone is on loopback
    #[arg(long, value_name = "ADDR")]
    web: Option<String>,
    /// Serve the phone page, such as on 0.0.0.0:8443, and show its QR code
    #[arg(long, value_name = "ADDR")]
    phone: Option<String>,
    /// Also serve the gRPC API on TCP, with a token
    #[arg(long, value_name = "ADDR")]
    api: Option<String>,
    #[command(flatten)]
    listening: Listening,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (saved, listening) = (Settings::load()?.watch, &arguments.listening);
    let watch = Watch {
        folder: arguments.folder.or(saved.folder),
        out: arguments.out.or(saved.out),
        ftp: arguments.ftp.or(saved.ftp),
        ftp_plain: arguments.ftp_plain || saved.ftp_plain,
        mic: arguments.mic || arguments.mic_device.is_some() || saved.mic,
        mic_device: arguments.mic_device.or(saved.mic_device),
        web: arguments.web.or(saved.web),
        phone: arguments.phone.or(saved.phone),
        api: arguments.api.or(saved.api),
        burst: listening.burst || saved.burst,
        clock_offset: listening.clock_offset.or(saved.clock_offset),
        offline: listening.offline || saved.offline,
        send_previews: listening.send_previews || saved.send_previews,
        second_opinion: listening.second_opinion || saved.second_opinion,
        model: listening.model.clone().or(saved.model),
        threads: listening.threads.or(saved.threads),
    };
    let options = Listening {
        offline: watch.offline,
        send_previews: watch.send_previews,
        second_opinion: watch.second_opinion,
        model: watch.model.clone(),
        threads: watch.threads,
        ..arguments.listening
    }
    .options()?;
    let mut printer = Printer::new(arguments.listening.json);
    // Tagging goes on even if nobody reads the results.
    daemon::run(watch, options, &mut |event| _ = printer.print(event))
}
