//! The `saytag-cloud` command.

mod cli;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use saytag_files::generated::Generate;

/// The saytag service: the global tag model, rescoring and profile sync.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Keep everything in PostgreSQL, not in the home folder: postgres://user:password@host/name
    #[arg(long, global = true, value_name = "URL", env = "SAYTAG_CLOUD_DATABASE", hide_env_values = true)]
    database: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    Serve(cli::serve::Arguments),
    #[command(flatten)]
    Manage(cli::Command),
    #[command(flatten)]
    Generate(Generate),
}

fn main() -> ExitCode {
    saytag_files::allocator::limit_pools(std::thread::available_parallelism().map_or(1, usize::from));
    run()
}

#[tokio::main]
async fn run() -> ExitCode {
    let Arguments { command, database } = Arguments::parse();
    let database = database.filter(|url| !url.is_empty());
    saytag_files::console::exit_code(
        "saytag-cloud",
        match command {
            Command::Serve(arguments) => cli::serve::run(arguments, database).await.map(|()| ExitCode::SUCCESS),
            Command::Manage(command) => cli::run(command, database).await,
            Command::Generate(what) => what.run(Arguments::command()).map(|()| ExitCode::SUCCESS),
        },
    )
}
