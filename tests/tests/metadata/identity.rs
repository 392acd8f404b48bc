//! A shot is known by what it is, not by its file name or its clock.

use crate::*;

#[test]
fn new_shot_under_an_old_name_inherits_nothing() {
    for keeps_store in [true, false] {
        let card = Card::with_one_shot();
        exiftool(&["-xmp:rating=5"], &card.path("IMG_1.JPG"));
        card.tag("");
        card.run("correct IMG_1.JPG --add Rome --remove flower").succeeded();
        let old_sidecar = card.read("IMG_1.xmp");
        if !keeps_store {
            std::fs::remove_dir_all(card.home()).unwrap();
        }
        card.copy("IMG_1.JPG", "example/IMG_0002.JPG");
        card.copy("IMG_1.WAV", GARDEN.0);
        card.tag("").says("was written for an earlier photo of that name");
        assert_keywords(&card, "IMG_1.xmp", &GARDEN.1);
        assert_eq!(read_list(&card, "IMG_1.xmp", "XMP-xmp:Rating"), [""; 0]);
        assert!(card.read("IMG_1.xmp.replaced-1") == old_sidecar);
    }
}

#[test]
fn memo_that_arrives_before_the_photo_that_reuses_a_name_reaches_it() {
    let card = Card::with_one_shot();
    card.tag("");
    card.copy("IMG_1.WAV", GARDEN.0);
    card.tag("");
    card.copy("IMG_1.JPG", "example/IMG_0002.JPG");
    card.tag("");
    assert_keywords(&card, "IMG_1.xmp", &GARDEN.1);
    assert_eq!(card.profile(), ["butterfly 1", "flower 1", "garden 1"]);
}

#[test]
fn sidecar_copied_from_another_photo_is_kept() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --add dog").succeeded();
    card.copy("b.JPG", "example/IMG_0002.JPG");
    card.write("b.xmp", card.read("a.xmp"));
    card.run("correct b.JPG --add cat").succeeded();
    assert_keywords(&card, "b.xmp", &["dog", "cat"]);
}

#[test]
fn shot_with_a_corrected_capture_time_counts_once() {
    let card = Card::with_one_shot();
    card.tag("");
    card.run("correct IMG_1.JPG --add Rome").succeeded();
    let profile = card.profile();
    assert_eq!(profile, ["beach 1", "ocean 1", "Rome 1", "sunset 1"]);
    exiftool(&["-AllDates+=1"], &card.path("IMG_1.JPG"));
    for extension in ["JPG", "WAV", "xmp"] {
        std::fs::rename(card.path(&format!("IMG_1.{extension}")), card.path(&format!("Holiday.{extension}"))).unwrap();
    }
    card.tag("");
    card.run("learn .").succeeded();
    assert_eq!(card.profile(), profile);
}

#[test]
fn new_photo_without_a_memo_does_not_keep_the_old_sidecar() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --add dog").succeeded();
    card.copy("a.JPG", "example/IMG_0002.JPG");
    card.tag("").says("was written for an earlier photo of that name");
    assert_keywords(&card, "a.xmp", &[]);
}

#[test]
fn raw_file_without_located_image_data_keeps_its_sidecar_after_a_clock_correction() {
    let card = Card::default();
    // A TIFF structure whose first directory has a capture time and no strips, as in Sony's ARW.
    let write_raw_file = |capture_time: &str| {
        let header = b"II*\0\x08\0\0\0\x01\0\x03\x90\x02\0\x14\0\0\0\x1a\0\0\0\0\0\0\0";
        card.write("a.ARW", [&header[..], capture_time.as_bytes(), &[0], &[7; 1000]].concat());
    };
    write_raw_file(TAKEN);
    card.copy("a.WAV", BEACH.0);
    card.tag("");
    card.run("correct a.ARW --add dog").succeeded();
    write_raw_file("2026:06:01 11:00:00");
    assert_eq!(card.tag("").tags("a.ARW"), BEACH.1);
    assert_keywords(&card, "a.xmp", &["beach", "sunset", "ocean", "dog"]);
}

#[test]
fn pair_by_time_is_withdrawn_when_later_memos_show_a_wrong_clock() {
    for is_daemon in [false, true] {
        let card = Card::default();
        // The camera is an hour behind, and the first memo fits the last photo by chance.
        for (index, time) in ["10:00:00", "10:20:00", "10:41:00", "11:00:00"].into_iter().enumerate() {
            card.photo(&format!("IMG_{index}.JPG"), &format!("2026:06:01 {time}"));
        }
        card.copy("20260601_110005.wav", BEACH.0);
        let daemon = is_daemon.then(|| card.watch(""));
        card.tag("");
        card.await_keywords("IMG_3.xmp", BEACH);
        card.copy("20260601_112005.wav", GARDEN.0);
        card.copy("20260601_114105.wav", SNOW.0);
        match &daemon {
            Some(daemon) => daemon.await_message("are withdrawn from"),
            None => _ = card.tag("").says("are withdrawn from"),
        }
        assert_keywords(&card, "IMG_3.xmp", &[]);

        drop(daemon);
        card.tag("--clock-offset 1h");
        card.tag("").says("--clock-offset 1h");
        assert_keywords(&card, "IMG_0.xmp", &BEACH.1);
    }
}

#[test]
fn learned_photo_with_a_corrected_capture_time_counts_once() {
    let card = create_card_with_photo();
    exiftool(&["-xmp:subject=pier"], &card.path("a.JPG"));
    card.run("learn .").succeeded();
    exiftool(&["-AllDates+=1"], &card.path("a.JPG"));
    card.run("learn .").succeeded();
    assert_eq!(card.profile(), ["pier 1"]);
}

#[test]
fn renumbered_photos_do_not_get_the_memos_of_their_new_numbers() {
    let card = Card::default();
    for file in ["IMG_0001.JPG", "IMG_0001.WAV", "IMG_0002.JPG", "IMG_0002.WAV"] {
        card.copy(file, format!("example/{file}"));
    }
    card.tag("--embed");
    for extension in ["JPG", "xmp"] {
        std::fs::rename(card.path(&format!("IMG_0002.{extension}")), card.path(&format!("IMG_0001.{extension}")))
            .unwrap();
    }
    let snapshot = card.snapshot();
    card.tag("").says("IMG_0001.WAV: it was recorded for an earlier photo");
    assert!(card.snapshot() == snapshot);

    // Without the records, the preserved name tells.
    exiftool(&["-xmp:preservedfilename=IMG_0002.JPG"], &card.path("IMG_0001.JPG"));
    std::fs::remove_dir_all(card.home()).unwrap();
    card.tag("").says("IMG_0001.WAV: several shots have had its file number");
    assert_keywords(&card, "IMG_0001.JPG", &GARDEN.1);
}
