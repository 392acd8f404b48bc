use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use crate::*;

fn age(card: &Card, file: &str, hours: u64) {
    File::open(card.path(file)).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
}

#[test]
fn it_catches_up_newest_first_and_after_a_restart_does_only_what_is_new() {
    let card = Card::default();
    for (number, hours) in [(1, 2), (2, 1), (3, 3)] {
        card.shot(&format!("IMG_{number}"), &time(number), BEACH);
        ["JPG", "WAV"].iter().for_each(|ending| age(&card, &format!("IMG_{number}.{ending}"), hours));
    }
    let daemon = card.watch("--embed");
    assert_eq!(names(&daemon.await_lines(3)), ["IMG_2.JPG", "IMG_1.JPG", "IMG_3.JPG"]);
    daemon.stop("TERM").succeeded();
    assert!(card.profile().contains(&"sunset 3".into()));

    card.shot("later/IMG_1", &time(4), GARDEN);
    card.remove("IMG_3.xmp");
    let daemon = card.watch("--embed");
    card.await_keywords("later/IMG_1.xmp", GARDEN);
    card.await_keywords("IMG_3.xmp", BEACH);
    assert_eq!(daemon.stop("TERM").lines().len(), 2);
}

#[test]
fn a_shot_is_tagged_once_when_all_of_it_is_there_and_whole() {
    let card = Card::default();
    let daemon = card.watch("");
    card.photo("IMG_1.JPG", &time(1));
    card.copy("img_2.wav", GARDEN.0);
    ["._IMG_1.JPG", ".Trashes/IMG_9.JPG", ".Trashes/IMG_9.WAV", "Thumbs.db"]
        .iter()
        .for_each(|clutter| card.write(clutter, "clutter"));
    // An MP3 that is half there can be read, so only its open writer tells that it is not whole.
    ffmpeg(&format!("-i {}", SNOW.0), &card.home().join("memo.mp3"));
    let (bytes, mut slow) =
        (fs::read(card.home().join("memo.mp3")).unwrap(), File::create(card.path("IMG_3.mp3")).unwrap());
    slow.write_all(&bytes[..bytes.len() / 2]).unwrap();
    card.photo("IMG_3.JPG", &time(3));
    card.copy("IMG_1.WAV.filepart", BEACH.0);
    sleep(Duration::from_millis(2500));
    assert_eq!(daemon.so_far().output, "");

    slow.write_all(&bytes[bytes.len() / 2..]).unwrap();
    drop(slow);
    fs::rename(card.path("IMG_1.WAV.filepart"), card.path("IMG_1.WAV")).unwrap();
    card.photo("IMG_2.JPG", &time(2));
    [("IMG_1.xmp", BEACH), ("IMG_2.xmp", GARDEN), ("IMG_3.xmp", SNOW)]
        .into_iter()
        .for_each(|(sidecar, memo)| card.await_keywords(sidecar, memo));
    card.photo("IMG_1.CR3", &time(1));
    card.shot("IMG_4", &time(4), SNOW);
    daemon.await_lines(4);
    let run = daemon.stop("TERM");
    assert!(run.lines().len() == 4 && !run.output.contains("error"), "{run:?}");
    assert!(card.profile().contains(&"sunset 1".into()));
}

#[test]
fn a_phones_memo_goes_by_its_time_and_moves_to_a_nearer_shot_that_comes_later() {
    let card = Card::default();
    (0..40).for_each(|number| card.photo(&format!("DCIM/IMG_{number:04}.JPG"), &time(number)));
    let _daemon = card.watch("");
    card.copy("phone/20260602_200040.wav", BEACH.0);
    card.await_keywords("DCIM/IMG_0020.xmp", BEACH);
    card.photo("DCIM/IMG_0100.JPG", "2026:06:02 20:00:38");
    card.await_keywords("DCIM/IMG_0100.xmp", BEACH);
    eventually("the first lost them", || Metadata::of(&card.path("DCIM/IMG_0020.xmp")).keywords().is_empty());
}

#[test]
fn an_unreadable_file_is_reported_once_and_tagged_when_it_is_mended() {
    let card = Card::with_one_shot();
    card.write("IMG_1.WAV", "RIFF");
    age(&card, "IMG_1.WAV", 1);
    let daemon = card.watch("");
    daemon.await_message("IMG_1.WAV");
    for number in 2..5 {
        card.shot(&format!("IMG_{number}"), &time(number), SNOW);
        daemon.await_lines(number);
        sleep(Duration::from_millis(600));
    }
    card.copy("IMG_1.WAV", BEACH.0);
    card.await_keywords("IMG_1.xmp", BEACH);
    assert_eq!(daemon.stop("TERM").messages.matches("IMG_1.WAV").count(), 1);
}

/// A card is a folder that appears whole, with no notice of its files.
#[test]
fn cards_are_copied_and_left_as_they_are_and_a_counter_that_comes_again_is_another_shot() {
    let (desk, first, second) = (Card::default(), Card::default(), Card::default());
    first.shot("DCIM/DSC_0001", &time(1), BEACH);
    first.photo("DCIM/DSC_0002.JPG", &time(2));
    // Its photo was deleted in the camera.
    first.copy("DCIM/DSC_0003.WAV", BEACH.0);
    second.photo("DCIM/DSC_0003.JPG", &time(5));
    second.shot("DCIM/DSC_0001", &time(3), GARDEN);
    second.shot("DCIM/DSC_0002", &time(4), SNOW);
    desk.write(
        "../home/settings.toml",
        "# mine\n[watch]\nfolder = \"../card/slot\"\nout = \"../card/out\"\nthreads = 1\n",
    );
    desk.run("settings --embed yes").succeeded();
    assert!(fs::read_to_string(desk.home().join("settings.toml")).unwrap().contains("# mine"));
    let daemon = desk.start("watch --json", "not there yet");
    for (card, lines) in [(&first, 1), (&second, 3), (&first, 3)] {
        fs::rename(card.path(""), desk.path("slot")).unwrap();
        daemon.await_lines(lines);
        sleep(Duration::from_millis(if lines == 3 { 2500 } else { 0 }));
        eventually("it was copied", || desk.path("out/DCIM/DSC_0002.JPG").exists());
        fs::rename(desk.path("slot"), card.path("")).unwrap();
    }
    for (sidecar, memo) in [("DSC_0001", BEACH), ("DSC_0001-2", GARDEN), ("DSC_0002-2", SNOW)] {
        desk.await_keywords(&format!("out/DCIM/{sidecar}.xmp"), memo);
    }
    assert_eq!([&desk.path("out/DCIM"), &first.path("DCIM")].map(|folder| folder.read_dir().unwrap().count()), [12, 4]);
}

#[test]
fn a_full_disk_pauses_it_and_it_resumes_by_itself() {
    let card = Card::with_one_shot();
    let command = card.command_after("trap '' XFSZ; exec", "watch --threads 1 .");
    // Its messages go through a pipe, which has no size.
    let mut piped = Command::new("sh");
    piped
        .args(["-c", "\"$@\" 2>&1 | cat >&2", "sh", "sh"])
        .args(command.get_args())
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    piped.current_dir(card.path(""));
    let daemon = Background::start(piped, "Watching");
    card.await_keywords("IMG_1.xmp", BEACH);
    let own =
        Run::of(Command::new("pgrep").args(["-P", &daemon.process.id().to_string(), "saytag"])).succeeded().output;
    let limit = |size: &str| {
        Run::of(Command::new("prlimit").args(["--pid", own.trim(), &format!("--fsize={size}:")])).succeeded()
    };
    limit("100");
    card.shot("IMG_2", &time(2), GARDEN);
    daemon.await_message("Paused: ");
    sleep(Duration::from_secs(3));
    limit("unlimited");
    card.await_keywords("IMG_2.xmp", GARDEN);
    daemon.await_message("Resumed");
    assert_eq!(daemon.so_far().messages.matches("Paused").count(), 1);
    Run::of(Command::new("kill").arg(own.trim())).succeeded();
}

#[test]
fn an_idle_daemon_writes_nothing() {
    let (server, card) = (Server::default(), Card::with_one_shot());
    server.login(&card, &server.user("ann")).succeeded();
    let _daemon = card.watch("--triage");
    card.await_keywords("IMG_1.xmp", BEACH);
    eventually("all was sent", || {
        [&card.status()["outbox"], &card.status()["unposted"]] == [0, 0] && !card.status()["model"].is_null()
    });
    eventually("it had learned", || !card.profile().is_empty());
    sleep(Duration::from_secs(2));
    let dates = || Run::of(Command::new("find").arg(card.path("..")).args(["-printf", "%p %s %T@\n"])).output;
    let before = dates();
    sleep(Duration::from_secs(7));
    assert_eq!(dates(), before);
}

#[test]
fn sidecar_that_another_program_rewrote_is_processed_again_exactly_once() {
    let card = Card::with_one_shot();
    let daemon = card.watch("--embed");
    card.await_keywords("IMG_1.xmp", BEACH);
    daemon.await_lines(1);
    card.write("IMG_1.xmp", "<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'/></x:xmpmeta>");
    card.await_keywords("IMG_1.xmp", BEACH);
    card.shot("IMG_2", &time(2), GARDEN);
    card.await_keywords("IMG_2.xmp", GARDEN);
    daemon.await_lines(3);
    assert_eq!(names(&daemon.stop("TERM").lines()), ["IMG_1.JPG", "IMG_1.JPG", "IMG_2.JPG"]);
}
