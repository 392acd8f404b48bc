//! What the catalog keeps of a shot in one place.

use std::collections::HashSet;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use saytag_common::personal::Keyword;
use saytag_common::{Slot, Tag};
use saytag_files::photo::Photo;
use saytag_files::xmp::{Digest, Keywords};
use serde::{Deserialize, Deserializer, Serialize};

use super::terms;
use crate::card::{PhotoFile, Shot, ShotId, Stamp, usual_sidecars};
use crate::keywording::Keywording;
use crate::settings::Settings;
use crate::store::Record;

/// The right word is nearly always among so many.
const SEARCHED_CANDIDATES: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct File {
    path: OsString,
    sidecars: Vec<OsString>,
    owns_name: bool,
    /// Of the photo and its sidecars, when they were read.
    stamp: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Heard {
    memos: Vec<String>,
    slots: Vec<Slot>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    files: Vec<File>,
    pub shot: ShotId,
    /// By the camera's clock, or else the file's date, in seconds since the year 1 began.
    pub(super) seconds: u64,
    pub keywords: Vec<Tag>,
    /// Such as `Places|Italy|Rome`.
    paths: Vec<Tag>,
    /// The keywords that saytag wrote and nobody has confirmed.
    pub ours: Vec<Tag>,
    pub removed: Vec<Tag>,
    pub transcript: String,
    /// `None` if it was read without the store.
    heard: Option<Heard>,
    /// Entries of version 0.1.0 end before this field.
    #[serde(deserialize_with = "deserialize_or_default")]
    review: ReviewState,
}

/// What the ledger leaves for a person to settle. It names removed and offered keywords by digest only.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct ReviewState {
    removed_digests: Vec<Digest>,
    offered_digests: Vec<Digest>,
    unreviewed_digests: Vec<Digest>,
    offered: Vec<Tag>,
    is_paired_by_time: bool,
}

fn deserialize_or_default<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ReviewState, D::Error> {
    Ok(ReviewState::deserialize(deserializer).unwrap_or_default())
}

const YEAR_ONE: DateTime = jiff::civil::datetime(1, 1, 1, 0, 0, 0, 0);

pub(super) fn seconds_of(time: DateTime) -> u64 {
    time.duration_since(YEAR_ONE).as_secs().max(0) as u64
}

/// Whether `words` occurs in `text`, and is not part of a longer word there.
fn contains_whole_words(text: &str, words: &str) -> bool {
    text.match_indices(words).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + words.len()..].starts_with(char::is_alphanumeric)
    })
}

impl File {
    fn of(file: &PhotoFile) -> Option<Self> {
        // A link to a photo has its sidecar beside the link.
        let folder = Path::new(".").join(file.path.parent()?).canonicalize().ok()?;
        let whole = |path: &PathBuf| Some(folder.join(path.file_name()?).into_os_string());
        let (path, sidecars) = (whole(&file.path)?, file.sidecars.iter().filter_map(whole).collect());
        let mut file = Self { path, sidecars, owns_name: file.owns_name, stamp: 0 };
        file.stamp = file.stamp_now()?;
        Some(file)
    }

    fn stamp_now(&self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        Stamp::of_file(self.path.as_ref())?.hash(&mut hasher);
        let usual = self.sidecars.is_empty().then(|| usual_sidecars(self.path.as_ref(), self.owns_name));
        let sidecars = self.sidecars.iter().map(PathBuf::from).chain(usual.into_iter().flatten());
        sidecars.for_each(|path| Stamp::of_file(&path).hash(&mut hasher));
        Some(hasher.finish())
    }

    fn as_it_is_now(&self) -> Option<PhotoFile> {
        PhotoFile::as_it_is_now(self.path.as_ref(), &self.sidecars, self.owns_name)
    }
}

impl Entry {
    /// Of a shot whose keywords have just been read.
    pub fn new(shot: &Shot, id: ShotId, keywords: &Keywords) -> Option<Self> {
        let dated = || Some(TimeZone::system().to_datetime(shot.files[0].stamp.1.try_into().ok()?));
        let mut entry = Self {
            files: shot.files.iter().map(File::of).collect::<Option<_>>()?,
            shot: id,
            seconds: shot.capture.time.or_else(dated).map_or(0, seconds_of),
            keywords: keywords.flat(),
            paths: keywords.paths(),
            ours: keywords.written(),
            removed: Vec::new(),
            transcript: keywords.transcript.clone().unwrap_or_default(),
            heard: None,
            review: ReviewState {
                removed_digests: keywords.removed_digests(),
                offered_digests: keywords.offered_digests(),
                unreviewed_digests: keywords.unreviewed_digests(),
                offered: Vec::new(),
                is_paired_by_time: keywords.is_paired_by_time,
            },
        };
        entry.keywords.retain(|tag| !tag.is_housekeeping());
        entry.paths.retain(|path| path.key().contains('|') && !path.is_housekeeping());
        entry.resolve_digests(&keywords.excluded());
        Some(entry)
    }

    /// Of a shot whose files may have been written since it was listed.
    pub fn read<'a>(shot: &Shot, id: ShotId, records: impl IntoIterator<Item = &'a Record>) -> Option<Self> {
        let mut heard = Heard::default();
        let mut transcripts = Vec::new();
        for record in records {
            heard.memos.extend(record.memos.iter().cloned());
            heard.slots.extend(record.answer.slots.iter().cloned());
            transcripts.push(record.answer.transcript.as_str());
        }
        Self::of_files(&shot.as_it_is_now()?, id, Some(heard), transcripts.join(" ").trim())
    }

    /// `transcript` serves if the sidecars have none, as darktable's do not.
    fn of_files(shot: &Shot, id: ShotId, heard: Option<Heard>, transcript: &str) -> Option<Self> {
        let keywords = Keywording::read(shot, &Settings::default()).into_keywords().ok()?;
        let mut entry = Self { heard, ..Self::new(shot, id, &keywords)? };
        if entry.transcript.is_empty() {
            entry.transcript = keywords.redact(transcript);
        }
        entry.resolve_digests(&entry.list_known_tags());
        Some(entry)
    }

    /// Every tag whose text the entry has.
    fn list_known_tags(&self) -> Vec<Tag> {
        let mut tags = [&self.removed[..], &self.review.offered, &self.keywords].concat();
        for slot in self.slots() {
            tags.extend(slot.tag.iter().chain(slot.candidates.iter().map(|candidate| &candidate.tag)).cloned());
        }
        tags
    }

    /// Finds the text of removed and offered keywords among `tags`.
    fn resolve_digests(&mut self, tags: &[Tag]) {
        let review = &mut self.review;
        let lists = [(&review.removed_digests, &mut self.removed), (&review.offered_digests, &mut review.offered)];
        for (digests, resolved) in lists {
            for tag in tags.iter().filter(|tag| !digests.is_empty() && digests.contains(&Digest::of_tag(tag))) {
                if !resolved.contains(tag) {
                    resolved.push(tag.clone());
                }
            }
        }
    }

    pub(super) fn is_current(&self) -> bool {
        self.files.iter().all(|file| file.stamp_now() == Some(file.stamp))
    }

    /// As other programs have left it. `None` if it is gone or damaged, or another shot has taken its name.
    pub(super) fn read_again(&self) -> Option<Self> {
        let files: Vec<PhotoFile> = self.files.iter().filter_map(File::as_it_is_now).collect();
        let shot = Shot { capture: Photo::open(&files.first()?.path).ok()?.blocks.capture, files };
        let id = shot.id().ok().filter(|id| *id == self.shot)?;
        let mut entry = Self::of_files(&shot, id, self.heard.clone(), &self.transcript)?;
        entry.resolve_digests(&self.list_known_tags());
        Some(entry)
    }

    /// Takes from an earlier entry of the shot what was heard, and its files in other folders.
    pub(super) fn inherit(&mut self, old: &Self) {
        if self.heard.is_none() {
            self.heard.clone_from(&old.heard);
            if self.transcript.is_empty() {
                self.transcript.clone_from(&old.transcript);
            }
        }
        self.resolve_digests(&old.list_known_tags());
        let is_own = |file: &&File| self.files.iter().any(|own| own.path == file.path);
        if old.files.iter().any(|file| is_own(&file)) {
            let others = old.files.iter().filter(|file| !is_own(file) && file.stamp_now().is_some());
            self.files.extend(others.cloned().collect::<Vec<_>>());
        }
    }

    pub(super) fn forget(&mut self, tag: &Tag) {
        for list in [&mut self.keywords, &mut self.ours, &mut self.removed, &mut self.review.offered] {
            list.retain(|other| other != tag);
        }
        self.paths.retain(|path| path.key().split('|').all(|part| part != tag.key()));
        if contains_whole_words(&saytag_common::tag::key(&self.transcript), tag.key()) {
            self.transcript.clear();
        }
        if let Some(heard) = &mut self.heard {
            heard.slots.retain(|slot| slot.candidates.iter().all(|each| each.tag != *tag));
        }
    }

    /// Of a canonical path.
    pub fn id_of(path: &Path) -> u64 {
        u64::from_le_bytes(blake3::hash(path.as_os_str().as_encoded_bytes()).as_bytes().as_chunks().0[0])
    }

    pub fn id(&self) -> u64 {
        Self::id_of(self.files[0].path.as_ref())
    }

    pub fn photos(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_ref())
    }

    pub fn taken(&self) -> DateTime {
        YEAR_ONE.saturating_add(jiff::SignedDuration::from_secs(self.seconds as i64))
    }

    pub fn memos(&self) -> &[String] {
        self.heard.as_ref().map_or(&[], |heard| &heard.memos)
    }

    pub fn slots(&self) -> &[Slot] {
        self.heard.as_ref().map_or(&[], |heard| &heard.slots)
    }

    /// With its place in this photo's hierarchy.
    pub fn keyword(&self, tag: &Tag) -> Keyword {
        let mut placed = self.paths.iter().filter_map(|path| Keyword::typed(path.spelling()).ok());
        placed.find(|keyword| keyword.tag == *tag).unwrap_or_else(|| Keyword::plain(tag))
    }

    pub fn is_peoples(&self, tag: &Tag) -> bool {
        self.keywords.contains(tag) && !self.ours.contains(tag)
    }

    /// No person has said anything about it.
    pub fn is_open(&self, slot: &Slot) -> bool {
        match (&slot.tag, slot.candidates.first()) {
            (Some(tag), _) => self.ours.contains(tag),
            (None, Some(best)) => {
                !self.keywords.contains(&best.tag)
                    && !self.removed.contains(&best.tag)
                    && !slot.candidates.iter().any(|each| self.is_peoples(&each.tag))
            }
            (None, None) => false,
        }
    }

    pub fn is_in_doubt(&self, slot: &Slot) -> bool {
        self.is_open(slot) && slot.is_doubtful()
    }

    pub fn is_doubtful(&self) -> bool {
        let is_unread = !self.memos().is_empty() && self.keywords.is_empty() && self.removed.is_empty();
        let has_open_question = !self.offered().is_empty() || self.keywords.iter().any(|tag| self.needs_review(tag));
        is_unread || has_open_question || self.slots().iter().any(|slot| self.is_in_doubt(slot))
    }

    /// The keywords that an application may or may not have removed, and that are in no file meanwhile.
    pub fn offered(&self) -> &[Tag] {
        &self.review.offered
    }

    /// Whether the keyword was written again after an application dropped it, or rests on a pair made by time.
    pub fn needs_review(&self, tag: &Tag) -> bool {
        let unreviewed = &self.review.unreviewed_digests;
        let was_restored = !unreviewed.is_empty() && unreviewed.contains(&Digest::of_tag(tag));
        was_restored || (self.review.is_paired_by_time && self.ours.contains(tag))
    }

    pub fn is_paired_by_time(&self) -> bool {
        self.review.is_paired_by_time
    }

    pub fn has_restored_keywords(&self) -> bool {
        !self.review.unreviewed_digests.is_empty() || !self.offered().is_empty()
    }

    /// Of the keywords, and of the transcript without the words that a person has removed.
    pub(super) fn sure_terms(&self) -> HashSet<String> {
        let wrong: HashSet<String> = self.removed.iter().flat_map(|tag| terms::of(tag.key())).collect();
        let said = terms::of(&self.transcript).into_iter().filter(|term| !wrong.contains(term));
        self.keywords.iter().chain(&self.paths).flat_map(|tag| terms::of(tag.key())).chain(said).collect()
    }

    pub(super) fn runner_up_terms(&self) -> HashSet<String> {
        let candidates = self
            .slots()
            .iter()
            .filter(|slot| self.is_open(slot))
            .flat_map(|slot| slot.candidates.iter().take(SEARCHED_CANDIDATES));
        candidates.filter(|each| !self.removed.contains(&each.tag)).flat_map(|each| terms::of(each.tag.key())).collect()
    }
}
