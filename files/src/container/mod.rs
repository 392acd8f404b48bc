//! The framing that photos and memos share: bounded reads, RIFF chunks and ISO boxes.

pub mod boxes;
pub mod riff;
pub mod source;
