//! `saytag learn`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use saytag::cloud::Account;
use saytag::folders;
use saytag::learn::{self, Kind, Learned, Options};
use saytag_common::profile::Entry;

use super::printer::listed;
use super::{Failures, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// Photos or folders of them, keyword lists, rosters, vCards and tag corpora
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The name of the roster or list [default: the file's name]
    #[arg(long)]
    name: Option<String>,
    /// What the text files are [default: told by their content]
    #[arg(long = "as", value_name = "KIND")]
    kind: Option<Kind>,
    /// Drop what the roster or list held before
    #[arg(long)]
    replace: bool,
}

pub fn run(Arguments { paths, name, kind, replace }: Arguments) -> Result<ExitCode> {
    let (home, mut failures) = (folders::state()?, Failures::of("saytag"));
    let learned = learn::and_save(&home, &paths, &Options { kind, name, replace }, &mut |failure| {
        failures.report(&failure.message)
    })?;
    for (source, learned) in learned {
        match learned {
            Learned::Shots(0) => {
                eprintln!("{source}: found no keywords. Lists and rosters are read only when they are named.")
            }
            Learned::Shots(count) => eprintln!("{source}: learned the tags of {}.", counted(count, "shot")),
            Learned::List { name, entries, first, kept, is_shared, unread_parts, guessed_tags } => {
                let (noun, list) = if first.person.is_some() { ("name", "roster") } else { ("keyword", "list") };
                eprintln!(
                    "{source}: learned {}, such as {}. The {list} {name:?} is on.",
                    counted(entries, noun),
                    describe(&first)
                );
                if !unread_parts.is_empty() {
                    eprintln!("Not read: {}.", unread_parts.join("; "));
                }
                if !guessed_tags.is_empty() {
                    eprintln!(
                        "The file is not UTF-8, so these accents are a guess: {}. If one is wrong, save it as UTF-8 and pass --replace.",
                        listed(&guessed_tags)
                    );
                }
                if is_shared && Account::load(&home)?.is_some() {
                    eprintln!(
                        "Your team, if you have one, gets it at the next sync; `saytag roster unshare` prevents that."
                    );
                }
                if kept > 0 {
                    eprintln!("It also keeps {} from before; --replace would drop that.", counted(kept, noun));
                }
            }
        }
    }
    Ok(failures.exit_code())
}

/// `Jane Smith (Red 7)`
fn describe(entry: &Entry) -> String {
    let shirt =
        entry.person.as_ref().map(|person| format!("{} {}", person.team, person.format_number().unwrap_or_default()));
    match shirt.as_deref().map(str::trim) {
        None | Some("") => entry.tag.to_string(),
        Some(shirt) => format!("{} ({shirt})", entry.tag),
    }
}
