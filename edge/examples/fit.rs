//! Fits the weights of the score: `fit ANSWERS.jsonl...`
//!
//! The answers are those of `saytag tag --json` on cards that have a `truth.jsonl`. The fit
//! maximises the likelihood of what was said in each slot, and so calibrates the confidence too.
//! The odds of names are then fitted for F, on the cards that have a `roster.csv`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use saytag::learn::{Options, learn};
use saytag_common::choose::{choose_with, probabilities};
use saytag_common::hints::Hints;
use saytag_common::names::{self, Odds};
use saytag_common::personal::Personal;
use saytag_common::profile::Profile;
use saytag_common::score::Weights;
use saytag_common::{Candidate, Models, Slot, Tag, starter};
use serde::Deserialize;

#[derive(Deserialize)]
struct Row {
    photo: PathBuf,
    tags: Vec<Tag>,
    #[serde(default)]
    slots: Vec<Slot>,
    #[serde(default)]
    hints: Hints,
}

struct Memo {
    said: Vec<Tag>,
    lists: Vec<Vec<Candidate>>,
    hints: Hints,
}

fn main() -> Result<()> {
    let mut cards: HashMap<PathBuf, Vec<Memo>> = HashMap::new();
    for answers in std::env::args().skip(1) {
        for row in rows(Path::new(&answers))? {
            let card = row.photo.parent().context("a photo's folder")?;
            let truth = rows(&card.join("truth.jsonl"))?.into_iter().find(|truth| row.photo.ends_with(&truth.photo));
            let lists = row.slots.into_iter().map(|slot| slot.candidates).collect();
            cards.entry(card.to_owned()).or_default().push(Memo {
                said: truth.context("a photo's truth")?.tags,
                lists,
                hints: row.hints,
            });
        }
    }
    let mut cards: Vec<_> = cards.into_iter().collect();
    cards.sort_by(|a, b| a.0.cmp(&b.0));
    // The card of names only serves the second step.
    let of_tags = || cards.iter().filter(|(card, _)| !card.ends_with("tuning-names"));
    let mut models = Models::new(starter::counts(), Personal::default());
    models.weights = descend(models.weights, fields, 70, |mut weights| {
        models.weights = weights;
        // A weight for which the cards hold only one kind of example must not grow without end.
        let restraint: f32 = fields(&mut weights).iter().map(|weight| weight.powi(2) / 2.0).sum();
        restraint + of_tags().flat_map(|(_, memos)| memos).map(|memo| surprise(memo, &models)).sum::<f32>()
    });
    println!("{:.2?}", models.weights);
    of_tags().for_each(|(card, memos)| println!("F {:.3} {}", mean_f(memos, &models), card.display()));

    let mut with_roster = Vec::new();
    for (card, _) in cards.iter().filter(|(card, _)| card.join("roster.csv").exists()) {
        let mut profile = Profile::default();
        learn(&[card.join("roster.csv")], &Options::default(), &mut profile, &mut Vec::new(), &mut |failure| {
            eprintln!("{}", failure.message)
        });
        with_roster.push((card, Models::new(starter::counts(), Personal::of(&profile))));
    }
    let mut quality = |odds: Odds| -> Vec<f32> {
        with_roster
            .iter_mut()
            .for_each(|(.., models)| Arc::get_mut(&mut models.personal).expect("it is not shared").names.odds = odds);
        // Each roster also meets the other cards, whose names and tags it has to leave alone.
        let all = || cards.iter().filter(|(card, _)| card.join("roster.csv").exists());
        let meetings =
            with_roster.iter().flat_map(|(own, models)| all().map(move |(card, memos)| (card == *own, memos, models)));
        meetings.map(|(is_own, memos, models)| mean_f(memos, models) * if is_own { 1.0 } else { 0.5 }).collect()
    };
    let odds = descend(Odds::default(), odds_fields, 10, |odds| -quality(odds).iter().sum::<f32>());
    println!(
        "{odds:.2?}\nF {:.3?} with rosters, on {:?}",
        quality(odds),
        with_roster.iter().map(|(card, ..)| card).collect::<Vec<_>>()
    );
    Ok(())
}

/// Coordinate descent, in which each number has a step that grows while it helps.
fn descend<T: Copy>(
    mut best: T,
    fields: fn(&mut T) -> Vec<&mut f32>,
    rounds: usize,
    mut loss: impl FnMut(T) -> f32,
) -> T {
    let mut steps: Vec<f32> = fields(&mut best).iter().map(|field| 0.05 + field.abs() / 5.0).collect();
    let mut least = loss(best);
    for at in (0..steps.len()).cycle().take(rounds * steps.len()) {
        let mut tried = best;
        *fields(&mut tried)[at] += steps[at];
        let found = loss(tried);
        steps[at] *= if found < least { 1.5 } else { -0.8 };
        if found < least {
            (best, least) = (tried, found);
        }
    }
    best
}

fn odds_fields(Odds { heard, edit, ordinary, crowd, base, unlike }: &mut Odds) -> Vec<&mut f32> {
    vec![heard, edit, ordinary, crowd, base, unlike]
}

fn rows(path: &Path) -> Result<Vec<Row>> {
    let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    Ok(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

fn fields(weights: &mut Weights) -> Vec<&mut f32> {
    let Weights {
        acoustic,
        clarity,
        membership,
        word,
        rarity,
        inflected,
        scrap,
        letter,
        phrase,
        correlation,
        moment,
        picture,
        null,
        unlisted,
    } = weights;
    vec![
        acoustic,
        clarity,
        membership,
        word,
        rarity,
        inflected,
        scrap,
        letter,
        phrase,
        correlation,
        moment,
        picture,
        null,
        unlisted,
    ]
}

/// Minus the log-probability of the right outcome of each slot: a tag that was said, or else the null.
fn surprise(memo: &Memo, models: &Models) -> f32 {
    let of_slot = |(list, (_, odds)): (&Vec<Candidate>, (usize, Vec<f32>))| {
        let right = list.iter().zip(&odds).filter(|(each, _)| memo.said.contains(&each.tag)).map(|(_, odds)| *odds);
        -(right.reduce(f32::max).unwrap_or(odds[list.len()]) + 1e-3).ln()
    };
    memo.lists.iter().zip(probabilities(&memo.lists, &memo.hints, models, None)).map(of_slot).sum()
}

fn mean_f(memos: &[Memo], models: &Models) -> f32 {
    let f = |Memo { said, lists, hints }: &Memo| {
        let finds = models.personal.names.find(&lists.iter().map(|list| (&list[..], true)).collect::<Vec<_>>(), models);
        let lists = names::substitute(lists.iter().cloned().map(Some).collect(), finds);
        let tags: Vec<Tag> = choose_with(&lists, hints, models, None).into_iter().filter_map(|slot| slot.tag).collect();
        // A wrong name is worse than a missing one: it counts as three wrong tags.
        let wrong_names =
            tags.iter().filter(|tag| !said.contains(tag) && models.personal.keyword(tag).is_person).count();
        2.0 * tags.iter().filter(|tag| said.contains(tag)).count() as f32
            / (tags.len() + 2 * wrong_names + said.len()) as f32
    };
    memos.iter().map(f).sum::<f32>() / memos.len() as f32
}
