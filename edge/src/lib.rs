//! The edge of saytag: from a card of photos and voice memos to keywords in XMP.
//! [`pipeline`] is the main path; `ARCHITECTURE.md` is the map.

pub mod audio;
pub mod card;
pub mod catalog;
pub mod cloud;
pub mod correction;
mod cpu;
pub mod daemon;
pub mod doctor;
pub mod folders;
pub mod forgetting;
mod hazard;
mod keywording;
pub mod knowledge;
pub mod learn;
pub mod model;
pub mod page;
pub mod pipeline;
pub mod profile_export;
pub mod profile_file;
mod qr;
pub mod recognizer;
pub mod report;
pub mod review;
mod secrets;
pub mod service;
pub mod settings;
pub mod store;
mod stored_id;
mod text;
pub mod triage;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// For the network. The rest of the edge is plain threads, and starts none of this until it has to.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("threads can be started")
    });
    &RUNTIME
}
