use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use saytag_tests::*;

/// [`TAKEN`], in UTC.
const TAKEN_UNIX: u64 = 1_780_308_000;

#[test]
fn raw_jpeg_and_memo_in_another_case_are_one_shot() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.photo("IMG_1.CR3", TAKEN);
    card.copy("img_1.wav", BEACH.0);
    let raw = card.read("IMG_1.CR3");
    let run = card.tag("--embed");
    assert_eq!([run.tags("IMG_1.CR3"), run.tags("IMG_1.JPG")], [BEACH.1; 2]);
    assert_eq!(card.sidecars(), ["IMG_1.xmp"]);
    assert_eq!(card.read("IMG_1.CR3"), raw);
}

#[test]
fn raw_jpeg_and_memo_may_have_a_folder_each() {
    let card = Card::default();
    card.shot("raw/IMG_0001", TAKEN, BEACH);
    card.photo("jpeg/IMG_0001.JPG", TAKEN);
    card.photo("jpeg/IMG_0002.JPG", "2026:06:01 11:00:00");
    card.photo("raw/IMG_0002.CR3", "2026:06:01 11:00:00");
    card.copy("memos/IMG_0002.WAV", SNOW.0);
    let run = card.tag("");
    assert_eq!(run.tags("raw/IMG_0002.CR3"), SNOW.1);
    assert_eq!([run.tags("jpeg/IMG_0001.JPG"), run.tags("jpeg/IMG_0002.JPG")], [BEACH.1, SNOW.1]);
}

#[test]
fn a_shot_is_tagged_once_both_files_are_there_under_their_real_names() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.copy("IMG_1.WAV.filepart", BEACH.0);
    card.photo("IMG_2.JPG.tmp", TAKEN);
    card.copy("IMG_2.WAV", SNOW.0);
    assert_eq!(card.tag("").says("IMG_2.WAV: its photo is not there").output, "");

    for (from, to) in [("IMG_1.WAV.filepart", "IMG_1.WAV"), ("IMG_2.JPG.tmp", "IMG_2.JPG")] {
        std::fs::rename(card.path(from), card.path(to)).unwrap();
    }
    let run = card.tag("");
    assert_eq!([run.tags("IMG_1.JPG"), run.tags("IMG_2.JPG")], [BEACH.1, SNOW.1]);
}

#[test]
fn the_same_name_on_another_day_is_another_photo() {
    let card = Card::default();
    card.shot("monday/DSC_0001", TAKEN, BEACH);
    card.shot("tuesday/DSC_0001", "2026:06:02 10:00:00", SNOW);
    card.photo("friday/DSC_0001.JPG", "2026:06:05 10:00:00");
    let run = card.tag("");
    assert_eq!(run.photos(), ["monday/DSC_0001.JPG", "tuesday/DSC_0001.JPG"]);
    assert_eq!([run.tags("monday/DSC_0001.JPG"), run.tags("tuesday/DSC_0001.JPG")], [BEACH.1, SNOW.1]);
}

#[test]
fn different_shots_with_one_name_share_neither_memo_nor_sidecar() {
    let card = Card::with_one_shot();
    card.photo("IMG_1.NEF", "2025:01:01 08:00:00");
    card.run("tag .").failed().says("IMG_1.WAV: different shots have its name");

    let memo = File::options().write(true).open(card.path("IMG_1.WAV")).unwrap();
    memo.set_modified(UNIX_EPOCH + Duration::from_secs(TAKEN_UNIX + 6)).unwrap();
    assert_eq!(card.tag("").photos(), ["IMG_1.JPG"]);
    assert_eq!(card.sidecars(), ["IMG_1.JPG.xmp"]);
}

#[test]
fn a_memo_of_another_name_goes_to_the_shot_just_before_it() {
    let card = Card::default();
    for (name, taken) in
        [("IMG_1.JPG", TAKEN), ("IMG_2.JPG", "2026:06:01 10:05:00"), ("IMG_3.JPG", "2026:06:01 10:09:00")]
    {
        card.photo(name, taken);
    }
    card.copy("Recording 20260601_100008.wav", BEACH.0);
    ffmpeg(&format!("-i {} -metadata creation_time=2026-06-01T10:05:10Z", SNOW.0), &card.path("New Recording.m4a"));
    card.copy("Recording 20260601_120000.wav", GARDEN.0);
    let run = card.tag("");
    assert_eq!(run.says("120000.wav: no photo beside it has its name").photos(), ["IMG_1.JPG", "IMG_2.JPG"]);
    assert_eq!([run.tags("IMG_1.JPG"), run.tags("IMG_2.JPG")], [BEACH.1, SNOW.1]);
}

#[test]
fn a_memo_between_two_shots_is_not_guessed_at() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.photo("IMG_2.JPG", "2026:06:01 10:00:01");
    card.copy("20260601_100010.wav", BEACH.0);
    assert_eq!(card.tag("").says("several photos were taken around its time").output, "");
    assert_eq!(card.tag("--burst").photos(), ["IMG_1.JPG", "IMG_2.JPG"]);
}

#[test]
fn burst_spreads_a_memo_to_its_own_burst_only() {
    let card = Card::default();
    for (number, second) in [(1, 0), (2, 0), (3, 1), (4, 2), (5, 9)] {
        card.photo(&format!("IMG_{number}.JPG"), &format!("2026:06:01 10:00:{second:02}"));
    }
    card.copy("IMG_3.WAV", BEACH.0);
    assert_eq!(card.tag("").photos(), ["IMG_3.JPG"]);
    let run = card.run("tag --json --burst IMG_3.JPG").succeeded();
    assert_eq!(run.photos(), ["IMG_1.JPG", "IMG_2.JPG", "IMG_3.JPG", "IMG_4.JPG"]);
    assert_eq!(run.tags("IMG_1.JPG"), BEACH.1);
}

#[test]
fn a_named_memo_serves_the_named_photos_only() {
    let card = Card::with_one_shot();
    card.shot("IMG_2", "2026:06:01 11:00:00", SNOW);
    card.copy("elsewhere/note.dat", GARDEN.0);
    let run = card.run("tag --json IMG_1.JPG --memo elsewhere/note.dat").succeeded();
    assert_eq!(run.photos(), ["IMG_1.JPG"]);
    assert_eq!(run.tags("IMG_1.JPG"), GARDEN.1);
}

#[test]
fn clutter_is_skipped() {
    let card = Card::with_one_shot();
    for clutter in ["._IMG_1.JPG", "._IMG_1.WAV", ".Trashes/IMG_2.JPG", ".Trashes/IMG_2.WAV", "Thumbs.db", "IMG_1.MOV"]
    {
        card.write(clutter, "clutter");
    }
    std::os::unix::fs::symlink(card.path(""), card.path("loop")).unwrap();
    assert_eq!(card.tag("").photos(), ["IMG_1.JPG"]);
}

#[test]
fn a_memo_in_another_days_folder_does_not_go_by_name() {
    let card = Card::default();
    card.photo("100CANON/IMG_0002.JPG", TAKEN);
    card.copy("101CANON/IMG_0002.WAV", SNOW.0);
    assert_eq!(card.tag("").says("1 memo without a photo").output, "");
}

#[test]
fn a_memo_leaves_its_photo_when_a_nearer_one_arrives() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.copy("Voice_20260601_100100.wav", BEACH.0);
    assert_eq!(card.tag("").photos(), ["IMG_1.JPG"]);
    card.photo("IMG_2.JPG", "2026:06:01 10:00:55");
    card.tag("");
    assert_eq!(["IMG_1.xmp", "IMG_2.xmp"].map(|name| Metadata::of(&card.path(name)).keywords()), [&[][..], &BEACH.1]);
}

#[test]
fn wrong_camera_clock_tags_nothing_until_the_offset_is_given() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.photo("IMG_2.JPG", "2026:06:01 10:59:45");
    card.copy("20260601_110004.wav", BEACH.0);
    card.copy("20260601_115952.wav", SNOW.0);
    assert_eq!(card.tag("").says("--clock-offset 1h").output, "");
    let run = card.tag("--clock-offset 1h");
    assert_eq!([run.tags("IMG_1.JPG"), run.tags("IMG_2.JPG")], [BEACH.1, SNOW.1]);
}

#[test]
fn daemon_detects_wrong_camera_clock_and_applies_the_offset() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.photo("IMG_2.JPG", "2026:06:01 10:59:45");
    card.copy("20260601_115952.wav", SNOW.0);
    let daemon = card.watch("");
    daemon.await_message("115952.wav");
    card.copy("20260601_110004.wav", BEACH.0);
    daemon.await_message("--clock-offset 1h");
    assert_eq!(daemon.stop("TERM").output, "");

    let _daemon = card.watch("--clock-offset 1h");
    card.await_keywords("IMG_1.xmp", BEACH);
    card.await_keywords("IMG_2.xmp", SNOW);
}

#[test]
fn daemon_pairs_by_number_in_either_arrival_order() {
    let card = Card::default();
    // These separate the memos' names from the photos' in sorted order.
    for number in 0..20 {
        card.photo(&format!("other_{number}.JPG"), "2026:06:01 09:00:00");
    }
    card.photo("trip_DSC_0001.JPG", TAKEN);
    card.copy("DSC_0002.WAV", SNOW.0);
    card.copy("SND_0003.WAV", GARDEN.0);
    let daemon = card.watch("");
    daemon.await_message("DSC_0002.WAV: its photo is not there");
    daemon.await_message("SND_0003.WAV: its photo is not there");

    card.copy("DSC_0001.WAV", BEACH.0);
    card.photo("IMG_0003.JPG", "2026:06:01 10:00:20");
    card.photo("../renamed.JPG", "2026:06:01 10:00:10");
    exiftool(&["-XMP-xmpMM:PreservedFileName=DSC_0002.JPG"], &card.path("../renamed.JPG"));
    std::fs::rename(card.path("../renamed.JPG"), card.path("wedding.JPG")).unwrap();
    card.await_keywords("trip_DSC_0001.xmp", BEACH);
    card.await_keywords("wedding.xmp", SNOW);
    card.await_keywords("IMG_0003.xmp", GARDEN);
}
