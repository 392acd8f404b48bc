//! The entries of a photo's Exif, and the descriptive fields among them.

use std::ops::Range;

use anyhow::Result;
use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use saytag_common::Tag;

use super::tiff::{Entry, Tiff};
use crate::container::source::{Source, Splice};

/// No camera writes more than two Exif blocks into one file.
const MAX_BLOCK_COUNT: usize = 4;

const IMAGE_DESCRIPTION: u16 = 0x010E;
const MAKE: u16 = 0x010F;
const ARTIST: u16 = 0x013B;
const RATING: u16 = 0x4746;
const RATING_PERCENT: u16 = 0x4749;
const COPYRIGHT: u16 = 0x8298;
const EXIF_DIRECTORY: u16 = 0x8769;
const MAKER_NOTE: u16 = 0x927C;
const USER_COMMENT: u16 = 0x9286;
const WINDOWS_TITLE: u16 = 0x9C9B;
const WINDOWS_AUTHOR: u16 = 0x9C9D;
const WINDOWS_KEYWORDS: u16 = 0x9C9E;
/// In Canon's maker note.
const CANON_OWNER_NAME: u16 = 0x0009;

#[derive(Debug, Default)]
pub struct Description {
    pub caption: Option<String>,
    pub user_comment: Option<String>,
    pub artist: Option<String>,
    pub copyright: Option<String>,
    pub windows_title: Option<String>,
    /// From -1, for a rejected photo, to 5.
    pub rating: Option<i16>,
}

/// The entries of the first directory and of the Exif directory of each block. Damaged Exif is common and harmless,
/// so what cannot be read is left out.
pub struct Exif<'a>(Vec<(Tiff<'a>, Entry)>);

impl<'a> Exif<'a> {
    pub fn read(source: &'a Source, block_offsets: &[u64]) -> Self {
        let mut entries = Vec::new();
        for &offset in block_offsets.iter().take(MAX_BLOCK_COUNT) {
            let Ok(tiff) = Tiff::at(source, offset) else { continue };
            let first = tiff.directory(tiff.first).unwrap_or_default();
            let pointer = first.iter().find(|entry| entry.tag == EXIF_DIRECTORY);
            let exif = pointer.and_then(|entry| tiff.subdirectory(entry)).unwrap_or_default();
            entries.extend(first.into_iter().chain(exif).map(|entry| (tiff, entry)));
        }
        Self(entries)
    }

    pub fn find(&self, tag: u16) -> Option<(Tiff<'a>, &Entry)> {
        self.0.iter().find(|(_, entry)| entry.tag == tag).map(|(tiff, entry)| (*tiff, entry))
    }

    pub fn read_bytes(&self, tag: u16) -> Option<Vec<u8>> {
        let (tiff, entry) = self.find(tag)?;
        tiff.value(entry).ok()
    }

    pub fn read_number(&self, tag: u16) -> Option<u64> {
        let (tiff, entry) = self.find(tag)?;
        tiff.numbers(entry).ok()?.pop()
    }

    /// The maker note's bytes in the file, and the offset that the block's pointers count from.
    pub fn find_maker_note(&self) -> Option<(Range<u64>, u64)> {
        self.find(MAKER_NOTE).map(|(tiff, entry)| (entry.value.clone(), tiff.base))
    }

    pub fn read_description(&self) -> Description {
        let read_text = |tag| self.read_bytes(tag).and_then(|bytes| trim_text(&decode_text(&bytes)));
        let rating = self.read_number(RATING).map(|rating| rating as i16);
        let rating_from_percent = self.read_number(RATING_PERCENT).map(|percent| match percent {
            0 => 0,
            percent => (percent.min(99) + 37) as i16 / 25,
        });
        Description {
            caption: read_text(IMAGE_DESCRIPTION),
            user_comment: self.read_user_comment(),
            artist: read_text(ARTIST)
                .or_else(|| self.read_windows_text(WINDOWS_AUTHOR))
                .or_else(|| self.read_canon_owner()),
            copyright: self.read_bytes(COPYRIGHT).and_then(|bytes| {
                // The photographer's notice and the editor's are separated by a zero byte.
                let text = decode_text(&bytes);
                let notices: Vec<String> = text.split('\0').take(2).filter_map(trim_text).collect();
                trim_text(&notices.join(", "))
            }),
            windows_title: self.read_windows_text(WINDOWS_TITLE),
            rating: rating.or(rating_from_percent).filter(|rating| (-1..=5).contains(rating)),
        }
    }

    fn read_canon_owner(&self) -> Option<String> {
        self.read_bytes(MAKE).filter(|make| make.starts_with(b"Canon"))?;
        let (tiff, maker_note) = self.find(MAKER_NOTE)?;
        let entries = tiff.directory(maker_note.value.start - tiff.base).ok()?;
        let owner = entries.iter().find(|entry| entry.tag == CANON_OWNER_NAME)?;
        trim_text(&decode_text(&tiff.value(owner).ok()?))
    }

    fn read_user_comment(&self) -> Option<String> {
        let (tiff, entry) = self.find(USER_COMMENT)?;
        let bytes = tiff.value(entry).ok()?;
        let (character_code, bytes) = bytes.split_at_checked(8)?;
        let text = match character_code {
            b"UNICODE\0" if tiff.little_endian => UTF_16LE.decode(bytes).0.into_owned(),
            b"UNICODE\0" => UTF_16BE.decode(bytes).0.into_owned(),
            _ => decode_text(bytes),
        };
        // Some cameras keep binary data here.
        trim_text(&text)
            .filter(|text| !text.contains(|character: char| character.is_control() && !character.is_whitespace()))
    }

    fn read_windows_text(&self, tag: u16) -> Option<String> {
        trim_text(&UTF_16LE.decode(&self.read_bytes(tag)?).0)
    }

    pub fn read_windows_keywords(&self) -> Vec<Tag> {
        let text = self.read_windows_text(WINDOWS_KEYWORDS).unwrap_or_default();
        text.split(';').filter_map(trim_text).map(Tag::new).collect()
    }

    /// Overwrites Windows' keywords with a subset of them. Nothing in Exif may move, so the value keeps its length.
    pub fn patch_windows_keywords(&self, keywords: &[Tag]) -> Result<Option<Splice>> {
        let Some((_, entry)) = self.find(WINDOWS_KEYWORDS) else { return Ok(None) };
        let text = keywords.iter().map(Tag::spelling).collect::<Vec<_>>().join(";");
        let mut bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        bytes.resize(usize::try_from(entry.value.end - entry.value.start)?, 0);
        Ok(Some(Splice::patch(entry.value.start, bytes)))
    }
}

/// Exif has no field for the encoding. By the Metadata Working Group's rule, text is UTF-8 if it is valid as such.
fn decode_text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode(bytes).0.into_owned(), str::to_owned)
}

fn trim_text(text: &str) -> Option<String> {
    Some(text.split('\0').next()?.trim().to_owned()).filter(|text| !text.is_empty())
}
