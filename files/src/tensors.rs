//! The header of a safetensors file. The library's own reader wants the whole file in memory.

use std::io::{BufReader, Read};

use anyhow::{Result, ensure};
use safetensors::tensor::Metadata;

const LARGEST_HEADER: u64 = 1 << 24;

/// The first tensor's data comes next.
pub fn header(file: &mut impl Read) -> Result<Metadata> {
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    ensure!(length < LARGEST_HEADER, "not a safetensors file");
    Ok(serde_json::from_reader(BufReader::new(file.take(length)))?)
}
