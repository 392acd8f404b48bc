//! N-best lists from another program, checked and tidied.

use crate::{Candidate, Tag};

pub const MOST_LISTS: usize = 64;
pub const MOST_CANDIDATES: usize = 200;
const LEAST_LOG_PROB: f32 = -100.0;

#[derive(Debug, thiserror::Error)]
pub enum BadQuestion {
    #[error("there are more than {MOST_LISTS} lists; ask about one photo at a time")]
    Lists,
    #[error("a list has more than {MOST_CANDIDATES} candidates; send the best ones only")]
    Candidates,
    #[error("the log_prob of {0:?} is above 0 or no number; give the natural logarithm of its probability")]
    LogProb(String),
    #[error("{0:?} has no log_prob; give one for every word or for none")]
    Mixed(String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    Plain(Vec<Vec<Tag>>),
    Scored(Vec<Vec<Candidate>>),
}

/// A word, and perhaps the recognizer's log-probability of it.
pub type Word = (String, Option<f32>);

impl Question {
    pub fn new(lists: Vec<Vec<Word>>) -> Result<Self, BadQuestion> {
        let bare = |(text, log_prob): Word| {
            let text = text.trim().trim_end_matches([',', '.', '!', '?']).trim_end();
            (!text.is_empty()).then(|| (text.to_owned(), log_prob))
        };
        check_size(&lists)?;
        let lists: Vec<Vec<Word>> = lists.into_iter().map(|list| list.into_iter().filter_map(bare).collect()).collect();
        if lists.iter().flatten().any(|(_, log_prob)| log_prob.is_some()) {
            return scored(lists).map(Self::Scored);
        }
        Ok(Self::Plain(
            lists.into_iter().map(|list| list.into_iter().map(|(text, _)| Tag::new(text)).collect()).collect(),
        ))
    }
}

/// Lists in which every word has its score, and is taken as it is spelled.
pub fn scored(lists: Vec<Vec<Word>>) -> Result<Vec<Vec<Candidate>>, BadQuestion> {
    check_size(&lists)?;
    let candidate = |(text, log_prob): Word| match log_prob {
        Some(log_prob) if log_prob <= 0.0 => Ok(Candidate::new(&text, log_prob.max(LEAST_LOG_PROB))),
        Some(_) => Err(BadQuestion::LogProb(text)),
        None => Err(BadQuestion::Mixed(text)),
    };
    let is_word = |(text, _): &Word| !text.trim().is_empty();
    lists.into_iter().map(|list| list.into_iter().filter(is_word).map(candidate).collect()).collect()
}

fn check_size(lists: &[Vec<Word>]) -> Result<(), BadQuestion> {
    match () {
        _ if lists.len() > MOST_LISTS => Err(BadQuestion::Lists),
        _ if lists.iter().any(|list| list.len() > MOST_CANDIDATES) => Err(BadQuestion::Candidates),
        _ => Ok(()),
    }
}
