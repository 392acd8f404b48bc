//! Applies a memo's result or a person's correction to a shot's keywords.

use saytag_common::Tag;
use saytag_common::personal::Keyword;

use super::{Keywords, Status};
use crate::xmp::digest::Digest;
use crate::xmp::lists::ListKind;
use crate::xmp::names::hash_words;

/// What saytag or a person changes about a shot.
#[derive(Default)]
pub struct Change {
    /// The tags of all the shot's memos.
    pub spoken: Vec<Keyword>,
    /// The tags of earlier results, which saytag takes out if it wrote them.
    pub withdrawn: Vec<Tag>,
    pub transcript: Option<String>,
    pub is_paired_by_time: Option<bool>,
    /// What a person adds or confirms.
    pub add: Vec<Keyword>,
    /// What a person removes, whoever wrote it.
    pub remove: Vec<Keyword>,
}

impl Keywords {
    /// Records that saytag wrote these keywords, for a photo whose sidecar is lost.
    pub fn claim(&mut self, digests: &[Digest]) {
        for &digest in digests {
            if self.known.contains_key(&digest) && !self.entries.contains_key(&digest) {
                self.set_status(digest, Status::Written);
            }
        }
    }

    pub fn apply(&mut self, change: &Change) {
        for tag in &change.withdrawn {
            let digest = Digest::of_tag(&self.spell(tag));
            if self.get_status(digest) == Some(Status::Written) {
                self.entries.shift_remove(&digest);
                self.withdrawn.insert(digest);
            }
            self.withdrawn_earlier.insert(digest);
        }
        let present = self.lists.list_components(ListKind::Flat);
        for keyword in &change.spoken {
            let tag = self.spell(&keyword.tag);
            let digest = self.index_keyword(Keyword { tag: tag.clone(), ..keyword.clone() });
            let is_withdrawn = self.withdrawn.remove(&digest);
            self.withdrawn_earlier.remove(&digest);
            match self.get_status(digest) {
                Some(status) => self.set_status(digest, status),
                None if present.contains(&tag) && !is_withdrawn => self.additions.push(self.known[&digest].clone()),
                None if self.resembles_removed_name(&tag) => self.set_status(digest, Status::Offered),
                None => {
                    self.set_status(digest, Status::Written);
                    self.introduced.insert(digest);
                }
            }
        }
        for keyword in &change.remove {
            let digest = self.index_keyword(keyword.clone());
            self.mark_removed(digest);
        }
        for keyword in &change.add {
            let digest = self.index_keyword(keyword.clone());
            let known = self.known.get_mut(&digest).expect("it was just indexed");
            if keyword.tag.spelling() != keyword.tag.key() {
                known.tag = keyword.tag.clone();
            }
            if !keyword.parents.is_empty() {
                known.parents.clone_from(&keyword.parents);
            }
            self.respellings.push(keyword.clone());
            self.withdrawn.remove(&digest);
            self.unreviewed.remove(&digest);
            self.set_status(digest, Status::Confirmed);
            if !present.contains(&keyword.tag) {
                self.introduced.insert(digest);
            }
        }
        if let Some(transcript) = &change.transcript {
            self.transcript = Some(transcript.clone()).filter(|transcript| !transcript.is_empty());
        }
        self.is_paired_by_time = change.is_paired_by_time.unwrap_or(self.is_paired_by_time);
        self.refresh_lists();
    }

    /// Without the roster, a memo gives "Smith" or "John Smith" where it gave the removed "Jane Smith".
    fn resembles_removed_name(&self, tag: &Tag) -> bool {
        tag.spelling().starts_with(char::is_uppercase) && hash_words(tag).any(|word| self.name_words.contains(&word))
    }

    /// The spelling in the files wins.
    fn index_keyword(&mut self, keyword: Keyword) -> Digest {
        let digest = self.index_tag(&keyword.tag);
        let known = self.known.get_mut(&digest).expect("it was just indexed");
        known.is_person |= keyword.is_person;
        if known.parents.is_empty() {
            known.parents = keyword.parents;
        }
        digest
    }
}
