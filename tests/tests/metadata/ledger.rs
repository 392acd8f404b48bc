//! What the ledger and the transcript may leave in a file.

use crate::*;

#[test]
fn removed_name_remains_in_no_photo_or_sidecar() {
    let card = create_card_with_photo();
    for photo in ["b.tif", "c.png", "d.webp"] {
        ffmpeg("-i example/IMG_0001.JPG -pix_fmt rgb24", &card.path(photo));
    }
    card.copy("e.heic", "tests/fixtures/picture.heic");
    let photos = "a.JPG b.tif c.png d.webp e.heic";
    card.run(&format!("correct {photos} --embed --add 'Jacob Miller' --add sunset")).succeeded();
    card.run(&format!("correct {photos} --embed --add dog")).succeeded();
    card.run(&format!("correct {photos} --remove 'jacob miller' --remove sunset")).succeeded();
    for file in card.snapshot().into_keys() {
        assert!(!contains_text(&card, &file, "miller"), "{file}");
        assert_keywords(&card, &file, &["dog"]);
    }
    for photo in photos.split(' ') {
        assert!(!contains_text(&card, photo, "sunset") && !contains_text(&card, photo, "urn:saytag"), "{photo}");
    }
}

#[test]
fn removed_name_leaves_the_transcript_for_good() {
    let card = Card::default();
    card.photo("a.JPG", TAKEN);
    card.copy("a.opus", "tests/fixtures/unlisted-word.opus");
    assert_eq!(card.tag("").tags("a.JPG"), ["forest", "Hollingsworth", "river"]);
    card.run("correct a.JPG --remove hollingsworth").succeeded();
    assert!(!contains_text(&card, "a.xmp", "hollingsworth"));
    assert_eq!(list_chips(&fetch_review_card(&card))[1], "Hollingsworth removed");
    std::fs::remove_dir_all(card.home()).unwrap();
    assert_eq!(card.tag("").tags("a.JPG"), ["forest", "river"]);
    assert_eq!(read_list(&card, "a.xmp", "XMP-saytag:Transcript"), ["forest, …, river."]);
}

#[test]
fn ledger_of_format_1_is_cleaned_at_the_next_write() {
    let card = create_card_with_photo();
    let packet = std::fs::read_to_string(project("tests/fixtures/sidecar-v1.xmp")).unwrap();
    let removed = "<saytag:Removed><rdf:Bag><rdf:li>Jacob Miller</rdf:li></rdf:Bag></saytag:Removed>";
    card.write("a.xmp", packet.replace("<saytag:Transcript>", &format!("{removed}<saytag:Transcript>Miller, ")));
    exiftool(&[&format!("-xmp<={}", card.path("a.xmp").display())], &card.path("a.JPG"));
    assert!(contains_text(&card, "a.JPG", "miller"));

    card.run("correct a.JPG --add dog").succeeded();
    assert!(!contains_text(&card, "a.xmp", "miller") && !contains_text(&card, "a.JPG", "miller"));
    assert!(!contains_text(&card, "a.JPG", "urn:saytag"));
    assert_keywords(&card, "a.JPG", &["beach", "sunset", "ocean", "dog"]);
    let sidecar = Metadata::of(&card.path("a.xmp"));
    assert_eq!(sidecar.list("XMP-saytag:Written"), BEACH.1);
    assert_eq!(sidecar.list("XMP-saytag:Transcript"), ["…, beach, sunset, ocean."]);
}

#[test]
fn embedded_photo_follows_corrections_until_embedding_is_turned_off() {
    let card = Card::with_one_shot();
    card.photo("plain.JPG", "2026:06:01 11:00:00");
    let plain_photo = card.read("plain.JPG");
    card.run("settings --program lightroom").succeeded();
    card.run("tag --embed IMG_1.JPG").succeeded();
    card.run("correct IMG_1.JPG plain.JPG --remove ocean --add dog").succeeded();
    assert_keywords(&card, "IMG_1.JPG", &["beach", "sunset", "dog"]);
    assert!(card.read("plain.JPG") == plain_photo);

    // The store still knows the photo after its sidecar is lost.
    card.remove("IMG_1.xmp");
    card.run("correct IMG_1.JPG --remove dog").succeeded();
    assert_keywords(&card, "IMG_1.JPG", &["beach", "sunset"]);
    assert_eq!(read_list(&card, "IMG_1.xmp", "XMP-saytag:Written"), ["beach", "sunset"]);

    card.run("settings --embed no").succeeded();
    let embedded_photo = card.read("IMG_1.JPG");
    card.run("correct IMG_1.JPG --remove beach --remove ocean").succeeded().says("itself still has a removed keyword");
    assert!(card.read("IMG_1.JPG") == embedded_photo);
    card.tag("--embed");
    assert_keywords(&card, "IMG_1.JPG", &["sunset"]);
}

#[test]
fn darktables_sidecar_has_no_transcript_and_search_still_has_it() {
    let card = Card::default();
    card.photo("a.JPG", TAKEN);
    card.copy("a.opus", "tests/fixtures/sentence.opus");
    card.run("settings --program darktable").succeeded();
    card.tag("");
    card.run("correct a.JPG --remove woman").succeeded();
    assert!(!contains_text(&card, "a.JPG.xmp", "feeding") && !contains_text(&card, "a.JPG.xmp", "woman"));
    assert_eq!(card.run("search --json feeding").succeeded().lines().len(), 1);
}

#[test]
fn pair_by_time_is_marked_in_the_output_and_in_review() {
    let card = create_card_with_photo();
    card.copy("20260601_100008.wav", BEACH.0);
    assert_eq!(card.run("tag a.JPG").succeeded().output, "a.JPG: beach, sunset, ocean  (paired by time)\n");
    assert_eq!(card.tag("").line("a.JPG")["paired_by"], "time");
    let review_card = fetch_review_card(&card);
    assert_eq!(review_card["warnings"][0], "Memo paired by time.");
    assert_eq!(list_chips(&review_card), ["beach doubtful", "sunset doubtful", "ocean doubtful"]);
}

#[test]
fn ledger_of_format_2_keeps_its_decisions() {
    let card = Card::with_one_shot();
    card.copy("IMG_1.xmp", "tests/fixtures/sidecar-v2.xmp");
    assert_eq!(card.tag("").tags("IMG_1.JPG"), ["beach", "sunset"]);
    // The ledger has this name as a hash only.
    rewrite_from_catalog(&card, "IMG_1.xmp", &["beach", "sunset", "Rome", "Jacob Miller"]);
    card.tag("");
    assert_keywords(&card, "IMG_1.xmp", &["beach", "sunset", "Rome"]);
    assert_eq!(read_list(&card, "IMG_1.xmp", "XMP-saytag:Confirmed"), ["Rome"]);
}

#[test]
fn removed_name_does_not_return_as_a_surname() {
    let card = Card::default();
    card.photo("a.JPG", TAKEN);
    card.copy("a.opus", "tests/fixtures/unlisted-word.opus");
    card.write("team.csv", "name\nInes Hollingsworth\n");
    card.run("learn team.csv").succeeded();
    assert_eq!(card.tag("--embed").tags("a.JPG"), ["forest", "Ines Hollingsworth", "river"]);
    card.run("correct a.JPG --remove 'Ines Holingsworth'")
        .succeeded()
        .says("No photo had the keyword Ines Holingsworth");
    card.run("correct a.JPG --remove 'Ines Hollingsworth'").succeeded();
    std::fs::remove_dir_all(card.home()).unwrap();
    assert_eq!(card.tag("").tags("a.JPG"), ["forest", "river"]);
    assert!(!contains_text(&card, "a.JPG", "hollingsworth") && !contains_text(&card, "a.xmp", "hollingsworth"));
}

#[test]
fn settings_of_format_1_do_not_turn_embedding_off() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --embed --add dog --add cat").succeeded();
    card.write("../home/settings.toml", "version = 1\nprogram = \"lightroom\"\nembed = false\ntriage = false\n");
    card.run("correct a.JPG --remove cat").succeeded();
    assert_keywords(&card, "a.JPG", &["dog"]);
    card.run("settings --program other").succeeded();
    card.run("correct a.JPG --add cow").succeeded();
    assert_keywords(&card, "a.JPG", &["dog", "cow"]);
}
