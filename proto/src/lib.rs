//! The `saytag.v1` API. Messages become checked types here, and go no further.

mod codec;
mod events;
mod lists;
mod standard;
mod triage;

pub use self::codec::Codec;
pub use self::events::{checked_events, pages};
pub use self::lists::words;
pub use self::standard::with_health_and_reflection;

#[expect(clippy::large_enum_variant, reason = "nearly every item of a feed is a match")]
pub mod v1 {
    tonic::include_proto!("saytag.v1");

    /// For reflection.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/v1.descriptors"));
}

pub mod internal {
    tonic::include_proto!("saytag.internal");
}
