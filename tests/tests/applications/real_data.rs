//! The comparison with and without saytag on real cameras' files: `scripts/test DATA`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use saytag_tests::{Card, data, name};

use crate::catalog::Catalog;
use crate::drivers::{darktable, digikam};
use crate::fixtures::{ADDED_TAG, add_tag_to_all, list_photos};

/// The photos and fields that darktable shows differently with any sidecar that is correct for the other applications.
const DARKTABLE_EXCEPTIONS: [(&str, &str); 5] = [
    // Its import of `IMG.xmp` shows one star as none. With saytag, it shows the rating of that file.
    ("exiftool_XMP.jpg", "rating"),
    ("goxmp_retouch.jpg", "rating"),
    // That import takes the last language of a text. With saytag, it shows all languages.
    ("exiftool_XMP.jpg", "rights"),
    // That import misses these texts of Apple's `IMG.xmp`. With saytag, it shows them.
    ("photoprism_apple-test-2.jpg", "caption"),
    ("photoprism_apple-test-2.jpg", "title"),
];

/// The same for digiKam.
const DIGIKAM_EXCEPTIONS: [(&str, &str); 4] = [
    // These photos have no Exif capture time, and digiKam converts a sidecar's other dates to the local time zone.
    ("exifsamples_BlueSquare.jpg", "capture time"),
    ("exiftool_PhotoMechanic.jpg", "capture time"),
    // It discards the IPTC urgency unless the sidecar repeats it, and then also shows it as a color label.
    ("exiftool_GPS.jpg", "label"),
    ("exiftool_IPTC.jpg", "label"),
];

/// All files of the data set. A sidecar that has no photo there gets a generated one.
fn create_camera_card() -> Card {
    let card = Card::default();
    for file in data("camera") {
        card.copy(name(&file), &file);
    }
    let photos = list_photos(&card);
    for (index, sidecar) in card.sidecars().iter().enumerate() {
        let stem = sidecar.trim_end_matches(".xmp").trim_end_matches(".jpg");
        if photos.iter().any(|photo| photo.starts_with(&format!("{stem}."))) {
            continue;
        }
        card.photo(&format!("{stem}.jpg"), &format!("2026:06:01 10:{index:02}:00"));
        if stem.starts_with("darktable") {
            std::fs::rename(card.path(sidecar), card.path(&format!("{stem}.jpg.xmp"))).unwrap();
        }
    }
    // Applications show the modification time of a photo that has no capture time.
    let modification_time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_780_000_000);
    for photo in list_photos(&card) {
        File::open(card.path(&photo)).unwrap().set_modified(modification_time).unwrap();
    }
    card
}

/// Returns the text fields that the application shows only with saytag.
fn compare_with_and_without_saytag(
    program: &str,
    read_card: fn(&Card) -> Catalog,
    exceptions: &[(&str, &str)],
) -> Vec<String> {
    let baseline_card = create_camera_card();
    let mut baseline = read_card(&baseline_card);
    assert_eq!(baseline.list_photos(), list_photos(&baseline_card));

    let tagged_card = create_camera_card();
    add_tag_to_all(&tagged_card, program);
    let mut tagged = read_card(&tagged_card);
    for (photo, field) in exceptions {
        baseline.remove_field(photo, field);
        tagged.remove_field(photo, field);
    }
    tagged.assert_extends(&baseline, ADDED_TAG);
    tagged.list_new_fields(&baseline)
}

#[test]
#[ignore = "needs the data directory"]
fn darktable_shows_existing_metadata_of_camera_files_after_tagging() {
    let new_fields =
        compare_with_and_without_saytag("darktable", darktable::read_developed_card, &DARKTABLE_EXCEPTIONS);
    assert_eq!(new_fields, [""; 0]);
}

#[test]
#[ignore = "needs the data directory"]
fn digikam_shows_existing_metadata_of_camera_files_after_tagging() {
    compare_with_and_without_saytag("digikam", digikam::read_card, &DIGIKAM_EXCEPTIONS);
}
