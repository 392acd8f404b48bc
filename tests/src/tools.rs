use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value};

use crate::project;

#[track_caller]
fn output(command: &mut Command) -> Vec<u8> {
    let done = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    assert!(done.status.success(), "{command:?}: {}", String::from_utf8_lossy(&done.stderr));
    done.stdout
}

/// Paths in the arguments are relative to the repository.
pub fn ffmpeg(arguments: &str, out: &Path) {
    output(
        Command::new("ffmpeg").current_dir(project("")).args(["-v", "error", "-y"]).args(arguments.split(' ')).arg(out),
    );
}

/// The decoded picture.
pub fn pixels(photo: &Path) -> Vec<u8> {
    if !["heic", "avif"].iter().any(|format| photo.extension().unwrap() == *format) {
        return output(Command::new("ffmpeg").args(["-v", "error", "-i"]).arg(photo).args(["-f", "rawvideo", "-"]));
    }
    let folder = tempfile::tempdir().unwrap();
    let decoded = folder.path().join("picture.y4m");
    output(Command::new("heif-convert").arg(photo).arg(&decoded));
    std::fs::read(decoded).unwrap()
}

pub fn exiftool(arguments: &[&str], file: &Path) {
    output(Command::new("exiftool").args(["-q", "-overwrite_original"]).args(arguments).arg(file));
}

/// What Exiv2 shows of one XMP property.
pub fn exiv2(key: &str, file: &Path) -> String {
    String::from_utf8_lossy(&output(Command::new("exiv2").args(["-q", "-K", key, "-PXv"]).arg(file))).trim().to_owned()
}

/// Everything that ExifTool reads from a file, binary values included, by `Group:Name`.
#[derive(Debug)]
pub struct Metadata(Map<String, Value>);

impl Metadata {
    pub fn of(file: &Path) -> Self {
        Self::of_all([file]).remove(0)
    }

    pub fn of_all(files: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Vec<Self> {
        let json = output(Command::new("exiftool").args(["-j", "-a", "-G1", "-b", "-n", "--System:all"]).args(files));
        serde_json::from_slice::<Vec<_>>(&json).unwrap().into_iter().map(Self).collect()
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match self.0.get(name) {
            Some(Value::Array(values)) => values.iter().map(text).collect(),
            value => value.map(text).into_iter().collect(),
        }
    }

    pub fn keywords(&self) -> Vec<String> {
        self.list("XMP-dc:Subject")
    }

    /// The names of the values that differ from `before`, other than keywords and the places of
    /// blocks within the file.
    pub fn changes_since(&self, before: &Self) -> Vec<String> {
        const KEYWORDS: [&str; 6] =
            ["dc:Subject", "lr:HierarchicalSubject", ":TagsList", "XMP-saytag:", "IPTC:Keywords", "IPTCDigest"];
        const FRAMING: [&str; 5] = ["SourceFile", "QuickTime:MediaData", "ImageStart", "ThumbnailOffset", "WebP_Flags"];
        const NEW_BLOCKS: [&str; 2] = ["ApplicationRecordVersion", "CodedCharacterSet"];
        let differs = |name: &&String| match before.0.get(*name) {
            _ if name.ends_with("XMPToolkit") && self.list(name) == ["saytag"] => false,
            None => !NEW_BLOCKS.iter().any(|part| name.contains(part)),
            old => old != self.0.get(*name),
        };
        let names = before.0.keys().chain(self.0.keys()).filter(differs);
        names.filter(|name| !KEYWORDS.iter().chain(&FRAMING).any(|part| name.contains(part))).cloned().collect()
    }
}
