//! `saytag feed`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use saytag::cloud::{Account, Cloud};
use saytag::triage::Subscription;
use saytag::{folders, runtime};
use saytag_common::triage::{Place, Rule};
use saytag_common::{Tag, tag};
use saytag_files::{atomic, if_present};
use saytag_proto::v1::feed_item::Kind;
use saytag_proto::v1::{self, Doubt, Match, SubscribeRequest};
use serde_json::json;

use super::{counted, print_line, print_text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Shots with any of these words. With no rule at all, every shot
    #[arg(value_name = "WORD", value_delimiter = ',')]
    words: Vec<Tag>,
    /// The same
    #[arg(long, value_name = "WORD,...", value_delimiter = ',')]
    any: Vec<Tag>,
    /// Shots with all of these
    #[arg(long, value_name = "WORD,...", value_delimiter = ',')]
    all: Vec<Tag>,
    /// Shots with none of these
    #[arg(long, value_name = "WORD,...", value_delimiter = ',')]
    none: Vec<Tag>,
    /// Shots within so many metres of a place
    #[arg(long, value_name = "LAT,LON,METRES", allow_hyphen_values = true)]
    near: Option<Place>,
    /// Also the shots of this saved rule
    #[arg(long = "rule", value_name = "NAME")]
    saved: Vec<String>,
    /// Start after this cursor, or with `start` at the oldest shot [default: new shots only]
    #[arg(long, value_name = "CURSOR")]
    since: Option<String>,
    /// Keep the cursor in this file, and go on from it the next time
    #[arg(long, value_name = "FILE")]
    cursor_file: Option<PathBuf>,
    /// Save each shot's preview in this folder
    #[arg(long, value_name = "DIR")]
    previews: Option<PathBuf>,
    /// Stop after so many shots
    #[arg(long, value_name = "N")]
    count: Option<std::num::NonZeroUsize>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    other: Other,
}

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "In place of following the feed")]
struct Other {
    /// Save the rule for the team under this name
    #[arg(long, value_name = "NAME")]
    save: Option<String>,
    /// Delete a saved rule
    #[arg(long, value_name = "NAME")]
    delete: Option<String>,
    /// List the saved rules
    #[arg(long)]
    rules: bool,
    /// List the team's devices, with their last contact and backlog
    #[arg(long)]
    devices: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let trimmed = |words: &[Tag]| words.iter().map(|word| Tag::new(word.spelling().trim())).collect::<Vec<_>>();
    let (all, any, none) =
        (trimmed(&arguments.all), trimmed(&[&arguments.words[..], &arguments.any].concat()), trimmed(&arguments.none));
    let rule = Rule { name: arguments.other.save.clone().unwrap_or_default(), all, any, none, near: arguments.near };
    let (cloud, Other { save, delete, rules, devices }) =
        (Cloud::new(Account::required(&folders::state()?)?)?, &arguments.other);
    runtime().block_on(async {
        let (mut triage, failed) = (cloud.triage(), |status| cloud.error(status));
        if *devices {
            return print_devices(
                triage.list_devices(v1::ListDevicesRequest {}).await.map_err(failed)?.into_inner(),
                arguments.json,
            );
        }
        let saved = match delete.clone() {
            Some(name) => triage.delete_rule(v1::DeleteRuleRequest { name }).await,
            None if save.is_some() => triage.put_rule(v1::Rule::from(rule.clone())).await,
            None if !*rules && arguments.saved.is_empty() => Ok(tonic::Response::new(v1::Rules::default())),
            None => triage.list_rules(v1::ListRulesRequest {}).await,
        };
        let saved = saved.map_err(failed)?.into_inner().rules;
        if *rules || save.is_some() || delete.is_some() {
            return saved.into_iter().try_for_each(|rule| print_rule(rule.try_into()?, arguments.json));
        }
        let named = |name: &String| {
            let found = saved.iter().find(|rule| rule.name == tag::key(name)).cloned();
            found.with_context(|| format!("the team has no rule {name:?}; `saytag feed --rules` lists them"))
        };
        let own = (rule != Rule::default()).then(|| Ok(rule.into()));
        follow(&cloud, arguments.saved.iter().map(named).chain(own).collect::<Result<_>>()?, &arguments).await
    })
}

async fn follow(cloud: &Cloud, rules: Vec<v1::Rule>, arguments: &Arguments) -> Result<()> {
    let kept =
        arguments.cursor_file.as_ref().map(|file| if_present(std::fs::read_to_string(file))).transpose()?.flatten();
    let mut cursor =
        kept.filter(|kept| !kept.trim().is_empty()).or(arguments.since.clone()).unwrap_or_default().trim().to_owned();
    let mut feed = Subscription::new(
        cloud,
        SubscribeRequest { rules, cursor: cursor.clone(), previews: arguments.previews.is_some() },
    );
    arguments.previews.as_ref().map(std::fs::create_dir_all).transpose()?;
    let (mut left, mut is_connected) = (arguments.count.map_or(usize::MAX, usize::from), None);
    while left > 0 {
        let next = feed.next().await?;
        match (is_connected.replace(next.is_ok()) != Some(next.is_ok()), &next) {
            (true, Ok(item)) => eprintln!("Following the feed from {}.", item.cursor),
            (true, Err(cause)) => eprintln!("Waiting for the server ({cause})."),
            (false, _) => {}
        }
        let Ok(item) = next else { continue };
        if let Some(Kind::Match(found)) = item.kind {
            print_match(found, &item.cursor, arguments)?;
            left -= 1;
        }
        if let Some(file) = arguments.cursor_file.as_ref().filter(|_| item.cursor != cursor) {
            atomic::replace(file, |out| Ok(writeln!(out, "{}", item.cursor)?))
                .with_context(|| file.display().to_string())?;
        }
        cursor = item.cursor;
    }
    Ok(())
}

fn print_match(found: Match, cursor: &str, arguments: &Arguments) -> Result<()> {
    let doubt = |doubt| match doubt {
        Doubt::Unread => "unread",
        Doubt::NoPosition => "no position",
        Doubt::Word | Doubt::Unspecified => "doubtful",
    };
    let (flags, received): (Vec<&str>, _) =
        (found.doubts().map(doubt).collect(), jiff::Timestamp::from_millisecond(found.received)?);
    let Match { sighting, user, device, rules, words, .. } = found;
    let v1::Sighting { id, photo, taken, position, tags, transcript, candidates, preview, .. } =
        sighting.unwrap_or_default();
    let save = |folder: &Path| {
        let path = folder.join(format!("{}.jpg", cursor.replace(|c: char| !c.is_ascii_alphanumeric(), "-")));
        std::fs::write(&path, &preview).with_context(|| path.display().to_string()).map(|()| path.display().to_string())
    };
    let preview = arguments.previews.as_deref().filter(|_| !preview.is_empty()).map(save).transpose()?;
    if arguments.json {
        let position = position.map(|at| json!({ "latitude": at.latitude, "longitude": at.longitude }));
        let candidates: Vec<_> =
            candidates.iter().map(|each| json!({ "tag": each.tag, "log_prob": each.log_prob })).collect();
        return Ok(print_line(json!({
            "cursor": cursor, "id": id, "photo": photo, "tags": tags, "transcript": transcript, "words": words, "flags": flags,
            "rules": rules, "user": user, "device": device, "taken": taken, "received": received.to_string(), "position": position,
            "preview": preview, "candidates": candidates,
        }))?);
    }
    let note = |flag: &&str| {
        if *flag == "doubtful" { format!("  [perhaps: {}]", words.join(", ")) } else { format!("  [{flag}]") }
    };
    let place = position.map(|at| format!("  at {:.5},{:.5}", at.latitude, at.longitude)).unwrap_or_default();
    let time = received.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S");
    Ok(print_text(&format!(
        "{time}  {user}/{device}  {photo}: {}{place}{}",
        tags.join(", "),
        flags.iter().map(note).collect::<String>()
    ))?)
}

fn print_rule(rule: Rule, json: bool) -> Result<()> {
    if json {
        return Ok(print_line(serde_json::to_string(&rule)?)?);
    }
    let parts = [("all", &rule.all), ("any", &rule.any), ("none", &rule.none)]
        .into_iter()
        .filter(|(_, words)| !words.is_empty());
    let near =
        rule.near.map(|near| format!("within {} m of {},{}", near.metres, near.centre.latitude, near.centre.longitude));
    let parts: Vec<String> =
        parts.map(|(part, words)| format!("{part} of {}", super::printer::listed(words))).chain(near).collect();
    Ok(print_text(&format!(
        "{}: {}",
        rule.name,
        if parts.is_empty() { "every shot".into() } else { parts.join("; ") }
    ))?)
}

fn print_devices(all: v1::Devices, json: bool) -> Result<()> {
    if all.devices.is_empty() {
        eprintln!("No device of the team has had triage on in the last week.");
    }
    all.devices.into_iter().try_for_each(|v1::Device { user, name, silent_seconds, backlog }| match json {
        true => Ok(print_line(
            json!({ "user": user, "device": name, "silent_seconds": silent_seconds, "backlog": backlog }),
        )?),
        false => {
            let silence = jiff::SignedDuration::from_secs(silent_seconds.into());
            Ok(print_text(&format!(
                "{user}/{name}: last contact {silence:#} ago, {} behind",
                counted(backlog as usize, "shot")
            ))?)
        }
    })
}
