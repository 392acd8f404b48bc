//! `saytag-cloud import`.

mod articles;
mod photos;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use saytag_cloud::datasets::{self, Dataset, Kind};
use saytag_cloud::global::Shots;
use saytag_cloud::store::Store;
use saytag_files::console::{Failures, counted, print_line};
use saytag_files::corpus;

const SHOTS_IN_A_PART: usize = 20_000;

#[derive(clap::Subcommand)]
pub enum Import {
    /// Load tag corpora: JSON lines such as {"tags":["rose","garden"]}, gzipped or not. They are public to all users
    Tags {
        /// Files, or folders of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Load tagged pictures for `annotate` to compare with. Their tags are public to all users
    Photos {
        /// Folders of photos with XMP or IPTC keywords, or with JSON lines such as {"file":"1.jpg","tags":["rose"]}
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Load an encyclopedia for `interpret`
    Articles {
        /// MediaWiki dumps, or JSON lines such as {"title":"Rose","text":"..."}, plain, .gz or .bz2, or folders of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        credit: articles::Credit,
    },
    /// List what has been imported
    List,
    /// Remove what has been imported
    Remove {
        /// An id or a name from the list
        name: String,
    },
}

pub async fn run(command: Import, store: &dyn Store) -> Result<ExitCode> {
    let mut failures = Failures::of("saytag-cloud");
    match command {
        Import::Tags { paths } => {
            for path in saytag_files::files_in(&paths, &["jsonl", "ndjson", "json", "gz"], &mut failures) {
                tell(&path, tags(&path, store, &mut failures).await, store, &mut failures).await?;
            }
        }
        Import::Photos { paths } => {
            for path in paths {
                tell(&path, photos::import(&path, store, &mut failures).await, store, &mut failures).await?;
            }
        }
        Import::Articles { paths, credit } => {
            for path in saytag_files::files_in(&paths, &["jsonl", "ndjson", "json", "xml", "gz", "bz2"], &mut failures)
            {
                tell(&path, articles::import(&path, &credit, store, &mut failures).await, store, &mut failures).await?;
            }
        }
        Import::List => {
            for dataset in datasets::list(store).await? {
                print_line(format_args!("{}  {}  ({})", dataset.id, dataset.name, size(&dataset)))?;
            }
        }
        Import::Remove { name } => {
            let mut named = datasets::list(store).await?;
            named.retain(|dataset| dataset.id == name || dataset.name == name);
            ensure!(named.len() == 1, "no single import has that id or name; `saytag-cloud import list` shows the ids");
            named[0].remove(store).await?;
        }
    }
    Ok(failures.exit_code())
}

async fn tell(path: &Path, outcome: Result<Dataset>, store: &dyn Store, failures: &mut Failures) -> Result<()> {
    match outcome {
        Ok(new) => {
            eprintln!("{}: imported {}.", path.display(), size(&new));
            for old in datasets::list(store).await?.iter().filter(|old| old.name == new.name && old.id != new.id) {
                eprintln!(
                    "An earlier import of that name still counts; `saytag-cloud import remove {}` ends that.",
                    old.id
                );
            }
        }
        Err(error) => failures.report(&format!("{}: {error:#}", path.display())),
    }
    Ok(())
}

fn size(dataset: &Dataset) -> String {
    counted(
        dataset.items as usize,
        match dataset.kind {
            Kind::Tags => "tag set",
            Kind::Photos => "photo",
            Kind::Articles => "article",
        },
    )
}

async fn tags(path: &Path, store: &dyn Store, failures: &mut Failures) -> Result<Dataset> {
    let mut shots =
        corpus::shots(path, |line, error| failures.report(&format!("{}: line {line}: {error:#}", path.display())))?
            .peekable();
    ensure!(shots.peek().is_some(), "it holds no photo with tags");
    let mut import = datasets::Import::new(store, Kind::Tags, path);
    let outcome = async {
        while shots.peek().is_some() {
            let part = Shots::new(shots.by_ref().take(SHOTS_IN_A_PART));
            import.add(&part, part.count()).await?;
        }
        Ok(())
    };
    let outcome = outcome.await;
    import.finish(outcome).await
}
