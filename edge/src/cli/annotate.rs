//! `saytag annotate`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use saytag::cloud::PICTURE_SIDE;
use saytag::cloud::{Account, Cloud};
use saytag::page::{MOST_PICTURES, Page};
use saytag::{folders, runtime};
use saytag_files::{has_extension, photo, picture};
use saytag_proto::v1::{self, AnnotateRequest, Passage, Place};
use serde_json::json;

use super::{Failures, print_line, print_text};

#[derive(clap::Args)]
#[command(after_help = "It sends the server a small copy of each picture, and the text around it. It writes no file.")]
pub struct Arguments {
    /// Saved pages (plain or gzipped), folders of them, or URLs. With --text, photos
    #[arg(required = true, value_name = "PAGE")]
    sources: Vec<PathBuf>,
    /// The text about a photo: a caption, or a list of words
    #[arg(long)]
    text: Option<String>,
    /// Leave out stages of the ranking
    #[arg(long, value_name = "STAGE,...", value_delimiter = ',')]
    without: Vec<Stage>,
    /// Send no picture, and rank on the text alone
    #[arg(long)]
    text_only: bool,
    /// The most keywords for a picture
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// Print one JSON object for each picture, with the scores
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Stage {
    Visibility = v1::Stage::Visibility as isize,
    Lsa = v1::Stage::Lsa as isize,
    Visual = v1::Stage::Visual as isize,
    Siglip = v1::Stage::Siglip as isize,
    Cooccurrence = v1::Stage::Cooccurrence as isize,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (cloud, mut failures) = (Cloud::new(Account::required(&folders::state()?)?)?, Failures::of("saytag"));
    let side = (!arguments.text_only).then_some(PICTURE_SIDE);
    let rank = |name: &str, page: Option<&Path>, picture: Option<Vec<u8>>, passages: &[Passage]| {
        let (was_seen, without) = (picture.is_some(), arguments.without.iter().map(|&stage| stage as i32).collect());
        let request = AnnotateRequest {
            passages: passages.to_vec(),
            picture: picture.unwrap_or_default(),
            without,
            count: arguments.count,
        };
        let answer = runtime().block_on(cloud.call(async || cloud.pictures().annotate(request.clone()).await));
        let keywords = answer.map_err(|status| cloud.error(status))?.into_inner().keywords;
        let tags: Vec<&str> = keywords.iter().map(|keyword| keyword.tag.as_str()).collect();
        let scores: Vec<_> = keywords
            .iter()
            .map(|each| json!({ "tag": each.tag, "score": each.score, "stages": each.stages }))
            .collect();
        let page = page.map(Path::to_string_lossy);
        anyhow::Ok(match arguments.json {
            true => {
                print_line(json!({ "photo": name, "tags": tags, "page": page, "seen": was_seen, "scores": scores }))
            }
            false => print_text(&format!(
                "{name}: {}{}",
                if tags.is_empty() { "(no keywords)".into() } else { tags.join(", ") },
                if was_seen || side.is_none() { "" } else { "  (on text alone)" }
            )),
        }?)
    };
    let mut fail = |source: &Path, error: anyhow::Error| {
        let message = format!("{}: {error:#}", source.display());
        failures.report(&message);
        arguments.json.then(|| print_line(json!({ "photo": source.to_string_lossy(), "error": message })));
    };
    if let Some(text) = arguments.text.clone() {
        let passages = [Passage { text, place: Place::Caption.into() }];
        for photo in &arguments.sources {
            let look = || {
                ensure!(photo.is_file() && photo::is_photo(photo), "--text needs a photo's file, and this is none");
                side.map(|side| picture::preview(photo, side)).transpose()
            };
            match look() {
                Ok(picture) => rank(&photo.to_string_lossy(), None, picture, &passages)?,
                Err(error) => fail(photo, error),
            }
        }
        return Ok(failures.exit_code());
    }
    let sources: Vec<_> = arguments.sources.iter().flat_map(|source| pages_in(source, &mut fail)).collect();
    for source in sources {
        match open(&source) {
            Ok(page) if page.pictures.is_empty() => eprintln!("{}: it has no picture of its own.", source.display()),
            Ok(page) => {
                for picture in page.pictures.iter().take(MOST_PICTURES) {
                    let (name, jpeg) = page.load(picture, side);
                    rank(&name, Some(&source), jpeg, &picture.passages)?;
                }
                if page.pictures.len() > MOST_PICTURES {
                    fail(&source, anyhow::anyhow!("it has more than 1,000 pictures, and the rest were left out"));
                }
            }
            Err(error) => fail(&source, error),
        }
    }
    Ok(failures.exit_code())
}

fn open(source: &Path) -> Result<Page> {
    match source
        .to_str()
        .filter(|text| ["http://", "https://"].iter().any(|scheme| text.to_lowercase().starts_with(scheme)))
    {
        Some(url) => Page::fetch(url),
        None if source.is_dir() => bail!("it holds no .html file"),
        None if photo::is_photo(source) => bail!("a photo needs --text"),
        None => Page::open(source),
    }
}

/// The pages of a folder and its subfolders, or else just `source`. A saved page's `_files` folder holds only its frames.
fn pages_in(source: &Path, fail: &mut impl FnMut(&Path, anyhow::Error)) -> Vec<PathBuf> {
    let skips =
        |path: &Path| saytag::card::is_clutter(path) || path.as_os_str().as_encoded_bytes().ends_with(b"_files");
    let is_page = |path: &PathBuf| {
        has_extension(
            &if has_extension(path, &["gz"]) { path.with_extension("") } else { path.clone() },
            &["html", "htm", "xhtml"],
        )
    };
    let listing = source.is_dir().then(|| saytag_files::files_below(source, skips)).into_iter().flatten();
    let files = listing.flat_map(|file| file.map_err(|error| fail(&error.path, error.cause.into())));
    let pages: Vec<PathBuf> = files.filter(is_page).collect();
    if pages.is_empty() { vec![source.to_owned()] } else { pages }
}
