//! The chunks of a RIFF file: WebP, and WAV.

use std::ops::Range;

use super::source::Source;

/// No writer makes more. A file of zeros would.
const MOST_CHUNKS: usize = 100_000;

const WAV_CHUNK_TYPES: [&[u8; 4]; 6] = [b"fmt ", b"data", b"fact", b"LIST", b"bext", b"JUNK"];
/// In RF64's `ds64` chunk, after the size of the file.
const DATA_SIZE_OFFSET_BYTES: u64 = 8;

type Chunk = ([u8; 4], Range<u64>);

fn read_chunk(source: &Source, offset: u64) -> Option<Chunk> {
    let [kind @ .., a, b, c, d] = source.array::<8>(offset).ok()?;
    Some((kind, offset + 8..offset + 8 + u64::from(u32::from_le_bytes([a, b, c, d]))))
}

/// Each chunk's type, and where its data lies by its own account, which may be past the file's end.
pub fn chunks(source: &Source) -> impl Iterator<Item = Chunk> {
    let read_next = |(_, data): &Chunk| read_chunk(source, data.end.next_multiple_of(2));
    std::iter::successors(read_chunk(source, 12), read_next).take(MOST_CHUNKS)
}

pub fn find(source: &Source, wanted: &[u8; 4]) -> Option<Range<u64>> {
    chunks(source).find(|(kind, _)| kind == wanted).map(|(_, data)| data)
}

/// Like [`find`], for WAV and RF64. It returns `None` for any other file.
pub fn find_in_wav(source: &Source, wanted: &[u8; 4]) -> Option<Range<u64>> {
    if !source.has(8, b"WAVE") {
        return None;
    }
    let read_next = |(_, data): &Chunk| {
        // Some recorders omit the pad byte after a chunk of odd size.
        let unpadded = read_chunk(source, data.end).filter(|(kind, _)| WAV_CHUNK_TYPES.contains(&kind));
        unpadded.or_else(|| read_chunk(source, data.end + (data.end - data.start) % 2))
    };
    let mut chunks = std::iter::successors(read_chunk(source, 12), read_next).take(MOST_CHUNKS);
    let (_, data) = chunks.find(|(kind, _)| kind == wanted)?;
    if wanted == b"data" && data.end - data.start == u64::from(u32::MAX) && source.has(12, b"ds64") {
        let (_, sizes) = read_chunk(source, 12)?;
        let size = u64::from_le_bytes(source.array(sizes.start + DATA_SIZE_OFFSET_BYTES).ok()?);
        return Some(data.start..data.start.saturating_add(size));
    }
    Some(data)
}
