use saytag_tests::*;

#[test]
fn a_correction_reaches_the_files_and_the_profile_and_outlasts_the_next_run() {
    let card = Card::with_one_shot();
    exiftool(&["-iptc:keywords=old"], &card.path("IMG_1.JPG"));
    card.tag("--embed");
    let run =
        card.run("correct IMG_1.JPG --embed --remove SUNSET --remove old --add beach --add 'Music|AC/DC'").succeeded();
    assert_eq!(run.output, "IMG_1.JPG: beach, ocean, AC/DC\n");
    assert_eq!(card.tag("--embed --redo").tags("IMG_1.JPG"), ["beach", "ocean"]);
    let [sidecar, photo] = ["IMG_1.xmp", "IMG_1.JPG"].map(|file| Metadata::of(&card.path(file)));
    assert_eq!([sidecar.keywords(), photo.keywords(), photo.list("IPTC:Keywords")], [["beach", "ocean", "AC/DC"]; 3]);
    assert_eq!(sidecar.list("XMP-digiKam:TagsList"), ["beach", "ocean", "Music/AC\\DC"]);
    assert_eq!(sidecar.list("XMP-saytag:Confirmed"), ["beach", "AC/DC"]);
    assert_eq!(card.profile(), ["AC/DC 1", "beach 1", "ocean 1"]);
}

#[test]
fn a_corrected_name_is_right_the_next_time_that_it_is_misheard() {
    let card = Card::default();
    for (stem, taken) in [("a", TAKEN), ("b", "2026:06:02 10:00:00")] {
        card.photo(&format!("{stem}.jpg"), taken);
        card.copy(&format!("{stem}.opus"), "tests/fixtures/unlisted-word.opus");
    }
    card.run("tag a.jpg").succeeded();
    card.run("correct a.jpg --remove Hollingsworth --add 'Ines Holinswerth'").succeeded();
    assert_eq!(card.run("tag --json b.jpg").tags("b.jpg"), ["forest", "Ines Holinswerth", "river"]);
}

#[test]
fn another_idea_or_a_tag_that_rhymes_with_a_verb_is_no_mishearing() {
    let card = Card::with_one_shot();
    card.tag("");
    card.run("correct IMG_1.JPG --remove beach --add Portugal").succeeded();
    card.photo("a.jpg", TAKEN);
    card.copy("a.opus", "tests/fixtures/sentence.opus");
    card.run("tag a.jpg").succeeded();
    card.run("correct a.jpg --add wedding").succeeded();
    assert!(!card.run("profile export").output.contains("misheard"));
}

#[test]
fn a_photo_without_a_memo_can_be_corrected_and_a_missing_one_stops_nothing() {
    let card = Card::default();
    card.photo("a.jpg", TAKEN);
    let run = card.run("correct missing.jpg a.jpg --add 'R&D'").failed();
    assert_eq!(run.says("missing.jpg: there is no such file").output, "a.jpg: R&D\n");
    card.run("correct a.jpg --add 'Places|Rome' --add jane").succeeded();
    assert_eq!(card.run("correct a.jpg --remove 'Places|Rome' --remove jane --add Jane").output, "a.jpg: R&D, Jane\n");
    assert_eq!(card.run("correct a.jpg").status, Some(2));
}
