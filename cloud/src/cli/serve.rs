//! `saytag-cloud serve`.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use metrics_exporter_prometheus::PrometheusBuilder;
use saytag_cloud::accounts;
use saytag_cloud::api::Cloud;
use saytag_cloud::store::{self, Postgres, Store};
use saytag_files::console::print_line;
use saytag_files::home::Lock;
use saytag_net::certificates;
use saytag_net::door::{Door, Entered};
use saytag_net::server::{self, Listener};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const SECONDS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to listen. Beyond loopback, it speaks only TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7443", value_parser = server::address)]
    listen: SocketAddr,
    /// Your certificate chain, in PEM. A renewed one is taken up by itself [default: the server's own]
    #[arg(long, value_name = "FILE", requires = "key", alias = "cert")]
    certificate: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// Speak TLS on loopback too
    #[arg(long)]
    tls: bool,
    /// A further host name or address for the server's own certificate
    #[arg(long = "name", value_name = "HOST", conflicts_with = "certificate")]
    names: Vec<String>,
    /// The most calls a second for each user, on each replica
    #[arg(long, value_name = "N", default_value = "2000")]
    rate: NonZeroU32,
    /// How long a triage feed keeps a shot, such as 12h or 30d
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = duration)]
    keep_feed: Duration,
    /// `warn` leaves out the line for each call
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
}

fn duration(text: &str) -> Result<Duration> {
    Ok(text.parse::<jiff::Span>()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?.try_into()?)
}

pub async fn run(arguments: Arguments, database: Option<String>) -> Result<()> {
    // Only our own lines: those of the libraries could quote a message.
    let lines =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_writer(std::io::stderr);
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("saytag_cloud", arguments.log)),
    )?;
    let metrics = PrometheusBuilder::new().set_buckets(&SECONDS)?.install_recorder()?;

    let home = super::home()?;
    let mut shared = None;
    let (store, lock): (Arc<dyn Store>, _) = match database {
        // Of several replicas on one machine, the first has the door.
        Some(url) => {
            let (store, lock) = (Postgres::open(&url).await?, Lock::try_take(&home.join("lock")).ok().flatten());
            saytag_files::atomic::replace_private(&home.join(super::USES_DATABASE), |_| Ok(())).ok();
            (shared.insert(Arc::new(store)).clone(), lock)
        }
        None => match super::enter(&home).await? {
            Entered::Alone(lock) => (super::embedded(&home)?, Some(lock)),
            Entered::Door(_) => bail!("a server is already running on {}; replicas need --database", home.display()),
        },
    };
    let tls = match arguments.certificate.zip(arguments.key) {
        Some((chain, key)) => Some(certificates::from_files(&chain, &key)?),
        None if arguments.tls || !arguments.listen.ip().is_loopback() => {
            Some(accounts::authority(&*store).await?.serve(&arguments.names)?)
        }
        None => None,
    };
    let cloud = Cloud::start(store, arguments.rate, home.join("cache")).await?;
    let listener = Listener::bind(arguments.listen, tls)?;
    let door = lock.as_ref().map(|_| Door::open(&home)).transpose()?;
    server::stop_on_signal(cloud.stop.clone())?;
    tokio::spawn(cloud.clone().maintain(metrics.clone(), arguments.keep_feed));
    if let Some((database, cloud)) = shared.zip(Some(cloud.clone())) {
        tokio::spawn(async move { database.listen(|circle| cloud.feeds.wake(circle)).await });
    }
    tracing::info!(url = listener.url(), version = env!("CARGO_PKG_VERSION"), "listening");
    print_line(listener.url()).ok();

    let commands = async {
        match door {
            Some(door) => door.serve(store::door(cloud.clone()), cloud.stop.clone()).await,
            None => Ok(()),
        }
    };
    tokio::try_join!(listener.serve(cloud.router(metrics).await?, cloud.stop.clone()), commands)?;
    tracing::info!("stopped");
    // A model that is being built is not waited for. All that was acknowledged is on the disk.
    std::process::exit(0)
}
