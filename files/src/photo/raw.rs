//! The RAW formats that are not TIFF inside. They are only read.

use anyhow::{Context, Result};

use super::capture::read_position;
use super::tiff::Tiff;
use super::{Blocks, Capture, jpeg, tiff};
use crate::container::boxes;
use crate::container::source::{CUT_SHORT, Source};

const CANON: [u8; 16] = 0x85c0b687_820f_11e0_8111_f4ce462b6a48_u128.to_be_bytes();
const XMP: [u8; 16] = 0xbe7acfcb_97a9_42e8_9c71_999491e3afac_u128.to_be_bytes();
const RAF_PREVIEW_OFFSET: u64 = 84;

pub fn read_cr3(source: &Source) -> Result<Blocks> {
    let with_id = |atoms: &[boxes::Atom], id: &[u8; 16]| {
        let atom = atoms.iter().find(|atom| &atom.kind == b"uuid" && source.has(atom.data.start, id))?;
        Some(atom.data.start + 16..atom.data.end)
    };
    let top = boxes::within(source, 0..source.len);
    let movie = boxes::within(source, boxes::find(&top, b"moov").context(CUT_SHORT)?.data);
    let canon = boxes::within(source, with_id(&movie, &CANON).context(CUT_SHORT)?);
    let exif = [b"CMT1", b"CMT2"].map(|kind| boxes::find(&canon, kind).map(|atom| atom.data.start));
    let gps = boxes::find(&canon, b"CMT4").and_then(|atom| Tiff::at(source, atom.data.start).ok());
    let position = gps.and_then(|tiff| read_position(tiff, &tiff.directory(tiff.first).ok()?));
    Ok(Blocks {
        capture: Capture { position, ..Capture::default() },
        exif_offsets: exif.into_iter().flatten().collect(),
        xmp: with_id(&top, &XMP).map(|data| source.bytes(data)).transpose()?,
        picture: boxes::find(&top, b"mdat").map_or(0..source.len, |atom| atom.data),
        ..Blocks::default()
    })
}

/// Fujifilm keeps the metadata in the preview.
pub fn read_raf(source: &Source) -> Result<Blocks> {
    jpeg::read(source, u32::from_be_bytes(source.array(RAF_PREVIEW_OFFSET)?).into())
}

/// The descriptive metadata of a format for which [`is_opaque`] holds, as far as it can be found.
pub fn read_opaque(source: &Source) -> Blocks {
    const MAX_HEADER_BYTES: u64 = 1 << 20;
    let find = |pattern: &[u8]| source.find(pattern, 0..source.len.min(MAX_HEADER_BYTES)).ok().flatten();
    let blocks = match source.head() {
        [0, b'M', b'R', b'M', ..] => find(b"\0TTW").and_then(|block| tiff::read_metadata(source, block + 8).ok()),
        // Sigma keeps it in the preview.
        [b'F', b'O', b'V', b'b', ..] => find(b"\xFF\xD8\xFF\xE1").and_then(|start| jpeg::read(source, start).ok()),
        _ => tiff::read_metadata(source, 0).ok(),
    };
    Blocks { picture: 0..source.len, ..blocks.unwrap_or_default() }
}

/// Canon's CRW, Minolta's MRW, Sigma's X3F and BigTIFF.
pub fn is_opaque(source: &Source) -> bool {
    source.has(6, b"HEAPCCDR") || [b"\0MRM", b"FOVb", b"II+\0", b"MM\0+"].iter().any(|magic| source.has(0, *magic))
}
