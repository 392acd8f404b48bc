//! A new sidecar starts from the metadata that applications showed without it.

use crate::*;

#[test]
fn new_sidecar_has_the_photos_xmp_iptc_and_exif_fields() {
    let card = Card::default();
    let photos = [
        ("xmp", ["-xmp:rating=5", "-xmp:description=Low tide", "-xmp:creator=Zoë Hill", "-xmp:rights=© Zoë Hill"]),
        (
            "iptc",
            [
                "-exif:rating=5",
                "-iptc:caption-abstract=Low tide",
                "-iptc:by-line=Zoë Hill",
                "-iptc:copyrightnotice=© Zoë Hill",
            ],
        ),
        (
            "exif",
            [
                "-exif:rating=5",
                "-exif:imagedescription=Low tide",
                "-exif:artist=Zoë Hill",
                "-exif:copyright=© Zoë Hill",
            ],
        ),
    ];
    for (stem, fields) in photos {
        card.photo(&format!("{stem}.JPG"), TAKEN);
        exiftool(&fields, &card.path(&format!("{stem}.JPG")));
    }
    let other_fields =
        ["-xmp:label=Red", "-xmp-crs:exposure2012=1", "-xmp:createdate=2020:01:01 00:00", "-iptc:city=Kiel"];
    exiftool(&other_fields, &card.path("xmp.JPG"));
    card.run("correct xmp.JPG iptc.JPG exif.JPG --add dog").succeeded();

    for sidecar in Metadata::of_all(photos.map(|(stem, _)| card.path(&format!("{stem}.xmp")))) {
        let fields = ["XMP-xmp:Rating", "XMP-dc:Description", "XMP-dc:Creator", "XMP-dc:Rights"];
        assert_eq!(fields.map(|name| sidecar.list(name)), [["5"], ["Low tide"], ["Zoë Hill"], ["© Zoë Hill"]]);
    }
    let sidecar = Metadata::of(&card.path("xmp.xmp"));
    assert_eq!([sidecar.list("XMP-xmp:Label"), sidecar.list("XMP-photoshop:City")], [["Red"], ["Kiel"]]);
    assert_eq!([sidecar.list("XMP-crs:Exposure2012"), sidecar.list("XMP-xmp:CreateDate")], [[""; 0]; 2]);
}

#[test]
fn new_long_sidecar_has_the_fields_of_the_short_one() {
    let card = create_card_with_photo();
    exiftool(&["-xmp:rating=1", "-exif:artist=Ada Green"], &card.path("a.JPG"));
    exiftool(&["-xmp:rating=4", "-xmp:gpslatitude=54.3", "-xmp:title=Pier"], &card.path("a.xmp"));
    card.run("settings --program darktable").succeeded();
    card.run("correct a.JPG --add dog").succeeded();
    let sidecar = Metadata::of(&card.path("a.JPG.xmp"));
    let fields = ["XMP-xmp:Rating", "XMP-exif:GPSLatitude", "XMP-dc:Title", "XMP-dc:Creator"];
    assert_eq!(fields.map(|name| sidecar.list(name)), [["4"], ["54.3"], ["Pier"], ["Ada Green"]]);
}

#[test]
fn keywords_only_sidecar_of_format_1_gains_the_photos_fields() {
    let card = create_card_with_photo();
    exiftool(&["-xmp:rating=5"], &card.path("a.JPG"));
    card.copy("a.xmp", "tests/fixtures/sidecar-v1.xmp");
    card.run("correct a.JPG --add dog").succeeded();
    assert_eq!(read_list(&card, "a.xmp", "XMP-xmp:Rating"), ["5"]);
    assert_eq!(read_list(&card, "a.xmp", "XMP-saytag:Written"), BEACH.1);
}

#[test]
fn advice_saves_the_catalog_before_it_is_replaced() {
    let card = Card::with_one_shot();
    card.run("settings --program lightroom").succeeded();
    card.tag("").says("first Metadata > Save Metadata to Files, then run saytag again");
}

#[test]
fn spoken_word_takes_the_accents_of_an_existing_keyword() {
    let card = Card::with_one_shot();
    exiftool(&["-xmp:subject=océan"], &card.path("IMG_1.JPG"));
    assert_eq!(card.tag("").tags("IMG_1.JPG"), ["beach", "sunset", "océan"]);
    assert_keywords(&card, "IMG_1.xmp", &["beach", "sunset", "océan"]);
    card.run("correct IMG_1.JPG --remove océan").succeeded();
    card.tag("");
    assert_keywords(&card, "IMG_1.xmp", &["beach", "sunset"]);
}

#[test]
fn duplicate_gets_saytags_keywords_and_keeps_its_own_apart() {
    let card = create_card_with_photo();
    card.photo("a_03.JPG", "2026:06:01 11:00:00");
    for (sidecar, keyword) in [("a.JPG.xmp", "colour"), ("a_02.JPG.xmp", "mono"), ("a_03.JPG.xmp", "other")] {
        exiftool(&[&format!("-xmp:subject={keyword}")], &card.path(sidecar));
    }
    let other_photos_sidecar = card.read("a_03.JPG.xmp");
    card.run("correct a.JPG --add dog").succeeded();
    assert_keywords(&card, "a.JPG.xmp", &["colour", "dog"]);
    assert_keywords(&card, "a_02.JPG.xmp", &["mono", "dog"]);
    assert!(card.read("a_03.JPG.xmp") == other_photos_sidecar);
}
