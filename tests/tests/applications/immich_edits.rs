//! The replay of Immich and saytag change the same sidecar in turn.

use saytag_tests::{Card, Metadata};

use crate::drivers::immich;
use crate::fixtures::select_program;

const PHOTO: &str = "IMG_1.JPG";

fn create_tagged_card() -> Card {
    let card = Card::with_one_shot();
    select_program(&card, "immich");
    card.tag("");
    card
}

/// Asserts that Immich and the lists that it does not write have the `expected` tags, given in alphabetical order.
#[track_caller]
fn assert_all_lists_equal(card: &Card, expected: &[&str]) {
    assert_eq!(immich::read_card(card).get_tags(PHOTO), expected);
    let sidecar = Metadata::of(&card.path("IMG_1.xmp"));
    for list in ["XMP-dc:Subject", "XMP-lr:HierarchicalSubject"] {
        let mut tags = sidecar.list(list);
        tags.sort();
        assert_eq!(tags, expected, "{list}");
    }
}

#[test]
fn tags_removed_and_added_in_immich_reach_all_lists() {
    let card = create_tagged_card();
    immich::write_tags(&card, PHOTO, &["beach", "ocean", "holiday"]);
    assert_eq!(card.tag("").tags(PHOTO), ["beach", "ocean"]);
    assert_all_lists_equal(&card, &["beach", "holiday", "ocean"]);

    // The user puts the removed tag back, and removes the one that saytag did not write.
    immich::write_tags(&card, PHOTO, &["beach", "ocean", "sunset"]);
    assert_eq!(card.tag("").tags(PHOTO), ["beach", "sunset", "ocean"]);
    assert_all_lists_equal(&card, &["beach", "ocean", "sunset"]);
}

#[test]
fn last_tag_removed_in_immich_stays_removed() {
    let card = create_tagged_card();
    immich::write_tags(&card, PHOTO, &["beach"]);
    assert_eq!(card.tag("").tags(PHOTO), ["beach"]);
    immich::write_tags(&card, PHOTO, &[]);
    assert_eq!(card.tag("").tags(PHOTO), [""; 0]);
    assert_all_lists_equal(&card, &[]);
}

#[test]
fn tags_are_restored_after_rewrite_by_immich_that_never_loaded_them() {
    let card = create_tagged_card();
    immich::write_tags(&card, PHOTO, &["holiday"]);
    card.tag("");
    assert_all_lists_equal(&card, &["beach", "holiday", "ocean", "sunset"]);
}
