//! Results on standard output; progress and messages on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;

use indicatif::{ProgressBar, ProgressStyle};
use saytag::report::{Event, Tagged};
use saytag::service::{Request, door};
use saytag::store::ScoredBy;
use saytag_common::hints::Hints;
use saytag_common::{Slot, Tag};
use serde::Serialize;

use super::summary::Summary;
use super::sync;

#[derive(Serialize)]
#[serde(untagged)]
enum Line<'a> {
    Tagged {
        photo: &'a str,
        tags: &'a [Tag],
        transcript: &'a str,
        scored_by: ScoredBy,
        paired_by: &'a str,
        slots: &'a [Slot],
        hints: &'a Hints,
    },
    Corrected {
        photo: &'a str,
        tags: &'a [Tag],
    },
    Failed {
        photo: &'a str,
        error: &'a str,
    },
}

pub struct Printer {
    json: bool,
    bar: ProgressBar,
    summary: Summary,
    /// A broken memo fails each of its photos, but is named once.
    last_message: String,
}

/// Makes a request, and prints all that comes of it.
pub fn call(request: Request, json: bool) -> anyhow::Result<ExitCode> {
    let (mut printer, mut printed) = (Printer::new(json), Ok(()));
    door::call(request, &AtomicBool::new(false), &mut |event| printed = printer.print(event))?;
    Ok(printed.map(|()| printer.finish().exit_code())?)
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { json, bar: ProgressBar::hidden(), summary: Summary::new(), last_message: String::new() }
    }

    /// Fails if nobody reads standard output any more.
    pub fn print(&mut self, event: Event) -> io::Result<()> {
        self.summary.count(&event);
        match event {
            Event::Listening(memos) => {
                let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} memos, {eta} left");
                self.bar = ProgressBar::new(memos as u64).with_style(style.expect("a valid template"));
                self.bar.tick();
            }
            Event::Heard => self.bar.inc(1),
            Event::WithoutMemo(_) => {}
            Event::Link(link) => self.result(serde_json::json!({ "link": link }), link.clone())?,
            Event::Note(note) => self.say(note),
            Event::Unpaired(memo) => self.say(format_args!("saytag: {}", memo.message)),
            Event::Tagged(tagged) => {
                let Tagged { photo, tags, answer, .. } = &tagged;
                let (photo, transcript) = (&photo.to_string_lossy(), &answer.transcript);
                self.result(
                    Line::Tagged {
                        photo,
                        tags,
                        transcript,
                        scored_by: answer.scored_by,
                        paired_by: tagged.get_pairing_method(),
                        slots: &answer.slots,
                        hints: &answer.hints,
                    },
                    describe(&tagged),
                )?;
            }
            Event::Corrected(photo, tags) => self.result(
                Line::Corrected { photo: &photo.to_string_lossy(), tags: &tags },
                format!("{}: {}", photo.display(), listed(&tags)),
            )?,
            Event::Failed(failure) => {
                if failure.message != self.last_message {
                    self.say(format_args!("saytag: {}", failure.message));
                }
                self.result(
                    Line::Failed { photo: &failure.path.to_string_lossy(), error: &failure.message },
                    String::new(),
                )?;
                self.last_message = failure.message;
            }
            Event::Synced(synced) => {
                self.say(sync::summary(&synced));
                self.result(synced, String::new())?;
            }
            Event::Status(status) => self.result(&status, sync::describe(&status))?,
        }
        Ok(())
    }

    pub fn finish(self) -> Summary {
        self.bar.finish_and_clear();
        self.summary
    }

    /// A daemon outlives its terminal, so this does not panic as `eprintln!` would.
    fn say(&self, message: impl Display) {
        self.bar.suspend(|| writeln!(io::stderr(), "{message}")).ok();
    }

    fn result(&self, json: impl Serialize, text: String) -> io::Result<()> {
        let line = if self.json { serde_json::to_string(&json)? } else { text };
        if line.is_empty() { Ok(()) } else { self.bar.suspend(|| writeln!(io::stdout(), "{line}")) }
    }
}

pub fn listed(tags: &[Tag]) -> String {
    if tags.is_empty() { "no tags".into() } else { tags.iter().map(Tag::spelling).collect::<Vec<_>>().join(", ") }
}

/// `IMG_1.JPG: rose, garden  (not written: Jane?)`
fn describe(Tagged { photo, tags, answer, is_paired_by_time, .. }: &Tagged) -> String {
    let doubtful: Vec<String> = answer.unwritten().map(|word| format!("{word}?")).collect();
    let aside = if doubtful.is_empty() { String::new() } else { format!("  (not written: {})", doubtful.join(" ")) };
    let pairing = if *is_paired_by_time { "  (paired by time)" } else { "" };
    format!("{}: {}{aside}{pairing}", photo.display(), listed(tags))
}
