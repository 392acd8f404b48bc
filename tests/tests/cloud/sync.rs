use std::process::Command;

use saytag_tests::*;

fn copy(from: &std::path::Path, to: &std::path::Path) {
    std::fs::remove_dir_all(to).ok();
    Run::of(Command::new("cp").arg("-r").arg(from).arg(to)).succeeded();
}

fn moved(synced: serde_json::Value) -> [u64; 3] {
    ["sent", "received", "rescored"].map(|count| synced[count].as_u64().unwrap())
}

fn sync_all(devices: &[&Card]) {
    devices.iter().chain(devices).for_each(|device| _ = device.sync());
}

#[test]
fn devices_converge_count_a_library_once_and_then_need_one_call() {
    let server = Server::default();
    let (token, laptop) = (server.user("ann"), Card::default());
    laptop.learn(["rose,garden", "rose"]);
    laptop.run("sync").failed().says("run `saytag login URL` first");
    server.login(&laptop, &token).succeeded();
    let pi = server.device(&token);
    pi.learn(["rose,garden", "tulip"]);
    assert_eq!(laptop.status()["unsent_events"], 3);
    sync_all(&[&laptop, &pi]);
    for device in [&laptop, &pi] {
        assert_eq!(device.profile(), ["rose 2", "garden 1", "tulip 1"]);
    }
    let (calls, saved) =
        (server.log().matches("\"call\"").count(), std::fs::read(pi.home().join("profile.bin")).unwrap());
    assert_eq!(moved(pi.sync()), [0; 3]);
    assert_eq!(server.log().matches("\"call\"").count(), calls + 1);
    assert_eq!(std::fs::read(pi.home().join("profile.bin")).unwrap(), saved);
}

#[test]
fn a_copied_and_a_restored_folder_lose_nothing_and_count_nothing_twice() {
    let server = Server::default();
    let (first, second, backup) = (server.device(&server.user("ann")), Card::default(), Card::default());
    first.learn(["sent"]);
    first.sync();
    first.learn(["unsent"]);
    for other in [&second, &backup] {
        copy(&first.home(), &other.home());
    }
    first.learn(["one"]);
    second.learn(["two"]);
    sync_all(&[&first, &second]);
    copy(&backup.home(), &first.home());
    first.learn(["three"]);
    sync_all(&[&first, &second]);
    for device in [&first, &second] {
        assert_eq!(device.profile(), ["one 1", "sent 1", "three 1", "two 1", "unsent 1"]);
    }
}

#[test]
fn any_device_refills_a_server_that_was_restored() {
    let mut server = Server::default();
    let token = server.user("ann");
    let (lost, witness) = (server.device(&token), server.device(&token));
    lost.learn(["early"]);
    lost.sync();
    server.run("backup backup").succeeded();
    lost.learn(["late"]);
    sync_all(&[&lost, &witness]);
    server.stop("TERM");
    std::fs::remove_dir_all(server.path("home")).unwrap();
    server.run("restore backup").succeeded();
    server.start();
    witness.sync();
    let new = server.device(&token);
    new.sync();
    assert_eq!(new.profile(), ["early 1", "late 1"]);
}

#[test]
fn forgetting_erases_the_text_on_the_server_and_on_other_devices() {
    let server = Server::default();
    let token = server.user("ann");
    let (laptop, pi, late) = (server.device(&token), server.device(&token), server.device(&token));
    late.learn(["Quillfeather"]);
    laptop.learn(["rose,Quillfeather"]);
    sync_all(&[&laptop, &pi]);
    assert!(is_on_disk(&server.path("home"), "Quillfeather") && is_on_disk(&pi.home(), "Quillfeather"));
    laptop.run("profile forget quillfeather").succeeded();
    sync_all(&[&laptop, &pi, &late]);
    eventually("the server erased it", || !is_on_disk(&server.path("home"), "Quillfeather"));
    for device in [&laptop, &pi, &late] {
        assert_eq!(device.profile(), ["rose 1"]);
        assert!(!is_on_disk(&device.home(), "Quillfeather"));
    }
    pi.run("profile forget --all").succeeded();
    pi.learn(["afresh"]);
    sync_all(&[&pi, &laptop]);
    assert_eq!(laptop.profile(), ["afresh 1"]);
}

#[test]
fn another_account_gets_neither_the_profile_nor_the_outbox() {
    let server = Server::default();
    let (ann, bo, card) = (server.user("ann"), server.user("bo"), Card::with_one_shot());
    server.login(&card, &ann).succeeded();
    card.learn(["private"]);
    card.tag("--offline");
    server.login(&card, &bo).succeeded().says("set aside");
    assert_eq!(moved(card.sync()), [0; 3]);
    assert_eq!(card.profile(), [""; 0]);
    card.run("logout").succeeded();
    assert!(!is_on_disk(&card.home(), &bo));
    server.login(&card, &ann).succeeded();
    assert!(card.profile().contains(&"private 1".into()));
    assert_eq!(card.sync()["rescored"], 1);
}

#[test]
fn a_team_shares_rosters_but_not_contacts_and_pools_tags_when_told_to() {
    let server = Server::default();
    let [ann, bo, stranger] = ["ann --team Red", "bo --team red", "cy"].map(|user| server.device(&server.user(user)));
    ann.write("final.csv", "number,name\n7,Zoë Kowalczyk");
    ann.write("family.vcf", "BEGIN:VCARD\nVERSION:3.0\nFN:Ada Green\nEND:VCARD\n");
    ann.run("learn final.csv family.vcf").succeeded();
    ann.learn(["goal"]);
    bo.run("profile forget --all").succeeded();
    let sync = || sync_all(&[&ann, &bo, &stranger]);
    sync();
    assert_eq!(bo.profile(), ["Zoë Kowalczyk 0"]);
    assert_eq!(bo.run("roster off final").succeeded().output, "off  final  (1 name, from your team)\n");
    server.run("team red --pool-tags yes").succeeded();
    sync();
    assert_eq!(bo.profile(), ["goal 1", "Zoë Kowalczyk 0"]);
    assert!(ann.run("roster").output.contains("on   final  (1 name, shared)"));
    ann.run("roster unshare final").succeeded();
    server.run("team red --pool-tags no").succeeded();
    sync();
    assert_eq!([bo.profile(), stranger.profile()].concat(), [""; 0]);
}

#[test]
fn what_is_learned_after_a_forgetting_elsewhere_or_before_the_first_login_is_kept() {
    let server = Server::default();
    let token = server.user("ann");
    let (busy, quiet, newcomer) = (server.device(&token), server.device(&token), Card::default());
    newcomer.learn(["old"]);
    quiet.sync();
    (0..5).for_each(|number| busy.learn([format!("rose,{number}").as_str()]));
    for command in ["profile forget rose", "profile forget --all", "sync"] {
        busy.run(command).succeeded();
    }
    quiet.learn(["rose"]);
    server.login(&newcomer, &token).succeeded();
    newcomer.sync();
    quiet.sync();
    // Signed out, it clears only this device.
    for command in ["logout", "profile forget --all"] {
        busy.run(command).succeeded();
    }
    server.login(&busy, &token).succeeded();
    busy.sync();
    assert_eq!(busy.profile(), ["old 1", "rose 1"]);
}
