//! Runs the methods of the speech-tagging paper for `scripts/reproduce`, which sets up the experiments.
//!
//! It reads JSON lines. The first holds the tag sets of the global model.
//! Each further one is a request, and gets one line back.

use std::io::stdin;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use saytag_cloud::global::{Global, Public};
use saytag_cloud::maxent::{MaxEnt, Tuning};
use saytag_common::branch_and_bound::Strategy;
use saytag_common::counts::{PairCounts, Support, TagSets};
use saytag_common::diffusion::Kernel;
use saytag_common::paper::{Paper, Sequence};
use saytag_common::personal::Personal;
use saytag_common::{Candidate, Models, Slot, Tag, choose, starter};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Request {
    method: String,
    problems: Vec<Vec<Vec<Candidate>>>,
    m: usize,
    leaves: Option<usize>,
    alpha: Option<f32>,
    tau: Option<f32>,
    gamma: Option<f32>,
    order: Option<f64>,
    support: Option<u32>,
    association: Option<f32>,
    #[serde(default)]
    local: Vec<Vec<String>>,
}

fn main() -> Result<()> {
    let edge = Models::new(starter::counts(), Personal::default());
    let mut lines = stdin().lines();
    let photos: Vec<Vec<String>> = serde_json::from_str(&lines.next().context("the tag sets")??)?;
    let counts = PairCounts::of(&TagSets::new(&photos), Support { tag: 1, pair: 2 });
    let mut models = Models { counts: counts.into(), ..Models::default() };
    let global = Global::of_public(TagSets::new(&photos), Support { tag: 1, pair: 1 });
    // As a server has it that has imported these tag sets.
    let served = Global::new(edge.counts.clone(), Public::of(TagSets::new(&photos)).into(), Default::default());
    let cloud = Models::new(served.counts.clone(), Personal::default());
    let tags = |slots: Vec<Slot>| json!(slots.into_iter().map(|slot| slot.tag).collect::<Vec<_>>());

    for line in lines {
        let Request { method, problems, m, leaves, alpha, tau, gamma, order, support, association, local } =
            serde_json::from_str(&line?)?;
        let usual = Tuning::default();
        let tuning = Tuning {
            m,
            order: order.unwrap_or(if method == "maxent with order" { usual.order } else { 0.0 }),
            support: support.unwrap_or(usual.support),
            association: association.unwrap_or(usual.association),
            ..usual
        };
        let usual = Paper::default();
        let strategy = Strategy { leaves: leaves.unwrap_or(usize::MAX), ..usual.strategy };
        let paper = Paper { alpha: alpha.unwrap_or(usual.alpha), tau: tau.unwrap_or(usual.tau), strategy, ..usual };
        (models.gamma, models.personal, models.diffusion) =
            (gamma.unwrap_or(edge.gamma), Personal::of_sets(TagSets::new(local)).into(), None);
        match method.as_str() {
            "indirect" => models.diffuse(Kernel::Exponential),
            "von neumann" => models.diffuse(Kernel::VonNeumann),
            _ => {}
        }
        let (mut answers, mut seconds): (Vec<Value>, Vec<f64>) = Default::default();
        for scored in &problems {
            let lists: Vec<Vec<Tag>> =
                scored.iter().map(|list| list.iter().map(|each| each.tag.clone()).collect()).collect();
            let (start, mut maxent) = (Instant::now(), MaxEnt::new(&global, tuning));
            answers.push(match method.as_str() {
                "direct" | "indirect" | "von neumann" => json!(paper.choose(&lists, &models)),
                "maxent" | "maxent with order" => json!(maxent.choose(&lists, &paper, &models)),
                "exhaustive" => json!(exhaustive(&lists, &mut maxent).map(|best| paper.pick_nulls(&best, &models))),
                "hit" => json!(
                    exhaustive(&lists, &mut maxent)
                        .and_then(|best| paper.best(&lists, &models, m).iter().position(|each| *each == best))
                ),
                "probability" => json!(maxent.log_probability(&lists.iter().flatten().collect::<Vec<_>>())),
                "saytag" => tags(choose(scored, &edge)),
                "rescored" => tags(MaxEnt::new(&served, tuning).rescore(scored, &Default::default(), &cloud)),
                other => bail!("there is no method {other}"),
            });
            seconds.push(start.elapsed().as_secs_f64());
        }
        println!("{}", json!({ "answers": answers, "seconds": seconds }));
    }
    Ok(())
}

/// The paper's Figure 1: every sequence of different words, by its ME score.
fn exhaustive<'a>(lists: &'a [Vec<Tag>], maxent: &mut MaxEnt<'a>) -> Option<Sequence<'a>> {
    let mut sequences: Vec<Sequence> = vec![Vec::new()];
    for list in lists {
        let longer = |start: Sequence<'a>| {
            list.iter()
                .map(Some)
                .filter(|word| !start.contains(word))
                .map(|word| [&start[..], &[word]].concat())
                .collect::<Vec<_>>()
        };
        sequences = sequences.into_iter().flat_map(longer).collect();
    }
    maxent.likeliest(lists, &sequences).map(|best| sequences.swap_remove(best))
}
