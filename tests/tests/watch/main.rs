//! `saytag watch`, its doors, and triage.

mod blocking;
mod cards;
mod commands;
mod folders;
mod ftp;
mod ftp_cameras;
mod mic;
mod triage;

use saytag_tests::*;

/// Another shot for each number, an hour apart, or a minute from the 24th on.
fn time(number: usize) -> String {
    format!("2026:06:02 {:02}:{:02}:00", number % 24, number / 24)
}

fn names(lines: &[serde_json::Value]) -> Vec<&str> {
    lines.iter().map(|line| name(line["photo"].as_str().unwrap().as_ref())).collect()
}
