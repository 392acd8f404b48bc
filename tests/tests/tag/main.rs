//! `saytag tag`, with the real whisper.cpp and speech model.

mod audio_formats;
mod command_line;
mod download;
mod embedding;
mod faults;
mod pairing;
mod real_data;
mod sidecars;
mod speech;
