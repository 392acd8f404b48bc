//! Joins the ledgers of a shot's files, and the edits that other applications have made since.

use saytag_common::personal::Keyword;

use super::{Keywords, Role, Source, Status};
use crate::xmp::baseline::{Edits, Origin};
use crate::xmp::digest::Digest;
use crate::xmp::ledger::Ledger;
use crate::xmp::lists::{KeywordLists, ListKind};
use crate::xmp::names::is_probably_a_person;

impl Keywords {
    pub fn read(sources: &[Source]) -> Self {
        let mut keywords = Self::default();
        keywords.lists.merge(sources.iter().map(|source| &source.document.lists), false);
        for source in sources {
            keywords.index_keywords(&source.document.lists);
        }
        // The last ledger decides. Those of format 1 have no revision, and a photo's may be behind the sidecars'.
        let mut ledgers: Vec<(&Ledger, bool)> = Vec::new();
        for source in sources {
            ledgers.extend(source.document.ledger.as_ref().map(|ledger| (ledger, source.role != Role::Photo)));
        }
        ledgers.sort_by_key(|(ledger, is_in_sidecar)| (ledger.revision, *is_in_sidecar, ledger.removed.len()));
        for (ledger, _) in ledgers {
            keywords.read_ledger(ledger);
        }
        keywords.read_edits(sources);
        keywords.refresh_lists();
        keywords
    }

    fn index_keywords(&mut self, lists: &KeywordLists) {
        for kind in [ListKind::Lightroom, ListKind::Digikam, ListKind::Flat, ListKind::Iptc] {
            for keyword in lists.list_keywords(kind) {
                self.known.entry(Digest::of_tag(&keyword.tag)).or_insert(keyword);
            }
        }
        for tag in &lists.windows {
            self.index_tag(tag);
        }
        for person in lists.people() {
            if let Some(keyword) = self.known.get_mut(&Digest::of_tag(person)) {
                keyword.is_person = true;
            }
        }
    }

    fn read_ledger(&mut self, ledger: &Ledger) {
        // An older ledger may still list a tag that was withdrawn when this one was written.
        self.entries.retain(|&digest, entry| {
            entry.status != Status::Written || ledger.baseline.get_origin(digest) != Some(Origin::Deleted)
        });
        for (tags, status) in [
            (&ledger.written, Status::Written),
            (&ledger.confirmed, Status::Confirmed),
            (&ledger.removed, Status::Removed),
        ] {
            for tag in tags {
                let digest = self.index_tag(tag);
                // A person's decision holds against a ledger that has not seen it.
                if status != Status::Written || self.get_status(digest).is_none() {
                    self.set_status(digest, status);
                }
            }
        }
        for (digests, status, is_name) in [
            (&ledger.removed_hashes, Status::Removed, false),
            (&ledger.removed_names, Status::Removed, true),
            (&ledger.offered, Status::Offered, true),
        ] {
            for &digest in digests {
                self.set_status(digest, status);
                self.entries[&digest].is_name |= is_name;
            }
        }
        self.unreviewed = ledger.unreviewed.iter().copied().collect();
        self.name_words.extend(&ledger.name_words);
        self.shared = ledger.shared.iter().copied().collect();
        self.is_paired_by_time = ledger.is_paired_by_time;
        if ledger.transcript.is_some() {
            self.transcript.clone_from(&ledger.transcript);
        }
    }

    fn read_edits(&mut self, sources: &[Source]) {
        let mut edits = Edits::default();
        for source in sources {
            let Some(file_edits) = source.find_edits() else { continue };
            let is_shared = |digest: &Digest| source.role != Role::Duplicate || self.entries.contains_key(digest);
            let is_shared_keyword = |keyword: &Keyword| is_shared(&Digest::of_tag(&keyword.tag));
            edits.removed.extend(file_edits.removed.into_iter().filter(is_shared));
            edits.dropped.extend(file_edits.dropped.into_iter().filter(is_shared));
            edits.added.extend(file_edits.added.into_iter().filter(is_shared_keyword));
            edits.reappeared.extend(file_edits.reappeared.into_iter().filter(is_shared_keyword));
        }
        for digest in edits.dropped {
            let Some(keyword) = self.known.get(&digest).filter(|_| !self.is_absent(digest)) else { continue };
            if !self.entries.contains_key(&digest) {
                self.additions.push(keyword.clone());
                self.unreviewed.insert(digest);
            } else if is_probably_a_person(keyword) {
                self.set_status(digest, Status::Offered);
            } else {
                self.unreviewed.insert(digest);
            }
        }
        for digest in edits.removed {
            self.mark_removed(digest);
        }
        for keyword in edits.reappeared {
            let digest = Digest::of_tag(&keyword.tag);
            match self.get_status(digest) {
                Some(Status::Removed) => self.set_status(digest, Status::Offered),
                None => _ = self.withdrawn.insert(digest),
                Some(_) => {}
            }
        }
        // A keyword's path comes first, so that its flat entry adds no second one.
        edits.added.sort_by_key(|keyword| keyword.parents.is_empty());
        for keyword in edits.added {
            let digest = Digest::of_tag(&keyword.tag);
            if self.is_absent(digest) {
                self.set_status(digest, Status::Confirmed);
            } else {
                self.shared.extend((!self.entries.contains_key(&digest)).then_some(digest));
                self.additions.push(keyword);
            }
        }
    }
}
