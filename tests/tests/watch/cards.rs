//! `--out` with cards that are removed, swapped or unreadable. A card is a directory that is renamed into `slot`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::thread::sleep;
use std::time::{Duration, UNIX_EPOCH};

use crate::*;

const WATCH_COMMAND: &str = "watch --json --offline --threads 1 slot --out out";
const PHOTO_PADDING_BYTES: usize = 200_000;
/// Since the Unix epoch.
const OLD_TIME: Duration = Duration::from_hours(490_000);

fn set_modified(card: &Card, name: &str, since_epoch: Duration) {
    File::open(card.path(name)).unwrap().set_modified(UNIX_EPOCH + since_epoch).unwrap();
}

/// Writes distinct photos named `DCIM/<directory>/IMG_0000.JPG` and so on. Returns their contents.
fn fill_card(card: &Card, directory: usize, first_shot: usize, photo_count: usize) -> Vec<Vec<u8>> {
    let mut contents = Vec::new();
    for number in 0..photo_count {
        let name = format!("DCIM/{directory}/IMG_{number:04}.JPG");
        let shot = first_shot + number;
        card.photo(&name, &time(shot % 1440));
        let mut bytes = card.read(&name);
        bytes.extend(shot.to_le_bytes().repeat(PHOTO_PADDING_BYTES / size_of::<usize>()));
        card.write(&name, &bytes);
        // All cards have the same names, sizes and modification times.
        set_modified(card, &name, OLD_TIME);
        contents.push(bytes);
    }
    contents
}

fn insert_card(desk: &Card, card: &Card) {
    fs::rename(card.path(""), desk.path("slot")).unwrap();
}

fn remove_card(desk: &Card, card: &Card) {
    fs::rename(desk.path("slot"), card.path("")).unwrap();
}

/// The names of the copies in one directory, without hidden files.
fn list_copies(desk: &Card, directory: usize) -> Vec<String> {
    let entries = desk.path(&format!("out/DCIM/{directory}")).read_dir().into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

#[track_caller]
fn assert_copied_once(desk: &Card, directory: usize, mut expected: Vec<Vec<u8>>) {
    let names = list_copies(desk, directory);
    let mut copies: Vec<_> = names.iter().map(|name| desk.read(&format!("out/DCIM/{directory}/{name}"))).collect();
    copies.sort();
    expected.sort();
    assert!(copies == expected, "expected {} photos in directory {directory}, found {names:?}", expected.len());
}

/// Polls without a delay, so that the caller can act while the copy goes on.
fn wait_for_copy_count(desk: &Card, directory: usize, count: usize) {
    eventually("the copy had started", || (0..2000).any(|_| list_copies(desk, directory).len() >= count));
}

#[track_caller]
fn wait_until_removable(desk: &Card) {
    eventually("the card could be removed", || desk.status()["watching"]["card"]["can_remove"] == true);
}

#[test]
fn status_allows_removal_only_when_an_interrupted_copy_is_complete() {
    let desk = Card::default();
    let card = Card::default();
    let expected = fill_card(&card, 0, 0, 300);
    let daemon = desk.start(WATCH_COMMAND, "Watching");
    insert_card(&desk, &card);
    wait_for_copy_count(&desk, 0, 1);
    remove_card(&desk, &card);
    daemon.await_message("The card was removed during its copy");
    eventually("the queue was empty", || desk.status()["watching"]["card"]["pending"] == 0);
    let watching = &desk.status()["watching"];
    assert_eq!(watching["card"]["can_remove"], false);
    assert_eq!(watching["card"]["interrupted"], expected.len() - list_copies(&desk, 0).len());
    assert!(watching["backlog"].as_u64() >= watching["card"]["interrupted"].as_u64());
    assert!(desk.run("status").output.contains("put it back"));

    insert_card(&desk, &card);
    wait_until_removable(&desk);
    remove_card(&desk, &card);
    assert_copied_once(&desk, 0, expected);
    assert!(desk.run("status").output.contains("it can be removed"));
    assert_eq!(daemon.stop("TERM").succeeded().output, "");
}

/// Copies one card after another, and calls `interrupt` during each copy until it has hit `SAYTAG_KILLS` of them.
fn interrupt_copies(mut interrupt: impl FnMut(&Card, &Card, Background, usize) -> (Background, usize)) {
    const PHOTO_COUNT: usize = 30;
    let required_hit_count = std::env::var("SAYTAG_KILLS").map_or(4, |count| count.parse().unwrap());
    let desk = Card::default();
    let mut daemon = desk.start(WATCH_COMMAND, "Watching");
    let mut expected = Vec::new();
    let mut hit_count = 0;
    for round in 0..10 * required_hit_count {
        // Every second card repeats the names of the one before.
        let directory = round / 2;
        if round % 2 == 0 {
            expected.clear();
        }
        let card = Card::default();
        let previous_count = expected.len();
        expected.extend(fill_card(&card, directory, round * PHOTO_COUNT, PHOTO_COUNT));
        insert_card(&desk, &card);
        wait_for_copy_count(&desk, directory, previous_count + 1 + round % 7);
        sleep(Duration::from_micros(round as u64 * 937 % 5000));
        let copied_count;
        (daemon, copied_count) = interrupt(&desk, &card, daemon, round);
        hit_count += usize::from(copied_count < expected.len());
        eventually("all photos were copied", || list_copies(&desk, directory).len() >= expected.len());
        wait_until_removable(&desk);
        remove_card(&desk, &card);
        assert_copied_once(&desk, directory, expected.clone());
        if hit_count == required_hit_count {
            return println!("{hit_count} interruptions in {} cards of {PHOTO_COUNT} photos", round + 1);
        }
    }
    panic!("only {hit_count} of {required_hit_count} interruptions came during a copy");
}

#[test]
fn card_removals_leave_every_photo_copied_once() {
    interrupt_copies(|desk, card, daemon, round| {
        remove_card(desk, card);
        // The scanner notices only the longer absences.
        sleep(Duration::from_millis([100, 1, 20, 1200, 5][round % 5]));
        let copied_count = list_copies(desk, round / 2).len();
        insert_card(desk, card);
        (daemon, copied_count)
    });
}

#[test]
fn kills_leave_every_photo_copied_once() {
    interrupt_copies(|desk, _, daemon, round| {
        drop(daemon);
        let copied_count = list_copies(desk, round / 2).len();
        (desk.start(WATCH_COMMAND, "Watching"), copied_count)
    });
}

#[test]
fn deleted_copy_does_not_return_after_another_card_with_the_same_names() {
    let desk = Card::default();
    let cards = [Card::default(), Card::default()];
    for (index, card) in cards.iter().enumerate() {
        card.photo("DCIM/0/IMG_0001.JPG", &time(index));
        for name in ["DCIM/0/IMG_0001.JPG", "DCIM/0"] {
            set_modified(card, name, OLD_TIME + Duration::from_hours(index as u64));
        }
    }
    let _daemon = desk.start(WATCH_COMMAND, "Watching");
    for (index, card) in cards.iter().enumerate() {
        insert_card(&desk, card);
        wait_for_copy_count(&desk, 0, index + 1);
        sleep(Duration::from_millis(500));
        remove_card(&desk, card);
    }
    desk.remove("out/DCIM/0/IMG_0001.JPG");
    // The oldest file is copied last.
    cards[0].photo("DCIM/1/IMG_0002.JPG", &time(2));
    set_modified(&cards[0], "DCIM/1/IMG_0002.JPG", OLD_TIME / 2);
    insert_card(&desk, &cards[0]);
    wait_for_copy_count(&desk, 1, 1);
    assert_eq!(list_copies(&desk, 0), ["IMG_0001-2.JPG"]);
    wait_until_removable(&desk);
    assert_eq!(list_copies(&desk, 0), ["IMG_0001-2.JPG"]);
}

#[test]
fn new_photo_with_the_path_size_and_time_of_the_last_cards_is_copied() {
    let desk = Card::default();
    let _daemon = desk.start(WATCH_COMMAND, "Watching");
    let now = UNIX_EPOCH.elapsed().unwrap();
    let mut expected = Vec::new();
    for shot in 0..2 {
        let card = Card::default();
        expected.extend(fill_card(&card, 0, shot, 1));
        set_modified(&card, "DCIM/0/IMG_0000.JPG", now);
        insert_card(&desk, &card);
        wait_until_removable(&desk);
        remove_card(&desk, &card);
    }
    assert_copied_once(&desk, 0, expected);
}

#[test]
fn unreadable_directory_is_reported_once_and_copied_when_it_can_be_read() {
    let desk = Card::default();
    desk.photo("slot/DCIM/0/IMG_0001.JPG", &time(1));
    desk.photo("slot/DCIM/1/IMG_0002.JPG", &time(2));
    let set_mode = |mode| fs::set_permissions(desk.path("slot/DCIM/1"), fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o000);
    // Root has to give up its right to read everything.
    let is_root = desk.path("slot/DCIM/1").read_dir().is_ok();
    let launcher = if is_root { "exec setpriv --bounding-set=-dac_override,-dac_read_search" } else { "exec" };
    let daemon = Background::start(desk.command_after(launcher, WATCH_COMMAND), "Watching");
    daemon.await_message("DCIM/1: cannot be read");
    wait_for_copy_count(&desk, 0, 1);
    let card_status = &desk.status()["watching"]["card"];
    assert!(card_status["can_remove"] == false && card_status["failed"] == 1, "{card_status}");
    set_mode(0o755);
    wait_until_removable(&desk);
    assert_eq!(list_copies(&desk, 1), ["IMG_0002.JPG"]);
    assert_eq!(daemon.stop("TERM").messages.matches("cannot be read").count(), 1);
}

#[test]
fn failed_copy_is_reported_once_and_retried() {
    let desk = Card::default();
    desk.photo("slot/DCIM/0/IMG_0001.JPG", &time(1));
    desk.write("out/DCIM/0", "a file where the directory has to be");
    let daemon = desk.start(WATCH_COMMAND, "Watching");
    daemon.await_message("could not be copied");
    desk.remove("out/DCIM/0");
    wait_for_copy_count(&desk, 0, 1);
    wait_until_removable(&desk);
    assert_eq!(daemon.stop("TERM").messages.matches("could not be copied").count(), 1);
}

#[test]
fn memo_with_its_own_prefix_stays_with_the_photo_of_its_card() {
    let desk = Card::default();
    let _daemon = desk.start(WATCH_COMMAND, "Watching");
    let cards = [Card::default(), Card::default()];
    cards[0].photo("IMG_0001.JPG", &time(1));
    cards[1].photo("IMG_0001.JPG", &time(2));
    cards[1].copy("SND_0001.WAV", GARDEN.0);
    insert_card(&desk, &cards[0]);
    eventually("the first card was copied", || desk.path("out/IMG_0001.JPG").exists());
    remove_card(&desk, &cards[0]);
    insert_card(&desk, &cards[1]);
    desk.await_keywords("out/IMG_0001-2.xmp", GARDEN);
    assert!(desk.path("out/SND_0001-2.WAV").exists() && !desk.path("out/IMG_0001.xmp").exists());
}
