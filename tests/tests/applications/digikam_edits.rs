//! digiKam and saytag change the same sidecar in turn.

use saytag_tests::{Card, Metadata};

use crate::drivers::digikam::{self, Digikam};
use crate::fixtures::select_program;

const PHOTO: &str = "IMG_1.JPG";
const SIDECAR: &str = "IMG_1.JPG.xmp";

#[test]
fn tags_removed_in_digikam_or_by_correct_stay_removed() {
    let card = Card::with_one_shot();
    select_program(&card, "digikam");
    card.tag("");
    let application = Digikam::import_card(&card, "sunset");
    application.select_and_rate(&card, SIDECAR, 4);
    application.toggle_tag(&card, SIDECAR);
    drop(application);
    assert_eq!(card.tag("").tags(PHOTO), ["beach", "ocean"]);

    // digiKam has written six keyword lists, and reads the first one that is not empty.
    card.run("correct IMG_1.JPG --remove beach --remove ocean").succeeded();
    let catalog = digikam::read_card(&card);
    assert_eq!(catalog.get_tags(PHOTO), [""; 0]);
    assert_eq!(catalog.get_values(PHOTO, "rating"), ["4"]);
}

#[test]
fn tags_are_restored_after_rewrite_by_digikam_that_never_loaded_them() {
    let card = Card::with_one_shot();
    select_program(&card, "digikam");
    let application = Digikam::import_card(&card, "holiday");
    application.select_and_rate(&card, SIDECAR, 4);
    card.tag("");
    application.toggle_tag(&card, SIDECAR);
    drop(application);
    assert_eq!(Metadata::of(&card.path(SIDECAR)).keywords(), ["holiday"]);

    card.tag("");
    let catalog = digikam::read_card(&card);
    assert_eq!(catalog.get_tags(PHOTO), ["beach", "holiday", "ocean", "sunset"]);
    assert_eq!(catalog.get_values(PHOTO, "rating"), ["4"]);
}
