//! The cloud side of saytag. [`api`] is what clients call; `ARCHITECTURE.md` is the map.

pub mod accounts;
pub mod annotate;
pub mod api;
pub mod backup;
pub mod datasets;
mod eyes;
pub mod global;
pub mod interpret;
pub mod library;
mod logs;
pub mod maxent;
pub mod profiles;
pub mod sight;
pub mod store;
pub mod triage;
