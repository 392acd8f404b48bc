//! Reads parts of a file that may be huge or damaged, and writes a copy with some parts exchanged.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub const CUT_SHORT: &str = "the file is cut short; copy it from the card again";
/// No block of metadata is larger, so a length beyond this is damage.
pub const LARGEST_BLOCK: u64 = 64 << 20;
/// Most of what is wanted lies at the start, and comes with one read.
const HEAD: u64 = 8 << 10;

pub struct Source {
    file: File,
    head: Vec<u8>,
    pub len: u64,
}

/// Puts `bytes` in place of `range`.
pub struct Splice {
    pub range: Range<u64>,
    pub bytes: Vec<u8>,
}

impl Splice {
    pub fn new(range: Range<u64>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { range, bytes: bytes.into() }
    }

    /// Writes over as many bytes as there are.
    pub fn patch(at: u64, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { range: at..at + bytes.len() as u64, bytes }
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.range.start < range.end && range.start < self.range.end
    }

    pub fn growth(&self) -> i64 {
        self.bytes.len() as i64 - (self.range.end - self.range.start) as i64
    }
}

/// Where the byte at `offset` lies once the splices are made.
pub fn moved(offset: u64, splices: &[Splice]) -> u64 {
    offset.saturating_add_signed(splices.iter().filter(|splice| splice.range.end <= offset).map(Splice::growth).sum())
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a named pipe would block.
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        let file = File::open(path)?;
        let mut head = Vec::with_capacity(HEAD as usize);
        (&file).take(HEAD).read_to_end(&mut head)?;
        Ok(Self { len: file.metadata()?.len(), file, head })
    }

    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        ensure!(range.start <= range.end && range.end <= self.len, CUT_SHORT);
        ensure!(range.end - range.start <= LARGEST_BLOCK, "a block of its metadata is larger than 64 MiB");
        if range.end <= self.head.len() as u64 {
            return Ok(self.head[range.start as usize..range.end as usize].to_vec());
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.part(range)?.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&self, at: u64) -> Result<[u8; N]> {
        self.bytes(at..at.saturating_add(N as u64))?.try_into().ok().context(CUT_SHORT)
    }

    pub fn has(&self, at: u64, expected: &[u8]) -> bool {
        self.bytes(at..at.saturating_add(expected.len() as u64)).is_ok_and(|found| found == expected)
    }

    pub fn part(&self, range: Range<u64>) -> Result<impl Read> {
        (&self.file).seek(SeekFrom::Start(range.start))?;
        Ok((&self.file).take(range.end.saturating_sub(range.start)))
    }

    /// The offset of the first occurrence of `pattern` within `range`.
    pub fn find(&self, pattern: &[u8], range: Range<u64>) -> Result<Option<u64>> {
        const CHUNK_BYTES: u64 = 256 << 10;
        for start in range.clone().step_by(CHUNK_BYTES as usize) {
            let end = range.end.min(start + CHUNK_BYTES + pattern.len() as u64);
            if let Some(index) = memchr::memmem::find(&self.bytes(start..end)?, pattern) {
                return Ok(Some(start + index as u64));
            }
        }
        Ok(None)
    }

    pub fn write_spliced(&self, mut splices: Vec<Splice>, out: &mut impl Write) -> Result<()> {
        splices.push(Splice::new(self.len..self.len, []));
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let mut done = 0;
        for Splice { range, bytes } in splices {
            ensure!(done <= range.start, "its blocks of metadata overlap");
            ensure!(io::copy(&mut self.part(done..range.start)?, out)? == range.start - done, CUT_SHORT);
            out.write_all(&bytes)?;
            done = range.end;
        }
        Ok(())
    }
}

/// Reads big-endian fields from a block in memory.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).context("a block of its metadata is damaged")
    }

    pub fn number(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Up to a zero byte, which is skipped, or else to the end.
    pub fn until_zero(&mut self) -> &'a [u8] {
        let mut parts = self.0.splitn(2, |&byte| byte == 0);
        let text = parts.next().unwrap_or_default();
        self.0 = parts.next().unwrap_or_default();
        text
    }
}

/// The inverse of [`Fields::number`].
pub fn big_endian(number: u64, width: usize) -> Result<Vec<u8>> {
    ensure!(width == 8 || number >> (8 * width) == 0, "the file is too large for its format");
    Ok(number.to_be_bytes()[8 - width..].to_vec())
}
