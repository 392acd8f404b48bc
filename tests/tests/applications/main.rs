//! What photo applications show and write beside saytag. darktable and digiKam are the real programs; Immich is a replay.

mod catalog;
mod darktable_edits;
mod digikam_edits;
mod drivers;
mod first_import;
mod fixtures;
mod immich_edits;
mod real_data;
