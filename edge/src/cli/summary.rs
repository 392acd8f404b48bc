//! The closing lines of `saytag tag`: what happened, and how to see it in the user's program.

use std::process::ExitCode;
use std::time::Instant;

use saytag::report::Event;
use saytag::settings::Settings;

use super::counted;

pub struct Summary {
    start: Instant,
    tagged: usize,
    unchanged: usize,
    without_tags: usize,
    failed: usize,
    sidecar_only: usize,
    without_memo: usize,
    unpaired: usize,
}

impl Summary {
    pub fn new() -> Self {
        let (tagged, unchanged, without_tags, failed, sidecar_only, without_memo, unpaired) = Default::default();
        Self { start: Instant::now(), tagged, unchanged, without_tags, failed, sidecar_only, without_memo, unpaired }
    }

    pub fn count(&mut self, event: &Event) {
        match event {
            Event::Tagged(tagged) if !tagged.is_news => self.unchanged += 1,
            Event::Tagged(tagged) if tagged.tags.is_empty() => self.without_tags += 1,
            Event::Tagged(tagged) => {
                self.tagged += 1;
                self.sidecar_only += usize::from(tagged.sidecar_only);
            }
            Event::Failed(_) => self.failed += 1,
            Event::Unpaired(_) => self.unpaired += 1,
            Event::WithoutMemo(count) => self.without_memo += count,
            _ => {}
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.failed > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }

    pub fn text(&self, settings: &Settings, dry_run: bool) -> String {
        if [self.tagged, self.unchanged, self.without_tags, self.without_memo, self.failed, self.unpaired] == [0; 6] {
            return "Found no photos.\n".into();
        }
        let verb = if dry_run { "Would tag" } else { "Tagged" };
        let mut text =
            format!("{verb} {} in {:.1} s", counted(self.tagged, "photo"), self.start.elapsed().as_secs_f32());
        for (count, what) in [
            (self.unchanged, "already done"),
            (self.without_tags, "with no clear tag"),
            (self.without_memo, "without a memo"),
            (self.failed, "failed"),
        ] {
            if count > 0 {
                text += &format!("; {count} {what}");
            }
        }
        if self.unpaired > 0 {
            text += &format!("; {} without a photo", counted(self.unpaired, "memo"));
        }
        text += ".\n";
        if !dry_run && self.tagged > 0 {
            text.extend(self.advice(settings).into_iter().map(|line| line + "\n"));
        }
        text
    }

    fn advice(&self, settings: &Settings) -> Vec<String> {
        let missed = |programs: &str| {
            let photos = counted(self.sidecar_only, "photo");
            format!(
                "{programs} will miss the keywords of {photos}: only RAW files are read with a sidecar. --embed mends that."
            )
        };
        let lines = match settings.program {
            Some(program) => [
                (program.needs_embedding() && self.sidecar_only > 0).then(|| missed(&program.to_string())),
                Some(program.how_to_reread().into()),
            ],
            None => [
                (self.sidecar_only > 0).then(|| missed("Lightroom and Photo Mechanic")),
                Some("darktable and digiKam want other sidecar names. Name your program once: saytag settings --program NAME".into()),
            ],
        };
        lines.into_iter().flatten().collect()
    }
}
