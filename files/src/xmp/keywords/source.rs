//! The files that a shot's keywords are read from.

use crate::xmp::Document;
use crate::xmp::baseline::{Baseline, Edits, Lineage};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Sidecar,
    /// The sidecar of one of darktable's duplicates, whose other keywords are its own.
    Duplicate,
    Photo,
}

/// One file's part in the keywords of a shot.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub role: Role,
    pub document: &'a Document,
    /// `None` if saytag has not written to the file.
    pub baseline: Option<&'a Baseline>,
    /// For a sidecar that darktable has created, the baseline of the one that it may have started from.
    pub inherited_baseline: Option<&'a Baseline>,
}

impl<'a> Source<'a> {
    pub fn new(role: Role, document: &'a Document) -> Self {
        let baseline = document.ledger.as_ref().map(|ledger| &ledger.baseline);
        Self { role, document, baseline, inherited_baseline: None }
    }

    pub(super) fn is_darktable_sidecar(&self) -> bool {
        self.role != Role::Photo && self.document.is_written_by_darktable
    }

    pub(super) fn find_edits(&self) -> Option<Edits> {
        let (baseline, lineage) = match (self.baseline, self.role) {
            (Some(baseline), Role::Photo) => (baseline, Lineage::Photo),
            (Some(baseline), _) => {
                (baseline, Lineage::Sidecar { import_time_ms: self.document.darktable_import_time_ms })
            }
            (None, _) => (self.inherited_baseline?, Lineage::Derived),
        };
        let mut edits = baseline.find_edits(&self.document.lists, lineage);
        let internal_tags = self.document.lists.list_internal_tags();
        edits.added.retain(|keyword| !keyword.tag.is_housekeeping() && !internal_tags.contains(&keyword.tag));
        Some(edits)
    }
}
