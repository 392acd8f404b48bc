//! Finds shots, and checks each against its files before it is shown.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::damage::guarded;
use super::entry::seconds_of;
use super::index::{FIRST, Hit, Index};
use super::pattern::{Pattern, Synonyms};
use super::{Entry, Period, terms};

const MOST_WORDS: usize = 100;
/// A word may be several terms.
const MOST_TERMS: usize = 2 * MOST_WORDS;

#[derive(Debug, Clone, Default)]
pub struct Query {
    /// All have to match. One may be a phrase, a place in the hierarchy, or a month or day.
    pub words: Vec<String>,
    pub from: Option<Period>,
    pub to: Option<Period>,
    pub folder: Option<PathBuf>,
    /// Without runners-up.
    pub sure: bool,
    /// It holds if there are no words. Otherwise sure matches come first. Then the newest do.
    pub doubtful_first: bool,
    /// That of the last result of the page before.
    pub cursor: Option<Cursor>,
}

/// A place in the order, which stays good while shots before it are edited.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(u128);

impl Cursor {
    fn of(hit: &Hit) -> Self {
        Self(u128::from(hit.order) << 64 | u128::from(hit.id))
    }

    /// Empty is none.
    pub fn read(text: &str) -> Result<Option<Self>> {
        let number = Some(text).filter(|text| !text.is_empty()).map(|text| u128::from_str_radix(text, 16));
        Ok(number.transpose().context("the page token is none that a search gave")?.map(Self))
    }

    pub fn text(self) -> String {
        format!("{:x}", self.0)
    }
}

pub struct Found {
    pub entry: Entry,
    /// The searched words that were only runners-up.
    pub runners_up: Vec<String>,
    pub cursor: Cursor,
}

pub struct Results {
    index: Option<Index>,
    index_folder: PathBuf,
    /// The last is next.
    hits: Vec<Hit>,
    words: Vec<String>,
    /// One for each of `words`.
    patterns: Vec<Pattern>,
    sure: bool,
    /// On all pages, and with those that are away.
    pub total: usize,
    pub doubtful: usize,
    /// The entries so far whose files are not there.
    pub away: Vec<Entry>,
}

impl Results {
    pub(super) fn of(index: Option<Index>, index_folder: &Path, query: &Query, synonyms: &Synonyms) -> Result<Self> {
        // A year alone is a common tag.
        let as_date = |word: &String| word.parse::<Period>().ok().filter(|_| word.contains(['-', '/', ':']));
        let dates = || query.words.iter().filter_map(as_date);
        let from = dates().chain(query.from).map(|period| seconds_of(period.first.into())).max().unwrap_or(0);
        let to =
            dates().chain(query.to).map(|period| seconds_of(period.last.at(23, 59, 59, 0))).min().unwrap_or(u64::MAX);
        ensure!(from <= to, "no day lies within all of these dates");
        let words = query.words.iter().filter(|word| as_date(word).is_none() && !word.trim().is_empty());
        let words: Vec<String> = words.cloned().collect();
        let term_count: usize = words.iter().map(|word| terms::of(word).len()).sum();
        ensure!(words.len() <= MOST_WORDS && term_count <= MOST_TERMS, "a search has at most {MOST_WORDS} words");
        let patterns: Vec<Pattern> = words.iter().map(|word| Pattern::new(word, synonyms)).collect();
        let real = |folder: &PathBuf| folder.canonicalize().with_context(|| folder.display().to_string());
        let place = query.folder.as_ref().map(real).transpose()?.as_deref().map(Entry::id_of);

        let with = |or_runner_up| {
            index
                .as_ref()
                .map_or(Ok(Vec::new()), |index| guarded(index_folder, || index.with(&patterns, or_runner_up, place)))
        };
        let mut hits = with(!query.sure)?;
        hits.retain(|hit| (from..=to).contains(&hit.seconds()));
        let (total, doubtful) = (hits.len(), hits.iter().filter(|hit| hit.order & FIRST != 0).count());
        if !words.is_empty() || !query.doubtful_first {
            let sure = if words.is_empty() { Vec::new() } else { with(false)? };
            let sure: HashSet<u64> = sure.iter().map(|hit| hit.id).collect();
            hits.iter_mut()
                .for_each(|hit| hit.order = hit.order & !FIRST | if sure.contains(&hit.id) { FIRST } else { 0 });
        }
        hits.retain(|hit| query.cursor.is_none_or(|cursor| Cursor::of(hit) < cursor));
        hits.sort_unstable_by_key(Cursor::of);
        Ok(Self {
            index,
            index_folder: index_folder.to_owned(),
            hits,
            words,
            patterns,
            sure: query.sure,
            total,
            doubtful,
            away: Vec::new(),
        })
    }

    pub fn has_more(&self) -> bool {
        !self.hits.is_empty()
    }

    /// The words that are only runners-up, or `None` if one does not match at all.
    fn judge(&self, entry: &Entry) -> Option<Vec<String>> {
        let mut entry_terms = entry.sure_terms();
        let mut unsure: Vec<(&String, &Pattern)> = self.words.iter().zip(&self.patterns).collect();
        unsure.retain(|(_, pattern)| !pattern.matches(&entry_terms));
        if !self.sure {
            entry_terms.extend(entry.runner_up_terms());
        }
        let all_match = unsure.iter().all(|(_, pattern)| pattern.matches(&entry_terms));
        all_match.then(|| unsure.into_iter().map(|(word, _)| word.clone()).collect())
    }

    fn check(&mut self, hit: Hit, entry: Entry) -> Option<Found> {
        let (is_current, cursor) = (entry.is_current(), Cursor::of(&hit));
        let entry = if is_current {
            entry
        } else {
            entry.read_again().or_else(|| {
                self.away.push(entry);
                None
            })?
        };
        let runners_up = match &self.words[..] {
            [] => Vec::new(),
            _ if is_current && hit.order & FIRST != 0 => Vec::new(),
            [word] if is_current => vec![word.clone()],
            _ => self.judge(&entry)?,
        };
        Some(Found { entry, runners_up, cursor })
    }
}

impl Iterator for Results {
    type Item = Result<Found>;

    fn next(&mut self) -> Option<Result<Found>> {
        loop {
            let (hit, index) = (self.hits.pop()?, self.index.as_ref()?);
            if let Some(found) =
                guarded(&self.index_folder, || index.read(hit)).map(|entry| self.check(hit, entry)).transpose()
            {
                return Some(found);
            }
        }
    }
}
