//! Switching accounts on one device.

use std::fs;
use std::path::PathBuf;

use saytag_tests::*;

#[test]
fn pending_tags_and_outboxes_of_a_killed_run_stay_with_their_account() {
    let server = Server::default();
    let [ann, bo] = ["ann", "bo"].map(|name| server.user(name));
    let device = server.device(&ann);
    for minute in 10..50 {
        device.shot(&format!("IMG_{minute}"), &format!("2026:06:01 10:{minute}:00"), BEACH);
    }
    let run = device.start("tag --json --threads 1 --offline --triage .", "");
    run.await_lines(1);
    run.stop("KILL");
    assert_eq!(device.profile(), [""; 0], "the kill came after the run had saved its lessons");

    device.run("logout").succeeded();
    server.login(&device, &bo).succeeded();
    let synced = device.sync();
    assert_eq!([&synced["sent"], &synced["posted"], &synced["rescored"]], [0, 0, 0]);
    assert_eq!(device.profile(), [""; 0]);

    server.login(&device, &ann).succeeded();
    let synced = device.sync();
    assert!(["sent", "posted", "rescored"].iter().all(|count| synced[count] != 0), "{synced}");
    assert!(device.run("account export").succeeded().output.contains("beach"));
}

#[test]
fn profile_that_was_started_afresh_after_damage_stays_with_its_account() {
    let server = Server::default();
    let device = server.device(&server.user("ann"));
    fs::write(device.home().join("profile.bin"), "").unwrap();
    device.learn(["heron"]);
    server.login(&device, &server.user("bo")).succeeded();
    assert_eq!(device.sync()["sent"], 0);
}

fn find_entry(directory: PathBuf, name_part: &str) -> PathBuf {
    let mut paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| name(path).contains(name_part)).unwrap()
}

#[test]
fn damaged_set_aside_profile_is_reported_and_kept() {
    let cases = [("\"egret\"", "line 2", vec!["heron 1"]), ("\"saytag_profile\"", "no export", vec![])];
    for (damaged_text, expected_cause, expected_profile) in cases {
        let server = Server::default();
        let [ann, bo] = ["ann", "bo"].map(|name| server.user(name));
        let device = server.device(&ann);
        device.learn(["heron,egret"]);
        server.login(&device, &bo).succeeded();
        let export = find_entry(device.home().join("set-aside"), ".jsonl");
        let damaged = fs::read_to_string(&export).unwrap().replace(damaged_text, &damaged_text[1..]);
        fs::write(&export, &damaged).unwrap();

        server.login(&device, &ann).succeeded().says("is damaged").says(expected_cause);
        assert_eq!(device.profile(), expected_profile);
        server.login(&device, &bo).succeeded();
        assert_eq!(fs::read_to_string(find_entry(device.home(), "set-aside.damaged-")).unwrap(), damaged);
    }
}
