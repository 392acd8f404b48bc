//! Pairing by time.

use crate::scene::*;

fn create_two_shot_scene() -> Scene {
    let scene = Scene::new();
    scene.add_photo("IMG_0001.JPG", 0);
    scene.add_photo("IMG_0002.JPG", 40);
    scene
}

#[test]
fn android_recording_is_paired_by_its_start() {
    for (metadata_key, expected) in [("com.android.version", "IMG_0001.JPG"), ("com.apple.version", "IMG_0002.JPG")] {
        let scene = create_two_shot_scene();
        scene.write_file("My recording.m4a", encode_mp4(43, 39, "soun", metadata_key), None);
        scene.plan().assert_pairs(&[("My recording.m4a", expected)]);
    }
}

#[test]
fn recording_with_only_file_date_is_paired_by_its_start() {
    let scene = create_two_shot_scene();
    scene.write_file("ZOOM0002.WAV", encode_wav(39), Some(43));
    scene.plan().assert_pairs(&[("ZOOM0002.WAV", "IMG_0001.JPG")]);
}

#[test]
fn name_with_short_year_or_twelve_hour_time_is_paired() {
    let scene = create_two_shot_scene();
    scene.add_photo("IMG_0003.JPG", 5 * HOUR);
    scene.add_memo("Memo 240615_100004.wav", None);
    scene.add_memo("Note 2024-06-15 at 3.00.06 PM.wav", None);
    scene.plan().assert_pairs(&[
        ("Memo 240615_100004.wav", "IMG_0001.JPG"),
        ("Note 2024-06-15 at 3.00.06 PM.wav", "IMG_0003.JPG"),
    ]);
}

#[test]
fn edited_copy_does_not_compete_with_its_original() {
    for copy in ["IMG_0001-edited.JPG", "IMG_E0001.JPG", "Copy of IMG_0001.JPG"] {
        let scene = create_two_shot_scene();
        scene.add_photo(copy, 0);
        scene.add_memo("20240615_100004.wav", None);
        scene.plan().assert_pairs(&[("20240615_100004.wav", "IMG_0001.JPG")]);
    }
}

#[test]
fn frames_within_one_second_compete() {
    for [first, second] in [["IMG_1.JPG", "IMG_10.JPG"], ["harbour.JPG", "harbour-1.JPG"]] {
        let scene = Scene::new();
        scene.add_photo(first, 0);
        scene.add_photo(second, 0);
        scene.add_memo("20240615_100004.wav", None);
        scene.plan().assert_pairs(&[]).assert_message("20240615_100004.wav", "several photos");
    }
}

#[test]
fn job_with_any_memo_paired_by_time_is_marked() {
    let scene = create_two_shot_scene();
    scene.add_memo("IMG_0001.WAV", None);
    scene.add_memo("IMG_0002.WAV", None);
    scene.add_memo("20240615_100004.wav", None);
    assert_eq!(scene.plan().memos_by_time, ["IMG_0001.WAV", "20240615_100004.wav"]);
}

#[test]
fn photo_without_capture_time_competes_by_its_file_date() {
    let scene = Scene::new();
    // With the capture time in this machine's zone, as the file's date is read.
    let zone_seconds = jiff::tz::TimeZone::system().to_offset("2024-06-15T10:00Z".parse().unwrap()).seconds().into();
    scene.add_photo("IMG_0001.JPG", zone_seconds);
    scene.write_file("IMG_0002.X3F", b"FOVb and image data", Some(40));
    let memo = format_time(zone_seconds + 44, "%Y%m%d_%H%M%S.wav");
    scene.add_memo(&memo, None);
    scene.plan().assert_pairs(&[]).assert_message(&memo, "several photos");
}
