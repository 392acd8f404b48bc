//! Scores the words that a desk has subscribed to, wherever a word may start and however unlikely they are.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use saytag_common::lexicon::Lexicon;
use saytag_common::triage::{LEAST_LOG_PROB, Rule};
use saytag_common::trie::Trie;
use saytag_common::{Candidate, inflection, tag};

use super::decoder::{Decoder, Kind, Step, Token};

/// Several spellings of a word add up, so each is followed to somewhat below the threshold.
const FLOOR: f32 = LEAST_LOG_PROB - 2.0;
/// Decoder steps for each place. The likeliest paths get them.
const STEPS: usize = 8;

/// Every form of every wanted word.
pub struct Watchlist {
    forms: HashSet<String>,
    trie: Trie,
}

impl Watchlist {
    pub fn new(rules: &[Rule], lexicon: &Lexicon) -> Self {
        let words: HashSet<&str> = rules.iter().flat_map(Rule::wanted).map(|word| word.key()).collect();
        let forms: HashSet<String> = words.into_iter().flat_map(|key| inflection::forms(key, lexicon)).collect();
        Self { trie: Trie::new(forms.iter().map(|form| (form.as_str(), 0.0))), forms }
    }
}

pub struct Spotter<'a> {
    watchlist: &'a Watchlist,
    /// The highest probability of each form at any one place.
    found: HashMap<String, f32>,
}

impl<'a> Spotter<'a> {
    pub fn new(watchlist: &'a Watchlist) -> Self {
        Self { watchlist, found: HashMap::new() }
    }

    pub(super) fn is_on(&self) -> bool {
        !self.watchlist.forms.is_empty()
    }

    /// At the place after `before`, which itself has the log-probability `start`.
    pub(super) fn listen(
        &mut self,
        decoder: &mut impl Decoder,
        before: &[Token],
        first: &Step,
        start: f32,
    ) -> Result<()> {
        if !self.is_on() {
            return Ok(());
        }
        let (mut open, mut here) = (self.paths(decoder, &[], start, first), HashMap::<String, f32>::new());
        for step in 0.. {
            let Some((at, _)) = open.iter().enumerate().max_by(|a, b| a.1.2.total_cmp(&b.1.2)) else { break };
            let (tokens, key, log_prob) = open.swap_remove(at);
            let next = (step < STEPS).then(|| decoder.step(&[before, &tokens].concat())).transpose()?;
            open.extend(next.iter().flat_map(|next| self.paths(decoder, &tokens, log_prob, next)));
            if self.watchlist.forms.contains(&key) {
                *here.entry(key).or_default() +=
                    log_prob.exp() * next.map_or(1.0, |next| 1.0 - next.chance(Kind::WordPart));
            }
        }
        for (key, probability) in here {
            let best = self.found.entry(key).or_default();
            *best = best.max(probability);
        }
        Ok(())
    }

    /// The ways to go on from `tokens` towards a form, each with its key and log-probability.
    fn paths(
        &self,
        decoder: &impl Decoder,
        tokens: &[Token],
        log_prob: f32,
        next: &Step,
    ) -> Vec<(Vec<Token>, String, f32)> {
        let fits = |&&(token, piece): &&(Token, f32)| {
            log_prob + piece >= FLOOR && (!tokens.is_empty() || decoder.tokens().kind(token) == Kind::WordStart)
        };
        let path = |&(token, piece): &(Token, f32)| {
            let tokens = [tokens, &[token]].concat();
            let key = tag::key(decoder.tokens().text(&tokens).trim_end_matches(char::REPLACEMENT_CHARACTER));
            self.watchlist.trie.best(&key).map(|_| (tokens, key, log_prob + piece))
        };
        next.pieces.iter().filter(fits).filter_map(path).collect()
    }

    pub fn into_candidates(self) -> Vec<Candidate> {
        self.found
            .into_iter()
            .map(|(key, probability)| Candidate::new(&key, probability.ln().clamp(FLOOR - 1.0, 0.0)))
            .collect()
    }
}
