//! Presents a WAV or RF64 file to the demuxer with only its format and its samples.
//! The demuxer reads no RF64, and refuses a file for a flaw in a chunk of metadata.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};
use saytag_files::container::riff;
use saytag_files::container::source::{CUT_SHORT, Source};
use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::NO_SOUND;

/// A recorder that streams cannot know its WAV's size, and writes a huge one instead.
const MIN_PLACEHOLDER_BYTES: u64 = 32 << 20;
const UNKNOWN_SIZE: u32 = u32::MAX;

/// Any other format is returned unchanged.
pub fn open_normalized(path: &Path, source: &Source) -> Result<Box<dyn MediaSource>> {
    let mut file = File::open(path)?;
    let Some(data) = riff::find_in_wav(source, b"data") else { return Ok(Box::new(file)) };
    ensure!(data.start < source.len, NO_SOUND);
    ensure!(data.end <= source.len + 1 || data.end >= MIN_PLACEHOLDER_BYTES, CUT_SHORT);
    let Some(format) = riff::find_in_wav(source, b"fmt ") else { return Ok(Box::new(file)) };
    let format = source.bytes(format)?;
    // A recorder that lost its power never wrote the size.
    let data_size = u32::try_from(data.end - data.start).ok().filter(|size| *size > 0).unwrap_or(UNKNOWN_SIZE);

    let mut header = [*b"RIFF", UNKNOWN_SIZE.to_le_bytes(), *b"WAVE", *b"fmt "].concat();
    header.extend((format.len() as u32).to_le_bytes());
    header.extend(format);
    header.resize(header.len().next_multiple_of(2), 0);
    header.extend(b"data");
    header.extend(data_size.to_le_bytes());
    file.seek(SeekFrom::Start(data.start))?;
    Ok(Box::new(ReadOnlySource::new(Cursor::new(header).chain(file))))
}
