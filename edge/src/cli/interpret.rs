//! `saytag interpret`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use saytag::cloud::{Account, Cloud};
use saytag::{folders, runtime};
use saytag_common::Tag;
use saytag_files::xmp;
use saytag_proto::v1::{InterpretRequest, Interpretation};
use serde_json::json;

use super::{print_line, print_text};

const MOST_TAGS: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// A photo with keywords. Only those are sent to the server
    #[arg(required_unless_present = "tags")]
    photo: Option<PathBuf>,
    /// Tags to explain, in place of a photo's or beside them
    #[arg(long = "tag", value_name = "TAG", num_args = 1.., value_parser = Tag::typed)]
    tags: Vec<Tag>,
    /// The most sentences, and the most groups of sentences
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=20))]
    count: u32,
    /// Print one JSON object for each answer
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { photo, tags, count, json }: Arguments) -> Result<()> {
    // "mercury, planet" is two tags.
    let mut tags: Vec<Tag> =
        tags.iter().flat_map(|tag| tag.spelling().split(',')).filter_map(|part| Tag::typed(part).ok()).collect();
    if let Some(photo) = &photo {
        tags.extend(xmp::keywords_of(photo).with_context(|| photo.display().to_string())?);
        ensure!(!tags.is_empty(), "{}: it has no keywords; tag it first, or give --tag", photo.display());
    }
    let cloud = Cloud::new(Account::required(&folders::state()?)?)?;
    let request = InterpretRequest { tags: tags.into_iter().take(MOST_TAGS).map(String::from).collect(), count };
    let answer = runtime().block_on(cloud.call(async || cloud.pictures().interpret(request.clone()).await));
    let all = answer.map_err(|status| cloud.error(status))?.into_inner().interpretations;
    if all.is_empty() {
        eprintln!("The server's articles have no good sentence about {}.", request.tags.join(", "));
    }
    for Interpretation { text, source, is_group, tags, link, licence } in all {
        let [link, licence] = [link, licence].map(|part| Some(part).filter(|part| !part.is_empty()));
        if json {
            let kind = if is_group { "group" } else { "sentence" };
            print_line(
                json!({ "text": text, "source": source, "kind": kind, "tags": tags, "link": link, "licence": licence }),
            )?;
        } else {
            print_text(&format!(
                "{text} ({})",
                [Some(source), link, licence].into_iter().flatten().collect::<Vec<_>>().join(", ")
            ))?;
        }
    }
    Ok(())
}
