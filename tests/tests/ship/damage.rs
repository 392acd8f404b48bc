use std::fs;

use crate::*;

/// Numbers that look random, and are the same in each run.
fn noise(seed: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(seed as u64), |last| {
        Some(last.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407))
    })
    .skip(2)
    .map(|number| (number >> 33) as usize)
}

#[test]
fn the_daemon_outlives_damaged_photos_memos_and_sidecars() {
    let (card, sound, server) = (Card::default(), Card::default(), Server::default());
    server.login(&card, &server.user("ann")).succeeded();
    let memos = ["m4a", "mp3", "flac", "ogg", "opus", "wav", "caf", "aiff", "webm"].map(|format| format!("a.{format}"));
    memos.iter().for_each(|memo| ffmpeg(&format!("-i {} -t 1", BEACH.0), &sound.path(memo)));
    let photos = ["a.png", "a.webp", "a.tif", "a.jpg"];
    photos.iter().for_each(|photo| ffmpeg("-i example/IMG_0001.JPG", &sound.path(photo)));
    sound.copy("a.heic", "tests/fixtures/picture.heic");
    sound.copy("a.xmp", "tests/fixtures/sidecar-v1.xmp");
    for number in 0..90 {
        let files = [[&photos[..], &["a.heic"]].concat()[number % 5], &memos[number / 3 % 9], "a.xmp"];
        for (kind, file) in files.into_iter().enumerate() {
            let (mut bytes, mut dice) = (sound.read(file), noise(number));
            for _ in (0..1 + number % 7).filter(|_| kind == number % 3) {
                let at = dice.next().unwrap() % bytes.len().min(600);
                bytes[at] = [0, 0xFF, dice.next().unwrap() as u8][at % 3];
            }
            card.write(&file.replacen('a', &format!("IMG_{number}"), 1), bytes);
        }
    }
    let daemon = card.watch("--triage --embed");
    daemon.await_lines(90);
    card.shot("last", TAKEN, SNOW);
    card.await_keywords("last.xmp", SNOW);
    eventually("all was sent", || card.status()["unposted"] == 0);
    let run = daemon.stop("TERM").succeeded();
    assert!(run.output.contains("\"error\"") && !run.messages.contains("Paused"), "{run:?}");
}

#[test]
fn a_damaged_home_is_made_again_from_the_sidecars_and_the_cloud() {
    let (card, server) = (Card::with_one_shot(), Server::default());
    server.login(&card, &server.user("ann")).succeeded();
    card.tag("");
    card.run("correct IMG_1.JPG --remove ocean --add Rome").succeeded();
    card.sync();
    let (profile, files) = (card.profile(), card.snapshot());
    shell(
        &card,
        "cd ../home; rm -r catalog-1; for file in store/conf profile.bin; do yes | head -c 99 >$file; done; truncate -s 999 model.bin",
    );

    let run = without_a_model(&card, "").succeeded();
    assert_eq!(run.says("store is damaged").says("profile.bin is damaged").tags("IMG_1.JPG"), ["beach", "sunset"]);
    assert!(card.snapshot() == files);
    assert_eq!(card.run("search --json rome").succeeded().lines().len(), 1);
    assert_eq!((card.sync()["new_model"].as_bool(), card.profile()), (Some(true), profile));
    // The record knows again which tags are its own.
    card.copy("IMG_1.WAV", SNOW.0);
    card.tag("");
    assert_eq!(Metadata::of(&card.path("IMG_1.xmp")).keywords(), ["Rome", "mountain", "snow", "winter"]);
}

#[test]
fn after_damage_the_desk_gets_what_waited_and_what_was_forgotten_stays_so() {
    let (card, server) = (Card::with_one_shot(), Server::default());
    server.login(&card, &server.user("ann")).succeeded();
    card.tag("--offline --triage");
    card.run("profile forget ocean").succeeded();
    let profile = card.profile();
    shell(&card, "yes | head -c 99 >../home/store/conf");
    for _ in 0..2 {
        assert_eq!(without_a_model(&card, "").succeeded().tags("IMG_1.JPG"), BEACH.1);
    }
    card.tag("--triage");
    assert_eq!(card.start("feed --json --since start", "Following").await_lines(1)[0]["photo"], "IMG_1.JPG");
    assert_eq!(card.profile(), profile);
}

#[test]
fn no_damage_to_the_stores_log_stops_tagging() {
    let card = Card::with_one_shot();
    card.tag("");
    for seed in 0..12 {
        let (mut bytes, mut dice) = (fs::read(card.home().join("store/db")).unwrap(), noise(seed));
        let at = dice.next().unwrap() % bytes.iter().rposition(|byte| *byte != 0).unwrap();
        bytes[at..].iter_mut().take(1 + 9 * seed).for_each(|byte| *byte = dice.next().unwrap() as u8);
        fs::write(card.home().join("store/db"), bytes).unwrap();
        assert_eq!(card.tag("").tags("IMG_1.JPG"), BEACH.1);
    }
}

#[test]
fn a_photo_that_takes_a_deleted_ones_name_gets_neither_its_tags_nor_its_memo() {
    let card = Card::with_one_shot();
    card.tag("");
    card.copy("IMG_1.JPG", "example/IMG_0002.JPG");
    card.tag("").says("recorded for an earlier photo");
    assert_eq!(Metadata::of(&card.path("IMG_1.xmp")).keywords(), [""; 0]);
    card.copy("IMG_1.WAV", GARDEN.0);
    card.tag("");
    assert_eq!(Metadata::of(&card.path("IMG_1.xmp")).keywords(), GARDEN.1);
    exiftool(&["-DateTimeOriginal+=1"], &card.path("IMG_1.JPG"));
    assert_eq!(card.tag("").tags("IMG_1.JPG"), GARDEN.1);
}

#[test]
fn two_cards_take_turns_at_one_path() {
    let card = Card::with_one_shot();
    card.tag("--embed");
    let first = card.snapshot();
    card.copy("IMG_1.JPG", "example/IMG_0002.JPG");
    card.write("IMG_1.WAV", [card.read("IMG_1.WAV"), vec![0; 2]].concat());
    card.tag("--embed");
    first.iter().for_each(|(name, (bytes, _))| card.write(name, bytes));
    let back = card.snapshot();
    for _ in 0..2 {
        assert_eq!(card.tag("--embed").tags("IMG_1.JPG"), BEACH.1);
        assert!(card.snapshot() == back);
    }
}

#[test]
fn what_a_killed_run_heard_stays_forgotten() {
    let card = Card::default();
    (10..50).for_each(|number| card.shot(&format!("IMG_{number}"), &format!("2026:06:01 10:{number}:00"), BEACH));
    let run = card.start("tag --json --threads 1 .", "");
    let first = run.await_lines(1).remove(0);
    run.stop("KILL");
    card.run("profile forget --all").succeeded();
    card.run(&format!("tag {}", first["photo"])).succeeded();
    assert_eq!(card.profile(), [""; 0]);
}

#[test]
fn a_wav_whose_recorder_never_wrote_its_sizes_is_heard() {
    let card = Card::with_one_shot();
    let mut bytes = card.read("IMG_1.WAV");
    [4, 40].into_iter().for_each(|at| bytes[at..at + 4].fill(0));
    card.write("IMG_1.WAV", bytes);
    assert_eq!(card.tag("").tags("IMG_1.JPG"), BEACH.1);
}

#[test]
fn a_blank_profile_or_sidecar_is_named() {
    let card = Card::with_one_shot();
    card.tag("");
    card.write("../home/profile.bin", "");
    card.run("profile").succeeded().says("profile.bin is damaged");
    for blank in [&[][..], &[0; 900]] {
        card.write("IMG_1.xmp", blank);
        card.run("tag .").failed().says("IMG_1.xmp: it is blank");
        assert_eq!(card.read("IMG_1.xmp"), blank);
    }
}

#[test]
fn a_damaged_catalog_is_made_again_by_the_next_search() {
    let card = Card::with_one_shot();
    card.tag("");
    for files in ["meta.json", ".managed.json", "*.term", "*.store", "*.idx", "*.fast"] {
        shell(&card, &format!("cd ../home/catalog-1; for file in {files}; do yes | head -c 300 >$file; done"));
        assert_eq!(card.run("search --json beach").succeeded().says("is damaged").lines().len(), 1, "{files}");
    }
}
