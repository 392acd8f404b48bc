//! The N-best list for the next word: a best-first walk over the decoder's tokens, steered by the
//! trie of known tags, with the vocabulary left open.

use anyhow::Result;
use saytag_common::word_classes::is_function_word;
use saytag_common::{Candidate, tag};

use super::decoder::{Decoder, Kind, Step, Token};
use super::vocabulary::Vocabulary;

const CANDIDATES: usize = 8;
/// In tokens.
const LONGEST_TAG: usize = 10;
/// For this many decoder steps, a path is followed while it is within [`MARGIN`] of the best reading.
/// More of either costs time, and finds no better word.
const STEPS: usize = 6;
const MARGIN: f32 = 1.5;
/// After that, and in prose, only a path that could still win.
const LAST_MARGIN: f32 = 0.5;
/// In a list, what it counts for that a word is followed by another with no comma. This keeps
/// "mercantile" from becoming "look and style".
const UNMARKED: f32 = 0.3;
/// The probability that a word ends, where the decoder was not asked.
const UNASKED: f32 = 0.5;

/// Where a word stands.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Setting {
    /// At the start, or after a comma: probably a tag, with another comma to follow.
    List,
    /// Straight after another word, where Whisper's own sense of English is the better guide.
    Prose,
}

/// The best reading of a word, and its rivals.
pub struct Word {
    pub tokens: Vec<Token>,
    /// What may follow those tokens.
    pub next: Step,
    /// By log-probability, best first.
    pub candidates: Vec<Candidate>,
}

/// The tokens of a word so far.
struct Path {
    tokens: Vec<Token>,
    text: String,
    key: String,
    log_prob: f32,
    promise: f32,
}

/// A path that ends in a whole tag.
struct Reading {
    candidate: Candidate,
    tokens: Vec<Token>,
    /// `None` if the decoder was never asked whether the word ends here.
    next: Option<Step>,
}

struct Search<'a> {
    vocabulary: &'a Vocabulary,
    setting: Setting,
    open: Vec<Path>,
    readings: Vec<Reading>,
}

/// Finds the word after `before`, given the distribution `first` of its first token.
pub fn next_word(
    decoder: &mut impl Decoder,
    vocabulary: &Vocabulary,
    before: &[Token],
    first: &Step,
    setting: Setting,
) -> Result<Option<Word>> {
    let mut search = Search { vocabulary, setting, open: Vec::new(), readings: Vec::new() };
    let root = Path { tokens: Vec::new(), text: String::new(), key: String::new(), log_prob: 0.0, promise: 0.0 };
    search.extend(&root, first, decoder);
    for step in 0..STEPS + LONGEST_TAG {
        let margin = if step < STEPS && setting == Setting::List { MARGIN } else { LAST_MARGIN };
        let Some(path) = search.most_promising(margin) else { break };
        let next = decoder.step(&[before, &path.tokens].concat())?;
        search.extend(&path, &next, decoder);
        search.finish(path, Some(next));
    }
    Ok(search.into_word())
}

/// The probability that a word ends before `next`, where another word straight after it counts as `unmarked`.
fn ending(next: &Step, unmarked: f32) -> f32 {
    (1.0 - next.chance(Kind::WordPart) - (1.0 - unmarked) * next.chance(Kind::WordStart)).max(1e-6)
}

impl Search<'_> {
    fn prior(&self, key: &str) -> f32 {
        match self.setting {
            Setting::Prose => 0.0,
            // A function word is no tag, but it may well open a sentence.
            Setting::List if is_function_word(key) => self.vocabulary.models.usual_prior(false) - 1.0,
            Setting::List => self.vocabulary.models.prior(key),
        }
    }

    fn unmarked(&self, key: &str) -> f32 {
        if self.setting == Setting::List && !is_function_word(key) { UNMARKED } else { 1.0 }
    }

    fn score(&self, reading: &Reading) -> f32 {
        reading.candidate.log_prob + self.prior(reading.candidate.tag.key())
    }

    /// Takes the best open path, unless it is more than `margin` behind the best reading.
    fn most_promising(&mut self, margin: f32) -> Option<Path> {
        let hope = |path: &Path| path.log_prob + if self.setting == Setting::List { path.promise } else { 0.0 };
        let (at, hope) = self.open.iter().map(hope).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let best = self.readings.iter().map(|reading| self.score(reading)).fold(f32::MIN, f32::max);
        (hope > best - margin).then(|| self.open.swap_remove(at))
    }

    /// Opens a path for each piece that may follow `path` within one tag.
    fn extend(&mut self, path: &Path, next: &Step, decoder: &impl Decoder) {
        if path.tokens.len() == LONGEST_TAG {
            return;
        }
        let tokens = decoder.tokens();
        let siblings = self.open.len();
        for &(token, log_prob) in next.likely_pieces() {
            let path_tokens = [&path.tokens[..], &[token]].concat();
            let text = tokens.text(&path_tokens);
            let fits = match (path.tokens.is_empty(), tokens.kind(token)) {
                // The rest of the word before is no new word, unless the decoder insists: "3.5".
                (true, Kind::WordPart) => log_prob.exp() > 0.5,
                (false, Kind::WordStart) => !is_function_word(&path.key) && self.vocabulary.may_become_phrase(&text),
                _ => true,
            };
            if !fits {
                continue;
            }
            let (key, log_prob) = (tag::key(&text), path.log_prob + log_prob);
            // " Beach" and " beach" are followed once, by the likelier tokens.
            match self.open[siblings..].iter_mut().find(|other| other.key == key) {
                Some(other) => other.log_prob = (other.log_prob.exp() + log_prob.exp()).ln(),
                None => {
                    let promise = self.vocabulary.promise(&key);
                    self.open.push(Path { tokens: path_tokens, text, key, log_prob, promise });
                }
            }
        }
    }

    /// Adds the reading in which the tag ends with `path`.
    fn finish(&mut self, path: Path, next: Option<Step>) {
        let tag = self.vocabulary.spell(&path.text);
        if tag.key().is_empty()
            || path.text.contains(char::REPLACEMENT_CHARACTER)
            || !self.vocabulary.is_one_tag(&path.text)
        {
            return;
        }
        let unmarked = self.unmarked(tag.key());
        let probability = path.log_prob.exp() * next.as_ref().map_or(UNASKED, |next| ending(next, unmarked));
        // "New" was counted for all that may follow it, "York" included.
        for shorter in self.readings.iter_mut().filter(|_| path.key.contains(' ')) {
            if path.key.strip_prefix(shorter.candidate.tag.key()).is_some_and(|rest| rest.starts_with(' ')) {
                let whole = shorter.candidate.log_prob.exp();
                shorter.candidate.log_prob = (whole - probability * unmarked).max(whole / 50.0).ln();
            }
        }
        match self.readings.iter_mut().find(|other| other.candidate.tag == tag) {
            Some(other) => other.candidate.log_prob = (other.candidate.log_prob.exp() + probability).ln().min(0.0),
            None => {
                let candidate = Candidate { tag, log_prob: probability.ln().min(0.0) };
                self.readings.push(Reading { candidate, tokens: path.tokens, next });
            }
        }
    }

    fn into_word(mut self) -> Option<Word> {
        // Paths that spell a known tag are candidates for free.
        for path in std::mem::take(&mut self.open) {
            if self.vocabulary.knows(&path.key) {
                self.finish(path, None);
            }
        }
        let mut readings = std::mem::take(&mut self.readings);
        readings.sort_by(|a, b| self.score(b).total_cmp(&self.score(a)));
        let best = readings.iter_mut().find(|each| each.next.is_some())?;
        let (tokens, next) = (best.tokens.clone(), best.next.take()?);
        // Once the word is taken, the next one is no doubt against it: "red car".
        let relief = ending(&next, 1.0) / ending(&next, self.unmarked(best.candidate.tag.key()));
        best.candidate.log_prob = (best.candidate.log_prob + relief.ln()).min(0.0);
        let mut candidates: Vec<Candidate> = readings.into_iter().take(CANDIDATES).map(|each| each.candidate).collect();
        candidates.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob));
        Some(Word { tokens, next, candidates })
    }
}
