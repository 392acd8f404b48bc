//! Reads what the user already has, and teaches it to the profile.

mod contacts;
mod keyword_list;
mod library;
mod list;
mod person;
mod roster;
mod table;
mod workbook;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use saytag_common::Tag;
use saytag_common::profile::{Entry, Profile};
use saytag_files::{corpus, has_extension};

use crate::catalog::{self, Catalog};
use crate::profile_file::ProfileFile;
use crate::report::Failure;
use saytag_files::photo::is_photo;

const MAX_LINES: usize = 500_000;

/// What a text file is, where its content could mislead.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// People, one on each line
    Roster,
    /// Keywords, one on each line
    Keywords,
}

#[derive(Debug, Default)]
pub struct Options {
    pub kind: Option<Kind>,
    /// The list's name, in place of the file's.
    pub name: Option<String>,
    /// What the list held before goes.
    pub replace: bool,
}

/// What one source held.
pub enum Learned {
    Shots(usize),
    List {
        name: String,
        entries: usize,
        /// To show how the columns were understood.
        first: Box<Entry>,
        /// Entries from before that the file does not have.
        kept: usize,
        is_shared: bool,
        /// The columns and sheets that were not read, such as `column "Height"`.
        unread_parts: Vec<String>,
        /// The first entries with accents, if the file's encoding had to be guessed.
        guessed_tags: Vec<Tag>,
    },
}

/// A line's number, and its entry or what is wrong with it.
type Line = (usize, Result<Entry>);

#[derive(Default)]
struct ParsedList {
    lines: Vec<Line>,
    unread_parts: Vec<String>,
}

impl From<Vec<Line>> for ParsedList {
    fn from(lines: Vec<Line>) -> Self {
        Self { lines, unread_parts: Vec::new() }
    }
}

/// [`learn`], into the profile and the catalog of a home folder.
pub fn and_save(
    home: &Path,
    paths: &[PathBuf],
    options: &Options,
    fail: &mut impl FnMut(Failure),
) -> Result<Vec<(String, Learned)>> {
    let mut file = ProfileFile::unread(home);
    let lock = file.lock()?;
    let mut entries = Vec::new();
    let learned = learn(paths, options, &mut file.profile, &mut entries, fail);
    let catalog = Catalog::of(home);
    for (earlier_id, current_id) in catalog.find_changed_ids(&entries)? {
        library::uncount_earlier_id(&mut file.profile, earlier_id.into(), current_id.into());
    }
    if !learned.is_empty() {
        file.save(&lock)?;
    }
    catalog.enter(entries).map(|()| learned)
}

/// Learns all that can be read. A bad file or line goes to `fail`, and costs nothing else.
pub fn learn(
    paths: &[PathBuf],
    options: &Options,
    profile: &mut Profile,
    entries: &mut Vec<catalog::Entry>,
    fail: &mut impl FnMut(Failure),
) -> Vec<(String, Learned)> {
    let is_library = |path: &PathBuf| path.is_dir() || is_photo(path) || has_extension(path, &["xmp"]);
    let (photos, files): (Vec<PathBuf>, Vec<PathBuf>) = paths.iter().cloned().partition(is_library);
    let mut learned = Vec::new();
    if !photos.is_empty() {
        learned.push(("Photos".to_owned(), Learned::Shots(library::learn(&photos, profile, entries, fail))));
    }
    for path in files {
        let mut bad_line =
            |line: usize, error: anyhow::Error| fail(Failure::new(&path, anyhow!("line {line}: {error:#}")));
        let outcome = match () {
            _ if !path.exists() => Err(anyhow!("there is no such file or folder")),
            _ if has_extension(&path, &["jsonl", "ndjson", "json", "gz"]) => {
                learn_corpus(&path, profile, &mut bad_line)
            }
            _ => list::learn_list(&path, options, profile, &mut bad_line),
        };
        match outcome {
            Ok(what) => learned.push((path.display().to_string(), what)),
            Err(error) => fail(Failure::new(&path, error)),
        }
    }
    learned
}

fn learn_corpus(path: &Path, profile: &mut Profile, bad_line: impl FnMut(usize, anyhow::Error)) -> Result<Learned> {
    let (clock, mut shots) = (profile.next_clock(), 0);
    for (shot, tags) in corpus::shots(path, bad_line)? {
        shots += 1;
        profile.mark(clock, shot, tags);
    }
    ensure!(shots > 0, "it holds no photo with tags (for an export, use `saytag profile import`)");
    Ok(Learned::Shots(shots))
}
