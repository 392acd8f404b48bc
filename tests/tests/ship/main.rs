//! The packages, the manual, the limits, `doctor`, and what follows damage.

mod damage;
mod doctor;
mod limits;
mod manual;
mod packages;

use saytag_tests::*;

/// `saytag tag`, which fails if it needs to listen.
fn without_a_model(card: &Card, options: &str) -> Run {
    Run::of(
        card.command(&format!("tag --json --offline {options} .")).env("SAYTAG_MODELS", card.home().join("no models")),
    )
}

/// In the card's folder. It has to succeed.
#[track_caller]
fn shell(card: &Card, script: &str) -> String {
    let mut bash = std::process::Command::new("bash");
    Run::of(bash.args(["-ec", script]).arg(project("")).current_dir(card.path("")).env("SAYTAG_HOME", card.home()))
        .succeeded()
        .output
}
