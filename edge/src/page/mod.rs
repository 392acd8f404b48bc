//! The pictures of a web page, each with the text around it.

mod decoding;
mod source;
mod surroundings;

pub use self::source::Page;
pub use self::surroundings::{MOST_PICTURES, Picture};
