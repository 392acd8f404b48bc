//! Explains a photo's tags in sentences of an encyclopedia: the second half of the paper in [`crate::annotate`].

pub mod dump;
pub mod index;
mod keywords;
mod reading;
mod sentences;
mod walk;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use saytag_common::Tag;
use saytag_common::word_classes::is_function_word;
use saytag_proto::v1::Interpretation;

pub use self::index::{Article, Articles};
use self::keywords::Keywords;
use self::reading::{Reading, Sentence};

/// How many articles are read: on each keyword, for each of the closest pairs, and with all central keywords.
const ON_A_SUBJECT: usize = 4;
const MOST_PAIRS: usize = 6;
const FOR_A_PAIR: usize = 8;
const FOR_ALL: usize = 24;
/// The size of the paper's Z, and its ε.
const CENTRAL: usize = 3;
const LONGEST_GROUP: usize = 4;
const MOST_GROUPS: usize = 30;
/// The paper's p: what a sentence, or a group, has to score.
const GOOD_SENTENCE: f32 = 3.0;
const GOOD_GROUP: f32 = 1.0;
/// What a sentence loses if its article is on none of the keywords.
const ON_ANOTHER_SUBJECT: f32 = 1.5;

struct Answer<'a> {
    reading: &'a Reading,
    sentences: &'a [Sentence],
    score: f32,
}

impl Answer<'_> {
    fn holds(&self) -> u32 {
        self.sentences.iter().fold(0, |all, sentence| all | sentence.holds)
    }

    fn terms(&self) -> impl Iterator<Item = &String> {
        self.sentences.iter().flat_map(|sentence| &sentence.terms)
    }
}

fn places(bits: u32) -> impl Iterator<Item = usize> + Clone {
    (0..32).filter(move |place| bits & 1 << place != 0)
}

pub fn interpret(tags: &[Tag], articles: &Articles, most: usize) -> Result<Vec<Interpretation>> {
    let keywords = Keywords::new(tags, articles)?;
    let (central, others) = (keywords.central(CENTRAL), |own: &[usize]| {
        keywords.terms((0..keywords.all.len()).filter(|place| !own.contains(place)))
    });
    let mut addresses = BTreeSet::new();
    for (place, keyword) in keywords.all.iter().enumerate() {
        addresses.extend(articles.on(&keyword.subject, &others(&[place]), ON_A_SUBJECT)?);
    }
    for pair in keywords.related_pairs().into_iter().take(MOST_PAIRS) {
        addresses.extend(articles.with(&keywords.terms(pair), &others(&pair), FOR_A_PAIR)?);
    }
    if !central.is_empty() {
        addresses.extend(articles.with(&keywords.terms(central.clone()), &others(&central), FOR_ALL)?);
    }
    let readings: Vec<Reading> = addresses
        .into_iter()
        .map(|address| Ok(Reading::new(articles.get(address)?, &keywords)))
        .collect::<Result<_>>()?;

    let interpretation = |answer: Answer| Interpretation {
        text: answer.sentences.iter().map(|sentence| sentence.text.as_str()).collect::<Vec<_>>().join(" "),
        source: answer.reading.article.title.clone(),
        is_group: answer.sentences.len() > 1,
        tags: places(answer.holds()).map(|place| keywords.all[place].tag.to_string()).collect(),
        link: answer.reading.article.link.clone(),
        licence: answer.reading.article.licence.clone(),
    };
    Ok(single(&readings, &keywords, most)
        .into_iter()
        .chain(groups(&readings, &keywords, &central, most))
        .map(interpretation)
        .collect())
}

/// A sentence holds two related keywords, or else explains one.
fn single<'a>(readings: &'a [Reading], keywords: &Keywords, most: usize) -> Vec<Answer<'a>> {
    let answer = |reading: &'a Reading, sentence: &'a Sentence| {
        let held = places(sentence.holds);
        let nearness = held
            .clone()
            .flat_map(|b| held.clone().filter(move |&a| a < b).map(move |a| keywords.nearness(a, b)))
            .fold(0.0, f32::max);
        let worth: f32 = held.map(|place| keywords.all[place].worth).sum();
        let is_about = reading.is_on_a_keyword || sentence.opens;
        let is_enough =
            (nearness > 0.0 && is_about) || sentence.explains || (keywords.all.len() == 1 && sentence.holds != 0);
        let holds_all = keywords.all.len() > 1 && sentence.holds.count_ones() as usize == keywords.all.len();
        let aside = if reading.is_on_a_keyword { 0.0 } else { ON_ANOTHER_SUBJECT };
        let score = 2.0 * (f32::from(holds_all) + worth + nearness) + sentence.generality + reading.fit - aside;
        (sentence.is_clean && sentence.stands_alone && is_enough && score >= GOOD_SENTENCE).then(|| Answer {
            reading,
            sentences: std::slice::from_ref(sentence),
            score,
        })
    };
    let mut answers: Vec<Answer> = readings
        .iter()
        .flat_map(|reading| reading.sentences.iter().filter_map(move |sentence| answer(reading, sentence)))
        .collect();
    answers.sort_by(|a, b| b.score.total_cmp(&a.score));
    // With few tags, the user has named them all on purpose.
    let wanted = keywords.all.len().min(2) as u32;
    if keywords.all.len() <= CENTRAL && answers.iter().any(|answer| answer.holds().count_ones() >= wanted) {
        answers.retain(|answer| answer.holds().count_ones() >= wanted);
    }
    let mut seen = HashSet::new();
    answers.into_iter().filter(|answer| seen.insert(&answer.sentences[0].text)).take(most).collect()
}

/// Algorithm 1: the shortest runs of sentences that hold all central keywords. Each starts with one of them.
fn groups<'a>(readings: &'a [Reading], keywords: &Keywords, central: &[usize], most: usize) -> Vec<Answer<'a>> {
    let wanted = central.iter().fold(0, |bits, place| bits | 1 << place);
    let from = |reading: &'a Reading, start: usize| {
        let rest = &reading.sentences[start..];
        let runs = (1..=LONGEST_GROUP.min(rest.len())).map(|length| Answer {
            reading,
            sentences: &rest[..length],
            score: 0.0,
        });
        let run = runs
            .take_while(|run| run.sentences.iter().all(|sentence| sentence.is_clean))
            .find(|run| run.holds() & wanted == wanted)?;
        let score = reading.fit
            + run.sentences.iter().map(|sentence| sentence.generality).sum::<f32>() / run.sentences.len() as f32;
        (run.sentences.len() > 1 && rest[0].stands_alone && rest[0].holds & wanted != 0 && score >= GOOD_GROUP)
            .then_some(Answer { score, ..run })
    };
    let mut all: Vec<Answer> = readings
        .iter()
        .flat_map(|reading| (0..reading.sentences.len()).filter_map(move |start| from(reading, start)))
        .collect();
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut used = HashSet::new();
    all.retain(|group| {
        group.sentences.iter().all(|sentence| !used.contains(&sentence.text))
            && group.sentences.iter().all(|sentence| used.insert(&sentence.text))
    });
    all.truncate(MOST_GROUPS);

    let bags: Vec<HashSet<&String>> =
        all.iter().map(|group| group.terms().filter(|term| !is_function_word(term)).collect()).collect();
    let similarity = |a: usize, b: usize| {
        bags[a].intersection(&bags[b]).count() as f32 / ((bags[a].len() * bags[b].len()).max(1) as f32).sqrt()
    };
    let merit: Vec<f32> = all
        .iter()
        .map(|group| (group.score - all[0].score).exp() * compactness(group, keywords, central.len()))
        .collect();
    walk::rank(&merit, similarity, most).into_iter().map(|place| Answer { ..all[place] }).collect()
}

/// Eq. 15. One more word is counted as outside the keywords, so that it never divides by zero, and the exponent is capped.
fn compactness(group: &Answer, keywords: &Keywords, central: usize) -> f32 {
    let idf =
        |term: &String| keywords.all.iter().find(|keyword| keyword.terms.contains(term)).map(|keyword| keyword.idf);
    let (words, inside) = (group.terms().count() as f32, group.terms().filter_map(idf).collect::<Vec<f32>>());
    let outside = group
        .terms()
        .filter(|term| idf(term).is_none() && !is_function_word(term))
        .map(|term| crate::annotate::words::get(term).idf);
    let length = |squares: f32| squares.sqrt().max(1e-6);
    let shared: f32 = inside.iter().map(|idf| idf * idf).sum();
    let cosine = shared
        / length(shared + outside.map(|idf| idf * idf).sum::<f32>())
        / length(keywords.all.iter().map(|keyword| keyword.idf.powi(2)).sum());
    let (sentence_ratio, word_ratio) =
        (group.sentences.len() as f32 / central as f32, (words - inside.len() as f32 + 1.0) / (words + 1.0));
    (cosine.min(1.0) / (sentence_ratio * word_ratio)).min(3.0).exp()
}
