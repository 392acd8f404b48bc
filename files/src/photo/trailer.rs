//! Keeps the pointers valid that lead to data after a photo's image: a motion photo's video, or a camera's preview.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::exif::Exif;
use crate::container::source::{Source, Splice, big_endian, moved};

const JPEG_START: &[u8] = b"\xFF\xD8\xFF";
const JPEG_END: &[u8] = b"\xFF\xD9";
/// Sony puts a header of this size before its preview.
const SONY_PREVIEW_HEADER_BYTES: u64 = 32;
/// A preview starts within this distance of the end of the main image.
const MAX_PREVIEW_GAP_BYTES: u64 = 1 << 20;

/// Samsung's trailer ends with a directory of records. Its `mpv2` record holds the video's offset in the file.
pub fn patch_samsung_video_pointer(source: &Source, splices: &[Splice]) -> Result<Option<Splice>> {
    let Some(pointer_offset) = find_samsung_video_pointer(source) else { return Ok(None) };
    let video_offset = u32::from_be_bytes(source.array(pointer_offset)?);
    Ok(Some(Splice::patch(pointer_offset, big_endian(moved(video_offset.into(), splices), 4)?)))
}

fn find_samsung_video_pointer(source: &Source) -> Option<u64> {
    const ENTRY_BYTES: u64 = 12;
    let read_number = |offset| source.array(offset).ok().map(|bytes| u64::from(u32::from_le_bytes(bytes)));
    let footer = source.len.checked_sub(8).filter(|&footer| source.has(footer + 4, b"SEFT"))?;
    let directory = footer.checked_sub(read_number(footer)?).filter(|&start| source.has(start, b"SEFH"))?;
    for index in 0..read_number(directory + 8)? {
        let record = directory.checked_sub(read_number(directory + ENTRY_BYTES * (index + 1) + 4)?)?;
        let name_length = read_number(record + 4)?;
        let data = record + 8 + name_length;
        if source.has(data, b"mpv2") {
            return Some(data + 4);
        }
    }
    None
}

/// Olympus, Sony, Pentax, Minolta and others point from the maker note to a preview after a JPEG's end. Their
/// layouts differ, but each has the preview's offset next to its length, and that pair is searched for.
pub fn patch_preview_pointers(
    source: &Source,
    exif: &Exif,
    scan: &Range<u64>,
    splices: &[Splice],
) -> Result<Vec<Splice>> {
    let Some((maker_note, exif_base)) = exif.find_maker_note() else { return Ok(Vec::new()) };
    let Ok(bytes) = source.bytes(maker_note.clone()) else { return Ok(Vec::new()) };
    let Some(image_end) = source.find(JPEG_END, scan.clone())? else { return Ok(Vec::new()) };
    let gap = image_end..source.len.min(image_end + MAX_PREVIEW_GAP_BYTES);
    let Some(preview_start) = source.find(JPEG_START, gap)? else { return Ok(Vec::new()) };

    let mut patches: Vec<Splice> = Vec::new();
    for (index, field) in bytes.array_windows::<4>().enumerate() {
        for is_little_endian in [true, false] {
            let decode = |field: &[u8; 4]| {
                u64::from(if is_little_endian { u32::from_le_bytes(*field) } else { u32::from_be_bytes(*field) })
            };
            for base in [exif_base, maker_note.start, 0] {
                let target = base + decode(field);
                if target != preview_start && target + SONY_PREVIEW_HEADER_BYTES != preview_start {
                    continue;
                }
                let nearby = &bytes[index.saturating_sub(12)..bytes.len().min(index + 16)];
                let is_length = |field: &[u8; 4]| {
                    let end = target + decode(field);
                    end > preview_start && (end == source.len || source.has(end - 2, JPEG_END))
                };
                let offset = maker_note.start + index as u64;
                let is_patched = patches.iter().any(|patch| patch.overlaps(&(offset..offset + 4)));
                if !is_patched && nearby.array_windows().any(is_length) {
                    let pointer = moved(target, splices) - moved(base, splices);
                    ensure!(pointer <= u32::MAX.into(), "the file is too large for its format");
                    let pointer = pointer as u32;
                    let encoded = if is_little_endian { pointer.to_le_bytes() } else { pointer.to_be_bytes() };
                    patches.push(Splice::patch(offset, encoded));
                }
            }
        }
    }
    Ok(patches)
}
