use saytag_tests::*;

const EDITED: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmlns:darktable="http://darktable.sf.net/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
    xmp:Rating="4" xmp:Label="Red" tiff:Software="an editor" darktable:history_end="1">
   <dc:description><rdf:Alt><rdf:li xml:lang="de">Am Meer</rdf:li></rdf:Alt></dc:description>
   <dc:subject><rdf:Bag><rdf:li>BEACH</rdf:li><rdf:li>holiday</rdf:li></rdf:Bag></dc:subject>
   <darktable:history><rdf:Seq><rdf:li darktable:operation="exposure" darktable:params="00ff"/></rdf:Seq></darktable:history>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"#;

#[test]
fn the_tags_reach_all_three_lists_and_the_photo_is_untouched() {
    let card = Card::with_one_shot();
    let photo = card.read("IMG_1.JPG");
    card.tag("");
    let metadata = Metadata::of(&card.path("IMG_1.xmp"));
    for list in ["XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList", "XMP-saytag:Written"] {
        assert_eq!(metadata.list(list), BEACH.1, "{list}");
    }
    for key in ["Xmp.dc.subject", "Xmp.lr.hierarchicalSubject", "Xmp.digiKam.TagsList"] {
        assert_eq!(exiv2(key, &card.path("IMG_1.xmp")), BEACH.1.join(", "));
    }
    assert_eq!(card.read("IMG_1.JPG"), photo);
}

#[test]
fn every_sidecar_is_updated_and_keeps_all_else_and_the_users_spelling() {
    let card = Card::with_one_shot();
    let sidecars = ["IMG_1.JPG.xmp", "img_1.XMP"];
    sidecars.iter().for_each(|sidecar| card.write(sidecar, EDITED));
    let before = Metadata::of(&card.path(sidecars[0]));
    card.tag("");
    assert_eq!(card.sidecars(), sidecars);
    for after in Metadata::of_all(sidecars.map(|sidecar| card.path(sidecar))) {
        assert_eq!(after.keywords(), ["BEACH", "holiday", "sunset", "ocean"]);
        assert_eq!(after.changes_since(&before), [""; 0]);
    }
}

#[test]
fn keywords_inside_the_photo_join_the_new_sidecar_each_as_one() {
    let card = Card::with_one_shot();
    let old = ["-xmp:subject=Smith, Jane", "-xmp:subject=AC/DC", "-xmp:subject=Rome", "-xmp:subject=Zu\u{308}rich"];
    let more = ["-hierarchicalsubject=Places|Italy|Rome", "-iptc:keywords=R&D", "-iptc:keywords=ZÜRICH"];
    exiftool(&[&old[..], &more].concat(), &card.path("IMG_1.JPG"));
    card.tag("");
    let metadata = Metadata::of(&card.path("IMG_1.xmp"));
    let with_ours = |old: [&'static str; 5]| [&old[..], &BEACH.1].concat();
    assert_eq!(metadata.keywords(), with_ours(["Smith, Jane", "AC/DC", "Rome", "Zu\u{308}rich", "R&D"]));
    assert_eq!(
        metadata.list("XMP-lr:HierarchicalSubject"),
        with_ours(["Places|Italy|Rome", "Smith, Jane", "AC/DC", "Zu\u{308}rich", "R&D"])
    );
    assert_eq!(
        metadata.list("XMP-digiKam:TagsList"),
        with_ours(["Places/Italy/Rome", "Smith, Jane", "AC\\DC", "Zu\u{308}rich", "R&D"])
    );
}

#[test]
fn a_tag_that_the_user_deletes_stays_deleted_even_with_a_new_store() {
    let card = Card::with_one_shot();
    card.tag("--embed");
    exiftool(&["-xmp:subject-=sunset"], &card.path("IMG_1.xmp"));
    for _ in 0..2 {
        assert_eq!(card.tag("--embed").tags("IMG_1.JPG"), ["beach", "ocean"]);
        std::fs::remove_dir_all(card.home()).unwrap();
    }
    let [sidecar, photo] = ["IMG_1.xmp", "IMG_1.JPG"].map(|file| Metadata::of(&card.path(file)));
    for list in
        [sidecar.keywords(), sidecar.list("XMP-digiKam:TagsList"), photo.keywords(), photo.list("IPTC:Keywords")]
    {
        assert_eq!(list, ["beach", "ocean"]);
    }
    assert_eq!(sidecar.list("XMP-saytag:Removed"), ["sunset"]);
}

#[test]
fn a_new_memo_replaces_the_tags_of_the_old_one() {
    let card = Card::with_one_shot();
    card.write("IMG_1.xmp", EDITED);
    card.tag("");
    card.copy("IMG_1.WAV", SNOW.0);
    card.tag("");
    assert_eq!(Metadata::of(&card.path("IMG_1.xmp")).keywords(), [&["BEACH", "holiday"][..], &SNOW.1].concat());
}

#[test]
fn the_program_setting_picks_the_sidecars_name_and_the_advice() {
    for (program, sidecar, advice) in [
        ("lightroom", "IMG_1.xmp", "Lightroom will miss the keywords of 1 photo"),
        ("photo-mechanic", "IMG_1.xmp", "Rescan"),
        ("darktable", "IMG_1.JPG.xmp", "look for updated XMP files"),
        ("digiKam", "IMG_1.JPG.xmp", "Reread Metadata"),
        ("immich", "IMG_1.xmp", "Sidecar metadata"),
    ] {
        let card = Card::with_one_shot();
        card.run(&format!("settings --program {program}")).succeeded();
        card.tag("").says(advice);
        assert_eq!(card.sidecars(), [sidecar]);
    }
}

#[test]
fn a_ledger_of_format_1_still_tells_which_tags_are_ours() {
    let card = Card::with_one_shot();
    card.copy("IMG_1.xmp", "tests/fixtures/sidecar-v1.xmp");
    exiftool(&["-xmp:subject-=beach"], &card.path("IMG_1.xmp"));
    assert_eq!(card.tag("").tags("IMG_1.JPG"), ["sunset", "ocean"]);
}

#[test]
fn a_second_memo_adds_its_tags_and_they_stay_when_it_is_out_of_view() {
    let card = Card::with_one_shot();
    card.tag("");
    card.tag(&format!("--memo {}", project(SNOW.0).display()));
    card.tag("").says("1 already done");
    assert_eq!(Metadata::of(&card.path("IMG_1.xmp")).keywords(), [BEACH.1, SNOW.1].concat());
}

#[test]
fn a_tag_that_the_user_puts_back_returns_to_every_file() {
    let card = Card::with_one_shot();
    card.tag("--embed");
    for edit in ["-xmp:subject-=sunset", "-xmp:subject+=sunset"] {
        exiftool(&[edit], &card.path("IMG_1.JPG"));
        card.tag("--embed");
    }
    for file in Metadata::of_all(["IMG_1.xmp", "IMG_1.JPG"].map(|name| card.path(name))) {
        assert_eq!([file.keywords(), file.list("XMP-digiKam:TagsList")], [["beach", "ocean", "sunset"]; 2]);
    }
}
