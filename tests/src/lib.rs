//! A card and a home folder for each test, and the outside tools that make and check its files.

mod background;
mod card;
mod link;
mod postgres;
mod run;
mod server;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub use background::Background;
pub use card::*;
pub use link::Link;
pub use postgres::Postgres;
pub use run::Run;
pub use server::*;
pub use tools::*;

/// A file of the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A binary of the release build.
pub fn program(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    test.ancestors().find(|folder| folder.ends_with("release")).expect("the tests run with --release").join(name)
}

/// Waits for something that has to come about within a minute.
#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Whether any file below `folder` holds this text.
pub fn is_on_disk(folder: &Path, text: &str) -> bool {
    Command::new("grep").args(["-rqaiF", "-Dskip", text]).arg(folder).status().unwrap().success()
}

/// The `number`th block of code in that language on a page of the manual.
pub fn from_the_manual(page: &str, language: &str, number: usize) -> String {
    let page = std::fs::read_to_string(project("docs").join(page)).unwrap();
    page.split(&format!("```{language}\n")).nth(number + 1).unwrap().split("```").next().unwrap().to_owned()
}

/// The Python that `scripts/test` sets up.
pub fn python() -> PathBuf {
    project("target/venv-tests/bin/python")
}

/// The files of one folder of the public data, for the wider checks.
pub fn data(folder: &str) -> Vec<PathBuf> {
    let root = std::env::var_os("SAYTAG_DATA").expect("scripts/test DATA sets SAYTAG_DATA");
    let mut files: Vec<_> =
        Path::new(&root).join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| !["md", "jsonl", "txt"].iter().any(|other| file.extension().unwrap() == *other));
    files.sort();
    files
}

pub fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}
