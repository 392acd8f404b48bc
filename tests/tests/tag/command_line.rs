use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use saytag_tests::*;

/// Fails if it needs to listen.
fn without_a_model(card: &Card) -> Run {
    Run::of(card.command("tag --json --offline .").env("SAYTAG_MODELS", card.home().join("no models")))
}

#[test]
fn the_example_card_is_tagged_with_a_line_for_each_photo_and_a_summary() {
    let card = Card::default();
    for file in
        project("example").read_dir().unwrap().map(Result::unwrap).filter(|file| name(&file.path()).starts_with("IMG"))
    {
        card.copy(name(&file.path()), file.path());
    }
    let run = card.run("tag *").succeeded();
    let lines = "IMG_0001.JPG: beach, sunset, ocean\nIMG_0002.JPG: garden, flower, butterfly\nIMG_0003.JPG: mountain, snow, winter\n";
    assert_eq!(run.output, lines);
    run.says("Tagged 3 photos").says("1 without a memo").says("will miss the keywords of 3 photos");
}

#[test]
fn a_second_run_does_no_work() {
    let card = Card::with_one_shot();
    let first = card.tag("--embed");
    let files = card.snapshot();
    assert_eq!(without_a_model(&card).succeeded().says("1 already done").output, first.output);
    assert!(card.snapshot() == files);
}

#[test]
fn a_card_copied_afresh_gets_its_tags_from_the_record() {
    let card = Card::with_one_shot();
    card.tag("");
    ["IMG_1.JPG", "IMG_1.WAV", "IMG_1.xmp"].iter().for_each(|file| card.remove(file));
    card.shot("copy/IMG_1", TAKEN, BEACH);
    without_a_model(&card).succeeded();
    assert_eq!(Metadata::of(&card.path("copy/IMG_1.xmp")).keywords(), BEACH.1);
}

#[test]
fn a_store_of_each_format_opens() {
    for version in 1..=3 {
        let card = Card::with_one_shot();
        card.restore_home(&format!("tests/fixtures/home-v{version}.tar.gz"));
        assert_eq!(without_a_model(&card).succeeded().tags("IMG_1.JPG"), BEACH.1);
        assert_eq!(card.sidecars(), ["IMG_1.JPG.xmp"]);
    }
}

#[test]
fn a_dry_run_leaves_no_trace() {
    let card = Card::with_one_shot();
    let files = card.snapshot();
    assert_eq!(card.tag("--dry-run --embed").tags("IMG_1.JPG"), BEACH.1);
    assert!(card.snapshot() == files && !card.home().exists());
}

#[test]
fn a_wrong_call_exits_with_2_and_a_missing_path_with_1() {
    let card = Card::default();
    for call in ["tag", "tag --loud .", "tag --model ./missing.bin .", "settings --program paint"] {
        assert_eq!(card.run(call).status, Some(2), "{call}");
    }
    card.run("tag nowhere").failed().says("nowhere: there is no such file or folder");
}

#[test]
fn a_second_command_waits_its_turn() {
    let card = Card::with_one_shot();
    std::fs::create_dir(card.home()).unwrap();
    let lock = std::fs::File::create(card.home().join("lock")).unwrap();
    lock.lock().unwrap();
    let mut second = card.command("tag .").spawn().unwrap();
    let mut messages = BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(messages.next().unwrap().unwrap().contains("waiting"));
    assert_eq!(card.sidecars(), [""; 0]);
    drop(lock);
    assert!(second.wait().unwrap().success());
    assert_eq!(card.sidecars(), ["IMG_1.xmp"]);
}

#[test]
fn the_first_run_at_a_terminal_asks_for_the_program_and_for_consent() {
    let card = Card::with_one_shot();
    let mut terminal = card.command_after("at_terminal() { script -qec \"$*\" /dev/null; }; at_terminal", "tag .");
    let mut session = terminal.stdin(Stdio::piped()).spawn().unwrap();
    session.stdin.as_ref().unwrap().write_all(b"1\ny\n").unwrap();
    let _keyboard = session.stdin.take();
    assert!(Run::from(session.wait_with_output().unwrap()).succeeded().output.contains("1  Lightroom"));
    assert_eq!(Metadata::of(&card.path("IMG_1.JPG")).keywords(), BEACH.1);
    assert!(card.run("settings").output.starts_with("program: Lightroom\nembed:   yes"));
}
