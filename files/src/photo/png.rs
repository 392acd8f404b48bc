//! The chunks of a PNG file.

use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use flate2::read::ZlibDecoder;

use super::{Blocks, NewBlocks, photoshop};
use crate::container::source::{CUT_SHORT, Fields, LARGEST_BLOCK, Source, Splice, big_endian};

const XMP: &[u8] = b"iTXtXML:com.adobe.xmp\0";

/// A chunk's type, and its range with its length, type and checksum.
type Chunk = ([u8; 4], Range<u64>);

fn chunks(source: &Source) -> Result<Vec<Chunk>> {
    let (mut chunks, mut at) = (Vec::new(), 8);
    loop {
        let [a, b, c, d, kind @ ..] = source.array::<8>(at)?;
        let end = at + 12 + u64::from(u32::from_be_bytes([a, b, c, d]));
        ensure!(end <= source.len && kind.iter().all(u8::is_ascii_alphabetic), CUT_SHORT);
        chunks.push((kind, at..end));
        if &kind == b"IEND" {
            return Ok(chunks);
        }
        at = end;
    }
}

fn xmp_chunk(source: &Source, chunks: &[Chunk]) -> Option<Range<u64>> {
    chunks
        .iter()
        .find(|(kind, range)| kind == b"iTXt" && source.has(range.start + 4, XMP))
        .map(|(_, range)| range.clone())
}

pub fn read(source: &Source) -> Result<Blocks> {
    let chunks = chunks(source)?;
    let of = |wanted: &'static [u8; 4]| chunks.iter().filter(move |(kind, _)| kind == wanted).map(|(_, range)| range);
    let (first, last) = of(b"IDAT").next().zip(of(b"IDAT").next_back()).context("the PNG holds no picture")?;
    let text =
        |range: Range<u64>| international_text(&source.bytes(range.start + 4 + XMP.len() as u64..range.end - 4)?);
    Ok(Blocks {
        exif_offsets: of(b"eXIf").map(|range| range.start + 8).collect(),
        xmp: xmp_chunk(source, &chunks).map(text).transpose()?,
        extended_xmp: raw_profile(source, &chunks, "xmp"),
        iptc: raw_profile(source, &chunks, "iptc").map(|block| photoshop::iptc(&block).unwrap_or(block)),
        picture: first.start..last.end,
        ..Blocks::default()
    })
}

fn international_text(after_keyword: &[u8]) -> Result<Vec<u8>> {
    let mut fields = Fields(after_keyword);
    let compressed = fields.take(2)?[0] != 0;
    let (_language, _translated_keyword) = (fields.until_zero(), fields.until_zero());
    if compressed { inflate(fields.0) } else { Ok(fields.0.to_vec()) }
}

fn inflate(compressed: &[u8]) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    ZlibDecoder::new(compressed).take(LARGEST_BLOCK).read_to_end(&mut text)?;
    Ok(text)
}

/// The text chunk's keyword, and the chunk.
fn find_raw_profile<'a>(source: &Source, chunks: &'a [Chunk], name: &str) -> Option<(String, &'a Chunk)> {
    let keyword = format!("Raw profile type {name}\0");
    let is_profile = |(kind, range): &&Chunk| kind.ends_with(b"Xt") && source.has(range.start + 8, keyword.as_bytes());
    let chunk = chunks.iter().find(is_profile)?;
    Some((keyword, chunk))
}

fn replace_raw_profile(source: &Source, chunks: &[Chunk], name: &str, block: &[u8]) -> Result<Splice> {
    const LINE_BYTES: usize = 36;
    let (keyword, (_, range)) = find_raw_profile(source, chunks, name).context("its text chunks are damaged")?;
    let mut body = format!("tEXt{keyword}\n{name}\n{:8}\n", block.len());
    for line in block.chunks(LINE_BYTES) {
        body.extend(line.iter().map(|byte| format!("{byte:02x}")));
        body.push('\n');
    }
    Ok(Splice::new(range.clone(), encode_chunk(body.as_bytes())?))
}

/// `body` starts with the chunk's type.
fn encode_chunk(body: &[u8]) -> Result<Vec<u8>> {
    Ok([&big_endian(body.len() as u64 - 4, 4)?[..], body, &crc32fast::hash(body).to_be_bytes()].concat())
}

/// ImageMagick's way to keep a block, which GIMP and Exiv2 follow: a line each for its name and length, then hexadecimal.
fn raw_profile(source: &Source, chunks: &[Chunk], name: &str) -> Option<Vec<u8>> {
    let (keyword, (kind, range)) = find_raw_profile(source, chunks, name)?;
    let data = source.bytes(range.start + 8 + keyword.len() as u64..range.end - 4).ok()?;
    let text = match kind {
        b"zTXt" => inflate(data.get(1..)?).ok()?,
        b"iTXt" => international_text(&data).ok()?,
        _ => data,
    };
    let digits: String =
        str::from_utf8(&text).ok()?.trim_start().lines().skip(2).flat_map(str::split_whitespace).collect();
    digits.as_bytes().chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}

/// The patch of bytes within a chunk, with the one of that chunk's checksum.
pub fn add_checksum(source: &Source, patch: Splice) -> Result<[Splice; 2]> {
    let chunks = chunks(source)?;
    let is_container = |range: &&Range<u64>| range.start + 8 <= patch.range.start && patch.range.end <= range.end - 4;
    let range = chunks.iter().map(|(_, range)| range).find(is_container).context("its Exif is damaged")?;
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&source.bytes(range.start + 4..patch.range.start)?);
    checksum.update(&patch.bytes);
    checksum.update(&source.bytes(patch.range.end..range.end - 4)?);
    Ok([patch, Splice::patch(range.end - 4, checksum.finalize().to_be_bytes())])
}

pub fn splices(source: &Source, blocks: &NewBlocks) -> Result<Vec<Splice>> {
    let chunks = chunks(source)?;
    let chunk = encode_chunk(&[XMP, &[0; 4], blocks.xmp.as_bytes()].concat())?;
    let after_header = chunks[0].1.end;
    let mut splices = vec![Splice::new(xmp_chunk(source, &chunks).unwrap_or(after_header..after_header), chunk)];
    if let Some(xmp) = &blocks.extended_xmp {
        splices.push(replace_raw_profile(source, &chunks, "xmp", xmp.as_bytes())?);
    }
    if let Some(iptc) = &blocks.iptc {
        let resources = raw_profile(source, &chunks, "iptc").filter(|block| photoshop::iptc(block).is_some());
        let block = match resources {
            Some(resources) => photoshop::with_iptc(&resources, None, iptc)?,
            None => iptc.clone(),
        };
        splices.push(replace_raw_profile(source, &chunks, "iptc", &block)?);
    }
    Ok(splices)
}
