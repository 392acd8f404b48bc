//! Embedding beside the other structures of a photo file.

use crate::*;

fn find_bytes(bytes: &[u8], pattern: &[u8]) -> usize {
    bytes.windows(pattern.len()).rposition(|window| window == pattern).unwrap()
}

#[test]
fn samsung_trailer_still_points_at_the_video() {
    let card = Card::default();
    let mut bytes = std::fs::read(project("tests/fixtures/picture.heic")).unwrap();
    let video = b"\0\0\0\x10ftypmp42\0\0\0\0";
    let video_offset = bytes.len() as u32 + 8;
    bytes.extend([&24_u32.to_be_bytes()[..], b"mpvd", video].concat());
    let record_name = b"\0\0\x30\x0a\x10\0\0\0MotionPhoto_Datampv2";
    let record = [&record_name[..], &video_offset.to_be_bytes(), &16_u32.to_be_bytes()].concat();
    let directory = b"SEFHk\0\0\0\x01\0\0\0\0\0\x30\x0a\x24\0\0\0\x24\0\0\0\x18\0\0\0SEFT";
    bytes.extend([&76_u32.to_be_bytes()[..], b"sefd", &record, directory].concat());
    card.write("a.heic", bytes);

    card.run("correct a.heic --embed --add dog").succeeded();
    let bytes = card.read("a.heic");
    let pointer = u32::from_be_bytes(*bytes[find_bytes(&bytes, b"mpv2") + 4..].first_chunk().unwrap());
    assert!(pointer > video_offset);
    assert_eq!(&bytes[pointer as usize..][..video.len()], video);
}

#[test]
fn maker_note_still_points_at_the_preview_after_the_image() {
    const EXIF_SEGMENT_BYTES: u32 = 108;
    const EXIF_BASE: u32 = 12;
    let card = Card::default();
    ffmpeg("-i example/IMG_0001.JPG", &card.path("../main.jpg"));
    let main = card.read("../main.jpg");
    let preview = std::fs::read(project("example/IMG_0002.JPG")).unwrap();
    let encode_entry = |tag: u16, kind: u16, count: u32, value: u32| {
        [&tag.to_be_bytes()[..], &kind.to_be_bytes(), &count.to_be_bytes(), &value.to_be_bytes()].concat()
    };
    // Exif with the make "Minolta", whose maker note has the preview's offset and length.
    let exif = [
        &b"\xFF\xE1\0\x6AExif\0\0MM\0*\0\0\0\x08\0\x02"[..],
        &encode_entry(0x010F, 2, 8, 38),
        &encode_entry(0x8769, 4, 1, 46),
        b"\0\0\0\0Minolta\0\0\x01",
        &encode_entry(0x927C, 7, 34, 64),
        b"\0\0\0\0\0\x02",
        &encode_entry(0x0088, 4, 1, main.len() as u32 + EXIF_SEGMENT_BYTES - EXIF_BASE),
        &encode_entry(0x0089, 4, 1, preview.len() as u32),
        &[0; 8],
    ];
    card.write("a.JPG", [&main[..2], &exif.concat(), &main[2..], &preview].concat());
    let read_pointer_target = || {
        let bytes = card.read("a.JPG");
        let entry = find_bytes(&bytes[..EXIF_SEGMENT_BYTES as usize], b"\0\x88\0\x04");
        let pointer = u32::from_be_bytes(*bytes[entry + 8..].first_chunk().unwrap());
        bytes[(EXIF_BASE + pointer) as usize..].to_vec()
    };
    assert!(read_pointer_target() == preview);

    card.run("correct a.JPG --embed --add dog").succeeded();
    assert_keywords(&card, "a.JPG", &["dog"]);
    assert!(read_pointer_target() == preview);
}

#[test]
fn windows_and_digikam_keyword_lists_are_carried_over_and_cleaned() {
    let card = create_card_with_photo();
    ffmpeg("-i example/IMG_0001.JPG", &card.path("b.png"));
    exiftool(&["-exif:xpkeywords=Grandma;Picnic"], &card.path("b.png"));
    let categories = "<Categories><Category Assigned=\"1\">Picnic</Category></Categories>";
    let lists = [
        "-exif:xpkeywords=Grandma;Picnic",
        "-xmp:lastkeywordxmp=Events/Picnic",
        "-xmp:catalogsets=Events|Picnic",
        &format!("-xmp-acdsee:categories={categories}"),
    ];
    exiftool(&lists, &card.path("a.JPG"));
    card.run("correct a.JPG b.png --embed --add dog").succeeded();
    assert_eq!(read_list(&card, "a.xmp", "XMP-dc:Subject"), ["Grandma", "Picnic", "dog"]);
    assert_eq!(read_list(&card, "a.xmp", "XMP-digiKam:TagsList"), ["Events/Picnic", "Grandma", "dog"]);

    card.run("correct a.JPG b.png --remove picnic").succeeded();
    for photo in ["a.JPG", "b.png"] {
        assert!(!contains_text(&card, photo, "picnic"), "{photo}");
        assert_eq!(read_list(&card, photo, "IFD0:XPKeywords"), ["Grandma"]);
    }
    // FFmpeg verifies the checksum of the PNG's Exif chunk.
    ffmpeg(&format!("-err_detect crccheck+explode -i {}", card.path("b.png").display()), &card.path("../copy.png"));
}

#[test]
fn keyword_over_64_bytes_is_whole_in_xmp_and_absent_from_iptc() {
    let card = create_card_with_photo();
    let long_keyword = "ü".repeat(33);
    card.run(&format!("correct a.JPG --embed --add dog --add {long_keyword}")).succeeded();
    assert_keywords(&card, "a.JPG", &["dog", &long_keyword]);
    assert_eq!(read_list(&card, "a.JPG", "IPTC:Keywords"), ["dog"]);
}

#[test]
fn removed_keyword_leaves_extended_xmp_and_png_text_chunks() {
    let card = create_card_with_photo();
    // A list that outgrows the first segment moves to the extension.
    let padding: Vec<String> =
        (0..3).map(|index| format!("-xmp-acdsee:keywords={index}{}", "x".repeat(30_000))).collect();
    let mut arguments: Vec<&str> = padding.iter().map(String::as_str).collect();
    arguments.push("-xmp-acdsee:keywords=Jacob Miller");
    exiftool(&arguments, &card.path("a.JPG"));
    assert!(contains_text(&card, "a.JPG", "HasExtendedXMP"));
    ffmpeg("-i example/IMG_0001.JPG", &card.path("b.png"));
    exiftool(&["-iptc:keywords=Jacob Miller", "-iptc:keywords=pier", "-iptc:city=Kiel"], &card.path("b.png"));

    card.run("correct a.JPG b.png --embed --remove 'Jacob Miller' --add dog").succeeded();
    assert!(!contains_text(&card, "a.JPG", "miller"));
    let [jpeg, png] = ["a.JPG", "b.png"].map(|photo| Metadata::of(&card.path(photo)));
    assert_eq!(jpeg.list("XMP-acdsee:Keywords").len(), 3);
    assert_eq!([png.list("IPTC:Keywords"), png.list("IPTC:City")], [["pier"], ["Kiel"]]);
    assert_eq!([jpeg.list("ExifTool:Warning"), png.list("ExifTool:Warning")], [[""; 0]; 2]);
}

#[test]
fn new_sidecar_has_the_metadata_of_bigtiff_and_minolta_files() {
    let card = Card::default();
    let big_tiff = b"II+\0\x08\0\0\0\x10\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x3b\x01\x02\0\x06\0\0\0\0\0\0\0Green\0\0\0";
    card.write("a.tif", [&big_tiff[..], &[0; 8]].concat());
    let tiff = b"MM\0*\0\0\0\x08\0\x01\x01\x3b\0\x02\0\0\0\x06\0\0\0\x1a\0\0\0\0Green\0";
    card.write("b.mrw", [&b"\0MRM\0\0\0\x28\0TTW\0\0\0\x20"[..], tiff].concat());
    card.run("correct a.tif b.mrw --add dog").succeeded();
    for sidecar in ["a.xmp", "b.xmp"] {
        assert_eq!(read_list(&card, sidecar, "XMP-dc:Creator"), ["Green"]);
    }
}
