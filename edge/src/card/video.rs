//! Recognizes videos, which are not memos, and the sound files that belong to them.

use std::path::Path;

use saytag_files::container::boxes::{self, Atom};
use saytag_files::container::source::Source;
use saytag_files::has_extension;

use crate::{audio, hazard};

const VIDEO_FORMATS: [&str; 8] = ["mov", "mp4", "m4v", "avi", "mts", "mxf", "mkv", "mpg"];
/// Memo formats that can also hold a video track.
const MP4_FORMATS: [&str; 3] = ["m4a", "3gp", "qta"];
const HANDLER_TYPE_OFFSET_BYTES: u64 = 8;

/// Whether a file with a memo's extension has a video track. A file that cannot be read has none.
pub fn is_video(path: &Path) -> bool {
    if has_extension(path, &MP4_FORMATS) {
        return Source::open(path).is_ok_and(|source| has_mp4_video_track(&source));
    }
    has_extension(path, &["webm"]) && probe_audio(path, audio::has_video_track).unwrap_or(false)
}

/// Whether a video has the same stem. Listings omit videos, so this looks in the file system.
pub fn has_video_namesake(memo: &Path) -> bool {
    let mut extensions = VIDEO_FORMATS.iter().flat_map(|extension| [extension.to_uppercase(), extension.to_string()]);
    extensions.any(|extension| memo.with_extension(extension).is_file())
}

/// Runs a demuxer on a file, unless that file keeps crashing the process.
pub fn probe_audio<T>(path: &Path, probe: impl FnOnce(&Path) -> anyhow::Result<T>) -> Option<T> {
    if hazard::deaths(path) >= hazard::MOST_DEATHS {
        return None;
    }
    hazard::attempt(path, || saytag_files::no_panic(|| probe(path))).ok()
}

/// Uses the tracks' handler types, since the demuxer does not know every video codec, such as 3GP's H.263.
fn has_mp4_video_track(source: &Source) -> bool {
    let find_child = |parent: &Atom, kind| boxes::find(&boxes::within(source, parent.data.clone()), kind);
    let Some(movie) = boxes::find(&boxes::within(source, 0..source.len), b"moov") else { return false };
    let children = boxes::within(source, movie.data);
    let tracks = children.iter().filter(|child| &child.kind == b"trak");
    let mut handlers = tracks.filter_map(|track| find_child(&find_child(track, b"mdia")?, b"hdlr"));
    handlers.any(|handler| source.has(handler.data.start + HANDLER_TYPE_OFFSET_BYTES, b"vide"))
}
