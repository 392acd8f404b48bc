//! The `saytag` command.

mod cli;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use saytag::service::Request;
use saytag_files::generated::Generate;
use saytag_files::{catch_bug, console};

/// Tags photos from their voice memos, offline.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Tag photos or folders from their voice memos
    Tag(cli::tag::Arguments),
    /// Run all day: tag each shot as it arrives in a folder
    Watch(cli::watch::Arguments),
    /// Follow the shots of your team that match a rule, as they come
    Feed(cli::feed::Arguments),
    /// Fix a photo's tags, and learn from it
    Correct(cli::correct::Arguments),
    /// Check and fix tags in the browser, the doubtful ones first
    Review(cli::review::Arguments),
    /// Find photos by tag, transcript, date or near miss
    Search(cli::search::Arguments),
    /// Learn from tagged photos, keyword lists, rosters, contacts and tag corpora
    Learn(cli::learn::Arguments),
    /// Show the rosters and lists, and switch them on or off
    Roster(cli::roster::Arguments),
    /// Show, export, import or forget what has been learned
    Profile(cli::profile::Arguments),
    /// Pick tags from any recognizer's N-best lists
    Choose(cli::choose::Arguments),
    /// Rank keywords for the pictures of web pages, from the text around them
    Annotate(cli::annotate::Arguments),
    /// Explain a photo's tags in sentences
    Interpret(cli::interpret::Arguments),
    /// Show or change your photo program, and your consent to writing into photos and to triage
    Settings(cli::settings::Arguments),
    /// Sign in to a saytag-cloud server
    Login(cli::account::Login),
    /// Forget the token; nothing leaves this device afterwards
    Logout,
    /// Exchange the profile, fetch the global model, and have the outbox rescored
    Sync(Output),
    /// Show the daemon, the account, and what waits to be sent
    Status(Output),
    /// Export or delete your account on the server
    #[command(subcommand)]
    Account(cli::account::Action),
    /// Check the CPU, the model, the folders, the microphone and the server, and say how to mend them
    Doctor(Output),
    /// Fetch a speech model ahead of time, or install one from a file
    #[command(subcommand)]
    Model(cli::model::Action),
    #[command(flatten)]
    Generate(Generate),
}

#[derive(clap::Args)]
struct Output {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    console::exit_code("saytag", catch_bug(|| run_command(Arguments::parse().command)))
}

fn run_command(command: Command) -> anyhow::Result<ExitCode> {
    let done = |()| ExitCode::SUCCESS;
    match command {
        Command::Tag(arguments) => cli::tag::run(arguments),
        Command::Correct(arguments) => cli::correct::run(arguments),
        Command::Review(arguments) => cli::review::run(arguments).map(done),
        Command::Search(arguments) => cli::search::run(arguments).map(done),
        Command::Learn(arguments) => cli::learn::run(arguments),
        Command::Roster(arguments) => cli::roster::run(arguments),
        Command::Profile(arguments) => cli::profile::run(arguments),
        Command::Choose(arguments) => cli::choose::run(arguments),
        Command::Settings(arguments) => cli::settings::run(arguments).map(done),
        Command::Login(arguments) => cli::account::login(arguments).map(done),
        Command::Logout => cli::account::logout().map(done),
        Command::Sync(Output { json }) => cli::call(Request::Sync, json),
        Command::Status(Output { json }) => cli::call(Request::Status, json),
        Command::Watch(arguments) => cli::watch::run(arguments).map(done),
        Command::Annotate(arguments) => cli::annotate::run(arguments),
        Command::Interpret(arguments) => cli::interpret::run(arguments).map(done),
        Command::Feed(arguments) => cli::feed::run(arguments).map(done),
        Command::Account(action) => cli::account::run(action).map(done),
        Command::Doctor(Output { json }) => cli::doctor::run(json),
        Command::Model(action) => cli::model::run(action).map(done),
        Command::Generate(what) => what.run(Arguments::command()).map(done),
    }
}
