//! Photo files: finds their Exif, XMP and IPTC, and exchanges the last two without touching any other byte.

mod capture;
mod exif;
mod heif;
pub mod iptc;
mod jpeg;
mod photoshop;
mod png;
mod raw;
mod tiff;
mod trailer;
mod webp;

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use saytag_common::Tag;

pub use self::capture::Capture;
pub use self::exif::Description;
use self::exif::Exif;
use crate::container::source::{CUT_SHORT, Source, Splice};
use crate::has_extension;

/// Formats that were made to be edited, and so may take keywords inside.
const OPEN_FORMATS: [&str; 12] =
    ["jpg", "jpeg", "jpe", "heic", "heif", "hif", "avif", "webp", "png", "tif", "tiff", "dng"];
/// The makers' own formats, which are never changed.
const RAW_FORMATS: [&str; 26] = [
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "erf", "fff", "gpr", "iiq", "kdc", "mef", "mos", "mrw", "nef", "nrw",
    "orf", "ori", "pef", "raf", "raw", "rw2", "rwl", "sr2", "srw", "x3f",
];

/// Embedding copies the whole file, and the offsets of most formats have 32 bits.
const MAX_EMBEDDING_BYTES: u64 = u32::MAX as u64;

/// A picture's length and both its ends tell it from another, so a large scan need not be read whole.
const HASHED_END_BYTES: u64 = 64 << 10;

pub fn extensions() -> impl Iterator<Item = &'static str> {
    OPEN_FORMATS.into_iter().chain(RAW_FORMATS)
}

pub fn is_photo(path: &Path) -> bool {
    has_extension(path, &OPEN_FORMATS) || is_raw(path)
}

pub fn is_raw(path: &Path) -> bool {
    has_extension(path, &RAW_FORMATS)
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Jpeg,
    Png,
    Webp,
    Tiff,
    Heif,
    Cr3,
    Raf,
    /// A photo of which saytag reads only the descriptive metadata. Its stored id does not depend on its Exif.
    Opaque,
}

/// What a photo holds.
#[derive(Default)]
pub struct Blocks {
    pub capture: Capture,
    pub xmp: Option<Vec<u8>>,
    /// The overflow of a JPEG's XMP, or a PNG's XMP in an older form.
    pub extended_xmp: Option<Vec<u8>>,
    pub iptc: Option<Vec<u8>>,
    /// Where each Exif block's TIFF header starts.
    exif_offsets: Vec<u64>,
    pub windows_keywords: Vec<Tag>,
    /// Image data, which embedding leaves as it is.
    picture: Range<u64>,
}

/// The metadata that a photo is rewritten with. `None` leaves a block as it is.
#[derive(Default)]
pub struct NewBlocks {
    pub xmp: String,
    pub extended_xmp: Option<String>,
    pub iptc: Option<Vec<u8>>,
    /// A subset of those in the Exif.
    pub windows_keywords: Option<Vec<Tag>>,
    /// The IPTC datasets of removed keywords, which are erased from the unused parts of a TIFF file.
    pub removed_datasets: Vec<Vec<u8>>,
}

pub struct Photo {
    source: Source,
    format: Format,
    pub blocks: Blocks,
}

impl Photo {
    /// Reads the metadata only. The content tells the format, whatever the name says.
    pub fn open(path: &Path) -> Result<Self> {
        let source = Source::open(path)?;
        ensure!(source.len > 0, "the file is empty; copy it from the card again");
        let at = |offset, magic: &[u8]| source.has(offset, magic);
        let (format, mut blocks) = match source.head() {
            [0xFF, 0xD8, 0xFF, ..] => (Format::Jpeg, jpeg::read(&source, 0)?),
            [0x89, b'P', b'N', b'G', ..] => (Format::Png, png::read(&source)?),
            _ if at(0, b"RIFF") && at(8, b"WEBP") => (Format::Webp, webp::read(&source)?),
            _ if at(4, b"ftypcrx ") => (Format::Cr3, raw::read_cr3(&source)?),
            _ if at(4, b"ftyp") => (Format::Heif, heif::read(&source)?),
            _ if at(0, b"FUJIFILM") => (Format::Raf, raw::read_raf(&source)?),
            _ if raw::is_opaque(&source) => (Format::Opaque, raw::read_opaque(&source)),
            [b'I', b'I', ..] | [b'M', b'M', ..] => (Format::Tiff, tiff::read(&source)?),
            _ => bail!("the file is not a photo, or its start is damaged; copy it from the card again"),
        };
        let exif = Exif::read(&source, &blocks.exif_offsets);
        if format != Format::Opaque {
            let capture = Capture::read(&exif);
            blocks.capture = Capture { position: capture.position.or(blocks.capture.position), ..capture };
        }
        blocks.windows_keywords = exif.read_windows_keywords();
        Ok(Self { source, format, blocks })
    }

    /// Canon's CRW has an owner's name that darktable shows, and saytag does not read.
    pub fn may_have_unread_text(&self) -> bool {
        self.format == Format::Opaque && self.blocks.exif_offsets.is_empty()
    }

    pub fn read_description(&self) -> Description {
        Exif::read(&self.source, &self.blocks.exif_offsets).read_description()
    }

    /// Fails for a JPEG that stops before its end. HEIF, PNG and WebP are checked as they open, and TIFF before it is written.
    pub fn check_whole(&self) -> Result<()> {
        match self.format {
            Format::Jpeg => jpeg::check_end(&self.source, &self.blocks.picture),
            _ => Ok(()),
        }
    }

    pub fn hash_picture(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        let Range { start, end } = self.blocks.picture;
        hasher.update(&end.saturating_sub(start).to_le_bytes());
        for part in [start..end.min(start + HASHED_END_BYTES), end.saturating_sub(HASHED_END_BYTES).max(start)..end] {
            hasher.update_reader(self.source.part(part)?)?;
        }
        Ok(())
    }

    /// False for the RAW formats in which saytag does not find the image data. [`Self::hash_picture`] then covers the Exif too.
    pub fn has_located_picture(&self) -> bool {
        self.blocks.picture.start > 8 || self.blocks.picture.end < self.source.len
    }

    /// Unlike [`Self::hash_picture`], on which stored ids rest, this never covers the metadata at a file's start.
    pub fn hash_image_data(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        if self.has_located_picture() {
            return self.hash_picture(hasher);
        }
        let length = self.source.len;
        hasher.update_reader(self.source.part(length - HASHED_END_BYTES.min(length / 2)..length)?)?;
        Ok(())
    }

    /// Whether the format has a standard place for IPTC.
    pub fn takes_iptc(&self) -> bool {
        matches!(self.format, Format::Jpeg | Format::Tiff)
    }

    /// Writes a copy with other metadata.
    pub fn write_with(&self, blocks: &NewBlocks, out: &mut impl Write) -> Result<()> {
        let source = &self.source;
        ensure!(self.blocks.picture.end <= source.len, CUT_SHORT);
        ensure!(source.len <= MAX_EMBEDDING_BYTES, "it is too large to embed in (4 GiB or more); leave out --embed");
        let xmp = blocks.xmp.as_bytes();
        let iptc = blocks.iptc.as_deref();
        let mut splices = match self.format {
            Format::Jpeg => jpeg::splices(source, blocks)?,
            Format::Png => png::splices(source, blocks)?,
            Format::Webp => webp::splices(source, xmp)?,
            Format::Tiff => tiff::splices(source, xmp, iptc, &blocks.removed_datasets)?,
            Format::Heif => heif::splices(source, xmp)?,
            Format::Cr3 | Format::Raf | Format::Opaque => {
                bail!("saytag cannot write into this format; leave out --embed")
            }
        };
        let exif = Exif::read(source, &self.blocks.exif_offsets);
        if self.format == Format::Jpeg {
            splices.extend(trailer::patch_preview_pointers(source, &exif, &self.blocks.picture, &splices)?);
        }
        splices.extend(trailer::patch_samsung_video_pointer(source, &splices)?);
        if let Some(keywords) = &blocks.windows_keywords
            && let Some(patch) = exif.patch_windows_keywords(keywords)?
        {
            if self.format == Format::Png {
                splices.extend(png::add_checksum(source, patch)?);
            } else {
                splices.push(patch);
            }
        }
        let growth: i64 = splices.iter().map(Splice::growth).sum();
        ensure!(
            source.len.saturating_add_signed(growth) <= MAX_EMBEDDING_BYTES,
            "it would be too large (4 GiB or more)"
        );
        source.write_spliced(splices, out)
    }
}
