//! What saytag has learned from its user: the latest event about each thing. Counts are derived
//! from it over distinct shots, so a thing that is learned twice counts once.

mod clocks;
mod event;
mod people;
mod team;

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

pub use self::clocks::{MAX_LEAD_MILLIS, UNRELIABLE_LEAD_MILLIS, read_system_clock};
pub use self::event::{Entry, Event, Person, ShotKey, tombstone};
pub use self::people::is_proper_noun;
use crate::{Tag, tag};

/// A logical clock that keeps up with the milliseconds since 1970, so that of two devices which
/// have not heard of each other, the one that acted later wins.
pub type Clock = u64;

const MOST_TAGS_OF_A_SHOT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Mark {
    tag: u32,
    clock: Clock,
    present: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spelling {
    pub tag: Tag,
    pub parents: Vec<String>,
    /// Zero until the user has spelled it.
    pub clock: Clock,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct List {
    pub name: String,
    entries: BTreeMap<String, (Clock, Entry)>,
    switched_off: (Clock, bool),
}

impl List {
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.entries.values().map(|(_, entry)| entry)
    }

    pub fn dated_entries(&self) -> impl Iterator<Item = &(Clock, Entry)> {
        self.entries.values()
    }

    fn events(&self, from: Clock) -> impl Iterator<Item = (Clock, Event)> {
        let entries = self.entries.values().filter(move |(clock, _)| *clock >= from);
        let entries =
            entries.map(|(clock, entry)| (*clock, Event::Entry { list: self.name.clone(), entry: entry.clone() }));
        let switch = (self.switched_off.0, Event::Switch { list: self.name.clone(), on: self.is_on() });
        entries.chain(Some(switch).filter(|(clock, _)| *clock >= from.max(1)))
    }

    fn is_visible(&self) -> bool {
        !self.entries.is_empty() && self.name != people::PEOPLE_LIST
    }

    pub fn is_on(&self) -> bool {
        !self.switched_off.1
    }

    pub fn is_roster(&self) -> bool {
        self.entries().any(|entry| entry.person.is_some())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Profile {
    clock: Clock,
    /// A mark's tag is a place here. A forgotten tag leaves a gap.
    spellings: Vec<Option<Spelling>>,
    numbers: HashMap<String, u32>,
    shots: BTreeMap<ShotKey, Vec<Mark>>,
    lists: BTreeMap<String, List>,
    misheard: BTreeMap<String, (Clock, Tag)>,
    forgotten_tags: BTreeMap<String, Clock>,
    forgotten_lists: BTreeMap<String, Clock>,
    all_forgotten: Option<Clock>,
    /// By the list's key.
    shared: BTreeMap<String, (Clock, bool)>,
}

impl Profile {
    /// The clock for an event that happens now.
    pub fn next_clock(&self) -> Clock {
        self.horizon().max(read_system_clock())
    }

    /// The first clock after every event so far.
    pub fn horizon(&self) -> Clock {
        self.clock.max(team::TEAM_CLOCK).saturating_add(1)
    }

    /// Whether the event is about something that was forgotten afterwards.
    pub fn is_void(&self, clock: Clock, event: &Event) -> bool {
        let is_in = |tombstones: &BTreeMap<String, Clock>, text: &str| {
            !tombstones.is_empty() && tombstones.get(&tombstone(text)).is_some_and(|&forgotten| clock <= forgotten)
        };
        if *event == Event::ForgetAll {
            return false;
        }
        let (tag, list) = get_subjects(event);
        self.all_forgotten.is_some_and(|forgotten| clock <= forgotten)
            || tag.is_some_and(|tag| is_in(&self.forgotten_tags, tag.key()))
            || list.is_some_and(|list| is_in(&self.forgotten_lists, list))
    }

    pub fn apply(&mut self, clock: Clock, event: Event) {
        self.clock = self.clock.max(clock);
        match event {
            _ if self.is_void(clock, &event) => {}
            Event::ForgetAll if self.all_forgotten >= Some(clock) => {}
            Event::ForgetAll => {
                let old =
                    std::mem::replace(self, Self { clock: self.clock, all_forgotten: Some(clock), ..Self::default() });
                old.events_from(clock.saturating_add(1)).for_each(|(clock, event)| self.apply(clock, event));
            }
            Event::Share { list, shared } => keep_later(&mut self.shared, tag::key(&list), clock, shared),
            Event::Shot { shot, tag, present } => {
                let new = Mark { tag: self.number(&tag), clock, present };
                let marks = self.shots.entry(shot).or_default();
                let is_full = marks.len() >= MOST_TAGS_OF_A_SHOT;
                match marks.iter_mut().find(|mark| mark.tag == new.tag) {
                    Some(old) if (clock, !present) > (old.clock, !old.present) => *old = new,
                    Some(_) => {}
                    None if is_full => {}
                    None => marks.push(new),
                }
            }
            Event::Spelling { tag, parents } => {
                let number = self.number(&tag) as usize;
                let new = Spelling { tag, parents, clock };
                let order = |each: &Spelling| (each.clock, each.parents.clone(), each.tag.to_string());
                if self.spellings[number].as_ref().is_none_or(|old| order(&new) > order(old)) {
                    self.spellings[number] = Some(new);
                }
            }
            Event::Entry { list, entry } => {
                keep_later(&mut self.list_mut(list).entries, entry.tag.key().to_owned(), clock, entry)
            }
            Event::Switch { list, on } => {
                let list = self.list_mut(list);
                list.switched_off = list.switched_off.max((clock, !on));
            }
            Event::Misheard { heard, tag } => keep_later(&mut self.misheard, heard.key().to_owned(), clock, tag),
            Event::ForgetTag { hash } if self.forgotten_tags.get(&hash) >= Some(&clock) => {}
            Event::ForgetTag { hash } => {
                self.erase_tag(&hash, clock);
                self.forgotten_tags.insert(hash, clock);
            }
            Event::ForgetList { hash } => {
                for list in self.lists.values_mut().filter(|list| tombstone(&list.name) == hash) {
                    list.entries.retain(|_, (learned, _)| *learned > clock);
                    list.switched_off =
                        Some(list.switched_off).filter(|(switched, _)| *switched > clock).unwrap_or_default();
                }
                self.shared.retain(|list, (shared, _)| *shared > clock || tombstone(list) != hash);
                self.lists.retain(|_, list| !list.entries.is_empty() || list.switched_off.0 > 0);
                self.forgotten_lists.entry(hash).and_modify(|old| *old = clock.max(*old)).or_insert(clock);
            }
        }
    }

    /// Gives a shot those of the tags that it lacks, so that learning a thing twice sends nothing twice.
    pub fn mark(&mut self, clock: Clock, shot: ShotKey, tags: impl IntoIterator<Item = Tag>) {
        for tag in tags {
            if self.tags_of(shot).all(|known| *known != tag) {
                self.apply(clock, Event::Shot { shot, tag, present: true });
            }
        }
    }

    /// Events that make this profile again.
    pub fn events(&self) -> impl Iterator<Item = (Clock, Event)> {
        self.events_from(0)
    }

    /// Those of [`Self::events`] whose clock is `from` or later.
    pub fn events_from(&self, from: Clock) -> impl Iterator<Item = (Clock, Event)> {
        let misheard = self
            .misheard
            .iter()
            .map(|(heard, (clock, tag))| (*clock, Event::Misheard { heard: Tag::new(heard), tag: tag.clone() }));
        let shared =
            self.shared.iter().map(|(list, &(clock, shared))| (clock, Event::Share { list: list.clone(), shared }));
        let tags = self.forgotten_tags.iter().map(|(hash, &clock)| (clock, Event::ForgetTag { hash: hash.clone() }));
        let names = self.forgotten_lists.iter().map(|(hash, &clock)| (clock, Event::ForgetList { hash: hash.clone() }));
        let all = self.all_forgotten.map(|clock| (clock, Event::ForgetAll));
        // Tombstones come first: they cost least while there is little to erase.
        let few = all.into_iter().chain(tags).chain(names).chain(misheard).chain(shared);
        // Lists precede shots, so that a sync that breaks off has sent no name without the evidence that it is one.
        let lists = self.lists.values().flat_map(move |list| list.events(from));
        few.filter(move |(clock, _)| *clock >= from).chain(lists).chain(self.shot_events(from))
    }

    fn shot_events(&self, from: Clock) -> impl Iterator<Item = (Clock, Event)> {
        let spellings = self.spellings().filter(move |each| each.clock >= from.max(1));
        let spellings = spellings
            .map(|each| (each.clock, Event::Spelling { tag: each.tag.clone(), parents: each.parents.clone() }));
        let marks = self.shots.iter().flat_map(|(&shot, marks)| marks.iter().map(move |mark| (shot, mark)));
        let marks = marks.filter(move |(_, mark)| mark.clock >= from);
        spellings.chain(
            marks.map(|(shot, mark)| {
                (mark.clock, Event::Shot { shot, tag: self.tag(mark).clone(), present: mark.present })
            }),
        )
    }

    pub fn all_forgotten(&self) -> Option<Clock> {
        self.all_forgotten
    }

    pub fn is_shared(&self, list: &str) -> bool {
        self.shared.get(&tag::key(list)).is_some_and(|(_, shared)| *shared)
    }

    /// The tags of each shot that has any.
    pub fn tag_sets(&self) -> impl Iterator<Item = impl Iterator<Item = &Tag>> {
        self.shots.values().filter(|marks| marks.iter().any(|mark| mark.present)).map(|marks| self.present(marks))
    }

    pub fn tags_of(&self, shot: ShotKey) -> impl Iterator<Item = &Tag> {
        self.present(self.shots.get(&shot).map_or(&[], Vec::as_slice))
    }

    pub fn spellings(&self) -> impl Iterator<Item = &Spelling> {
        self.spellings.iter().flatten()
    }

    pub fn spelling(&self, key: &str) -> Option<&Spelling> {
        self.spellings[*self.numbers.get(key)? as usize].as_ref()
    }

    pub fn lists(&self) -> impl Iterator<Item = &List> {
        self.lists.values().filter(|list| list.is_visible())
    }

    pub fn list(&self, name: &Tag) -> Option<&List> {
        self.lists.get(name.key()).filter(|list| list.is_visible())
    }

    /// What was heard, and what was meant.
    pub fn misheard(&self) -> impl Iterator<Item = (&str, &Tag)> {
        self.misheard.iter().map(|(heard, (_, tag))| (heard.as_str(), tag))
    }

    fn present<'a>(&'a self, marks: &'a [Mark]) -> impl Iterator<Item = &'a Tag> {
        marks.iter().filter(|mark| mark.present).map(|mark| self.tag(mark))
    }

    fn tag(&self, mark: &Mark) -> &Tag {
        &self.spellings[mark.tag as usize].as_ref().expect("a tag is erased together with its marks").tag
    }

    /// Until the user spells a tag, the first in the alphabet of its spellings holds: that has the
    /// capital of a name, and is the same on every device.
    fn number(&mut self, tag: &Tag) -> u32 {
        let number = self.numbers.get(tag.key()).copied().unwrap_or_else(|| {
            self.spellings.push(Some(Spelling { tag: tag.clone(), parents: Vec::new(), clock: 0 }));
            *self.numbers.entry(tag.key().to_owned()).or_insert(self.spellings.len() as u32 - 1)
        });
        let known = self.spellings[number as usize].iter_mut();
        known.filter(|old| old.clock == 0 && tag.spelling() < old.tag.spelling()).for_each(|old| old.tag = tag.clone());
        number
    }

    fn list_mut(&mut self, name: String) -> &mut List {
        let list = self.lists.entry(tag::key(&name)).or_insert_with(|| List { name: name.clone(), ..List::default() });
        list.name = name.min(std::mem::take(&mut list.name));
        list
    }

    fn erase_tag(&mut self, hash: &str, until: Clock) {
        let is_gone = |clock: Clock, tag: &Tag| clock <= until && tombstone(tag.key()) == hash;
        self.lists.values_mut().for_each(|list| list.entries.retain(|_, (clock, entry)| !is_gone(*clock, &entry.tag)));
        self.misheard.retain(|_, (clock, tag)| !is_gone(*clock, tag));
        let Some((key, number)) =
            self.numbers.iter().find(|(key, _)| tombstone(key) == hash).map(|(key, &number)| (key.clone(), number))
        else {
            return;
        };
        self.shots.values_mut().for_each(|marks| marks.retain(|mark| mark.tag != number || mark.clock > until));
        self.shots.retain(|_, marks| !marks.is_empty());
        let is_used = self.shots.values().flatten().any(|mark| mark.tag == number);
        let spelling = &mut self.spellings[number as usize];
        if let Some(old) = spelling.take_if(|spelling| spelling.clock <= until) {
            *spelling = is_used.then(|| Spelling { parents: Vec::new(), clock: 0, ..old });
        }
        if spelling.is_none() {
            self.numbers.remove(&key);
        }
    }
}

/// The tag and the list whose forgetting erases `event`.
fn get_subjects(event: &Event) -> (Option<&Tag>, Option<&String>) {
    match event {
        Event::Shot { tag, .. } | Event::Spelling { tag, .. } | Event::Misheard { tag, .. } => (Some(tag), None),
        Event::Entry { list, entry } => (Some(&entry.tag), Some(list)),
        Event::Switch { list, .. } | Event::Share { list, .. } => (None, Some(list)),
        Event::ForgetTag { .. } | Event::ForgetList { .. } | Event::ForgetAll => (None, None),
    }
}

/// Two devices can be at the same clock. Then the values' bytes decide, alike on both.
fn keep_later<T: Serialize>(map: &mut BTreeMap<String, (Clock, T)>, key: String, clock: Clock, value: T) {
    let bytes = |value: &T| postcard::to_vec(value).ok();
    if map.get(&key).is_none_or(|(then, old)| *then < clock || (*then == clock && bytes(old) > bytes(&value))) {
        map.insert(key, (clock, value));
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn event() -> impl Strategy<Value = Event> {
        let (tag, list) = (|| "[a-c]".prop_map(Tag::new), "[x-y]");
        prop_oneof![
            4 => (0..3u32, tag(), any::<bool>()).prop_map(|(shot, tag, present)| Event::Shot { shot: ShotKey([shot; 4]), tag, present }),
            1 => (tag(), "[p-q]").prop_map(|(tag, parent)| Event::Spelling { tag, parents: vec![parent] }),
            2 => (list, tag(), "[p-q]").prop_map(|(list, tag, parent)| Event::Entry { list, entry: Entry { parents: vec![parent], ..Entry::keyword(tag) } }),
            1 => (list, any::<bool>()).prop_map(|(list, shared)| Event::Share { list, shared }),
            1 => (tag(), tag()).prop_map(|(heard, tag)| if heard == tag { Event::ForgetAll } else { Event::Misheard { heard: Tag::new(format!("{tag}h")), tag } }),
            1 => (list, any::<bool>()).prop_map(|(list, on)| Event::Switch { list, on }),
            1 => tag().prop_map(|tag| Event::ForgetTag { hash: tombstone(tag.key()) }),
            1 => list.prop_map(|list| Event::ForgetList { hash: tombstone(&list) }),
        ]
    }

    pub fn outcome(events: impl IntoIterator<Item = (Clock, Event)>) -> (Profile, Vec<String>) {
        let mut profile = Profile::default();
        events.into_iter().for_each(|(clock, event)| profile.apply(clock, event));
        let mut state: Vec<String> = profile.events().map(|event| format!("{event:?}")).collect();
        state.sort();
        (profile, state)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn order_repetition_and_export_change_nothing(
            (events, shuffled) in prop::collection::vec((1..8u64, event()), 0..20).prop_flat_map(|events| (Just(events.clone()), Just(events).prop_shuffle())),
        ) {
            let (profile, state) = outcome(events.clone());
            prop_assert_eq!(&outcome(shuffled.into_iter().chain(events)).1, &state);
            prop_assert_eq!(outcome(profile.events()).1, state);
        }
    }

    #[test]
    fn forgetting_erases_the_text_and_outlasts_an_old_export() {
        let learned = [
            (1, Event::Shot { shot: ShotKey([1; 4]), tag: Tag::new("Secret"), present: true }),
            (1, Event::Entry { list: "words".into(), entry: Entry::keyword(Tag::new("secret")) }),
            (1, Event::Misheard { heard: Tag::new("sea crate"), tag: Tag::new("Secret") }),
        ];
        let forget = (2, Event::ForgetTag { hash: tombstone("SECRET") });
        let (profile, _) = outcome(learned.clone().into_iter().chain([forget]).chain(learned));
        assert!(!format!("{profile:?}").contains("ecret"));
    }
}
