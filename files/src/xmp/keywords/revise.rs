//! What each file of a shot should hold: its lists, their baseline, and a sidecar's ledger.

use std::collections::HashSet;

use super::{Keywords, Role, Source, Status};
use crate::xmp::baseline::{Baseline, Origin, Revision};
use crate::xmp::digest::Digest;
use crate::xmp::ledger::Ledger;
use crate::xmp::lists::{KeywordLists, ListKind};

impl Keywords {
    /// The lists that `source` should have. `sources` are all files of the shot.
    pub fn revise_lists(&self, source: &Source, sources: &[Source], is_for_darktable: bool) -> KeywordLists {
        let mut lists = source.document.lists.clone();
        // Other files' keywords are copied in once. Later, that would bring back what a person has deleted.
        // darktable has done so itself when it imported the photo.
        if source.baseline.is_none() {
            let copies_others = source.role != Role::Duplicate && !source.is_darktable_sidecar();
            let mut copies = Vec::new();
            for other in sources.iter().filter(|other| copies_others && other.role != Role::Duplicate) {
                // In digiKam's list alone, a keyword may be Immich's or one that was deleted. A photo does without it.
                let lists = &other.document.lists;
                let is_for_photo = source.role == Role::Photo && !lists.flat().is_empty();
                copies.push(lists.prepare_copy(is_for_photo || other.is_darktable_sidecar()));
            }
            lists.merge(&copies, is_for_darktable);
        }
        // An earlier write of this file may have failed after the ledger had dropped these.
        if let Some(baseline) = source.baseline.filter(|_| !self.withdrawn_earlier.is_empty()) {
            lists.remove(|tag| {
                let digest = Digest::of_tag(tag);
                let is_withdrawn = self.withdrawn_earlier.contains(&digest) && !self.entries.contains_key(&digest);
                is_withdrawn && baseline.get_origin(digest) == Some(Origin::Added)
            });
        }
        self.edit_lists(&mut lists, source.role, is_for_darktable);
        lists
    }

    /// `lists` without the keywords that have left the shot.
    pub fn prune_lists(&self, lists: &KeywordLists) -> KeywordLists {
        let mut pruned = lists.clone();
        pruned.remove(|tag| self.is_absent(Digest::of_tag(tag)));
        pruned
    }

    /// The baseline of `source` once it holds `new_lists`, which are written at `time_ms`.
    pub fn revise_baseline(&self, source: &Source, new_lists: &KeywordLists, time_ms: i64) -> Baseline {
        // A keyword that other files already had is evidence only for the writes before this one.
        let get_revision = |_, digest| {
            if self.introduced.contains(&digest) {
                Revision { time_ms, origin: Origin::Added }
            } else if self.get_status(digest) == Some(Status::Written) {
                Revision { time_ms: time_ms - 1, origin: Origin::Added }
            } else {
                Revision { time_ms: time_ms - 1, origin: Origin::Copied }
            }
        };
        let mut baseline = source.baseline.cloned().unwrap_or_default();
        let in_digikam = source.document.lists.list_components(ListKind::Digikam);
        let in_digikam: HashSet<Digest> = in_digikam.iter().map(Digest::of_tag).collect();
        baseline.observe(&source.document.lists, |kind, digest| {
            // A photo's baseline is saved after the photo, so a kill can leave saytag's own keywords out of it.
            let is_own = source.role == Role::Photo && self.get_status(digest) == Some(Status::Written);
            // digiKam writes all lists, and darktable may not have loaded that either.
            let is_from_digikam = kind.is_written_by_darktable() && in_digikam.contains(&digest);
            match (is_own, is_from_digikam) {
                (true, _) => get_revision(kind, digest),
                (false, true) => Revision { time_ms: time_ms - 1, origin: Origin::Copied },
                (false, false) => Revision::BY_EDITOR,
            }
        });
        baseline.record_write(new_lists, get_revision, time_ms);
        baseline
    }

    /// The ledger's lists and transcript. darktable copies a sidecar's properties into the photos that it exports,
    /// so its ledger has no transcript and no removed text.
    pub fn create_ledger(&self, is_for_darktable: bool) -> Ledger {
        let mut ledger = Ledger {
            unreviewed: self.unreviewed_digests(),
            name_words: self.name_words.iter().copied().collect(),
            shared: self.shared.iter().copied().collect(),
            transcript: self.transcript.clone().filter(|_| !is_for_darktable),
            is_paired_by_time: self.is_paired_by_time,
            ..Ledger::default()
        };
        for (&digest, entry) in &self.entries {
            match (entry.status, entry.tag.clone()) {
                (Status::Written, tag) => ledger.written.extend(tag),
                (Status::Confirmed, tag) => ledger.confirmed.extend(tag),
                (Status::Offered, _) => ledger.offered.push(digest),
                (Status::Removed, _) if entry.is_name => ledger.removed_names.push(digest),
                (Status::Removed, Some(tag)) if !is_for_darktable => ledger.removed.push(tag),
                (Status::Removed, _) => ledger.removed_hashes.push(digest),
            }
        }
        for digests in [&mut ledger.offered, &mut ledger.removed_names, &mut ledger.removed_hashes] {
            digests.sort_unstable();
        }
        ledger
    }
}
