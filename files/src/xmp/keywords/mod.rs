//! The keywords of a shot: what all its files say together, once other applications' edits are taken in.

mod change;
mod read;
mod revise;
mod source;

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;
use saytag_common::Tag;
use saytag_common::personal::Keyword;
use saytag_common::tag::strip_accents;

pub use self::change::Change;
pub use self::source::{Role, Source};
use super::digest::Digest;
use super::lists::KeywordLists;
use super::names::{hash_words, may_be_a_name, redact_transcript};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Status {
    Written,
    Confirmed,
    Removed,
    Offered,
}

#[derive(Debug, Clone)]
struct Entry {
    status: Status,
    /// `None` if only its digest is known.
    tag: Option<Tag>,
    /// Its text leaves the ledger and the transcript along with the keyword.
    is_name: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Keywords {
    pub transcript: Option<String>,
    pub is_paired_by_time: bool,
    /// All files' lists, merged.
    lists: KeywordLists,
    /// The text and hierarchy of every keyword that any file or the change mentions.
    known: HashMap<Digest, Keyword>,
    /// The keywords that saytag wrote, or that a person has decided about.
    entries: IndexMap<Digest, Entry>,
    unreviewed: BTreeSet<Digest>,
    /// The words of the names that were removed.
    name_words: BTreeSet<Digest>,
    /// What a person has added to one file since saytag first wrote it. A file whose write fails gets it later.
    shared: BTreeSet<Digest>,
    /// Other applications' keywords that every file gets: new ones, dropped ones, and those that were also spoken.
    additions: Vec<Keyword>,
    respellings: Vec<Keyword>,
    /// saytag's earlier tags that leave every file, and those that leave the files that saytag added them to.
    withdrawn: HashSet<Digest>,
    withdrawn_earlier: HashSet<Digest>,
    /// The keywords that no file had before the change.
    introduced: HashSet<Digest>,
}

impl Keywords {
    fn index_tag(&mut self, tag: &Tag) -> Digest {
        let digest = Digest::of_tag(tag);
        self.known.entry(digest).or_insert_with(|| Keyword::plain(tag));
        digest
    }

    fn get_status(&self, digest: Digest) -> Option<Status> {
        self.entries.get(&digest).map(|entry| entry.status)
    }

    fn set_status(&mut self, digest: Digest, status: Status) {
        let keyword = self.known.get(&digest);
        let was_name = self.entries.get(&digest).is_some_and(|entry| entry.is_name && entry.status != Status::Offered);
        let is_name = was_name || status == Status::Offered || keyword.is_some_and(may_be_a_name);
        self.entries.insert(digest, Entry { status, tag: keyword.map(|keyword| keyword.tag.clone()), is_name });
    }

    fn mark_removed(&mut self, digest: Digest) {
        self.set_status(digest, Status::Removed);
        // Otherwise a spoken "Zurich" would take the place of a removed "Zürich".
        if let Some(keyword) = self.known.get(&digest) {
            let unaccented = Digest::of_tag(&Tag::new(strip_accents(keyword.tag.key())));
            if !self.known.contains_key(&unaccented) {
                self.set_status(unaccented, Status::Removed);
            }
        }
    }

    fn is_absent(&self, digest: Digest) -> bool {
        matches!(self.get_status(digest), Some(Status::Removed | Status::Offered)) || self.withdrawn.contains(&digest)
    }

    /// The keywords that a file in this role has to hold.
    fn list_required(&self, role: Role) -> Vec<Keyword> {
        let mut required = Vec::new();
        if role != Role::Duplicate {
            required.extend(self.additions.iter().cloned());
            required.extend(self.shared.iter().filter_map(|digest| self.known.get(digest)).cloned());
        }
        required.extend(self.entries.keys().filter_map(|digest| self.known.get(digest)).cloned());
        required.retain(|keyword| !self.is_absent(Digest::of_tag(&keyword.tag)));
        required
    }

    fn edit_lists(&self, lists: &mut KeywordLists, role: Role, substitute_commas: bool) {
        if !self.entries.is_empty() || !self.withdrawn.is_empty() {
            lists.remove(|tag| self.is_absent(Digest::of_tag(tag)));
        }
        for keyword in &self.respellings {
            lists.respell(keyword);
        }
        lists.add(&self.list_required(role), substitute_commas);
    }

    fn refresh_lists(&mut self) {
        let mut lists = std::mem::take(&mut self.lists);
        self.edit_lists(&mut lists, Role::Sidecar, false);
        self.lists = lists;
        let select_present = |digests: &BTreeSet<Digest>| {
            digests
                .iter()
                .copied()
                .filter(|digest| self.known.contains_key(digest) && !self.is_absent(*digest))
                .collect()
        };
        let unreviewed = select_present(&self.unreviewed);
        self.shared = select_present(&self.shared);
        self.unreviewed = unreviewed;
        if self.list_absent_names().next().is_none() {
            self.name_words.clear();
        }
        let name_words: Vec<Digest> =
            self.list_absent_names().filter_map(|(_, tag)| tag).flat_map(hash_words).collect();
        self.name_words.extend(name_words);
        self.transcript = self.transcript.as_ref().map(|transcript| self.redact(transcript));
    }

    pub fn flat(&self) -> Vec<Tag> {
        self.lists.flat()
    }

    /// Such as `Places|Italy|Rome`.
    pub fn paths(&self) -> Vec<Tag> {
        self.lists.paths()
    }

    /// The names in `PersonInImage`.
    pub fn people(&self) -> &[Tag] {
        self.lists.people()
    }

    fn list_tags(&self, statuses: &[Status]) -> Vec<Tag> {
        let entries = self.entries.values().filter(|entry| statuses.contains(&entry.status));
        entries.filter_map(|entry| entry.tag.clone()).collect()
    }

    fn list_digests(&self, status: Status) -> Vec<Digest> {
        self.entries.iter().filter(|(_, entry)| entry.status == status).map(|(digest, _)| *digest).collect()
    }

    /// The keywords that saytag added and nobody has confirmed.
    pub fn written(&self) -> Vec<Tag> {
        self.list_tags(&[Status::Written])
    }

    /// The removed keywords whose text is known.
    pub fn removed(&self) -> Vec<Tag> {
        self.list_tags(&[Status::Removed])
    }

    /// The removed and offered keywords whose text is known.
    pub fn excluded(&self) -> Vec<Tag> {
        self.list_tags(&[Status::Removed, Status::Offered])
    }

    pub fn removed_digests(&self) -> Vec<Digest> {
        self.list_digests(Status::Removed)
    }

    pub fn offered_digests(&self) -> Vec<Digest> {
        self.list_digests(Status::Offered)
    }

    pub fn unreviewed_digests(&self) -> Vec<Digest> {
        self.unreviewed.iter().copied().collect()
    }

    /// Whether a person removed the tag, or may have.
    pub fn is_excluded(&self, tag: &Tag) -> bool {
        matches!(self.get_status(Digest::of_tag(&self.spell(tag))), Some(Status::Removed | Status::Offered))
    }

    /// Whether the files have the tag, or the ledger has a decision about it.
    pub fn is_known(&self, tag: &Tag) -> bool {
        let digest = Digest::of_tag(&self.spell(tag));
        self.known.contains_key(&digest) || self.entries.contains_key(&digest)
    }

    /// Whether a person has added, confirmed or removed the tag.
    pub fn is_edited_by_person(&self, tag: &Tag) -> bool {
        self.is_known(tag) && self.get_status(Digest::of_tag(&self.spell(tag))) != Some(Status::Written)
    }

    /// A spoken tag as the files spell it, if they have it with accents only.
    pub fn spell(&self, tag: &Tag) -> Tag {
        if self.known.contains_key(&Digest::of_tag(tag)) {
            return tag.clone();
        }
        let accented = self.known.values().map(|keyword| &keyword.tag).filter(|known| !known.key().is_ascii());
        let matches = accented.filter(|known| strip_accents(known.key()) == tag.key());
        matches.min_by_key(|known| known.key()).unwrap_or(tag).clone()
    }

    /// The transcript without the names that were removed.
    pub fn redact(&self, transcript: &str) -> String {
        let mut names = self.name_words.clone();
        names.extend(self.list_absent_names().map(|(digest, _)| digest));
        if names.is_empty() { transcript.to_owned() } else { redact_transcript(transcript, &names, &self.flat()) }
    }

    fn list_absent_names(&self) -> impl Iterator<Item = (Digest, Option<&Tag>)> {
        let names = self.entries.iter().filter(|(digest, entry)| entry.is_name && self.is_absent(**digest));
        names.map(|(digest, entry)| (*digest, entry.tag.as_ref()))
    }
}
