//! Drivers for the applications. Each instance has a private configuration and database.

pub mod darktable;
pub mod digikam;
mod display;
pub mod immich;
mod sqlite;
