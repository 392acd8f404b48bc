//! `saytag roster`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use saytag::profile_file::ProfileFile;
use saytag::{folders, knowledge};
use saytag_common::Tag;
use saytag_common::profile::{Event, Profile};
use serde_json::json;

use super::{counted, print_line};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON object for each roster or list
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Listen for the names of these rosters
    On {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<Tag>,
        /// Switch all other rosters off
        #[arg(long)]
        only: bool,
    },
    /// Stop listening for them
    Off {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<Tag>,
    },
    /// Give your team these lists. A new roster is shared from the start; contacts and keywords are not
    Share {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<Tag>,
    },
    /// Keep them to yourself
    Unshare {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<Tag>,
    },
}

pub fn run(Arguments { action, json }: Arguments) -> Result<ExitCode> {
    let home = folders::state()?;
    let (mut file, team) = (ProfileFile::load(&home)?, knowledge::team(&home)?);
    let events = match action {
        Some(Action::On { names, only }) => {
            let all = file.profile.with_team(&team);
            let others = all.lists().filter(|list| only && list.is_roster() && !names.contains(&Tag::new(&list.name)));
            let off = others.map(|list| Event::Switch { list: list.name.clone(), on: false }).collect();
            [off, about(&all, &names, |list| Event::Switch { list, on: true })?].concat()
        }
        Some(Action::Off { names }) => {
            about(&file.profile.with_team(&team), &names, |list| Event::Switch { list, on: false })?
        }
        Some(Action::Share { names }) => about(&file.profile, &names, |list| Event::Share { list, shared: true })?,
        Some(Action::Unshare { names }) => about(&file.profile, &names, |list| Event::Share { list, shared: false })?,
        None => Vec::new(),
    };
    file.record(events)?;
    for list in file.profile.with_team(&team).lists() {
        let (entries, kind) = (list.entries().len(), if list.is_roster() { "name" } else { "keyword" });
        let (is_own, shared) = (file.profile.list(&Tag::new(&list.name)).is_some(), file.profile.is_shared(&list.name));
        let note = match () {
            _ if !is_own => ", from your team",
            _ if shared && file.owner.is_some() => ", shared",
            _ => "",
        };
        match json {
            true => print_line(json!({
                "name": list.name, "on": list.is_on(), "entries": entries, "people": list.is_roster(), "shared": shared, "own": is_own,
            }))?,
            false => print_line(format_args!(
                "{:<3}  {}  ({}{note})",
                if list.is_on() { "on" } else { "off" },
                list.name,
                counted(entries, kind)
            ))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn about(profile: &Profile, names: &[Tag], event: impl Fn(String) -> Event) -> Result<Vec<Event>> {
    let missing = |name: &Tag| format!("you have no roster {:?}; `saytag roster` shows them", name.spelling());
    names.iter().map(|name| Ok(event(profile.list(name).with_context(|| missing(name))?.name.clone()))).collect()
}
