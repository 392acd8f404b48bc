//! Lists folders and groups their files by name. It opens no file, so frames without a memo cost nothing.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use saytag_common::tag;
use saytag_files::has_extension;

use crate::report::Failure;
use saytag_files::photo;

const MEMO_FORMATS: [&str; 16] = [
    "wav", "m4a", "qta", "mp3", "aac", "flac", "ogg", "oga", "opus", "webm", "caf", "aif", "aiff", "aifc", "amr", "3gp",
];
/// The trash, snapshot and cache directories of operating systems and NAS servers, besides those that start with a dot.
const CLUTTER: [&str; 16] = [
    "$RECYCLE.BIN",
    "RECYCLER",
    "System Volume Information",
    "__MACOSX",
    "Network Trash Folder",
    "Temporary Items",
    "lost+found",
    "@eaDir",
    "#recycle",
    "#snapshot",
    "@sharesnap",
    "@Recycle",
    "@Recently-Snapshot",
    "@Transcode",
    "~snapshot",
    "~snapsht",
];
/// A dot, and the start of a Samba shadow copy's name.
const CLUTTER_PREFIXES: [&str; 2] = [".", "@GMT-"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Photo,
    Memo,
    Sidecar,
}

impl Kind {
    /// Of photos and of memos.
    pub fn extensions() -> impl Iterator<Item = &'static str> {
        photo::extensions().chain(MEMO_FORMATS)
    }

    pub fn of(path: &Path) -> Option<Self> {
        match () {
            _ if photo::is_photo(path) => Some(Self::Photo),
            _ if has_extension(path, &MEMO_FORMATS) => Some(Self::Memo),
            _ => has_extension(path, &["xmp"]).then_some(Self::Sidecar),
        }
    }
}

/// The files of one folder that share a name, whatever its letter case.
#[derive(Default)]
pub struct Group {
    pub name: String,
    pub photos: Vec<PathBuf>,
    pub memos: Vec<PathBuf>,
    pub sidecars: Vec<PathBuf>,
    /// False for the neighbours of a file that the user named. They only help to pair.
    pub wanted: bool,
}

/// The groups of each folder, by the folder's canonical path and their name.
#[derive(Default)]
pub struct Listing {
    pub folders: BTreeMap<PathBuf, BTreeMap<String, Group>>,
    pub failures: Vec<Failure>,
    /// Canonical paths by the paths given, since a shell's `*.JPG` names one folder thousands of times.
    listed: HashMap<PathBuf, PathBuf>,
}

impl Listing {
    pub fn of(paths: &[PathBuf]) -> Self {
        let mut listing = Self::default();
        for path in paths {
            let added = if path.is_dir() { listing.add_tree(path) } else { listing.add_file(path) };
            listing.failures.extend(added.err().map(|error| Failure::new(path, error)));
        }
        listing
    }

    /// Of just these files, each with whether it is wanted.
    pub fn of_files(files: impl IntoIterator<Item = (PathBuf, bool)>) -> Self {
        let mut listing = Self::default();
        for (path, wanted) in files {
            let (groups, name) =
                (listing.folders.entry(path.parent().unwrap_or(&path).to_owned()).or_default(), name(&path));
            let group = groups.entry(name.clone()).or_insert_with(|| Group { name, ..Group::default() });
            group.wanted |= wanted;
            group.add(path);
        }
        listing
    }

    /// That of a file which was named to [`Self::of`].
    pub fn group_of(&self, file: &Path) -> Option<&Group> {
        self.folders.get(self.listed.get(file.parent()?)?)?.get(&name(file))
    }

    fn add_tree(&mut self, root: &Path) -> Result<()> {
        let mut waiting = Vec::new();
        self.list(root, Some(&mut waiting))?;
        while let Some(folder) = waiting.pop() {
            if let Err(error) = self.list(&folder, Some(&mut waiting)) {
                self.failures.push(Failure::new(&folder, error));
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        ensure!(path.exists(), "there is no such file or folder");
        // A shell's `*` names sidecars and clutter too.
        if has_extension(path, &["xmp"]) || is_clutter(path) {
            return Ok(());
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let groups = match self.listed.get(folder) {
            Some(canonical) => self.folders.entry(canonical.clone()).or_default(),
            None => self.list(folder, None)?,
        };
        match groups.get_mut(&name(path)) {
            Some(group) if Kind::of(path).is_some() => group.wanted = true,
            _ => bail!("by its name, it is neither a photo nor a memo"),
        }
        Ok(())
    }

    /// With `subfolders`, all of the folder is wanted. Links to folders are not followed.
    fn list(
        &mut self,
        folder: &Path,
        mut subfolders: Option<&mut Vec<PathBuf>>,
    ) -> Result<&mut BTreeMap<String, Group>> {
        let canonical = fs::canonicalize(Path::new(".").join(folder))?;
        let mut groups: BTreeMap<String, Group> = BTreeMap::new();
        for entry in fs::read_dir(&canonical).context("cannot list the folder")? {
            let entry = entry?;
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            if is_clutter(&path) {
                continue;
            } else if kind.is_dir() {
                subfolders.iter_mut().for_each(|subfolders| subfolders.push(path.clone()));
            } else if kind.is_file() || path.is_file() {
                let name = name(&path);
                groups.entry(name.clone()).or_insert_with(|| Group { name, ..Group::default() }).add(path);
            }
        }
        self.listed.insert(folder.to_owned(), canonical.clone());
        let groups = self.folders.entry(canonical).or_insert(groups);
        groups.values_mut().for_each(|group| group.wanted |= subfolders.is_some());
        Ok(groups)
    }
}

impl Group {
    fn add(&mut self, path: PathBuf) {
        let list = match Kind::of(&path) {
            Some(Kind::Photo) => &mut self.photos,
            Some(Kind::Memo) => &mut self.memos,
            Some(Kind::Sidecar) => &mut self.sidecars,
            None => return,
        };
        if let Err(place) = list.binary_search(&path) {
            list.insert(place, path);
        }
    }
}

pub fn is_clutter(path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    CLUTTER_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        || CLUTTER.iter().any(|clutter| name.eq_ignore_ascii_case(clutter))
}

/// `IMG_1`, also of `IMG_1.CR3.xmp`.
pub fn stem(path: &Path) -> &OsStr {
    let stem = Path::new(path.file_stem().unwrap_or_default());
    if !photo::is_photo(path) && photo::is_photo(stem) {
        stem.file_stem().unwrap_or_default()
    } else {
        stem.as_os_str()
    }
}

/// The photos and memos that differ from a file only in their ending. It lists no folder, which may be huge.
pub fn namesakes(file: &Path) -> impl Iterator<Item = PathBuf> {
    // Where letter case makes no other name, the first spelling finds it.
    let find = |ending: &str| {
        [ending.to_uppercase(), ending.into()]
            .into_iter()
            .map(|ending| file.with_extension(ending))
            .find(|path| path.is_file())
    };
    Kind::extensions().filter_map(find)
}

/// `IMG_1.CR3`, `img_1.wav` and `IMG_1.CR3.xmp` all have the name `img_1`.
pub fn name(path: &Path) -> String {
    let stem = stem(path);
    stem.to_str().map_or_else(|| stem.as_encoded_bytes().escape_ascii().to_string(), tag::key)
}

/// A path as the store keeps it.
pub fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_default().display().to_string()
}
