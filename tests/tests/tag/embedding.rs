use std::os::unix::fs::PermissionsExt;

use saytag_tests::*;

#[test]
fn every_open_format_takes_keywords_and_keeps_its_picture() {
    let card = Card::default();
    for (name, options) in
        [("a.png", "-pix_fmt rgb24"), ("b.webp", "-q 50"), ("c.webp", "-lossless 1"), ("d.tif", "-pix_fmt rgb24")]
    {
        ffmpeg(&format!("-i example/IMG_0001.JPG {options}"), &card.path(name));
    }
    card.copy("e.heic", "tests/fixtures/picture.heic");
    card.copy("f.avif", "tests/fixtures/picture.avif");
    card.photo("g.jpg", TAKEN);
    let photos: Vec<_> = card.snapshot().into_keys().map(|name| card.path(&name)).collect();
    let pictures: Vec<_> = photos.iter().map(|photo| pixels(photo)).collect();

    // The first round adds a packet, and the second replaces it.
    for memo in [BEACH, GARDEN] {
        card.copy("../memo.wav", memo.0);
        card.tag("--embed --memo ../memo.wav");
        for ((photo, picture), metadata) in photos.iter().zip(&pictures).zip(Metadata::of_all(&photos)) {
            assert_eq!(metadata.keywords(), memo.1, "{photo:?}");
            assert_eq!(metadata.list("ExifTool:Warning"), [""; 0], "{photo:?}");
            assert_eq!(metadata.list("XMP-saytag:Transcript"), [""; 0], "{photo:?}");
            assert_eq!(exiv2("Xmp.dc.subject", photo), memo.1.join(", "), "{photo:?}");
            assert!(pixels(photo) == *picture, "{photo:?}");
            if ["d.tif", "g.jpg"].contains(&name(photo)) {
                assert_eq!(metadata.list("IPTC:Keywords"), memo.1);
            }
        }
    }
    let done = card.snapshot();
    card.tag("--embed --memo ../memo.wav").says("7 already done");
    assert!(card.snapshot() == done);
}

#[test]
fn latin_1_iptc_captions_and_the_files_mode_survive() {
    let card = Card::with_one_shot();
    let photo = card.path("IMG_1.JPG");
    let old = ["-iptc:keywords=Köln", "-iptc:caption-abstract=Café am Rhein", "-exif:imagedescription=By the river"];
    exiftool(&[&old[..], &["-photoshop:iptcdigest=new"]].concat(), &photo);
    std::fs::set_permissions(&photo, PermissionsExt::from_mode(0o640)).unwrap();
    let before = Metadata::of(&photo);
    card.run("settings --program lightroom --embed yes").succeeded();
    card.tag("");
    let after = Metadata::of(&photo);
    assert_eq!([after.keywords(), after.list("IPTC:Keywords")], [["Köln", "beach", "sunset", "ocean"]; 2]);
    assert_eq!(after.changes_since(&before), [""; 0]);
    assert_eq!(after.list("Photoshop:IPTCDigest"), after.list("File:CurrentIPTCDigest"));
    assert_eq!(photo.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_second_picture_after_the_first_is_still_found_through_the_index() {
    let card = Card::with_one_shot();
    let (main, preview) = (card.read("IMG_1.JPG"), std::fs::read(project("example/IMG_0002.JPG")).unwrap());
    // The index stands before JFIF and Exif, so that the new XMP comes between it and the preview.
    let size = main.len() as u32 + 66;
    let entries =
        [0x2003_0000, size, 0, 0, 0x0001_0001, preview.len() as u32, size - 10, 0].map(u32::to_be_bytes).concat();
    let index =
        [&b"\xFF\xE2\0\x40MPF\0MM\0*\0\0\0\x08\0\x01\xB0\x02\0\x07\0\0\0\x20\0\0\0\x1A\0\0\0\0"[..], &entries].concat();
    card.write("IMG_1.JPG", [&main[..2], &index, &main[2..], &preview].concat());
    let before = Metadata::of(&card.path("IMG_1.JPG")).list("MPImage2:PreviewImage");
    card.tag("--embed");
    let after = Metadata::of(&card.path("IMG_1.JPG"));
    assert_eq!(after.keywords(), BEACH.1);
    assert!(before[0].starts_with("base64:/9j/") && after.list("MPImage2:PreviewImage") == before);
}
