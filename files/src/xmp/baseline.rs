//! The content of a file's keyword lists after saytag last wrote it, by which another application's edits are found.
//!
//! An application with a catalog rewrites a list from its database. If it has not reloaded the file, saytag's
//! changes are undone without anyone intending it. The baseline has the times that tell this from an edit.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use saytag_common::Tag;
use saytag_common::personal::Keyword;

use super::digest::Digest;
use super::lists::{KeywordLists, ListKind};

/// The time of the writes of ledger format 1, which recorded none.
const UNKNOWN_TIME_MS: i64 = 1;
const LIST_NAMES: [(ListKind, &str); 4] =
    [(ListKind::Flat, "dc"), (ListKind::Lightroom, "lr"), (ListKind::Digikam, "digiKam"), (ListKind::Iptc, "iptc")];
const ORIGIN_NAMES: [(Origin, &str); 4] =
    [(Origin::Editor, "editor"), (Origin::Copied, "copied"), (Origin::Added, "added"), (Origin::Deleted, "deleted")];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Another application put the keyword into the list.
    Editor,
    /// saytag copied it from another list or file, where an application may have read it too.
    Copied,
    /// saytag added it to the shot. An application that has it has loaded that write.
    Added,
    /// saytag deleted it from the list.
    Deleted,
}

/// The last change of one keyword in one list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision {
    pub time_ms: i64,
    pub origin: Origin,
}

impl Revision {
    pub const BY_EDITOR: Self = Self { time_ms: 0, origin: Origin::Editor };
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Baseline {
    revisions: BTreeMap<(ListKind, Digest), Revision>,
    /// A photo's XMP before saytag first embedded in it, which tells a fresh copy of the original.
    pub original_xmp: Option<Digest>,
}

/// How a file relates to the baseline that it is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Lineage {
    /// The sidecar that holds the baseline, and when darktable imported its photo.
    Sidecar { import_time_ms: Option<i64> },
    /// A photo, which may have been replaced by another export.
    Photo,
    /// A sidecar that darktable has created, perhaps from the one that holds the baseline.
    Derived,
}

/// How a file's lists differ from its baseline.
#[derive(Default)]
pub struct Edits {
    /// The editor had loaded these keywords, and took them out.
    pub removed: HashSet<Digest>,
    /// These are gone, but the editor may never have loaded them.
    pub dropped: HashSet<Digest>,
    pub added: Vec<Keyword>,
    /// saytag deleted these and they are back, but the editor may never have loaded the deletion.
    pub reappeared: Vec<Keyword>,
}

impl Baseline {
    /// For a ledger of format 1, which put `own_tags` into all three XMP lists and took `removed_tags` out.
    pub fn from_format_1(lists: &KeywordLists, own_tags: &[&Tag], removed_tags: &[Tag]) -> Self {
        let mut baseline = Self::default();
        baseline.observe(lists, |_, _| Revision::BY_EDITOR);
        for kind in [ListKind::Flat, ListKind::Lightroom, ListKind::Digikam] {
            for tag in own_tags {
                baseline
                    .revisions
                    .insert((kind, Digest::of_tag(tag)), Revision { time_ms: UNKNOWN_TIME_MS, origin: Origin::Added });
            }
        }
        for tag in removed_tags {
            baseline.revisions.remove(&(ListKind::Flat, Digest::of_tag(tag)));
        }
        baseline
    }

    /// Reads one line of [`Self::encode`]. `None` if it is malformed.
    pub fn decode_line(&mut self, line: &str) -> Option<()> {
        let mut words = line.split_whitespace();
        let list_name = words.next()?;
        let origin_name = words.next()?;
        if list_name == "original" {
            self.original_xmp = Some(origin_name.parse().ok()?);
            return Some(());
        }
        let (kind, _) = LIST_NAMES.into_iter().find(|(_, name)| *name == list_name)?;
        let (origin, _) = ORIGIN_NAMES.into_iter().find(|(_, name)| *name == origin_name)?;
        let time_ms = words.next()?.parse().ok()?;
        for word in words {
            self.revisions.insert((kind, word.parse().ok()?), Revision { time_ms, origin });
        }
        Some(())
    }

    /// Lines such as `dc added 1799416271000 0a1b2c3d 4e5f6071`.
    pub fn encode(&self) -> Vec<String> {
        let mut groups: BTreeMap<(ListKind, Revision), String> = BTreeMap::new();
        for (&(kind, digest), &revision) in &self.revisions {
            write!(groups.entry((kind, revision)).or_default(), " {digest}").expect("a string takes any text");
        }
        let mut lines: Vec<String> = self.original_xmp.iter().map(|digest| format!("original {digest}")).collect();
        for ((kind, revision), digests) in groups {
            let list_name = LIST_NAMES[kind as usize].1;
            let origin_name = ORIGIN_NAMES[revision.origin as usize].1;
            lines.push(format!("{list_name} {origin_name} {}{digests}", revision.time_ms));
        }
        lines
    }

    pub fn latest_time_ms(&self) -> i64 {
        self.revisions.values().map(|revision| revision.time_ms).max().unwrap_or(0)
    }

    /// The last change of a keyword in `dc:subject`.
    pub fn get_origin(&self, digest: Digest) -> Option<Origin> {
        self.revisions.get(&(ListKind::Flat, digest)).map(|revision| revision.origin)
    }

    /// Takes in the lists as they were read. `get_revision` is called for each keyword that is new in a list.
    pub fn observe(&mut self, lists: &KeywordLists, get_revision: impl Fn(ListKind, Digest) -> Revision) {
        self.update(lists, get_revision, None);
    }

    /// Takes in the lists that saytag writes at `time_ms`, after [`Self::observe`] of those that it read.
    pub fn record_write(
        &mut self,
        lists: &KeywordLists,
        get_revision: impl Fn(ListKind, Digest) -> Revision,
        time_ms: i64,
    ) {
        self.update(lists, get_revision, Some(Revision { time_ms, origin: Origin::Deleted }));
    }

    fn update(
        &mut self,
        lists: &KeywordLists,
        get_revision: impl Fn(ListKind, Digest) -> Revision,
        deletion: Option<Revision>,
    ) {
        let mut revisions = BTreeMap::new();
        for kind in ListKind::ALL {
            for keyword in lists.list_keywords(kind) {
                let digest = Digest::of_tag(&keyword.tag);
                let existing =
                    self.revisions.get(&(kind, digest)).filter(|revision| revision.origin != Origin::Deleted);
                revisions.insert((kind, digest), existing.copied().unwrap_or_else(|| get_revision(kind, digest)));
            }
        }
        for (key, revision) in &self.revisions {
            if let Some(absence) = if revision.origin == Origin::Deleted { Some(*revision) } else { deletion } {
                revisions.entry(*key).or_insert(absence);
            }
        }
        self.revisions = revisions;
    }

    pub fn find_edits(&self, lists: &KeywordLists, lineage: Lineage) -> Edits {
        let mut parents = HashSet::new();
        for keyword in lists.list_keywords(ListKind::Lightroom) {
            parents.extend(keyword.parents.into_iter().map(|parent| Digest::of_tag(&Tag::new(parent))));
        }
        let present = ListKind::ALL.map(|kind| lists.list_components(kind).iter().map(Digest::of_tag).collect());
        let comparison = Comparison { baseline: self, lists, lineage, present, parents };
        let mut edits = Edits::default();
        for kind in ListKind::ALL {
            if lineage != Lineage::Derived || kind.is_written_by_darktable() {
                comparison.compare_list(kind, &mut edits);
            }
        }
        edits
    }
}

struct Comparison<'a> {
    baseline: &'a Baseline,
    lists: &'a KeywordLists,
    lineage: Lineage,
    /// The keywords of each list, with their parents.
    present: [HashSet<Digest>; ListKind::ALL.len()],
    parents: HashSet<Digest>,
}

impl Comparison<'_> {
    fn list_revisions(&self, kind: ListKind) -> impl Iterator<Item = (Digest, Revision)> {
        let revisions = self.baseline.revisions.range((kind, Digest::MIN)..=(kind, Digest::MAX));
        revisions.map(|((_, digest), revision)| (*digest, *revision))
    }

    /// Whether whoever wrote this list had loaded a revision of it.
    fn create_load_test(&self, kind: ListKind) -> impl Fn(Revision) -> bool {
        // It had loaded every write up to that of the newest keyword that it can only have from saytag.
        let surviving = self.list_revisions(kind).filter(|(digest, _)| self.present[kind as usize].contains(digest));
        let added = surviving.filter(|(_, revision)| revision.origin == Origin::Added);
        let mut loaded_time_ms = added.map(|(_, revision)| revision.time_ms).max();
        let mut import_time_ms = None;
        if let Lineage::Sidecar { import_time_ms: time_ms } = self.lineage {
            loaded_time_ms = loaded_time_ms.or(Some(Revision::BY_EDITOR.time_ms));
            import_time_ms = time_ms.filter(|_| kind.is_written_by_darktable());
        }
        move |revision| {
            let is_imported = revision.time_ms != UNKNOWN_TIME_MS && Some(revision.time_ms) < import_time_ms;
            is_imported || Some(revision.time_ms) <= loaded_time_ms
        }
    }

    fn compare_list(&self, kind: ListKind, edits: &mut Edits) {
        let [in_flat, in_lightroom, ..] = &self.present;
        let in_list = &self.present[kind as usize];
        let is_loaded = self.create_load_test(kind);
        let mut has_new_keywords = false;
        for keyword in self.lists.list_keywords(kind) {
            let digest = Digest::of_tag(&keyword.tag);
            let is_direct_edit = kind == ListKind::Flat && !in_lightroom.is_empty() && !in_lightroom.contains(&digest);
            match self.baseline.revisions.get(&(kind, digest)) {
                Some(revision) if revision.origin != Origin::Deleted => continue,
                Some(deletion) if !is_loaded(*deletion) && !is_direct_edit => edits.reappeared.push(keyword),
                _ => edits.added.push(keyword),
            }
            has_new_keywords = true;
        }

        // Applications disagree on whether a parent also belongs in a flat list.
        let is_missing = |(digest, revision): &(Digest, Revision)| {
            revision.origin != Origin::Deleted && !in_list.contains(digest) && !self.parents.contains(digest)
        };
        let missing: Vec<_> = self.list_revisions(kind).filter(is_missing).collect();
        let is_deliberate = match kind {
            // Every application with a catalog rewrites the hierarchical list too, so this is an edit of the file.
            ListKind::Flat => missing.len() == 1,
            // Immich writes this list alone, and only when a tag has changed. No other change would explain it.
            ListKind::Digikam if self.lineage != Lineage::Photo => {
                let are_all_saytags = missing.iter().all(|(_, revision)| revision.origin == Origin::Added);
                !has_new_keywords && (missing.len() == 1 || are_all_saytags)
            }
            _ => false,
        };
        for (digest, revision) in missing {
            let is_direct_edit = is_deliberate && in_lightroom.contains(&digest);
            // An application may drop a whole list that it does not support.
            let is_list_discarded = kind != ListKind::Flat && in_list.is_empty() && in_flat.contains(&digest);
            if is_direct_edit || (is_loaded(revision) && !is_list_discarded) {
                edits.removed.insert(digest);
            } else {
                edits.dropped.insert(digest);
            }
        }
    }
}
