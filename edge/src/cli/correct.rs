//! `saytag correct`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ArgGroup;
use saytag::correction::Correction;
use saytag::service::Request;
use saytag_common::Tag;
use saytag_common::personal::Keyword;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)))]
pub struct Arguments {
    #[arg(required = true, value_name = "PHOTO")]
    photos: Vec<PathBuf>,
    /// A tag to add or confirm. `Places|Italy|Rome` gives its place in the hierarchy
    #[arg(long, value_name = "TAG", group = "change", value_parser = Keyword::typed)]
    add: Vec<Keyword>,
    /// A tag to take out
    #[arg(long, value_name = "TAG", group = "change", value_parser = |path: &str| Keyword::typed(path).map(|keyword| keyword.tag))]
    remove: Vec<Tag>,
    /// Also write into the photo, as `tag --embed` does
    #[arg(long)]
    embed: bool,
    /// Print one JSON object for each photo
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { photos, add, remove, embed, json }: Arguments) -> Result<ExitCode> {
    super::call(
        Request::Correct { photos, correction: Correction { add, remove, ..Correction::default() }, embed },
        json,
    )
}
