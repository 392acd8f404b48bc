//! Ranks keywords for a picture: Xia, Wu, Liu and Zhang, "Image interpretation: mining the visible and
//! syntactic correlation of annotated words".

mod affinity;
mod gallery;
mod lsa;
mod siglip;
mod terms;
pub mod words;

use std::collections::BTreeMap;

use anyhow::Result;
use saytag_common::Tag;
use saytag_common::counts::{Counts, PairCounts};
use saytag_proto::v1::{Passage, Stage};

pub use self::gallery::{Gallery, Part};
pub use self::lsa::Lsa;
pub use self::siglip::{SIDE, Siglip};
use self::terms::Term;

/// Only so many words go on after the first stage, and none that is so many nats behind the best.
const MOST_CANDIDATES: usize = 48;
const OUT_OF_REACH: f32 = 3.0;
/// LSA adds so many words, which start so far behind the text's best. Without a picture to bear them out, most are wrong.
const MOST_ADDED: usize = 3;
const ADDED: f32 = -2.5;
/// The fusion (Eq. 5). `scripts/bench DATA fit-annotate` finds their proportions again, except that it drops
/// co-occurrence, which matters where there is no picture.
const WEIGHTS: [(&str, f32); 5] =
    [("text", 1.0), ("lsa", 1.0), ("visual", 1.0), ("siglip", 1.25), ("cooccurrence", 0.5)];

pub type Vector = Vec<f32>;

pub struct Ranked {
    pub tag: Tag,
    /// Each stage's part, on a scale that means the same for every picture. The paper's own, from
    /// 0 to 1 among one picture's words, would make much of a stage that has nothing to say.
    pub stages: BTreeMap<&'static str, f32>,
}

impl Ranked {
    pub fn score(&self) -> f32 {
        WEIGHTS.iter().filter_map(|(stage, weight)| Some(weight * self.stages.get(stage)?)).sum()
    }
}

/// A picture as SigLIP sees it, and the way to get words in the same space.
pub struct Seen<'a> {
    pub picture: Vector,
    pub gallery: &'a Gallery,
    pub embed: &'a dyn Fn(&[&str]) -> Result<Vec<Vector>>,
}

pub fn rank(
    passages: &[Passage],
    seen: Option<Seen>,
    counts: &PairCounts,
    lsa: &Lsa,
    without: &[Stage],
) -> Result<Vec<Ranked>> {
    let runs = |stage| !without.contains(&stage);
    let mut words = by_text(terms::of(passages, counts), runs(Stage::Visibility));
    if runs(Stage::Lsa) {
        let topic = lsa.topic(words.iter().map(|word| (word.tag.key(), word.score().exp())));
        let is_new = |key: &str| words.iter().all(|word| !terms::is_same(word.tag.key(), key));
        let added: Vec<Tag> = lsa
            .near(&topic)
            .into_iter()
            .filter(|key| is_new(key))
            .take(if seen.is_some() { MOST_ADDED } else { 0 })
            .map(Tag::new)
            .collect();
        for word in &mut words {
            word.stages.insert("lsa", lsa.fit(word.tag.key(), word.score().exp(), &topic));
        }
        words.extend(added.into_iter().map(|tag| Ranked { tag, stages: [("text", ADDED), ("lsa", 0.0)].into() }));
    }
    if let Some(Seen { picture, gallery, embed }) = seen {
        let keys: Vec<&str> = words.iter().map(|word| word.tag.key()).collect();
        let stages = [
            ("visual", runs(Stage::Visual).then(|| gallery.visual_ranks(&picture, &keys))),
            (
                "siglip",
                runs(Stage::Siglip)
                    .then(|| embed(&keys))
                    .transpose()?
                    .map(|vectors| gallery.likenesses(&picture, &vectors)),
            ),
        ];
        for (stage, values) in stages {
            words
                .iter_mut()
                .zip(values.into_iter().flatten())
                .for_each(|(word, value)| _ = word.stages.insert(stage, value));
        }
    }
    if runs(Stage::Cooccurrence) {
        by_company(&mut words, counts);
    }
    words.sort_by(|a, b| b.score().total_cmp(&a.score()));
    Ok(words)
}

/// Eq. 2, as a logarithm that is 0 for the best word.
fn by_text(terms: Vec<Term>, with_visibility: bool) -> Vec<Ranked> {
    let score = |term: &Term| {
        let known = words::get(term.tag.key());
        (term.frequency * known.idf * if with_visibility { known.visibility } else { 1.0 }).ln()
    };
    let mut scored: Vec<(f32, Tag)> = terms.into_iter().map(|term| (score(&term), term.tag)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.first().map_or(0.0, |(score, _)| *score);
    let near = scored.into_iter().take(MOST_CANDIDATES).filter(|(score, _)| *score > best - OUT_OF_REACH);
    near.map(|(score, tag)| Ranked { tag, stages: [("text", score - best)].into() }).collect()
}

/// Eq. 4. A partner's β is its share of the score so far, so that unlikely words vouch for nothing.
fn by_company(words: &mut [Ranked], counts: &PairCounts) {
    let best = words.iter().map(Ranked::score).fold(f32::MIN, f32::max);
    let shares: Vec<f32> = words.iter().map(|word| ((word.score() - best) / 2.0).exp()).collect();
    let (total, mut sums) = (shares.iter().sum::<f32>(), vec![0.0; words.len()]);
    for pair in counts.pairs(&words.iter().map(|word| &word.tag).collect::<Vec<_>>()) {
        let ((a, b), strength) = (pair.places, saytag_common::score::strength(pair.jaccard()));
        sums[a] += shares[b] * strength / total;
        sums[b] += shares[a] * strength / total;
    }
    words.iter_mut().zip(sums).for_each(|(word, sum)| _ = word.stages.insert("cooccurrence", sum));
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Eight sums, so that they fit one vector register.
    let ((a_blocks, a_rest), (b_blocks, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    a_blocks.iter().zip(b_blocks).for_each(|(a, b)| (0..8).for_each(|at| sums[at] += a[at] * b[at]));
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

fn unit(mut vector: Vector) -> Vector {
    let length = dot(&vector, &vector).sqrt().max(1e-12);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}
