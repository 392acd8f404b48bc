//! `saytag choose`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use saytag::cloud::{Account, Cloud};
use saytag::profile_file::ProfileFile;
use saytag::{folders, knowledge};
use saytag_common::branch_and_bound::Strategy;
use saytag_common::diffusion::Kernel;
use saytag_common::paper::Paper;
use saytag_common::question::Question;
use saytag_common::{Models, choose};
use saytag_files::json_lines;
use serde::Deserialize;

use super::{Failures, print_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON lines such as {"lists":[["pain","Jane"],["prose","rose"]]}; - is standard input
    file: PathBuf,
    #[arg(long, default_value = "direct")]
    method: Method,
    /// How the indirect method weighs longer paths
    #[arg(long, default_value = "exponential")]
    diffusion: Diffusion,
    /// The global model's share against your profile's, from 0 to 1
    #[arg(long, default_value_t = Models::default().gamma, value_parser = share)]
    gamma: f32,
    /// For lists without scores: the share of pairs against single tags
    #[arg(long, default_value_t = Paper::default().alpha, value_parser = share)]
    alpha: f32,
    /// For lists without scores: a tag whose correlations are all lower becomes null; 0 keeps all
    #[arg(long, default_value_t = Paper::default().tau, value_parser = share)]
    tau: f32,
    /// For lists without scores: stop the search after so many sequences [default: no limit]
    #[arg(long, value_name = "N")]
    leaves: Option<usize>,
    /// Accepted for symmetry: the output is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    /// Tags that have been used together
    Direct,
    /// Also tags that are linked through others
    Indirect,
    /// The probability of all the tags together. It asks the cloud
    Maxent,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Diffusion {
    Exponential,
    VonNeumann,
}

fn share(text: &str) -> Result<f32> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).context("it has to be from 0 to 1")
}

#[derive(Deserialize)]
struct Line {
    lists: Vec<Vec<Word>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a word is a string, or {\"tag\":...,\"log_prob\":...}")]
enum Word {
    Plain(String),
    Scored { tag: String, log_prob: Option<f32> },
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { file, method, diffusion, gamma, alpha, tau, leaves, json: _ } = arguments;
    let questions = json_lines::open(&file).with_context(|| file.display().to_string())?;
    let home = folders::state()?;
    let cloud = (method == Method::Maxent).then(|| Cloud::new(Account::required(&home)?)).transpose()?;
    let mut models = Models { gamma, ..knowledge::models(&home, &ProfileFile::load(&home)?.profile)? };
    if method == Method::Indirect {
        models.diffuse(match diffusion {
            Diffusion::Exponential => Kernel::Exponential,
            Diffusion::VonNeumann => Kernel::VonNeumann,
        });
    }
    let paper = Paper {
        alpha,
        tau,
        strategy: Strategy { leaves: leaves.unwrap_or(usize::MAX), ..Paper::default().strategy },
        ..Paper::default()
    };
    let mut failures = Failures::of("saytag");
    for (number, line) in questions {
        let answer = match (line.and_then(question), &cloud) {
            (Err(error), _) => Err(error),
            (Ok(question), Some(cloud)) => Ok(cloud.choose(question, &models.personal)?),
            (Ok(Question::Plain(lists)), None) => Ok(paper.choose(&lists, &models)),
            (Ok(Question::Scored(lists)), None) => {
                Ok(choose(&lists, &models).into_iter().map(|slot| slot.tag).collect())
            }
        };
        match answer {
            Ok(tags) => print_line(serde_json::json!({ "tags": tags }))?,
            Err(error) => {
                let message = format!("{}: line {number}: {error:#}", file.display());
                failures.report(&message);
                print_line(serde_json::json!({ "error": message }))?;
            }
        }
    }
    Ok(failures.exit_code())
}

fn question(Line { lists }: Line) -> Result<Question> {
    let split = |word| match word {
        Word::Plain(tag) => (tag, None),
        Word::Scored { tag, log_prob } => (tag, log_prob),
    };
    Ok(Question::new(lists.into_iter().map(|list| list.into_iter().map(split).collect()).collect())?)
}
