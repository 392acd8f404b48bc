//! Which tags are people's names, and so never reach the global model.

use std::collections::HashSet;

use super::{Clock, Entry, Event, List, Profile, ShotKey, Spelling, tombstone};
use crate::lexicon::Lexicon;
use crate::{Tag, starter, tag};

/// The reserved list of the tags that are known to be names. It outlasts the rosters that they came from, and holds
/// hashes, so that it keeps no forgotten text. It syncs like any list, but [`Profile::lists`] does not show it.
pub(super) const PEOPLE_LIST: &str = "saytag:people";

/// The keyword parents under which photo applications keep names.
const PEOPLE_PARENTS: [&str; 5] = ["people", "person", "persons", "who", "faces"];

impl List {
    pub(super) fn iter_people(&self) -> impl Iterator<Item = &Tag> {
        self.entries().filter(|entry| entry.person.is_some()).map(|entry| &entry.tag)
    }
}

impl Profile {
    /// Records that `tag` is a person's name.
    pub fn mark_person(&mut self, clock: Clock, tag: &Tag) {
        if !self.is_marked_person(tag.key()) {
            let entry = Entry::keyword(Tag::new(tombstone(tag.key())));
            self.apply(clock, Event::Entry { list: PEOPLE_LIST.to_owned(), entry });
        }
    }

    fn is_marked_person(&self, key: &str) -> bool {
        self.lists.get(PEOPLE_LIST).is_some_and(|list| list.entries.contains_key(&tombstone(key)))
    }

    /// Marks the tags of shots that are names on a roster of this profile or of `team`.
    pub fn mark_roster_names(&mut self, team: &Self) {
        let names = self.lists().chain(team.lists()).flat_map(List::iter_people);
        let tagged_names: Vec<Tag> = names.filter(|name| self.numbers.contains_key(name.key())).cloned().collect();
        let clock = self.next_clock();
        for name in &tagged_names {
            self.mark_person(clock, name);
        }
    }

    /// The keys of the names on any roster, whether it is on or off, and of the marked tags.
    pub fn collect_people(&self) -> HashSet<&str> {
        let marked = self.numbers.keys().map(String::as_str).filter(|key| self.is_marked_person(key));
        self.lists().flat_map(List::iter_people).map(Tag::key).chain(marked).collect()
    }

    /// The tags of each shot that may count in the global model: none that is, or may be, a person's name.
    pub fn for_the_world(&self) -> impl Iterator<Item = (ShotKey, Vec<&Tag>)> {
        let lexicon = starter::lexicon();
        let mut people = self.collect_people();
        let entries = self.lists().flat_map(List::entries);
        people.extend(entries.filter(|entry| has_people_parent(&entry.parents)).map(|entry| entry.tag.key()));
        let is_public = |Spelling { tag, parents, .. }: &Spelling| {
            tag.is_keyword()
                && !people.contains(tag.key())
                && !has_people_parent(parents)
                && !is_proper_noun(tag, &lexicon)
        };
        let public: Vec<bool> = self.spellings.iter().map(|each| each.as_ref().is_some_and(is_public)).collect();
        self.shots.iter().map(move |(&shot, marks)| {
            let public_marks = marks.iter().filter(|mark| mark.present && public[mark.tag as usize]);
            (shot, public_marks.map(|mark| self.tag(mark)).collect())
        })
    }
}

fn has_people_parent(parents: &[String]) -> bool {
    parents.iter().any(|parent| PEOPLE_PARENTS.contains(&tag::key(parent).as_str()))
}

/// A tag that is not all lower case, and is no common word. A typed name has no other evidence than its spelling,
/// and nothing tells it from a place or a brand.
pub fn is_proper_noun(tag: &Tag, lexicon: &Lexicon) -> bool {
    let is_lowercase = tag.spelling().chars().all(|character| !character.is_alphabetic() || character.is_lowercase());
    !is_lowercase && lexicon.get(tag.key()).is_none_or(|entry| entry.name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Person;

    fn create_profile(tags: &[&str]) -> Profile {
        let mut profile = Profile::default();
        profile.mark(2, ShotKey([1; 4]), tags.iter().map(|&tag| Tag::new(tag)));
        profile
    }

    fn add_to_roster(profile: &mut Profile, name: &str) {
        let entry = Entry { person: Some(Person::default()), ..Entry::keyword(Tag::new(name)) };
        profile.apply(3, Event::Entry { list: "squad".into(), entry });
    }

    fn list_public_tags(profile: &Profile) -> Vec<&str> {
        profile.for_the_world().flat_map(|(_, tags)| tags).map(Tag::spelling).collect()
    }

    #[test]
    fn proper_nouns_and_keywords_under_people_are_not_public() {
        let mut profile = create_profile(&["Garden", "zorblat", "Ada Green", "Einstein", "王芳", "Daisy"]);
        profile.apply(3, Event::Spelling { tag: Tag::new("Daisy"), parents: vec!["People".into(), "Family".into()] });
        assert_eq!(list_public_tags(&profile), ["Garden", "zorblat"]);
    }

    #[test]
    fn marked_name_outlasts_its_roster_and_its_text_can_be_forgotten() {
        let mut profile = create_profile(&["Daisy", "Hazel", "goal"]);
        let mut team = Profile::default();
        add_to_roster(&mut profile, "Daisy");
        add_to_roster(&mut profile, "Untagged");
        add_to_roster(&mut team, "Hazel");
        profile.mark_roster_names(&team);
        profile.apply(profile.next_clock(), Event::ForgetList { hash: tombstone("squad") });
        assert_eq!(list_public_tags(&profile), ["goal"]);
        assert_eq!(profile.lists().count(), 0);

        profile.apply(profile.next_clock(), Event::ForgetTag { hash: tombstone("daisy") });
        assert_eq!(profile.collect_people(), ["hazel"].into());
        assert!(!format!("{profile:?}").to_lowercase().contains("daisy"));
    }
}
