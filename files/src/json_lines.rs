//! Reads one JSON value from each line, so that a bad line costs only itself.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, anyhow};
use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;
use serde::de::DeserializeOwned;

use crate::has_extension;

const LONGEST_LINE: u64 = 4 << 20;

/// Each value with its line's number. `-` is standard input, and `.gz` is unpacked. A value that
/// opens with a lone `{` may take several lines.
pub fn open<T: DeserializeOwned>(path: &Path) -> Result<impl Iterator<Item = (usize, Result<T>)> + use<T>> {
    let bytes: Box<dyn Read> = match () {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        _ if has_extension(path, &["gz"]) => Box::new(MultiGzDecoder::new(File::open(path)?)),
        _ => Box::new(File::open(path)?),
    };
    Ok(read(bytes))
}

pub fn read<T: DeserializeOwned>(bytes: impl Read) -> impl Iterator<Item = (usize, Result<T>)> {
    let (mut reader, mut number) = (Some(BufReader::new(DecodeReaderBytes::new(bytes))), 0);
    std::iter::from_fn(move || {
        let (mut text, mut start) = (Vec::new(), 0);
        loop {
            number += 1;
            if text.trim_ascii().is_empty() {
                start = number;
                text.clear();
            }
            let (room, before) = (LONGEST_LINE - text.len() as u64, text.len());
            let at_end = match reader.as_mut()?.take(room).read_until(b'\n', &mut text) {
                Ok(count) if (count as u64) < room => count == 0,
                other => {
                    reader = None;
                    return Some((
                        start,
                        Err(other.err().map_or_else(|| anyhow!("it is longer than 4 MiB"), Into::into)),
                    ));
                }
            };
            let is_open = text.split(|&byte| byte == b'\n').next().is_some_and(|first| first.trim_ascii() == b"{")
                && !text[before..].starts_with(b"}");
            match (text.trim_ascii().is_empty(), at_end) {
                (true, true) => return None,
                (true, false) => {}
                (false, false) if is_open => {}
                (false, _) => return Some((start, serde_json::from_slice(&text).map_err(Into::into))),
            }
        }
    })
}
