//! The command line: a thin door to the library.

pub mod account;
pub mod annotate;
pub mod choose;
pub mod correct;
pub mod doctor;
pub mod feed;
pub mod interpret;
pub mod learn;
pub mod model;
mod printer;
pub mod profile;
pub mod review;
pub mod roster;
pub mod search;
pub mod settings;
mod summary;
mod sync;
pub mod tag;
pub mod watch;

use saytag_files::console::{Failures, counted, print_line, print_text};

pub use self::printer::call;
