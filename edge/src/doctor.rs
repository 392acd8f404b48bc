//! Checks what saytag needs of this machine, and says how to mend what is wrong.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, anyhow, bail, ensure};
use saytag_files::console::counted;
use saytag_files::database::check_room;
use saytag_files::home;
use serde::Serialize;

use crate::audio::RATE;
use crate::catalog::Query;
use crate::cloud::Account;
use crate::daemon::mic;
use crate::model::Model;
use crate::profile_file::ProfileFile;
use crate::report::Event;
use crate::service::{Request, Status, door};
use crate::settings::Settings;
use crate::{cpu, folders};

/// Enough for a day's records.
const ROOM: u64 = 100 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    /// Worth knowing, but nothing that is in use is broken.
    Note,
    Fault,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub state: State,
    /// With the next step, unless all is well.
    pub message: String,
}

/// Calls `report` with each finding as it is made.
pub fn examine(mut report: impl FnMut(Finding) -> Result<()>) -> Result<()> {
    let mut check = |check, if_not: State, outcome: Result<String>| {
        let (state, message) = outcome.map_or_else(|error| (if_not, describe(&error)), |found| (State::Ok, found));
        report(Finding { check, state, message })
    };
    let cores = counted(std::thread::available_parallelism().map_or(1, usize::from), "core");
    check("cpu", State::Fault, cpu::check().map(|()| format!("{}, {cores}", std::env::consts::ARCH)))?;
    if option_env!("GGML_LLAMAFILE").is_none() {
        check("build", State::Note, Err(anyhow!("it lacks the fastest kernels; build it with GGML_LLAMAFILE=ON")))?;
    }
    let loaded = Settings::load().and_then(|_| Settings::path());
    check("settings", State::Fault, loaded.map(|path| path.display().to_string()).context("mend or delete the file"))?;
    let (settings, home) = (Settings::load().unwrap_or_default(), folders::state()?);
    let watch = &settings.watch;

    let own = watch.model.as_deref().map_or_else(
        || Ok(Model::default()),
        |name| Model::parse(name).with_context(|| format!("`model` in the settings is {name}")),
    );
    for each in [own].into_iter().chain(watch.second_opinion.then(|| Ok(Model::larger()))) {
        check("model", State::Fault, each.and_then(|each| model(&each)))?;
    }
    check("home", State::Fault, home::create(&home).and_then(|()| writable(&home)))?;
    // A card is only read, and may be out. The folder for copies is made when it is needed.
    if let Some(folder) = watch.out.as_ref().or(watch.folder.as_ref()) {
        check("folder", if folder.exists() { State::Fault } else { State::Note }, writable(folder))?;
    }
    let status = status();
    // The status needs the account too.
    let part = if Account::load(&home).is_ok() { "store" } else { "cloud" };
    check(part, State::Fault, status.as_ref().map_err(|error| anyhow!(describe(error))).and_then(store))?;
    let is_watching = status.as_ref().is_ok_and(|status| status.watching.is_some());
    for (name, typed) in [("ftp", &watch.ftp), ("web", &watch.web), ("phone", &watch.phone), ("api", &watch.api)] {
        typed.as_ref().map(|typed| check(name, State::Fault, port(typed, is_watching))).transpose()?;
    }
    let profile = ProfileFile::load(&home).map(|file| file.profile);
    check(
        "profile",
        State::Fault,
        profile.map(|own| {
            format!("{}, {}", counted(own.tag_sets().count(), "shot"), counted(own.lists().count(), "list"))
        }),
    )?;
    if status.is_ok() {
        check("catalog", State::Fault, check_catalog())?;
    }
    for kept in damaged(&home) {
        check(
            "damage",
            State::Note,
            Err(anyhow!("{} was set aside as damaged; delete it once you miss nothing", kept.display())),
        )?;
    }
    let (if_not, advice) = match watch.mic || watch.mic_device.is_some() {
        true => (State::Fault, "plug it in, or set mic-device in settings.toml"),
        false => (State::Note, "only `watch --mic` needs one"),
    };
    check(
        "microphone",
        if_not,
        mic::check(watch.mic_device.as_deref())
            .map_err(|error| anyhow!("{}; {advice}", format!("{error:#}").trim_end_matches('.'))),
    )?;
    status.map_or(Ok(()), |status| check("cloud", State::Fault, cloud(&status, &settings)))
}

/// On one line, without the excerpt that an error in TOML has.
fn describe(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|'))
        .collect();
    // The libraries pass the system's error on as text.
    let is_denied = text.contains("Permission denied");
    lines.join(": ") + if is_denied { "; make it your user's, with the right to read and write" } else { "" }
}

/// A running daemon has taken its ports.
fn port(typed: &str, is_watching: bool) -> Result<String> {
    let open = || {
        let address = saytag_net::server::address(typed)?;
        (!is_watching).then(|| TcpListener::bind(address)).transpose()?;
        anyhow::Ok(address.to_string())
    };
    open().map_err(|error| anyhow!("{typed}: {error}; set another in settings.toml"))
}

/// It has to get through a second of silence.
fn model(model: &Model) -> Result<String> {
    let path = model.path()?;
    ensure!(
        path.exists(),
        "{} is not here yet; run `saytag model fetch {0}`, or with no network `saytag model install FILE --as {0}`",
        model.name()
    );
    if cpu::check().is_ok() {
        Arc::new(model.load(true)?).session()?.encode(&[0.0; RATE], 1)?;
    }
    Ok(path.display().to_string())
}

fn writable(folder: &Path) -> Result<String> {
    let name = folder.display();
    ensure!(folder.is_dir(), "{name} is not there; make it, or plug its disk in");
    if let Err(error) = tempfile::tempfile_in(folder) {
        bail!("cannot write to {name} ({}); unlock it, or choose another folder", error.kind());
    }
    ensure!(check_room(folder, ROOM).is_ok(), "the disk of {name} has less than 100 MB free; delete something");
    Ok(name.to_string())
}

fn status() -> Result<Status> {
    let mut found = None;
    door::call(Request::Status, &AtomicBool::new(false), &mut |event| {
        if let Event::Status(status) = event {
            found = Some(status);
        }
    })?;
    found.context("the daemon gave no status; restart it")
}

fn store(status: &Status) -> Result<String> {
    let Some(watching) = &status.watching else { return Ok("it opens".into()) };
    watching
        .paused
        .as_ref()
        .map_or(Ok(()), |cause| Err(anyhow!("the daemon is paused, as {cause}; it resumes once that is mended")))?;
    Ok(format!("the daemon has it, and watches {}", watching.folder))
}

/// The index has to take the shots that wait for it, and to answer a search.
fn check_catalog() -> Result<String> {
    let catalog = door::catalog()?;
    catalog.save().context("tagged photos are missing from search and review")?;
    Ok(counted(catalog.search(&Query::default())?.total, "shot"))
}

fn damaged(home: &Path) -> impl Iterator<Item = PathBuf> {
    let files = home.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|path| path.extension().is_some_and(|ending| ending.to_string_lossy().starts_with(folders::DAMAGED)))
}

fn cloud(status: &Status, settings: &Settings) -> Result<String> {
    let Some((url, user)) = status.url.as_ref().zip(status.user.as_ref()) else {
        ensure!(
            !settings.triage && !settings.watch.send_previews,
            "the settings need a server; run `saytag login URL`"
        );
        return Ok("not signed in, so nothing leaves this device".into());
    };
    if let Some(error) = &status.error {
        let advice = if error.contains("saytag login") { "" } else { "; check the network and the server" };
        bail!("{error}{advice}. Tagging works without the server");
    }
    Ok(format!("{url} answers, and knows you as {user}"))
}
