//! Finds the photos that a memo's name may refer to. It opens a photo only to read a preserved name.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::camera_name::{self, get_pattern, strip_copy_counter};
use super::listing::{Group, Kind, Listing, namesakes};
use super::preserved_name::read_preserved_names;
use super::video;

/// A directory of memos says so in its name. Any other may be another day's, whose photos are elsewhere.
const MEMO_DIRECTORY_WORDS: [&str; 7] = ["audio", "memo", "note", "record", "sound", "voice", "wav"];
/// As in `260601_1000`.
const MIN_TIMESTAMP_DIGITS: usize = 10;

pub const PHOTO_MISSING: &str = "its photo is not there";
const VIDEO_SOUND: &str = "it has the name of a video, and only photos are tagged";
const STANDALONE_RECORDING: &str =
    "it is in the camera's directory for standalone recordings, which are numbered apart from photos; use --memo";

#[derive(Clone, Copy)]
pub struct Memo<'a> {
    pub path: &'a Path,
    pub wanted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    /// It has the memo's name and directory.
    Namesake,
    /// It has the memo's name in another directory, or had the memo's number before it was renamed.
    SameNumber,
    /// An importer appended a counter because the name was taken, or renumbered the photos. Only the time can assign the memo to it.
    NameCollision,
    /// It has the memo's number, but also a memo of its own.
    AlreadyPaired,
}

pub struct Candidate<'a> {
    pub group: &'a Group,
    pub relation: Relation,
}

/// A memo, and the photos that its name may refer to. An original comes before its edited copies.
pub struct NamedMemo<'a> {
    pub memo: Memo<'a>,
    pub candidates: Vec<Candidate<'a>>,
}

#[derive(Default)]
pub struct ByName<'a> {
    pub named: Vec<NamedMemo<'a>>,
    /// The memos that a recorder named, which may be paired by time.
    pub loose: Vec<Memo<'a>>,
    /// The memos that no photo may get, each with the cause.
    pub refused: Vec<(Memo<'a>, &'static str)>,
}

impl<'a> ByName<'a> {
    pub fn match_names(listing: &'a Listing) -> Self {
        let index = PhotoIndex::new(listing);
        let mut matches = Self::default();
        for (directory, group) in iterate_groups(listing).filter(|(_, group)| !group.memos.is_empty()) {
            let paths: Vec<_> = group.memos.iter().filter(|path| !video::is_video(path)).collect();
            let has_video = paths.len() < group.memos.len();
            for path in paths {
                let memo = Memo { path, wanted: group.wanted };
                if !group.photos.is_empty() {
                    matches.named.push(NamedMemo { memo, candidates: index.find_beside_namesake(directory, group) });
                } else if has_video || video::has_video_namesake(path) {
                    matches.refused.push((memo, VIDEO_SOUND));
                } else if is_camera_sound_directory(directory) {
                    matches.refused.push((memo, STANDALONE_RECORDING));
                } else {
                    matches.add_without_namesake(memo, directory, &group.name, &index);
                }
            }
        }
        matches
    }

    fn add_without_namesake(&mut self, memo: Memo<'a>, directory: &'a Path, name: &str, index: &PhotoIndex<'a>) {
        let candidates = index.find_by_number(directory, name);
        if !candidates.is_empty() {
            self.named.push(NamedMemo { memo, candidates });
        } else if camera_name::is_from_camera(name) || index.has_series(directory, name) {
            self.refused.push((memo, PHOTO_MISSING));
        } else {
            self.loose.push(memo);
        }
    }
}

/// A group with photos, and its directory.
type Photos<'a> = (&'a Path, &'a Group);

fn iterate_groups(listing: &Listing) -> impl Iterator<Item = (&Path, &Group)> {
    listing.folders.iter().flat_map(|(directory, groups)| groups.values().map(move |group| (&**directory, group)))
}

fn iterate_photos(listing: &Listing) -> impl Iterator<Item = Photos<'_>> {
    iterate_groups(listing).filter(|(_, group)| !group.photos.is_empty())
}

struct PhotoIndex<'a> {
    listing: &'a Listing,
    /// By their own name, and by each numbered name within it.
    by_name: HashMap<&'a str, Vec<Photos<'a>>>,
    /// Each directory is read when a memo first needs it.
    by_preserved_name: BTreeMap<&'a Path, OnceCell<HashMap<String, Vec<&'a Group>>>>,
    /// The name patterns in each directory.
    series: OnceCell<HashSet<(&'a Path, String)>>,
}

impl<'a> PhotoIndex<'a> {
    fn new(listing: &'a Listing) -> Self {
        let mut by_name: HashMap<&str, Vec<Photos>> = HashMap::new();
        for (directory, group) in iterate_photos(listing) {
            for name in camera_name::find_embedded_names(&group.name).into_iter().chain([&*group.name]) {
                by_name.entry(name).or_default().push((directory, group));
            }
        }
        let by_preserved_name = listing.folders.keys().map(|directory| (&**directory, OnceCell::new())).collect();
        Self { listing, by_name, by_preserved_name, series: OnceCell::new() }
    }

    /// The memo's namesake, and the photos without a memo in its directory that had the same number.
    fn find_beside_namesake(&self, directory: &Path, namesake: &'a Group) -> Vec<Candidate<'a>> {
        let base = strip_copy_counter(&namesake.name);
        let relation = if is_renumbered(namesake) { Relation::NameCollision } else { Relation::Namesake };
        let mut candidates = vec![Candidate { group: namesake, relation }];
        if camera_name::is_numbered(base) {
            let same_number = self.by_name.get(base).into_iter().flatten().filter(|photos| photos.0 == directory);
            let mut groups: Vec<&Group> = same_number.map(|photos| photos.1).collect();
            groups.extend(self.find_by_preserved_name(directory, base));
            remove_generations(&mut groups, base);
            // A memo with a counter came after the photo without one.
            let is_other = |other: &Candidate| other.group.name != namesake.name && other.group.name != base;
            let others = classify_photos(groups, base).into_iter().filter(is_other);
            candidates.extend(others.filter(|other| other.relation != Relation::AlreadyPaired));
        }
        candidates
    }

    fn find_by_number(&self, directory: &'a Path, memo_name: &str) -> Vec<Candidate<'a>> {
        let photo_names = camera_name::list_photo_names(memo_name);
        // A directory with other photos of the series is where this memo's photo would be.
        let is_own_directory_only = photo_names.iter().any(|name| self.has_series(directory, name));
        let scope = get_scope(directory);
        let mut candidates = Vec::new();
        for name in &photo_names {
            let mut found = self.by_name.get(name.as_str()).cloned().unwrap_or_default();
            if camera_name::is_numbered(name) {
                let below_scope = self.by_preserved_name.range(scope..).map(|(other, _)| *other);
                for other in below_scope.take_while(|other| other.starts_with(scope)) {
                    if other == directory || !is_own_directory_only {
                        found.extend(self.find_by_preserved_name(other, name).iter().map(|group| (other, *group)));
                    }
                }
            }
            if is_own_directory_only || found.iter().any(|photos| photos.0 == directory) {
                found.retain(|photos| photos.0 == directory);
            }
            found.retain(|photos| photos.0.starts_with(scope));
            let mut groups = found.iter().map(|photos| photos.1).collect();
            if name == memo_name && found.iter().all(|photos| photos.0 == directory) {
                remove_generations(&mut groups, name);
            }
            candidates.extend(classify_photos(groups, name));
        }
        candidates
    }

    /// Whether photos in the directory are named like this memo, so that it was named after one.
    fn has_series(&self, directory: &'a Path, memo_name: &str) -> bool {
        let base = strip_copy_counter(memo_name);
        if self.listing.folders[directory].get(base).is_some_and(|group| !group.photos.is_empty()) {
            return true;
        }
        // Cameras and recorders both name files by nothing but the time.
        if !memo_name.contains(char::is_alphabetic)
            && memo_name.matches(char::is_numeric).count() >= MIN_TIMESTAMP_DIGITS
        {
            return false;
        }
        let series = self.series.get_or_init(|| {
            let mut series = HashSet::new();
            for (name, found) in &self.by_name {
                let is_own_or_camera_name =
                    |photos: &&Photos| photos.1.name == *name || camera_name::has_camera_prefix(name);
                series.extend(found.iter().filter(is_own_or_camera_name).map(|photos| (photos.0, get_pattern(name))));
            }
            series
        });
        [memo_name, base].iter().any(|name| series.contains(&(directory, get_pattern(name))))
    }

    fn find_by_preserved_name(&self, directory: &Path, name: &str) -> &[&'a Group] {
        let index =
            self.by_preserved_name[directory].get_or_init(|| index_preserved_names(&self.listing.folders[directory]));
        index.get(name).map_or(&[], Vec::as_slice)
    }
}

/// Photos that still have a camera's name are not opened, so a card costs nothing here.
fn index_preserved_names(groups: &BTreeMap<String, Group>) -> HashMap<String, Vec<&Group>> {
    // A prefix that the user set in the camera looks like an importer's, unless a memo has it too.
    let memo_names = groups.values().filter(|group| !group.memos.is_empty()).map(|group| &group.name);
    let camera_patterns: HashSet<String> =
        memo_names.filter(|name| camera_name::is_numbered(name)).map(|name| get_pattern(name)).collect();
    let mut index: HashMap<String, Vec<&Group>> = HashMap::new();
    for group in groups.values().filter(|group| !group.photos.is_empty()) {
        let has_original_name = camera_name::has_camera_prefix(&group.name)
            || camera_patterns.contains(&get_pattern(strip_copy_counter(&group.name)));
        if !has_original_name {
            for name in read_preserved_names(group) {
                index.entry(name).or_default().push(group);
            }
        }
    }
    index
}

/// Whether the photo had another file number, which a memo beside it still has. The memos may then not have been
/// renumbered with the photos.
fn is_renumbered(group: &Group) -> bool {
    let has_memo = |original_name: &String| {
        let stems = [original_name.to_uppercase(), original_name.clone()];
        let mut files =
            stems.iter().flat_map(|stem| namesakes(&group.memos[0].with_file_name(stem)).collect::<Vec<_>>());
        camera_name::is_numbered(original_name) && files.any(|file| Kind::of(&file) == Some(Kind::Memo))
    };
    camera_name::is_numbered(&group.name) && read_preserved_names(group).iter().any(has_memo)
}

fn has_counter(group: &Group, original_name: &str) -> bool {
    group.name != original_name && strip_copy_counter(&group.name) == original_name
}

/// Ingest gives each generation the memos of its own name and directory. Other importers count from 1, file by file.
fn remove_generations(groups: &mut Vec<&Group>, original_name: &str) {
    let is_generation = |group: &Group| camera_name::is_generation_of(&group.name, original_name);
    if groups.iter().all(|group| !has_counter(group, original_name) || is_generation(group)) {
        groups.retain(|group| !is_generation(group));
    }
}

/// The relation to a memo of each group that has or had `original_name`.
fn classify_photos<'a>(mut groups: Vec<&'a Group>, original_name: &str) -> Vec<Candidate<'a>> {
    groups.sort_by_key(|group| (group.name.len(), &group.photos[0]));
    groups.dedup_by_key(|group| &group.photos[0]);
    let mut candidates = Vec::new();
    for group in groups {
        let relation = if group.memos.iter().any(|memo| !video::is_video(memo)) {
            Relation::AlreadyPaired
        } else if has_counter(group, original_name) {
            Relation::NameCollision
        } else {
            Relation::SameNumber
        };
        candidates.push(Candidate { group, relation });
    }
    candidates
}

fn get_lowercase_name(directory: &Path) -> String {
    directory.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The directory below which the photos of these memos may be.
fn get_scope(memo_directory: &Path) -> &Path {
    let name = get_lowercase_name(memo_directory);
    let is_memo_directory = MEMO_DIRECTORY_WORDS.iter().any(|word| name.contains(word));
    memo_directory.parent().filter(|_| is_memo_directory).unwrap_or(memo_directory)
}

/// A DCF directory such as `101SOUND`: three digits and five characters.
fn is_camera_sound_directory(directory: &Path) -> bool {
    let name = get_lowercase_name(directory);
    let Some((number, label)) = name.split_at_checked(3) else { return false };
    number.bytes().all(|byte| byte.is_ascii_digit()) && ["sound", "audio", "voice"].contains(&label)
}
