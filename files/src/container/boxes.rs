//! The nested boxes of the ISO base media format: HEIF, AVIF, CR3 and M4A.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::source::{Source, Splice, big_endian};

const MOST_BOXES: usize = 100_000;

#[derive(Clone)]
pub struct Atom {
    pub kind: [u8; 4],
    pub start: u64,
    /// After the header. By the box's own account, which may be past the file's end.
    pub data: Range<u64>,
}

/// The boxes that follow one another in `range`, up to the first that makes no sense.
pub fn within(source: &Source, range: Range<u64>) -> Vec<Atom> {
    let atom = |start: u64| {
        let [a, b, c, d, kind @ ..] = source.array::<8>(start).ok().filter(|_| start + 8 <= range.end)?;
        let (header, size) = match u32::from_be_bytes([a, b, c, d]) {
            0 => (8, range.end - start),
            1 => (16, u64::from_be_bytes(source.array(start + 8).ok()?)),
            size => (8, size.into()),
        };
        (size >= header).then_some(Atom { kind, start, data: start + header..start.checked_add(size)? })
    };
    std::iter::successors(atom(range.start), |last| atom(last.data.end)).take(MOST_BOXES).collect()
}

/// Whether boxes that state their sizes fill `range` exactly, so that one more can follow them.
pub fn fill(source: &Source, range: Range<u64>) -> bool {
    let last = within(source, range.clone()).pop();
    last.map_or(range.start == range.end, |last| {
        last.data.end == range.end && source.array(last.start).ok() != Some([0; 4])
    })
}

pub fn find(atoms: &[Atom], kind: &[u8; 4]) -> Option<Atom> {
    atoms.iter().find(|atom| &atom.kind == kind).cloned()
}

pub fn encode(kind: &[u8; 4], data: &[u8]) -> Result<Vec<u8>> {
    Ok([&big_endian(data.len() as u64 + 8, 4)?[..], kind, data].concat())
}

impl Atom {
    /// Corrects the box's size for content that grows.
    pub fn grow(&self, growth: i64) -> Result<Splice> {
        let size = (self.data.end - self.start).saturating_add_signed(growth);
        ensure!(size >= 8, "a block of its metadata is damaged");
        Ok(match self.data.start - self.start {
            16 => Splice::patch(self.start + 8, size.to_be_bytes()),
            _ => Splice::patch(self.start, big_endian(size, 4)?),
        })
    }
}
