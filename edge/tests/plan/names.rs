//! Pairing by name and by file number.

use saytag::card::{Listing, Shot};

use crate::scene::*;

/// Three shots, 30 seconds apart, and a memo that was recorded just after the last.
fn create_late_memo_scene(photo_pattern: &str, memo: &str) -> Scene {
    let scene = Scene::new();
    for number in 1..=3 {
        scene.add_photo(&photo_pattern.replace('#', &number.to_string()), 30 * number);
    }
    scene.add_memo(memo, Some(94));
    scene
}

#[test]
fn camera_memo_with_renamed_photo_is_paired_by_number() {
    let cases = [
        ("20240615_DSC_000#.JPG", "DSC_0001.WAV"),
        ("DSC_000#_harbour.JPG", "DSC_0001.WAV"),
        ("DSC_000#_20240615.JPG", "DSC_0001.WAV"),
        ("trip-AB1C000#-small.JPG", "AB1C0001.WAV"),
        ("raw/trip_DSC0000#.JPG", "memos/DSC00001.WAV"),
        ("IMG_000#.JPG", "SND_0001.WAV"),
        ("trip_IMG_000#.JPG", "SND_0001.WAV"),
        ("DSCN000#.JPG", "DSCA0001.WAV"),
    ];
    for (photo_pattern, memo) in cases {
        let outcome = create_late_memo_scene(photo_pattern, memo).plan();
        outcome.assert_pairs(&[(memo, &photo_pattern.replace('#', "1"))]);
        assert!(outcome.memos_by_time.is_empty(), "{outcome:?}");
    }
}

#[test]
fn camera_memo_is_paired_by_preserved_name_in_photo_or_sidecar() {
    let scene = create_late_memo_scene("harbour-#.JPG", "DSC_0041.WAV");
    scene.add_memo("DSC_0042.WAV", Some(98));
    let xmp = encode_xmp("xmpMM:PreservedFileName", "DSC_0041.NEF");
    scene.write_file("harbour-1.JPG", encode_jpeg("Camera A", 30, Some(&xmp)), None);
    scene.write_file("harbour-2.xmp", encode_xmp("crs:RawFileName", "dsc_0042.nef"), None);
    scene.plan().assert_pairs(&[("DSC_0041.WAV", "harbour-1.JPG"), ("DSC_0042.WAV", "harbour-2.JPG")]);
}

#[test]
fn memo_named_after_missing_photo_is_not_paired_by_time() {
    let cases = [
        ("harbour-#.JPG", "DSC_0004.WAV"),
        ("harbour-#.JPG", "harbour-4-2.WAV"),
        ("IMG_000#.JPG", "SND_0004.WAV"),
        ("IMG_000#.JPG", "MVI_0002.WAV"),
        ("20240615_DSC_000#.JPG", "20240615_DSC_0004.WAV"),
        ("IMG_#.JPG", "IMG_1-3.WAV"),
        ("DSC_000#.JPG", "PHONE_20240615_100135_5f3e9a1c.webm"),
        ("IMG_20240615_10000#.JPG", "IMG_20240615_100135.WAV"),
    ];
    for (photo_pattern, memo) in cases {
        let outcome = create_late_memo_scene(photo_pattern, memo).plan();
        outcome.assert_pairs(&[]).assert_message(memo, "its photo is not there");
    }
}

#[test]
fn memo_of_one_generation_is_not_paired_with_another() {
    let scene = Scene::new();
    scene.add_memo("IMG_0001.WAV", Some(5));
    scene.add_photo("IMG_0001-2.JPG", 0);
    scene.add_photo("IMG_0002.JPG", 600);
    scene.add_memo("IMG_0002.WAV", Some(905));
    scene.add_photo("IMG_0002-2.JPG", 900);
    scene.add_memo("IMG_0002-3.WAV", Some(907));
    scene.plan().assert_pairs(&[("IMG_0002.WAV", "IMG_0002.JPG")]);
}

#[test]
fn generations_compete_for_memo_that_ingest_numbered_separately() {
    for memo in ["SND_0001.WAV", "memos/IMG_0001.WAV"] {
        let scene = Scene::new();
        scene.add_photo("IMG_0001.JPG", 0);
        scene.add_photo("IMG_0001-2.JPG", HOUR);
        scene.add_memo(memo, None);
        scene.plan().assert_pairs(&[]).assert_message(memo, "several shots have had its file number");
    }
}

#[test]
fn memo_renamed_together_with_its_photo_is_paired() {
    for stem in ["DSC_0001-1", "DSC_0001-2"] {
        let scene = Scene::new();
        scene.add_photo("DSC_0001.JPG", 0);
        scene.add_photo(&format!("{stem}.JPG"), HOUR);
        scene.add_memo(&format!("{stem}.WAV"), None);
        scene.plan().assert_pairs(&[(&format!("{stem}.WAV"), &format!("{stem}.JPG"))]);
    }
}

#[test]
fn sound_file_of_video_is_not_paired() {
    let scene = create_late_memo_scene("DSC_000#.JPG", "clip.wav");
    scene.write_file("clip.MOV", "video", None);
    scene.plan().assert_pairs(&[]).assert_message("clip.wav", "video");
}

#[test]
fn memo_in_camera_sound_directory_is_not_paired() {
    let memo = "101SOUND/DSCN0001.WAV";
    let outcome = create_late_memo_scene("100NIKON/DSCN000#.JPG", memo).plan();
    outcome.assert_pairs(&[]).assert_message(memo, "standalone recordings");
}

#[test]
fn memo_with_same_name_from_another_day_is_not_paired() {
    for (memo_seconds, expected) in [(3 * DAY, "3 days after"), (-DAY, "1 day before")] {
        let scene = Scene::new();
        scene.add_photo("DSC_0001.JPG", 0);
        scene.add_memo("DSC_0001.WAV", Some(memo_seconds));
        scene.plan().assert_pairs(&[]).assert_message("DSC_0001.WAV", expected);
    }
}

#[test]
fn memo_with_same_name_is_paired_after_copy_resets_dates() {
    let dates = [
        (None, None),
        (Some(0), None),
        (None, Some(5)),
        (Some(9 * DAY), Some(20 * DAY)),
        (Some(9 * HOUR), Some(5)),
        (Some(0), Some(-9000 * DAY)),
    ];
    for (photo_seconds, memo_seconds) in dates {
        let scene = Scene::new();
        scene.write_file("DSC_0001.JPG", encode_jpeg("Camera A", 0, None), photo_seconds);
        scene.add_memo("DSC_0001.WAV", memo_seconds);
        scene.plan().assert_pairs(&[("DSC_0001.WAV", "DSC_0001.JPG")]);
    }
}

#[test]
fn memo_after_name_collision_is_paired_by_date_or_refused() {
    for renamed in ["DSC_0001-1.JPG", "DSC_0001 (2).JPG"] {
        let scene = Scene::new();
        scene.add_photo("DSC_0001.JPG", -10 * DAY);
        scene.add_photo(renamed, 0);
        scene.add_memo("DSC_0001.WAV", Some(7));
        assert_eq!(scene.plan().assert_pairs(&[("DSC_0001.WAV", renamed)]).memos_by_time, ["DSC_0001.WAV"]);

        scene.add_memo("DSC_0001.WAV", None);
        scene.plan().assert_pairs(&[]).assert_message("DSC_0001.WAV", "several shots have had its file number");
    }
}

#[test]
fn files_derived_from_photo_do_not_compete_for_its_memo() {
    let scene = Scene::new();
    scene.add_photo("DSC_0005.JPG", 20);
    scene.add_photo("DSC_0005-edit.JPG", 20);
    scene.add_photo("DSC_0005 (1).JPG", 20);
    scene.add_photo("DSC_0001-DSC_0005.JPG", 0);
    scene.add_memo("DSC_0005.WAV", None);
    scene.plan().assert_pairs(&[("DSC_0005.WAV", "DSC_0005.JPG")]);
}

#[test]
fn different_memos_with_one_name_in_two_directories_are_refused() {
    let scene = create_late_memo_scene("jpeg/DSC_000#.JPG", "memos a/DSC_0001.WAV");
    scene.write_file("memos b/DSC_0001.WAV", encode_wav(2), None);
    scene.plan().assert_pairs(&[]).assert_message("memos b/DSC_0001.WAV", "another directory");
}

#[test]
fn trash_and_snapshot_directories_are_skipped() {
    let scene = Scene::new();
    let directories = ["#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot", "~snapshot", "$Recycle.Bin"];
    for directory in directories.into_iter().chain(["@GMT-2024.06.15-10.00.00", "recycled art"]) {
        scene.add_photo(&format!("{directory}/DSC_0001.JPG"), if directory == "recycled art" { 60 } else { 0 });
        scene.add_memo(&format!("{directory}/DSC_0001.WAV"), None);
    }
    scene.plan().assert_pairs(&[("recycled art/DSC_0001.WAV", "recycled art/DSC_0001.JPG")]);
}

#[test]
fn shot_is_found_by_path_that_opens_in_another_letter_case() {
    let scene = Scene::new();
    scene.add_photo("IMG_0001.JPG", 0);
    let listed_path = scene.get_path("IMG_0001.JPG");
    let typed_path = scene.get_path("img_0001.jpg");
    let listing = Listing::of(std::slice::from_ref(&listed_path));
    if !typed_path.exists() {
        assert!(Shot::at(&typed_path, &listing).is_err());
        // As on FAT, the second spelling opens the same file and is not in the listing.
        std::fs::hard_link(&listed_path, &typed_path).unwrap();
    }
    assert_eq!(Shot::at(&typed_path, &listing).unwrap().path(), listed_path);
}
