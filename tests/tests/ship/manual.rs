use std::process::Command;

use crate::*;

/// Each block of code in a page, with its language.
fn blocks(page: &std::path::Path) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(page).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(language, code)| (language.into(), code.into())).collect()
}

fn bash(card: &Card, script: &str) -> Run {
    let path = format!("{}:{}", program("").display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("timeout");
    bash.args(["120", "bash", "-ec", &format!("trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}")]);
    bash.env("PATH", path).env("SAYTAG_HOME", card.home()).env("SAYTAG_CLOUD_HOME", card.path("../cloud"));
    Run::of(bash.env("no_proxy", "*").current_dir(card.path("")))
}

/// All its `sh` blocks are one script, which has to print each line of its `text` blocks.
fn follow(page: &str) {
    let (blocks, card) = (blocks(&project("docs").join(page)), Card::default());
    let all = |language: &str| {
        blocks.iter().filter(|(own, _)| own == language).map(|(_, code)| code.as_str()).collect::<String>()
    };
    card.run("model fetch").succeeded();
    let script =
        all("sh").replace("/usr/share/saytag/", &project("").display().to_string()).replace("127.0.0.1", &own_host());
    let (run, promised) = (bash(&card, &script).succeeded(), all("text"));
    assert!(!promised.is_empty() && promised.lines().all(|line| run.output.contains(line)), "{run:?}");
}

#[test]
fn the_photographers_page_runs() {
    follow("photographer.md");
}

#[test]
fn the_field_teams_page_runs() {
    follow("field-team.md");
}

#[test]
fn the_operators_page_runs() {
    follow("operator.md");
}

#[test]
fn the_programmers_page_runs() {
    follow("programmer.md");
}

#[test]
fn every_other_command_in_the_manual_has_options_that_exist() {
    let pages = project("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([project("README.md")]);
    let code: String = pages
        .filter(|page| name(page).ends_with(".md"))
        .flat_map(|page| blocks(&page))
        .filter(|(language, _)| language == "sh")
        .map(|(_, code)| code)
        .collect();
    let commands = code.lines().filter(|line| line.starts_with("saytag") && !line.contains('$'));
    let commands: Vec<_> = commands
        .map(|line| [" #", " |", " >", " &", " <"].iter().fold(line, |line, end| line.split(end).next().unwrap()))
        .collect();
    assert!(commands.len() > 50);
    bash(&Card::default(), &commands.iter().map(|command| format!("{command} --help\n")).collect::<String>())
        .succeeded();
}
