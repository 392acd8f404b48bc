//! A person's correction of one shot: it changes the files, and teaches the profile.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use saytag_common::names::{MOST_WORDS, Sound};
use saytag_common::personal::{Keyword, Personal};
use saytag_common::profile::Event;
use saytag_common::word_classes::is_function_word;
use saytag_common::{Slot, Tag, tag};

use crate::card::{Listing, Shot};
use crate::catalog::Entry;
use crate::keywording::{Change, Keywording};
use crate::report::Failure;
use crate::service::Edge;
use crate::settings::Settings;
use crate::store::Answer;

/// Words that sound less like the added tag were not it, misheard: the user has thought of another tag.
const LEAST_LIKENESS: f32 = 0.3;

#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Correction {
    pub add: Vec<Keyword>,
    /// Each only if the shot still has it.
    pub confirm: Vec<Tag>,
    /// Each is removed only if the shot still lacks it, which settles a null.
    pub dismiss: Vec<Tag>,
    pub remove: Vec<Tag>,
}

/// What the corrections of one request have gathered.
#[derive(Default)]
pub struct CorrectionLog {
    /// For the profile.
    pub events: Vec<Event>,
    /// For the user.
    pub notes: Vec<String>,
    /// Those of the tags to remove that some shot had, or had lost already.
    pub matched_removals: HashSet<Tag>,
}

impl Correction {
    /// Returns the shot's keywords afterwards.
    pub fn apply(
        &self,
        (photo, listing): (&Path, &Listing),
        settings: &Settings,
        edge: &Edge,
        personal: &Personal,
        CorrectionLog { events, notes, matched_removals }: &mut CorrectionLog,
    ) -> Result<Vec<Tag>, Failure> {
        let failure = |error| Failure::new(photo, error);
        let store = edge.store().map_err(failure)?;
        let _write_guard = store.turn_to_write();
        let shot = Shot::at(photo, listing)?;
        let id = shot.id().map_err(failure)?;
        let records = store.records(id).map_err(failure)?;
        let keywording = Keywording::read(&shot, settings);
        let profile_id = keywording.recorded_id().unwrap_or(id);
        let change = self.create_change(&keywording.keywords().flat(), personal);
        matched_removals.extend(self.remove.iter().filter(|tag| keywording.keywords().is_known(tag)).cloned());
        let result = keywording.write(&change, profile_id, Some(store)).map_err(failure)?;
        notes.extend(result.notes);
        for photo in result.photos {
            photo.has_changed?;
        }
        let keywords = result.keywords.flat();

        for (changed, present) in [(&change.add, true), (&change.remove, false)] {
            let tags = changed.iter().map(|keyword| keyword.tag.clone());
            events.extend(tags.map(|tag| Event::Shot { shot: profile_id.into(), tag, present }));
        }
        edge.catalog.note(Entry::read(&shot, id, records.iter().map(|(_, record)| record)));
        for Keyword { tag, parents, .. } in &change.add {
            events.push(Event::Spelling { tag: tag.clone(), parents: parents.clone() });
            let heard = records.iter().find_map(|(_, record)| misheard(&record.answer, tag, &keywords));
            events.extend(heard.map(|heard| Event::Misheard { heard, tag: tag.clone() }));
        }
        Ok(keywords)
    }

    /// `present` are the shot's keywords now.
    fn create_change(&self, present: &[Tag], personal: &Personal) -> Change {
        // A tag that is typed in lower case takes the spelling that the profile knows.
        let resolve = |typed: &Keyword| {
            let mut keyword = personal.keyword(&typed.tag);
            if typed.tag.spelling() != typed.tag.key() || keyword.tag != typed.tag {
                keyword.tag = typed.tag.clone();
            }
            if !typed.parents.is_empty() {
                keyword.parents.clone_from(&typed.parents);
            }
            keyword
        };
        let mut change = Change { add: self.add.iter().map(resolve).collect(), ..Change::default() };
        for tag in present.iter().filter(|tag| self.confirm.contains(tag)) {
            change.add.push(resolve(&Keyword::plain(tag)));
        }
        for tag in self.remove.iter().chain(self.dismiss.iter().filter(|tag| !present.contains(tag))) {
            if self.add.iter().all(|added| added.tag != *tag) {
                change.remove.push(resolve(&Keyword::plain(tag)));
            }
        }
        change
    }
}

/// The words that sound most like `meant`, among those of the slots that are left without a keyword.
/// A word of a sentence that was never taken for a tag is no mishearing, however it sounds.
fn misheard(answer: &Answer, meant: &Tag, keywords: &[Tag]) -> Option<Tag> {
    // If the tag was a candidate, no other slot is a suspect.
    let offers =
        |slot: &Slot| slot.tag.as_ref() == Some(meant) || slot.candidates.iter().any(|each| each.tag == *meant);
    let slots = answer.slots.iter().filter(|slot| offers(slot) || !answer.slots.iter().any(offers));
    let failed = slots.filter(|slot| slot.tag.as_ref().is_none_or(|tag| !keywords.contains(tag)));
    let suspects: Vec<&str> =
        failed.flat_map(|slot| &slot.candidates).flat_map(|each| each.tag.key().split(' ')).collect();
    let transcript = tag::key(&answer.transcript);
    let words: Vec<&str> =
        transcript.split([' ', ',', '.', '!', '?', ';', ':']).filter(|word| !word.is_empty()).collect();
    let is_suspect = |span: &&[&str]| {
        span.iter().any(|word| suspects.contains(word))
            && span.iter().all(|word| suspects.contains(word) || is_function_word(word))
    };
    let spans = (1..=MOST_WORDS).flat_map(|length| words.windows(length)).filter(is_suspect);
    let forms = [meant.spelling(), meant.spelling().rsplit(' ').next()?].map(Sound::of);
    let likeness = |heard: &str| forms.iter().map(|form| form.likeness(&Sound::of(heard))).fold(0.0, f32::max);
    // Of equals, the longest: "shove on Kowalczyk", not just its last word.
    let (likeness, heard) =
        spans.map(|span| span.join(" ")).map(|heard| (likeness(&heard), heard)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(Tag::new(heard)).filter(|heard| likeness >= LEAST_LIKENESS && heard != meant)
}
