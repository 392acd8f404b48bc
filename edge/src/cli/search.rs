//! `saytag search`.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;
use saytag::catalog::{Found, Period, Query, write_csv};
use saytag::service::door;
use saytag_common::Tag;
use serde::Serialize;

use super::counted;
use super::printer::listed;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("what").required(true).multiple(true)))]
pub struct Arguments {
    /// All have to match. One may be a phrase in quotes, or a place in the hierarchy: 'Places|Italy'
    #[arg(value_name = "WORD", group = "what")]
    words: Vec<String>,
    /// Taken in this year, month or day: 2026, 2026-06, 2026-06-01, today or yesterday
    #[arg(long, group = "what", conflicts_with_all = ["from", "to"])]
    date: Option<Period>,
    /// Taken then or later
    #[arg(long, value_name = "DATE", group = "what", alias = "since")]
    from: Option<Period>,
    /// Taken then or earlier
    #[arg(long, value_name = "DATE", group = "what", alias = "until")]
    to: Option<Period>,
    /// In this folder, or below it
    #[arg(long = "in", value_name = "DIR", group = "what")]
    folder: Option<PathBuf>,
    /// Leave out photos where a word was only a runner-up
    #[arg(long)]
    sure: bool,
    /// The most shots [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print one JSON object for each photo
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    photo: &'a str,
    tags: &'a [Tag],
    taken: &'a str,
    transcript: &'a str,
    runner_up: &'a [String],
}

pub fn run(Arguments { words, date, from, to, folder, sure, limit, json, csv }: Arguments) -> Result<()> {
    let query = Query { words, from: from.or(date), to: to.or(date), folder, sure, ..Query::default() };
    let (mut results, mut out) = (door::catalog()?.search(&query)?, BufWriter::new(io::stdout().lock()));
    let mut shown = HashSet::new();
    let mut some = results.by_ref().take(limit.unwrap_or(usize::MAX)).inspect(|found| {
        shown.extend(found.as_ref().map(|found| found.entry.shot));
    });
    match csv {
        true => write_csv(some, &mut out)?,
        false => some.try_for_each(|found| print(&found?, json, &mut out))?,
    }
    out.flush()?;
    match results.away.iter().find(|entry| !shown.contains(&entry.shot)).and_then(|entry| entry.photos().next()) {
        Some(example) => eprintln!(
            "Left out: {} moved, deleted, unplugged or with a damaged file, such as {}. `saytag learn DIR` finds moved ones again.",
            counted(results.away.iter().filter(|entry| !shown.contains(&entry.shot)).count(), "shot"),
            example.display()
        ),
        None if shown.is_empty() => eprintln!("No photo matches, of those that saytag has tagged or learned."),
        None => {}
    }
    Ok(())
}

fn print(Found { entry, runners_up, .. }: &Found, json: bool, out: &mut impl Write) -> Result<()> {
    for photo in entry.photos() {
        let (photo, tags) = (&*photo.to_string_lossy(), &entry.keywords);
        let line = if json {
            let (taken, transcript) = (&entry.taken().to_string(), &entry.transcript);
            serde_json::to_string(&Line { photo, tags, taken, transcript, runner_up: runners_up })?
        } else {
            let aside =
                if runners_up.is_empty() { String::new() } else { format!("  (runner-up: {})", runners_up.join(", ")) };
            format!("{photo}: {}{aside}", listed(tags)).replace(char::is_control, " ")
        };
        writeln!(out, "{line}")?;
    }
    Ok(())
}
