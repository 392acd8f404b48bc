//! `card::plan` on small generated files. These tests need no speech model.

mod clock;
mod histories;
mod names;
mod scene;
mod times;
