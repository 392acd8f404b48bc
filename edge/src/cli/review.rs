//! `saytag review`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use saytag::pipeline::Options;
use saytag::review::Review;
use saytag::runtime;
use saytag_net::server;
use tokio_util::sync::CancellationToken;

use super::print_line;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only the photos in this folder, or below it
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Where to listen. Beyond loopback, it speaks only HTTPS [default: a free port on loopback]
    #[arg(long, value_name = "ADDR", alias = "web", default_value = "0", hide_default_value = true, value_parser = server::address)]
    listen: SocketAddr,
    /// Also write edits into the photos, as `tag --embed` does
    #[arg(long)]
    embed: bool,
}

pub fn run(Arguments { folder, listen, embed }: Arguments) -> Result<()> {
    if let Some(folder) = &folder {
        ensure!(folder.is_dir(), "{}: there is no such folder", folder.display());
    }
    let (stop, _runtime) = (CancellationToken::new(), runtime().enter());
    server::stop_on_signal(stop.clone())?;
    let review = Review::alone(folder, Options { embed, ..Options::default() })?;
    let (link, serving) = review.open(listen, stop)?;
    print_line(link)?;
    eprintln!("Open this link in a browser. It holds the key to your photos, and ends with Ctrl-C.");
    runtime().block_on(serving)?
}
