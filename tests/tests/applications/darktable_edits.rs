//! darktable and saytag change the same sidecars in turn.

use saytag_tests::{Card, GARDEN, Metadata, TAKEN, is_on_disk};

use crate::drivers::darktable::{self, Darktable};
use crate::drivers::immich;
use crate::fixtures::{fetch_review_page, select_program};

const PHOTO: &str = "IMG_1.JPG";
const DUPLICATE: &str = "IMG_1.JPG#1";

fn create_card_without_memo() -> Card {
    let card = Card::default();
    card.photo(PHOTO, TAKEN);
    select_program(&card, "darktable");
    card
}

#[test]
fn tags_are_restored_after_rewrite_by_darktable_that_never_loaded_them() {
    let card = Card::with_one_shot();
    select_program(&card, "darktable");
    let mut darktable = Darktable::import_card(&card);
    card.tag("");

    // darktable drops the tags again with every change, until it reads the sidecar.
    for rating in [4, 5] {
        darktable.set_rating(PHOTO, rating);
        assert_eq!(Metadata::of(&card.path("IMG_1.JPG.xmp")).keywords(), [""; 0]);
        assert_eq!(card.tag("").tags(PHOTO), ["beach", "sunset", "ocean"]);
    }

    assert_eq!(fetch_review_page(&card)["doubtful"], 1);
    let catalog = Darktable::import_card(&card).read_catalog();
    assert_eq!(catalog.get_tags(PHOTO), ["beach", "ocean", "sunset"]);
    assert_eq!(catalog.get_values(PHOTO, "rating"), ["5"]);
}

#[test]
fn roster_name_is_only_offered_in_review_after_rewrite_by_darktable_that_never_loaded_it() {
    let card = create_card_without_memo();
    card.copy("IMG_1.opus", "tests/fixtures/game.opus");
    card.write("roster.csv", "number,name,team\n7,Mia Lindqvist,Red\n");
    card.run("learn roster.csv").succeeded();
    let mut darktable = Darktable::import_card(&card);
    assert_eq!(card.tag("").tags(PHOTO)[..2], ["football", "Mia Lindqvist"]);
    darktable.set_rating(PHOTO, 4);
    card.tag("");

    let page = fetch_review_page(&card);
    assert_eq!(page["doubtful"], 1);
    let chips = page["cards"][0]["chips"].as_array().unwrap();
    let name_chip = chips.iter().find(|chip| chip["tag"] == "Mia Lindqvist").expect("review offers the name");
    assert_eq!(name_chip["state"], "unwritten");
    for catalog in [immich::read_card(&card), Darktable::import_card(&card).read_catalog()] {
        let tags = catalog.get_tags(PHOTO);
        assert!(tags.contains(&"football") && !tags.contains(&"Mia Lindqvist"), "{tags:?}");
    }
}

#[test]
fn tags_detached_in_darktable_stay_removed() {
    let card = Card::with_one_shot();
    card.shot("IMG_2", "2026:06:02 10:00:00", GARDEN);
    select_program(&card, "darktable");
    card.tag("");
    let mut darktable = Darktable::import_card(&card);
    darktable.detach_tag(PHOTO, "sunset");
    darktable.attach_tag(PHOTO, "holiday");
    // No remaining tag of this photo proves that darktable had loaded the sidecar.
    for tag in GARDEN.1 {
        darktable.detach_tag("IMG_2.JPG", tag);
    }

    let run = card.tag("");
    assert_eq!(run.tags(PHOTO), ["beach", "ocean"]);
    assert_eq!(run.tags("IMG_2.JPG"), [""; 0]);
    for catalog in [immich::read_card(&card), Darktable::import_card(&card).read_catalog()] {
        assert_eq!(catalog.get_tags(PHOTO), ["beach", "holiday", "ocean"]);
        assert_eq!(catalog.get_tags("IMG_2.JPG"), [""; 0]);
    }
}

#[test]
fn tag_detached_after_darktable_reloaded_the_sidecar_stays_removed() {
    let card = Card::with_one_shot();
    select_program(&card, "darktable");
    let mut darktable = Darktable::import_card(&card);
    card.tag("");
    darktable.import_photo(PHOTO);
    darktable.detach_tag(PHOTO, "sunset");

    assert_eq!(card.tag("").tags(PHOTO), ["beach", "ocean"]);
    darktable.import_photo(PHOTO);
    assert_eq!(darktable.read_catalog().get_tags(PHOTO), ["beach", "ocean"]);
}

#[test]
fn duplicate_gets_new_tag_and_keeps_its_rating() {
    let card = create_card_without_memo();
    Darktable::import_card(&card).create_duplicate(PHOTO, 3);
    card.run("correct IMG_1.JPG --add harbor").succeeded();

    let catalog = Darktable::import_card(&card).read_catalog();
    assert_eq!(catalog.list_photos(), [PHOTO, DUPLICATE]);
    for (version, rating) in [(PHOTO, "1"), (DUPLICATE, "3")] {
        assert_eq!(catalog.get_tags(version), ["harbor"], "{version}");
        assert_eq!(catalog.get_values(version, "rating"), [rating], "{version}");
    }
}

#[test]
fn removed_name_is_in_no_duplicate_and_no_export() {
    let card = create_card_without_memo();
    card.run("correct IMG_1.JPG --add harbor --add 'Ines Varga'").succeeded();
    Darktable::import_card(&card).create_duplicate(PHOTO, 3);
    card.run("correct IMG_1.JPG --remove 'Ines Varga'").succeeded();

    // An export includes the properties of the sidecar that darktable does not know.
    let output_directory = darktable::export_card(&card);
    assert_eq!(Metadata::of(&output_directory.path().join("IMG_1.jpg")).keywords(), ["harbor"]);
    assert!(!is_on_disk(output_directory.path(), "Varga"), "an export contains the name");
    assert!(!is_on_disk(&card.path(""), "Varga"), "a sidecar contains the name");
}
