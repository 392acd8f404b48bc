//! WebP files.

use anyhow::{Context, Result, ensure};

use super::Blocks;
use crate::container::riff;
use crate::container::source::{CUT_SHORT, Source, Splice, moved};

const HAS_XMP: u8 = 0x04;
const HAS_ALPHA: u8 = 0x10;

fn end(source: &Source) -> Result<u64> {
    Ok(8 + u64::from(u32::from_le_bytes(source.array(4)?)))
}

pub fn read(source: &Source) -> Result<Blocks> {
    ensure!(end(source)? <= source.len, CUT_SHORT);
    // Some writers keep JPEG's opening before the Exif.
    let exif = riff::find(source, b"EXIF").map(|data| data.start + if source.has(data.start, b"Exif") { 6 } else { 0 });
    let picture = [b"VP8 ", b"VP8L", b"ANMF"].iter().find_map(|kind| riff::find(source, kind));
    Ok(Blocks {
        exif_offsets: exif.into_iter().collect(),
        xmp: riff::find(source, b"XMP ").map(|data| source.bytes(data)).transpose()?,
        picture: picture.context("the WebP holds no picture")?,
        ..Blocks::default()
    })
}

pub fn splices(source: &Source, xmp: &[u8]) -> Result<Vec<Splice>> {
    let end = end(source)?;
    let place =
        riff::find(source, b"XMP ").map_or(end..end, |data| data.start - 8..data.end.next_multiple_of(2).min(end));
    let is_reached = riff::chunks(source).any(|(_, data)| data.end.next_multiple_of(2) == place.start);
    ensure!(is_reached, "its chunks are damaged; copy it from the card again");
    let header = match riff::find(source, b"VP8X") {
        Some(data) => Splice::patch(data.start, [source.array::<1>(data.start)?[0] | HAS_XMP]),
        None => Splice::new(12..12, chunk(b"VP8X", &extended_header(source)?)?),
    };
    let mut splices = vec![header, Splice::new(place, chunk(b"XMP ", xmp)?)];
    splices.push(Splice::patch(4, u32::try_from(moved(end, &splices) - 8)?.to_le_bytes()));
    Ok(splices)
}

fn chunk(kind: &[u8; 4], data: &[u8]) -> Result<Vec<u8>> {
    Ok([kind, &u32::try_from(data.len())?.to_le_bytes(), data, &[0][..data.len() % 2]].concat())
}

/// A simple WebP has no room for metadata until it gets this header, which repeats its size less one.
fn extended_header(source: &Source) -> Result<Vec<u8>> {
    const SIZE: u32 = 0x3FFF;
    let (flags, width, height) = if let Some(data) = riff::find(source, b"VP8L") {
        let bits = u32::from_le_bytes(source.array(data.start + 1)?);
        (if bits >> 28 & 1 == 1 { HAS_ALPHA } else { 0 }, bits & SIZE, bits >> 14 & SIZE)
    } else {
        let data = riff::find(source, b"VP8 ").context("the WebP holds no picture")?;
        let bits = u32::from_le_bytes(source.array(data.start + 6)?);
        (0, (bits & SIZE).saturating_sub(1), (bits >> 16 & SIZE).saturating_sub(1))
    };
    Ok([&[flags | HAS_XMP, 0, 0, 0], &width.to_le_bytes()[..3], &height.to_le_bytes()[..3]].concat())
}
