//! An application imports the same photos with and without saytag.

use saytag_tests::{Card, Metadata, TAKEN};

use crate::catalog::{Catalog, remove_commas};
use crate::drivers::darktable::{self, Darktable};
use crate::drivers::{digikam, immich};
use crate::fixtures::{ADDED_TAG, add_tag_to_all, create_described_card, select_program};

fn create_tagged_card(program: &str) -> Card {
    let card = create_described_card();
    add_tag_to_all(&card, program);
    card
}

/// Guards the comparisons against a driver that reads nothing.
#[track_caller]
fn assert_reads_common_fields(baseline: &Catalog) {
    assert_eq!(baseline.get_values("xmp.jpg", "rating"), ["5"]);
    assert_eq!(baseline.get_values("iptc.jpg", "caption"), ["Stalls in Zürich"]);
    assert_eq!(baseline.get_values("exif.jpg", "latitude")[0].parse(), Ok(-33.25));
    assert_eq!(baseline.get_values("lightroom.jpg", "rating"), ["3"]);
    assert_eq!(baseline.get_tags("xmp.jpg"), ["Places|Croatia|Split"]);
}

#[test]
fn darktable_shows_existing_metadata_and_lightroom_edits_after_tagging() {
    let baseline = darktable::read_developed_card(&create_described_card());
    assert_reads_common_fields(&baseline);
    assert_eq!(baseline.get_values("xmp.jpg", "label"), ["green"]);
    assert_eq!(baseline.get_values("exif.jpg", "creator"), ["Mia Lind"]);
    assert_eq!(baseline.get_values("lightroom.jpg", "edit exposure").len(), 1);

    darktable::read_developed_card(&create_tagged_card("darktable")).assert_extends(&baseline, ADDED_TAG);
}

#[test]
fn digikam_shows_existing_metadata_after_tagging() {
    let baseline = digikam::read_card(&create_described_card());
    assert_reads_common_fields(&baseline);
    assert_eq!(baseline.get_values("xmp.jpg", "label"), ["Color Label Green"]);
    assert_eq!(baseline.get_values("iptc.jpg", "rights"), ["Roth Pictures"]);
    assert_eq!(baseline.get_values("digikam.jpg", "face").len(), 1);

    digikam::read_card(&create_tagged_card("digikam")).assert_extends(&baseline, ADDED_TAG);
}

#[test]
fn immich_shows_existing_metadata_after_tagging() {
    let baseline = immich::read_card(&create_described_card());
    assert_reads_common_fields(&baseline);

    // With "darktable", saytag adds the long sidecar name, which Immich prefers to Lightroom's short one.
    for program in ["immich", "darktable"] {
        immich::read_card(&create_tagged_card(program)).assert_extends(&baseline, ADDED_TAG);
    }
}

#[test]
fn darktable_export_keeps_artist_and_copyright_after_tagging() {
    let output_directory = darktable::export_card(&create_tagged_card("darktable"));
    for (photo, artist, copyright) in [("xmp.jpg", "Ada Green", "© Ada Green"), ("exif.jpg", "Mia Lind", "Lind Studio")]
    {
        let exported = Metadata::of(&output_directory.path().join(photo));
        assert_eq!(exported.list("IFD0:Artist"), [artist]);
        assert_eq!(exported.list("IFD0:Copyright"), [copyright]);
        assert!(exported.keywords().contains(&ADDED_TAG.to_owned()), "{photo}: {:?}", exported.keywords());
    }
}

#[test]
fn keyword_with_comma_is_one_tag_in_each_application() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    select_program(&card, "darktable");
    card.run("correct IMG_1.JPG --add 'Smith, Jane'").succeeded();
    assert_eq!(immich::read_card(&card).get_tags("IMG_1.JPG"), ["Smith, Jane"]);
    assert_eq!(digikam::read_card(&card).get_tags("IMG_1.JPG"), ["Smith, Jane"]);
    assert_eq!(read_darktable_tags(&card), ["Smith Jane"]);

    // darktable has rewritten the sidecar on import, in its own spelling. That is no removal and no second keyword.
    card.run("correct IMG_1.JPG --add portrait").succeeded();
    assert_eq!(immich::read_card(&card).get_tags("IMG_1.JPG"), ["Smith, Jane", "portrait"]);
    assert_eq!(read_darktable_tags(&card), ["Smith Jane", "portrait"]);
}

/// The tags of `IMG_1.JPG`, without commas.
fn read_darktable_tags(card: &Card) -> Vec<String> {
    let catalog = Darktable::import_card(card).read_catalog();
    catalog.get_tags("IMG_1.JPG").into_iter().map(remove_commas).collect()
}
