//! The command line. All commands but `serve` work on the store alone, with or without a running server.

mod backup;
mod import;
pub mod serve;
mod users;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use saytag_cloud::accounts;
use saytag_cloud::store::{Embedded, Postgres, Remote, Store};
use saytag_files::console::print_line;
use saytag_files::home::{self, Lock};
use saytag_net::door::{self, Entered};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add, list, move or delete users
    #[command(subcommand)]
    User(users::User),
    /// Add, list or revoke a user's tokens
    #[command(subcommand)]
    Token(users::Token),
    /// Show a team, or set whether it pools its tags
    Team(users::Team),
    /// Load public data, list it, or remove it
    #[command(subcommand)]
    Import(import::Import),
    /// Print the certificate that other clients need to trust this server
    Certificate,
    /// Write all data to one file
    Backup { file: PathBuf },
    /// Load a backup into an empty store
    Restore { file: PathBuf },
}

fn home() -> Result<PathBuf> {
    let directory = home::locate("saytag-cloud", "SAYTAG_CLOUD_HOME", |usual| usual.data_local_dir().to_owned())?;
    home::make_entries_private(&directory, |name| {
        ["cache", "door", "lock", "run", "store", USES_DATABASE].contains(&name)
    });
    Ok(directory)
}

async fn enter(home: &Path) -> Result<Entered> {
    door::enter(home, || eprintln!("saytag-cloud: another command is at work; waiting for it to finish")).await
}

/// Marks a home whose server uses a database, so that a forgotten `--database` starts no second store.
const USES_DATABASE: &str = "uses-postgresql";

fn embedded(home: &Path) -> Result<Arc<dyn Store>> {
    ensure!(
        !home.join(USES_DATABASE).exists(),
        "this server last ran on PostgreSQL; give --database, or delete {} to use a local store",
        home.join(USES_DATABASE).display()
    );
    Ok(Arc::new(Embedded::open(&home.join("store"))?))
}

pub async fn run(command: Command, database: Option<String>) -> Result<ExitCode> {
    let (store, server, _lock): (Arc<dyn Store>, Option<Remote>, Option<Lock>) = match database {
        Some(url) => (Arc::new(Postgres::open(&url).await?), None, None),
        None => match enter(&home()?).await? {
            Entered::Alone(lock) => (embedded(&home()?)?, None, Some(lock)),
            Entered::Door(channel) => (Arc::new(Remote::new(channel.clone())), Some(Remote::new(channel)), None),
        },
    };
    let (store, mut status) = (&*store, ExitCode::SUCCESS);
    let changes_model =
        matches!(command, Command::Import(_) | Command::User(users::User::Delete { .. } | users::User::Move { .. }));
    match command {
        Command::User(command) => users::user(command, store).await?,
        Command::Token(command) => users::token(command, store).await?,
        Command::Team(command) => users::team(command, store).await?,
        Command::Import(command) => status = import::run(command, store).await?,
        Command::Certificate => print_line(accounts::authority(store).await?.certificate.trim_end())?,
        Command::Backup { file } => backup::write(&file, store)?,
        Command::Restore { file } => {
            ensure!(server.is_none(), "a server is running on this store; stop it first");
            backup::restore(&file, store).await?
        }
    }
    if let Some(server) = server.filter(|_| changes_model) {
        server.refresh().await?;
    }
    Ok(status)
}
