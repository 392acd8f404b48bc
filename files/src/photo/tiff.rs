//! TIFF's directories: the frame of TIFF, DNG and most RAW files, and of Exif everywhere.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::{Blocks, photoshop};
use crate::container::source::{Source, Splice, big_endian};

const XMP: u16 = 700;
const IPTC: u16 = 33723;
const PHOTOSHOP: u16 = 34377;
/// The offsets and lengths of strips, and of tiles.
const PICTURE: [(u16, u16); 2] = [(273, 279), (324, 325)];
const BYTE: u16 = 1;
const LONG: u16 = 4;
const ENTRY: u64 = 12;

#[derive(Clone, Copy)]
pub struct Tiff<'a> {
    source: &'a Source,
    /// Where offsets count from.
    pub base: u64,
    pub little_endian: bool,
    /// The size of an offset: 8 in BigTIFF, which is only read, and otherwise 4.
    offset_bytes: u64,
    pub first: u64,
}

pub struct Entry {
    pub tag: u16,
    width: u64,
    /// Where the entry itself lies in the file.
    at: u64,
    pub value: Range<u64>,
}

impl<'a> Tiff<'a> {
    pub fn at(source: &'a Source, base: u64) -> Result<Self> {
        let header: [u8; 8] = source.array(base)?;
        let (little_endian, offset_bytes) = match &header[..4] {
            // Olympus and Panasonic have magic numbers of their own.
            b"II*\0" | b"IIRO" | b"IIRS" | b"IIU\0" => (true, 4),
            b"MM\0*" | b"MMOR" => (false, 4),
            b"II+\0" => (true, 8),
            b"MM\0+" => (false, 8),
            _ => bail!("its TIFF header is damaged; copy it from the card again"),
        };
        let tiff = Self { source, base, little_endian, offset_bytes, first: 0 };
        Ok(Self { first: tiff.number(&source.bytes(base + offset_bytes..base + 2 * offset_bytes)?), ..tiff })
    }

    pub fn number(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.little_endian { bytes.iter().rev().fold(0, append) } else { bytes.iter().fold(0, append) }
    }

    pub fn encode(&self, number: u64, width: usize) -> Result<Vec<u8>> {
        let mut bytes = big_endian(number, width)?;
        if self.little_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    pub fn directory(&self, offset: u64) -> Result<Vec<Entry>> {
        let count_bytes = if self.offset_bytes == 8 { 8 } else { 2 };
        let entry_bytes = 4 + 2 * self.offset_bytes;
        let start = self.base.saturating_add(offset);
        let table_start = start.saturating_add(count_bytes);
        let entry_count = self.number(&self.source.bytes(start..table_start)?);
        ensure!(entry_count <= u16::MAX.into(), "its TIFF directory is damaged; copy it from the card again");
        let table = self.source.bytes(table_start..table_start + entry_count * entry_bytes)?;
        let mut entries = Vec::new();
        for (bytes, at) in table.chunks(entry_bytes as usize).zip((table_start..).step_by(entry_bytes as usize)) {
            let width: u64 = match self.number(&bytes[2..4]) {
                3 | 8 => 2,
                4 | 9 | 11 | 13 => 4,
                5 | 10 | 12 | 16..=18 => 8,
                _ => 1,
            };
            let (count, pointer) = bytes[4..].split_at(self.offset_bytes as usize);
            let size = width.saturating_mul(self.number(count));
            let is_inline = size <= self.offset_bytes;
            let value =
                if is_inline { at + 4 + self.offset_bytes } else { self.base.saturating_add(self.number(pointer)) };
            entries.push(Entry {
                tag: self.number(&bytes[..2]) as u16,
                width,
                at,
                value: value..value.saturating_add(size),
            });
        }
        Ok(entries)
    }

    /// The directory that `entry` points to.
    pub fn subdirectory(&self, entry: &Entry) -> Option<Vec<Entry>> {
        self.directory(*self.numbers(entry).ok()?.first()?).ok()
    }

    pub fn value(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.source.bytes(entry.value.clone())
    }

    pub fn numbers(&self, entry: &Entry) -> Result<Vec<u64>> {
        Ok(self.value(entry)?.chunks(entry.width as usize).map(|bytes| self.number(bytes)).collect())
    }

    fn find(&self, directory: &[Entry], tag: u16) -> Result<Option<Vec<u8>>> {
        directory.iter().find(|entry| entry.tag == tag).map(|entry| self.value(entry)).transpose()
    }
}

pub fn read(source: &Source) -> Result<Blocks> {
    let tiff = Tiff::at(source, 0)?;
    let directory = tiff.directory(tiff.first)?;
    let numbers = |tag| tiff.numbers(directory.iter().find(|entry| entry.tag == tag)?).ok();
    let picture = PICTURE.iter().find_map(|&(offsets, lengths)| {
        let (offsets, lengths) = (numbers(offsets)?, numbers(lengths)?);
        Some(*offsets.first()?..offsets.last()?.saturating_add(*lengths.last()?))
    });
    Ok(Blocks { picture: picture.unwrap_or(8..source.len), ..read_metadata(source, 0)? })
}

/// The metadata of the TIFF structure at `base`.
pub fn read_metadata(source: &Source, base: u64) -> Result<Blocks> {
    let tiff = Tiff::at(source, base)?;
    let directory = tiff.directory(tiff.first)?;
    let in_resources = tiff.find(&directory, PHOTOSHOP)?.and_then(|resources| photoshop::iptc(&resources));
    Ok(Blocks {
        exif_offsets: vec![base],
        xmp: tiff.find(&directory, XMP)?,
        iptc: tiff.find(&directory, IPTC)?.or(in_resources),
        ..Blocks::default()
    })
}

/// Nothing in a TIFF file may move, because maker notes hold offsets that nobody else knows of.
/// So the new values and a new first directory go at the end, and the header points there.
pub fn splices(source: &Source, xmp: &[u8], iptc: Option<&[u8]>, removed_datasets: &[Vec<u8>]) -> Result<Vec<Splice>> {
    let tiff = Tiff::at(source, 0)?;
    let directory = tiff.directory(tiff.first)?;
    let mut values = vec![(XMP, BYTE, xmp.to_vec())];
    if let Some(iptc) = iptc {
        let mut padded = iptc.to_vec();
        padded.resize(iptc.len().next_multiple_of(4), 0);
        if let Some(resources) = tiff.find(&directory, PHOTOSHOP)? {
            values.push((PHOTOSHOP, BYTE, photoshop::with_iptc(&resources, tiff.find(&directory, IPTC)?, &padded)?));
        }
        values.push((IPTC, LONG, padded));
    }

    let (mut splices, mut entries, mut tail) = (Vec::new(), Vec::new(), Vec::new());
    let mut replaced = Vec::new();
    for entry in &directory {
        if values.iter().all(|(tag, ..)| *tag != entry.tag) {
            entries.push((entry.tag, source.bytes(entry.at..entry.at + ENTRY)?));
        } else {
            replaced.push(entry);
        }
    }
    // The old values hold removed keywords, and programs that scan for a packet must not find the old one.
    // IPTC may lie within Photoshop's block.
    replaced.sort_by_key(|entry| (entry.value.start, Reverse(entry.value.end)));
    for entry in replaced {
        if splices.iter().all(|splice: &Splice| !splice.overlaps(&entry.value)) {
            splices.push(Splice::patch(entry.value.start, vec![b' '; tiff.value(entry)?.len()]));
        }
    }
    // Version 0.1.0 left each replaced IPTC block in the file.
    for dataset in removed_datasets {
        let mut start = 0;
        while let Some(offset) = source.find(dataset, start..source.len)? {
            start = offset + dataset.len() as u64;
            let is_referenced = directory.iter().any(|entry| entry.value.contains(&offset));
            if !is_referenced && splices.iter().all(|splice| !splice.overlaps(&(offset..start))) {
                splices.push(Splice::patch(offset, vec![b' '; dataset.len()]));
            }
        }
    }
    let even_end = |tail: &mut Vec<u8>| {
        tail.resize(tail.len() + (source.len as usize + tail.len()) % 2, 0);
        source.len + tail.len() as u64
    };
    for (tag, kind, value) in values {
        ensure!(value.len() > 4, "a block of its metadata is damaged");
        let count = value.len() as u64 / if kind == LONG { 4 } else { 1 };
        let fields = [(tag.into(), 2), (kind.into(), 2), (count, 4), (even_end(&mut tail), 4)];
        let fields: Result<Vec<_>> = fields.into_iter().map(|(number, width)| tiff.encode(number, width)).collect();
        entries.push((tag, fields?.concat()));
        tail.extend(value);
    }
    entries.sort_by_key(|(tag, _)| *tag);
    splices.push(Splice::patch(4, tiff.encode(even_end(&mut tail), 4)?));
    tail.extend(tiff.encode(entries.len() as u64, 2)?);
    tail.extend(entries.into_iter().flat_map(|(_, entry)| entry));
    tail.extend(source.array::<4>(directory.last().context("its first directory is empty")?.at + ENTRY)?);
    splices.push(Splice::new(source.len..source.len, tail));
    Ok(splices)
}
