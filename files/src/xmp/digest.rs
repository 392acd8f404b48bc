//! A short hash that stands for a keyword in the ledger, so that its text is not in the file.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use saytag_common::Tag;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(u32);

impl Digest {
    pub const MIN: Self = Self(u32::MIN);
    pub const MAX: Self = Self(u32::MAX);

    /// The first four bytes of BLAKE3.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(u32::from_be_bytes(blake3::hash(bytes).as_bytes().as_chunks().0[0]))
    }

    pub fn of_tag(tag: &Tag) -> Self {
        Self::of_bytes(tag.key().as_bytes())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:08x}", self.0)
    }
}

impl FromStr for Digest {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        u32::from_str_radix(text, 16).map(Self)
    }
}
