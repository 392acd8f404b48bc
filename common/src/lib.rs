//! The pure logic of saytag: from N-best lists to the tags that belong together. No I/O, no async.

pub mod branch_and_bound;
pub mod choose;
pub mod counts;
pub mod diffusion;
pub mod encoding;
pub mod hints;
pub mod inflection;
pub mod lexicon;
mod models;
pub mod moment;
pub mod names;
pub mod opinions;
pub mod paper;
pub mod personal;
pub mod profile;
pub mod question;
pub mod score;
pub mod slot;
pub mod starter;
pub mod sync;
pub mod tag;
pub mod triage;
pub mod trie;
pub mod word_classes;

pub use choose::choose;
pub use models::Models;
pub use slot::{Candidate, Slot};
pub use tag::Tag;
