//! A shot as the review page shows it.

use saytag_common::word_classes::{is_never_a_tag, is_offensive};
use saytag_common::{Slot, Tag};
use serde::Serialize;

use crate::card::ShotId;
use crate::catalog::Entry;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    /// A person gave it, or vouched for it.
    Confirmed,
    Written,
    Doubtful,
    /// The best candidate of a null.
    Unwritten,
    Removed,
}

#[derive(Serialize)]
struct Chip {
    tag: Tag,
    state: State,
    /// The slot's other candidates, from the one after this tag on.
    others: Vec<Tag>,
}

#[derive(Serialize)]
pub struct Card {
    id: String,
    name: String,
    path: String,
    taken: String,
    transcript: String,
    has_memo: bool,
    /// Why the shot needs a look, beyond its doubtful tags.
    warnings: Vec<&'static str>,
    chips: Vec<Chip>,
    runners_up: Vec<String>,
}

impl Card {
    /// Chips keep the order in which they were spoken, so that an edit moves none.
    pub fn of(entry: &Entry, runners_up: Vec<String>) -> Self {
        let mut chips: Vec<Chip> = Vec::new();
        let spoken = entry.slots().iter().filter_map(|slot| chip(entry, slot));
        let swapped = |tag: &&Tag| entry.slots().iter().flat_map(|slot| &slot.candidates).any(|each| each.tag == **tag);
        let others =
            entry.keywords.iter().chain(entry.offered()).chain(entry.removed.iter().filter(|tag| !swapped(tag)));
        for new in
            spoken.chain(others.map(|tag| Chip { tag: tag.clone(), state: state(entry, tag), others: Vec::new() }))
        {
            if chips.iter().all(|chip| chip.tag != new.tag) {
                chips.push(new);
            }
        }
        let photo = entry.photos().next().expect("an entry has a photo");
        Self {
            id: format!("{:x}-{:x}", entry.id(), u128::from_be_bytes(entry.shot.0)),
            name: photo.file_name().unwrap_or_default().to_string_lossy().into(),
            path: photo.to_string_lossy().into(),
            taken: entry.taken().strftime("%F %R").to_string(),
            transcript: entry.transcript.clone(),
            has_memo: !entry.memos().is_empty(),
            warnings: list_warnings(entry),
            chips,
            runners_up,
        }
    }
}

pub fn read_id(id: &str) -> Option<(u64, ShotId)> {
    let (place, shot) = id.split_once('-')?;
    Some((u64::from_str_radix(place, 16).ok()?, ShotId(u128::from_str_radix(shot, 16).ok()?.to_be_bytes())))
}

fn list_warnings(entry: &Entry) -> Vec<&'static str> {
    let mut warnings = Vec::new();
    if entry.is_paired_by_time() {
        warnings.push("Memo paired by time.");
    }
    if entry.has_restored_keywords() {
        warnings.push("Another program may have undone changes here.");
    }
    warnings
}

fn is_worth_offering(tag: &Tag) -> bool {
    tag.is_keyword() && !is_never_a_tag(tag.key()) && !is_offensive(tag.key())
}

fn state(entry: &Entry, tag: &Tag) -> State {
    match () {
        _ if entry.needs_review(tag) => State::Doubtful,
        _ if entry.is_peoples(tag) => State::Confirmed,
        _ if entry.keywords.contains(tag) => State::Written,
        _ if entry.removed.contains(tag) => State::Removed,
        _ => State::Unwritten,
    }
}

fn chip(entry: &Entry, slot: &Slot) -> Option<Chip> {
    let candidates = slot.candidates.iter().map(|each| &each.tag).filter(|tag| slot.tag.as_ref() != Some(tag));
    let mut all: Vec<&Tag> = slot.tag.iter().chain(candidates).collect();
    let is_free = |tag: &Tag| entry.slots().iter().all(|other| other.tag.as_ref() != Some(tag));
    let swapped = all.iter().position(|tag| entry.is_peoples(tag) && is_free(tag));
    let shown = swapped.filter(|_| !entry.keywords.contains(all[0])).unwrap_or(0);
    all.rotate_left(shown);
    let (&tag, others) = all.split_first()?;
    Some(Chip {
        tag: entry.keywords.iter().find(|written| *written == tag).unwrap_or(tag).clone(),
        state: if slot.tag.is_some() && entry.is_in_doubt(slot) { State::Doubtful } else { state(entry, tag) },
        others: others
            .iter()
            .filter(|tag| !entry.keywords.contains(tag) && is_worth_offering(tag))
            .map(|&tag| tag.clone())
            .collect(),
    })
}
