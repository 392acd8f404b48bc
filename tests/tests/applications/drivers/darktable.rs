//! The real darktable, with its default settings: its Lua API imports and edits, and `darktable-cli` exports.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use saytag_tests::{Background, Card, Run, project};
use tempfile::TempDir;

use super::display::Display;
use super::sqlite::query_catalog;
use crate::catalog::Catalog;
use crate::fixtures::list_photos;

/// A running darktable. It reads a photo's sidecar on import only, and rewrites the sidecar on every change.
pub struct Darktable {
    interpreter: Background,
    display: Display,
    photo_directory: PathBuf,
    request_count: usize,
}

impl Darktable {
    /// Starts darktable with an empty library, and imports every photo of `card`.
    pub fn import_card(card: &Card) -> Self {
        let display = Display::start();
        let mut command = display.create_command("lua5.4");
        command.env("LUA_CPATH", format!("/usr/lib/{}-linux-gnu/darktable/lib?.so", std::env::consts::ARCH));
        command.env("OMP_NUM_THREADS", "1");
        command.arg(project("tests/tests/applications/drivers/darktable.lua")).stdin(Stdio::piped());
        let interpreter = Background::start(command, "");
        let mut darktable = Self { interpreter, display, photo_directory: card.path(""), request_count: 0 };
        for photo in list_photos(card) {
            darktable.import_photo(&photo);
        }
        darktable
    }

    /// For a photo that is in the library, this reads its sidecars again and keeps the time of the first import.
    pub fn import_photo(&mut self, photo: &str) {
        self.send_request("import", photo, "");
    }

    pub fn set_rating(&mut self, photo: &str, rating: u8) {
        self.send_request("rate", photo, &rating.to_string());
    }

    pub fn attach_tag(&mut self, photo: &str, tag: &str) {
        self.send_request("attach", photo, tag);
    }

    pub fn detach_tag(&mut self, photo: &str, tag: &str) {
        self.send_request("detach", photo, tag);
    }

    /// Creates a duplicate of `photo`, and gives the duplicate this `rating`.
    pub fn create_duplicate(&mut self, photo: &str, rating: u8) {
        self.send_request("duplicate", photo, &rating.to_string());
    }

    pub fn read_catalog(&self) -> Catalog {
        query_catalog(&self.display.get_home_directory().join("library.db"), include_str!("darktable.sql"))
    }

    fn send_request(&mut self, action: &str, photo: &str, argument: &str) {
        let path = self.photo_directory.join(photo);
        let input = self.interpreter.process.stdin.as_mut().unwrap();
        writeln!(input, "{action}\t{}\t{argument}", path.display()).unwrap();
        self.request_count += 1;
        self.interpreter.await_message(&format!("request {} completed", self.request_count));
    }
}

/// What a new library shows after it has imported and developed every photo of `card`.
pub fn read_developed_card(card: &Card) -> Catalog {
    let mut darktable = Darktable::import_card(card);
    for photo in list_photos(card) {
        darktable.send_request("develop", &photo, "");
    }
    darktable.read_catalog()
}

/// Exports every photo of `card` as `STEM.jpg`, and returns the output directory.
pub fn export_card(card: &Card) -> TempDir {
    let home_directory = TempDir::new().unwrap();
    let output_directory = TempDir::new().unwrap();
    let mut command = Command::new("darktable-cli");
    command.current_dir(&home_directory).env("HOME", home_directory.path()).env("OMP_NUM_THREADS", "1");
    command.arg(card.path("")).arg(output_directory.path().join("$(FILE_NAME).jpg"));
    command.args(["--core", "--configdir", ".", "--cachedir", ".", "--disable-opencl"]);
    Run::of(&mut command).succeeded();
    output_directory
}
