//! The segments of a JPEG file.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use md5::{Digest, Md5};

use super::tiff::Tiff;
use super::{Blocks, NewBlocks, photoshop};
use crate::container::source::{CUT_SHORT, Source, Splice, big_endian, moved};

/// A marker, and the text that opens its segment.
type Kind = (u8, &'static [u8]);

const JFIF: Kind = (0xE0, b"");
const EXIF: Kind = (0xE1, b"Exif\0\0");
const XMP: Kind = (0xE1, b"http://ns.adobe.com/xap/1.0/\0");
const EXTENDED_XMP: Kind = (0xE1, b"http://ns.adobe.com/xmp/extension/\0");
const PICTURE_INDEX: Kind = (0xE2, b"MPF\0");
const PHOTOSHOP: Kind = (0xED, b"Photoshop 3.0\0");
const START_OF_SCAN: u8 = 0xDA;
const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];
/// A digest, the whole length, and this part's offset.
const EXTENSION_HEADER: u64 = 40;
const EXTENSION_DIGEST_BYTES: u64 = 32;
const PICTURE_ENTRIES: u16 = 0xB002;
const LARGEST_PAYLOAD: usize = 65_533;
const MOST_SEGMENTS: usize = 100_000;
/// Some cameras leave a few bytes between segments, which decoders skip. More mean a wrong length.
const MOST_STRAY_BYTES: usize = 32;

struct Segments<'a> {
    source: &'a Source,
    /// Each segment's marker and place, header included.
    all: Vec<(u8, Range<u64>)>,
    scan: u64,
}

impl<'a> Segments<'a> {
    fn read(source: &'a Source, start: u64) -> Result<Self> {
        let (mut all, mut at, mut strays) = (Vec::new(), start + 2, 0);
        for _ in 0..MOST_SEGMENTS {
            match source.array::<4>(at)? {
                [0xFF, START_OF_SCAN, ..] => return Ok(Self { source, all, scan: at }),
                [0xFF, 0xFF, ..] => at += 1,
                [0xFF, marker, high, low] if u16::from_be_bytes([high, low]) >= 2 => {
                    let end = at + 2 + u64::from(u16::from_be_bytes([high, low]));
                    all.push((marker, at..end));
                    at = end;
                }
                [..0xFF, ..] if strays < MOST_STRAY_BYTES => (at, strays) = (at + 1, strays + 1),
                _ => break,
            }
        }
        bail!("the JPEG is damaged at byte {at}; copy it from the card again")
    }

    /// The segments of one kind: the whole of each, and where its data starts.
    fn of(&self, (marker, opening): Kind) -> impl Iterator<Item = (Range<u64>, u64)> {
        let found =
            self.all.iter().filter(move |(each, range)| *each == marker && self.source.has(range.start + 4, opening));
        found.map(move |(_, range)| (range.clone(), range.start + 4 + opening.len() as u64))
    }

    /// The data of the first `most` segments of one kind, each without `skip` bytes, joined.
    fn data(&self, kind: Kind, most: usize, skip: u64) -> Result<Option<Vec<u8>>> {
        let parts = self.of(kind).take(most).map(|(range, data)| self.source.bytes(data + skip..range.end));
        Ok(Some(parts.collect::<Result<Vec<_>>>()?.concat()).filter(|data| !data.is_empty()))
    }
}

/// Reads the JPEG that starts at `start`.
pub fn read(source: &Source, start: u64) -> Result<Blocks> {
    let segments = Segments::read(source, start)?;
    Ok(Blocks {
        exif_offsets: segments.of(EXIF).map(|(_, data)| data).collect(),
        xmp: segments.data(XMP, 1, 0)?,
        extended_xmp: segments.data(EXTENDED_XMP, usize::MAX, EXTENSION_HEADER)?,
        iptc: segments.data(PHOTOSHOP, usize::MAX, 0)?.and_then(|block| photoshop::iptc(&block)),
        picture: segments.scan..source.len,
        ..Blocks::default()
    })
}

/// Searches from the back, since cameras append previews and films after the end of the image.
pub fn check_end(source: &Source, picture: &Range<u64>) -> Result<()> {
    const STEP: u64 = 16 << 10;
    for back in (0..picture.end - picture.start).step_by(STEP as usize) {
        let end = picture.end - back;
        let bytes = source.bytes(end.saturating_sub(STEP + 1).max(picture.start)..end)?;
        if memchr::memmem::rfind(&bytes, &END_OF_IMAGE).is_some() {
            return Ok(());
        }
    }
    bail!(CUT_SHORT)
}

pub fn splices(source: &Source, blocks: &NewBlocks) -> Result<Vec<Splice>> {
    let segments = Segments::read(source, 0)?;
    let mut splices = Vec::new();
    let mut xmp = blocks.xmp.clone();
    if let (Some(extension), Some((_, header))) = (&blocks.extended_xmp, segments.of(EXTENDED_XMP).next()) {
        // The main packet names its extension by that one's MD5.
        let old_digest = source.bytes(header..header + EXTENSION_DIGEST_BYTES)?;
        let digest: String = Md5::digest(extension).iter().map(|byte| format!("{byte:02X}")).collect();
        xmp = xmp.replace(&*String::from_utf8_lossy(&old_digest), &digest);
        let mut encoded = encode_extension(&digest, extension.as_bytes())?;
        for (range, _) in segments.of(EXTENDED_XMP) {
            splices.push(Splice::new(range, std::mem::take(&mut encoded)));
        }
    }
    ensure!(XMP.1.len() + xmp.len() <= LARGEST_PAYLOAD, "its XMP would outgrow a JPEG's 64 kB; leave out --embed");
    // JFIF and Exif have to come first.
    let after_exif = segments.of(JFIF).chain(segments.of(EXIF)).map(|(range, _)| range.end).max().unwrap_or(2);
    let xmp_place = segments.of(XMP).next().map_or(after_exif..after_exif, |(range, _)| range);
    splices.push(Splice::new(xmp_place.clone(), encode(XMP, xmp.as_bytes())?));
    if let Some(iptc) = &blocks.iptc {
        let old = segments.data(PHOTOSHOP, usize::MAX, 0)?.unwrap_or_default();
        let mut new = encode(PHOTOSHOP, &photoshop::with_iptc(&old, None, iptc)?)?;
        let mut places: Vec<_> = segments.of(PHOTOSHOP).map(|(range, _)| range).collect();
        if places.is_empty() {
            let at =
                segments.of(EXTENDED_XMP).map(|(range, _)| range.end).fold(xmp_place.end.max(after_exif), u64::max);
            places.push(at..at);
        }
        splices.extend(places.into_iter().map(|place| Splice::new(place, std::mem::take(&mut new))));
    }
    if let Some((_, index)) = segments.of(PICTURE_INDEX).next() {
        splices.extend(mend_picture_index(source, index, &splices)?);
    }
    Ok(splices)
}

fn encode((marker, opening): Kind, data: &[u8]) -> Result<Vec<u8>> {
    let segment = |part: &[u8]| {
        let length = big_endian((2 + opening.len() + part.len()) as u64, 2)?;
        Ok([&[0xFF, marker], &length[..], opening, part].concat())
    };
    Ok(data.chunks(LARGEST_PAYLOAD - opening.len()).map(segment).collect::<Result<Vec<_>>>()?.concat())
}

fn encode_extension(digest: &str, packet: &[u8]) -> Result<Vec<u8>> {
    let part_bytes = LARGEST_PAYLOAD - EXTENDED_XMP.1.len() - EXTENSION_HEADER as usize;
    let length = big_endian(packet.len() as u64, 4)?;
    let mut segments = Vec::new();
    for (index, part) in packet.chunks(part_bytes).enumerate() {
        let offset = big_endian((index * part_bytes) as u64, 4)?;
        segments.extend(encode(EXTENDED_XMP, &[digest.as_bytes(), &length, &offset, part].concat())?);
    }
    Ok(segments)
}

/// The index (CIPA DC-007) gives the size of the first image, and the distance to each further
/// one, such as a preview or an HDR gain map.
fn mend_picture_index(source: &Source, index: u64, splices: &[Splice]) -> Result<Vec<Splice>> {
    let tiff = Tiff::at(source, index)?;
    let mut patches = Vec::new();
    for entries in tiff.directory(tiff.first)?.iter().filter(|entry| entry.tag == PICTURE_ENTRIES) {
        for (entry, at) in tiff.value(entries)?.as_chunks::<16>().0.iter().zip((entries.value.start..).step_by(16)) {
            let (field, value) = match (tiff.number(&entry[4..8]), tiff.number(&entry[8..12])) {
                (size, 0) => (at + 4, moved(size, splices)),
                (_, offset) => (at + 8, moved(index + offset, splices).saturating_sub(moved(index, splices))),
            };
            patches.push(Splice::patch(field, tiff.encode(value, 4)?));
        }
    }
    Ok(patches)
}
