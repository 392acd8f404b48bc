//! `saytag doctor`.

use std::process::ExitCode;

use anyhow::Result;
use saytag::doctor::{self, State};

use super::{print_line, print_text};

pub fn run(json: bool) -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    doctor::examine(|finding| {
        let mark = match finding.state {
            State::Ok => "ok",
            State::Note => "note",
            State::Fault => {
                status = ExitCode::FAILURE;
                "FAULT"
            }
        };
        Ok(match json {
            true => print_line(serde_json::to_string(&finding)?),
            false => print_text(&format!("{mark:<6}{:<12}{}", finding.check, finding.message)),
        }?)
    })?;
    Ok(status)
}
