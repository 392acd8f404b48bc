//! `saytag profile`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use saytag::profile_file::ProfileFile;
use saytag::service::{Request, door};
use saytag::{folders, forgetting, knowledge, profile_export};
use saytag_common::Tag;
use saytag_common::counts::Counts;
use saytag_common::personal::Personal;
use saytag_common::profile::Profile;

use super::{Failures, counted};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON object for each tag
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List every tag that has been learned, with its number of shots (the default)
    Show,
    /// Write the whole profile as JSON lines
    Export {
        /// [default: standard output]
        file: Option<PathBuf>,
    },
    /// Merge an export into the profile
    Import { file: PathBuf },
    /// Erase tags, lists or everything from the profile. Photos and sidecars stay as they are
    #[command(arg_required_else_help = true)]
    Forget {
        #[arg(value_name = "TAG")]
        tags: Vec<Tag>,
        /// A roster or keyword list
        #[arg(long = "list", value_name = "NAME")]
        lists: Vec<Tag>,
        #[arg(long, conflicts_with_all = ["tags", "lists"])]
        all: bool,
    },
}

pub fn run(Arguments { action, json }: Arguments) -> Result<ExitCode> {
    let (home, mut failures) = (folders::state()?, Failures::of("saytag"));
    let own = || ProfileFile::load(&home).map(|file| file.profile);
    // A lesson that still waits in the store would bring back what is forgotten now.
    if matches!(action, Some(Action::Forget { .. })) {
        door::call(Request::Learn, &AtomicBool::new(false), &mut |_| {})?;
    }
    match action.unwrap_or(Action::Show) {
        Action::Show => show(&own()?.with_team(&knowledge::team(&home)?), json)?,
        Action::Export { file } => profile_export::write(&own()?, file.as_deref())?,
        Action::Import { file } => {
            let (void, shots) = profile_export::import(&home, &file, |message| failures.report(&message))?;
            if void > 0 {
                eprintln!("{} of the export had been forgotten since, and stay so.", counted(void, "event"));
            }
            eprintln!("The profile now holds {}.", counted(shots, "shot"));
        }
        Action::Forget { all: true, .. } => {
            if forgetting::all(&home)? {
                eprintln!("The next sync erases it from the server and from your other devices too.");
            }
        }
        Action::Forget { tags, lists, .. } => {
            forgetting::some(&home, &tags, &lists, |message| failures.report(message))?
        }
    }
    Ok(failures.exit_code())
}

fn show(profile: &Profile, json: bool) -> Result<()> {
    let personal = Personal::of(profile);
    let tags = personal.by_use();
    let mut out = BufWriter::new(io::stdout().lock());
    for (count, tag) in &tags {
        match json {
            true => writeln!(out, "{{\"tag\":{},\"count\":{count}}}", serde_json::to_string(tag)?)?,
            false => writeln!(out, "{count:>7}  {tag}")?,
        }
    }
    out.flush()?;
    eprintln!(
        "{} from {} and {}.",
        counted(tags.len(), "tag"),
        counted(personal.sets.photos() as usize, "shot"),
        counted(profile.lists().count(), "list")
    );
    Ok(())
}
