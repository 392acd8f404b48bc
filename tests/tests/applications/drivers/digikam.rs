//! The real digiKam, set to read and write sidecars. Its scan imports the photos, and keyboard shortcuts edit them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use saytag_tests::{Background, Card, Run, eventually};

use super::display::Display;
use super::sqlite::{query_catalog, run_sql};
use crate::catalog::Catalog;

const TAG_SHORTCUT: &str = "Ctrl+Alt+Shift+A";
const KEY_RETRY_INTERVAL: Duration = Duration::from_secs(3);

/// A running digiKam. It reads a photo's sidecar in its first scan only.
pub struct Digikam {
    _application: Background,
    display: Display,
}

impl Digikam {
    /// Starts digiKam with `card` as its only album, and waits for the end of the scan.
    /// [`Self::toggle_tag`] toggles `shortcut_tag`.
    pub fn import_card(card: &Card, shortcut_tag: &str) -> Self {
        let display = Display::start();
        let config_directory = display.get_home_directory().join(".config");
        fs::create_dir(&config_directory).unwrap();
        fs::write(config_directory.join("digikamrc"), include_str!("digikamrc")).unwrap();
        create_database(&display);

        // digiKam replaces the setting `Scanned` at the end of a scan. Without `-wav`, it lists memos as items.
        let setup = format!(
            "INSERT INTO AlbumRoots (id, status, type, identifier, specificPath)
                 VALUES (1, 0, 1, 'volumeid:?path={}', '/');
             INSERT INTO Albums (id, albumRoot, relativePath) VALUES (1, 1, '/');
             INSERT INTO Tags (pid, name) VALUES (0, '{shortcut_tag}');
             INSERT INTO TagProperties SELECT id, 'tagKeyboardShortcut', '{TAG_SHORTCUT}'
                 FROM Tags WHERE name = '{shortcut_tag}';
             INSERT INTO Settings VALUES ('Scanned', 'pending'), ('databaseUserAudioFormats', '-wav');",
            card.path("").canonicalize().unwrap().display()
        );
        run_sql(&get_database_path(&display), &setup).succeeded();
        let application = start_application(&display);
        eventually("digiKam completed its scan", || has_setting(&display, "Scanned"));
        Self { _application: application, display }
    }

    pub fn read_catalog(&self) -> Catalog {
        query_catalog(&get_database_path(&self.display), include_str!("digikam.sql"))
    }

    /// Selects the photo of a card that has only one, rates it, and waits until `sidecar` has the rating.
    pub fn select_and_rate(&self, card: &Card, sidecar: &str, rating: u8) {
        // digiKam ignores keys until it lists the photo. These keys are idempotent, so they can be sent again.
        let mut next_attempt = Instant::now();
        eventually("digiKam stored the rating", || {
            // Escape declines the modal dialog that offers to download the face recognition models.
            if let Some(dialog) = self.find_window("--name", "^Download required files") {
                self.press_keys(&dialog, &["Escape"]);
                return false;
            }
            if has_row(&self.display, &format!("SELECT 1 FROM ImageInformation WHERE rating = {rating}")) {
                return true;
            }
            if Instant::now() >= next_attempt
                && let Some(window) = self.find_window("--class", "digikam")
            {
                self.press_keys(&window, &["ctrl+a", &format!("ctrl+{rating}")]);
                next_attempt = Instant::now() + KEY_RETRY_INTERVAL;
            }
            false
        });
        wait_for_sidecar_text(card, sidecar, &format!("xmp:Rating=\"{rating}\""));
    }

    /// Toggles the shortcut tag on the selected photo, and waits for digiKam's first write of tags to `sidecar`.
    pub fn toggle_tag(&self, card: &Card, sidecar: &str) {
        Run::of(self.display.create_command("xdotool").args(["key", &TAG_SHORTCUT.to_lowercase()])).succeeded();
        wait_for_sidecar_text(card, sidecar, "acdsee:categories");
    }

    fn find_window(&self, criterion: &str, pattern: &str) -> Option<String> {
        let search = ["search", "--onlyvisible", criterion, pattern];
        let windows = Run::of(self.display.create_command("xdotool").args(search)).output;
        windows.lines().next().map(str::to_owned)
    }

    /// Does nothing if `window` has closed.
    fn press_keys(&self, window: &str, keys: &[&str]) {
        Run::of(self.display.create_command("xdotool").args(["windowfocus", window, "sleep", "0.2", "key"]).args(keys));
    }
}

/// What a new database shows after it has scanned `card`.
pub fn read_card(card: &Card) -> Catalog {
    Digikam::import_card(card, "unused").read_catalog()
}

/// A first start creates the schema, writes the setting `Locale`, and then waits in a dialog for an album.
fn create_database(display: &Display) {
    let _application = start_application(display);
    eventually("digiKam created its database", || has_setting(display, "Locale"));
}

fn start_application(display: &Display) -> Background {
    let mut chromium_flags = "--disable-gpu --disable-background-networking".to_owned();
    let is_root = display.get_home_directory().metadata().unwrap().uid() == 0;
    if is_root {
        // The Chromium that renders digiKam's welcome page has no sandbox for root.
        chromium_flags.push_str(" --no-sandbox");
    }
    let mut command = display.create_command("digikam");
    command.env("QTWEBENGINE_CHROMIUM_FLAGS", chromium_flags);
    command.arg("--database-directory").arg(display.get_home_directory());
    Background::start(command, "")
}

fn get_database_path(display: &Display) -> PathBuf {
    display.get_home_directory().join("digikam4.db")
}

fn has_setting(display: &Display, keyword: &str) -> bool {
    has_row(display, &format!("SELECT 1 FROM Settings WHERE keyword = '{keyword}' AND value != 'pending'"))
}

/// False also while the database or the table does not exist.
fn has_row(display: &Display, query: &str) -> bool {
    let database = get_database_path(display);
    database.exists() && !run_sql(&database, query).output.is_empty()
}

fn wait_for_sidecar_text(card: &Card, sidecar: &str, expected: &str) {
    eventually(&format!("digiKam wrote {expected} to {sidecar}"), || {
        let text = fs::read_to_string(card.path(sidecar)).unwrap_or_default();
        // digiKam writes in place, so a concurrent read can return a prefix of the file.
        text.contains(expected) && text.contains("<?xpacket end")
    });
}
