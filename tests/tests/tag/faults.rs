use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command};

use saytag_tests::*;

#[test]
fn broken_files_are_named_and_left_alone_and_the_rest_is_finished() {
    let card = Card::with_one_shot();
    let (photo, memo) = (card.read("IMG_1.JPG"), card.read("IMG_1.WAV"));
    let broken: [(&str, &[u8], &str); 9] = [
        ("a.JPG", b"", "the file is empty"),
        ("b.JPG", b"<html>404</html>", "the file is not a photo"),
        ("c.JPG", &photo[..photo.len() - 40], "the file is cut short"),
        ("d.WAV", &memo[..44], "the file ends after its header"),
        ("e.WAV", &memo[..memo.len() / 2], "the file is cut short"),
        ("f.WAV", b"this is no sound", "not a sound file"),
        ("g.WAV", b"#!AMR\n", "saytag cannot read AMR"),
        ("h.xmp", b"<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RD", "it is not well-formed XML"),
        ("i.xmp", b"\xff\xd8\xff\xe0", "it is not UTF-8 text"),
    ];
    for (name, bytes, _) in broken {
        card.shot(&name[..1], TAKEN, BEACH);
        card.write(name, bytes);
    }
    let before = card.snapshot();
    let run = card.run("tag --json --embed .").failed();
    for (name, _, cause) in broken {
        let message = format!("{name}: {cause}");
        assert!(run.says(&message).line(&format!("{}.JPG", &name[..1]))["error"].as_str().unwrap().contains(&message));
    }
    assert_eq!(run.says("9 failed").tags("IMG_1.JPG"), BEACH.1);
    let mut changed = card.snapshot();
    changed.retain(|name, file| before.get(name) != Some(file));
    assert_eq!(changed.into_keys().collect::<Vec<_>>(), ["IMG_1.JPG", "IMG_1.xmp"]);
}

#[test]
fn a_read_only_card_gets_a_message_that_says_what_to_do() {
    let card = Card::with_one_shot();
    fs::set_permissions(card.path(""), PermissionsExt::from_mode(0o555)).unwrap();
    let is_root = card.path("").metadata().unwrap().uid() == 0;
    let as_user = if is_root { "setpriv --bounding-set=-dac_override --inh-caps=-dac_override" } else { "" };
    Run::of(&mut card.command_after(as_user, "tag .")).failed().says("read-only; unlock it, or copy");
    fs::set_permissions(card.path(""), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_full_disk_or_a_kill_in_the_middle_of_a_write_damages_nothing() {
    let filler = " ".repeat(6 << 20);
    for big in ["IMG_1.xmp", "IMG_1.JPG"] {
        let card = Card::with_one_shot();
        card.copy("IMG_1.xmp", "tests/fixtures/sidecar-v1.xmp");
        card.write(big, [card.read(big), filler.clone().into()].concat());
        card.tag("");
        card.copy("IMG_1.WAV", SNOW.0);
        let whole = card.read(big);

        // Past this limit a write fails, or, if the signal is not ignored, the process is killed.
        Run::of(&mut card.command_after("trap '' XFSZ; ulimit -f 4096; exec", "tag --embed ."))
            .failed()
            .says("no room");
        assert_eq!(card.snapshot().len(), 3);
        assert_eq!(Run::of(&mut card.command_after("ulimit -c 0; ulimit -f 4096; exec", "tag --embed .")).status, None);
        assert!(card.read(big) == whole);

        card.tag("--embed");
        assert_eq!(card.snapshot().len(), 3);
        assert_eq!(Metadata::of(&card.path(big)).keywords(), SNOW.1);
    }
}

/// Starts on a short memo and a long one, and returns when the short one is done.
fn at_work_on_a_long_memo(card: &Card, round: u8) -> Child {
    card.shot(&format!("a{round}"), &format!("2026:06:01 10:00:0{round}"), BEACH);
    let mut child = card.command("tag --threads 1 .").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(&format!("a{round}.JPG"))));
    // Its threads have work again once the process's CPU time grows.
    let ticks = || {
        fs::read_to_string(format!("/proc/{}/stat", child.id()))
            .unwrap()
            .split(' ')
            .nth(13)
            .unwrap()
            .parse::<u32>()
            .unwrap()
    };
    let start = ticks();
    while ticks() < start + 10 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child
}

fn card_with_a_long_memo() -> Card {
    let card = Card::default();
    card.photo("long.JPG", TAKEN);
    card.copy("long.opus", "tests/fixtures/story.opus");
    card
}

#[test]
fn a_memo_that_was_at_hand_in_two_deaths_is_set_aside_until_redo() {
    let card = card_with_a_long_memo();
    for round in 1..=2 {
        let mut child = at_work_on_a_long_memo(&card, round);
        child.kill().unwrap();
        child.wait().unwrap();
    }
    card.run("tag .").failed().says("long.opus: saytag died twice").says("2 already done");
    assert!(card.run("tag --redo long.JPG").succeeded().output.contains("shepherd"));
}

#[test]
fn ctrl_c_finishes_the_memo_at_hand_and_leaves_the_rest() {
    let card = card_with_a_long_memo();
    card.shot("z", TAKEN, SNOW);
    let child = at_work_on_a_long_memo(&card, 1);
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();
    assert_eq!(Run::from(child.wait_with_output().unwrap()).says("Stopped early").status, Some(130));
    assert_eq!(card.sidecars(), ["a1.xmp", "long.xmp"]);
}

#[test]
fn a_photo_that_is_still_being_copied_is_not_written_to() {
    let card = card_with_a_long_memo();
    let child = at_work_on_a_long_memo(&card, 1);
    fs::File::options().append(true).open(card.path("long.JPG")).unwrap().write_all(b"more").unwrap();
    Run::from(child.wait_with_output().unwrap()).failed().says("long.JPG: another program is writing the file");
    assert_eq!(card.sidecars(), ["a1.xmp"]);
}
