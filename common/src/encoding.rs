//! postcard, the encoding of all that is stored, with an error that a user can read.

use std::convert::Infallible;

use postcard::{DeserializerError, UnexpectedEnd};
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
#[error("the data is damaged")]
pub struct Undecodable;

impl From<DeserializerError<UnexpectedEnd, Infallible>> for Undecodable {
    fn from(_: DeserializerError<UnexpectedEnd, Infallible>) -> Self {
        Self
    }
}

/// For plain data. A path or a time may have no encoding, and needs `postcard::to_vec`.
pub fn encode(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_vec(value).expect("plain data always encodes")
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Undecodable> {
    decode_first(bytes).map(|(value, _)| value)
}

/// The first value, and the bytes after it.
pub fn decode_first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), Undecodable> {
    Ok(postcard::take_from_bytes(bytes)?)
}
