//! `saytag learn`, `roster`, `correct`, `profile` and `choose`.

mod choose;
mod correct;
mod learn;
mod manage;
mod roster_forms;
mod rosters;
mod search;
