//! A profile as JSON lines: one with the format's version, then one for each event.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use saytag_common::profile::{Clock, Event, Profile, UNRELIABLE_LEAD_MILLIS, read_system_clock};
use saytag_files::{atomic, json_lines};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "not a line of a saytag profile")]
enum Line {
    Event { clock: Clock, event: Event },
    Header { saytag_profile: u32 },
}

/// To a file, or with `None` or `-` to standard output. It overwrites only an earlier export.
pub fn write(profile: &Profile, path: Option<&Path>) -> Result<()> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        return write_to(profile, std::io::stdout().lock());
    };
    let attempt = || match path.metadata() {
        Ok(device) if !device.is_file() => write_to(profile, File::options().write(true).open(path)?),
        Ok(file) if file.len() > 0 && !matches!(json_lines::open(path)?.next(), Some((_, Ok(Line::Header { .. })))) => {
            bail!("the file exists, and is no earlier export; choose another name")
        }
        _ => atomic::replace(path, |out| write_to(profile, out)),
    };
    attempt().with_context(|| path.display().to_string())
}

fn write_to(profile: &Profile, out: impl Write) -> Result<()> {
    let mut out = BufWriter::new(out);
    let events = profile.events().map(|(clock, event)| Line::Event { clock, event });
    for line in [Line::Header { saytag_profile: FORMAT_VERSION }].into_iter().chain(events) {
        writeln!(out, "{}", serde_json::to_string(&line)?)?;
    }
    Ok(out.flush()?)
}

/// Merges an export into `profile`. A bad line costs only itself. Returns how many events were forgotten already.
pub fn read(path: &Path, profile: &mut Profile, mut bad_line: impl FnMut(String)) -> Result<usize> {
    let mut attempt = || {
        let mut lines = json_lines::open(path)?;
        let Some((_, Ok(Line::Header { saytag_profile }))) = lines.next() else {
            bail!("it is no export of `saytag profile export`; `saytag learn` reads other files");
        };
        ensure!(saytag_profile == FORMAT_VERSION, "a newer saytag wrote it; update saytag");
        // An event from the future has an unknown time, so it must not undo any forgetting.
        let unreliable_from = profile.next_clock().max(read_system_clock() + UNRELIABLE_LEAD_MILLIS);
        let mut tombstones = Profile::default();
        for (clock, event) in profile.events().take_while(|(_, event)| event.forgets()) {
            tombstones.apply(clock, event);
        }
        let mut void = 0;
        for (number, line) in lines {
            match line {
                Ok(Line::Event { clock, event }) if profile.is_void(clock, &event) => void += 1,
                Ok(Line::Event { clock, event }) if clock > unreliable_from && tombstones.is_void(0, &event) => {
                    void += 1
                }
                Ok(Line::Event { clock, event }) => profile.apply(clock, event),
                Ok(Line::Header { .. }) => {}
                Err(error) => bad_line(format!("{}: line {number}: {error:#}", path.display())),
            }
        }
        Ok(void)
    };
    attempt().with_context(|| path.display().to_string())
}

/// [`read`], into a home's profile. Also returns how many shots that then holds.
pub fn import(home: &Path, path: &Path, bad_line: impl FnMut(String)) -> Result<(usize, usize)> {
    let mut file = crate::profile_file::ProfileFile::unread(home);
    let (_turn, lock) = (crate::cloud::sync_lock(home)?, file.lock()?);
    let void = read(path, &mut file.profile, bad_line)?;
    // The export's events keep their clocks, so any of them may be news to the server.
    file.owner.iter_mut().for_each(|owner| owner.progress.unsent_from = 0);
    file.save(&lock).map(|()| (void, file.profile.tag_sets().count()))
}
