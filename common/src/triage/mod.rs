//! Which shots a desk wants to see. A miss costs more than a false alarm, so what may match is delivered, with its doubts.

mod place;

use serde::{Deserialize, Serialize};

pub use self::place::{Place, Position};
use crate::inflection::Stems;
use crate::{Candidate, Tag};

/// A word with at least this log-probability may have been said. `scripts/bench DATA fit-triage` finds it again.
pub const LEAST_LOG_PROB: f32 = -6.25;
/// A word of the transcript that is no tag is sure, unless its probability is known to be below this.
const SURE: f32 = 0.4;
pub const MOST_WORDS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub all: Vec<Tag>,
    pub any: Vec<Tag>,
    pub none: Vec<Tag>,
    pub near: Option<Place>,
}

/// What a device says about a shot.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// The same for each sending of one shot and memo.
    pub id: String,
    /// The file's name, without its folder.
    pub photo: String,
    /// By the camera's clock, as in RFC 3339, with the offset if it is known.
    pub taken: String,
    pub position: Option<Position>,
    pub tags: Vec<Tag>,
    pub transcript: String,
    /// Every word that was considered, the subscribed ones among them.
    pub candidates: Vec<Candidate>,
    /// The memo was damaged, or no word of it was understood.
    pub unread: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Word,
    Unread,
    NoPosition,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdict {
    /// The rule's words that were, or may have been, said.
    pub words: Vec<Tag>,
    /// Empty for a sure match.
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Said {
    No,
    Maybe,
    Yes,
}

/// A sighting, ready for many rules.
#[derive(Default)]
pub struct Evidence {
    tags: Vec<Stems>,
    transcript: Stems,
    candidates: Vec<(Stems, f32)>,
    unread: bool,
    position: Option<Position>,
}

impl Evidence {
    pub fn of(sighting: &Sighting) -> Self {
        let likely = sighting.candidates.iter().filter(|each| each.log_prob >= LEAST_LOG_PROB);
        Self {
            tags: sighting.tags.iter().map(|tag| Stems::of(tag.key())).collect(),
            transcript: Stems::of(&sighting.transcript),
            candidates: likely.map(|each| (Stems::of(each.tag.key()), each.log_prob)).collect(),
            unread: sighting.unread,
            position: sighting.position,
        }
    }

    fn said(&self, word: &Stems) -> Said {
        let scores = self.candidates.iter().filter(|(each, _)| each.contains(word)).map(|(_, log_prob)| *log_prob);
        match (self.transcript.contains(word), scores.reduce(f32::max)) {
            _ if self.tags.iter().any(|tag| tag.contains(word)) => Said::Yes,
            (true, score) if score.is_none_or(|score| score.exp() >= SURE) => Said::Yes,
            (false, None) if !self.unread => Said::No,
            _ => Said::Maybe,
        }
    }
}

/// A rule, ready for many sightings.
pub struct Matcher {
    pub rule: Rule,
    stems: [Vec<Stems>; 3],
}

impl Matcher {
    pub fn new(rule: Rule) -> Self {
        let stems =
            [&rule.all, &rule.any, &rule.none].map(|words| words.iter().map(|word| Stems::of(word.key())).collect());
        Self { rule, stems }
    }

    /// `None` if the shot surely does not match.
    pub fn judge(&self, evidence: &Evidence) -> Option<Verdict> {
        let [all, any, none] =
            self.stems.each_ref().map(|words| words.iter().map(|word| evidence.said(word)).collect::<Vec<_>>());
        // Only a word that was surely said keeps a shot out. Most memos have one that may have been.
        let weakest = all.iter().chain(any.iter().max()).copied().min().unwrap_or(Said::Yes);
        let is_near =
            self.rule.near.map_or(Some(true), |place| evidence.position.map(|position| place.contains(position)));
        if weakest == Said::No || none.contains(&Said::Yes) || is_near == Some(false) {
            return None;
        }
        let doubts = [
            (weakest == Said::Maybe && !evidence.unread, Doubt::Word),
            (evidence.unread, Doubt::Unread),
            (is_near.is_none(), Doubt::NoPosition),
        ];
        let words =
            self.rule.wanted().zip(all.iter().chain(&any)).filter(|(_, said)| **said != Said::No && !evidence.unread);
        Some(Verdict {
            words: words.map(|(word, _)| word.clone()).collect(),
            doubts: doubts.into_iter().filter_map(|(holds, doubt)| holds.then_some(doubt)).collect(),
        })
    }
}

impl Rule {
    /// The words that can make a shot match.
    pub fn wanted(&self) -> impl Iterator<Item = &Tag> {
        self.all.iter().chain(&self.any)
    }

    /// The cause, if it could never work.
    pub fn fault(&self) -> Option<String> {
        let words = || self.wanted().chain(&self.none);
        if words().count() > MOST_WORDS {
            return Some(format!("a rule has at most {MOST_WORDS} words; make several"));
        }
        let bad = words().find(|word| Stems::of(word.key()).is_empty() || Tag::typed(word.spelling()).is_err());
        bad.map(|word| format!("{:.40?} is no word that could be said; leave it out", word.spelling()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict([all, any, none]: [&str; 3], sighting: &Sighting) -> Option<Vec<Doubt>> {
        let words = |text: &str| text.split_terminator(',').map(Tag::new).collect();
        let rule = Rule { all: words(all), any: words(any), none: words(none), ..Rule::default() };
        Matcher::new(rule).judge(&Evidence::of(sighting)).map(|verdict| verdict.doubts)
    }

    #[test]
    fn words_match_by_inflection_in_tags_and_transcripts_and_a_runner_up_is_doubtful() {
        let sighting = Sighting {
            tags: vec![Tag::new("Victims")],
            transcript: "Victims, two children trapped on the north stair, smock.".into(),
            candidates: vec![
                Candidate::new("smock", -2.0),
                Candidate::new("smoke", -3.0),
                Candidate::new("fire", -20.0),
            ],
            ..Sighting::default()
        };
        for (rule, expected) in [
            (["", "", ""], Some(vec![])),
            (["victim,child,trap,north stairs", "", ""], Some(vec![])),
            (["", "fire,smoke,victim", "smoke"], Some(vec![])),
            (["victim,smoke", "", ""], Some(vec![Doubt::Word])),
            (["", "fire,smock", ""], Some(vec![Doubt::Word])),
            (["victim,fire", "", ""], None),
            (["", "stairs north,vic", ""], None),
            (["victim", "", "child"], None),
        ] {
            assert_eq!(verdict(rule, &sighting), expected, "{rule:?}");
        }
        assert_eq!(
            verdict(["fire", "", "drill"], &Sighting { unread: true, ..Sighting::default() }),
            Some(vec![Doubt::Unread])
        );
    }

    #[test]
    fn a_place_keeps_out_what_is_far_and_doubts_what_has_no_position() {
        let rule = Matcher::new(Rule { near: Some("-16.8, 179.999, 500".parse().unwrap()), ..Rule::default() });
        let at = |position: &str| {
            rule.judge(&Evidence { position: position.parse().ok(), ..Evidence::default() }).map(|each| each.doubts)
        };
        assert_eq!(
            [at("-16.8,-179.998"), at("-16.805,179.999"), at("")],
            [Some(vec![]), None, Some(vec![Doubt::NoPosition])]
        );
    }
}
