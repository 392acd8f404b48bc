//! The order of changes after a clock was a year ahead.

use saytag_common::profile::read_system_clock;
use saytag_tests::*;
use serde_json::json;

use crate::*;

const YEAR_MILLIS: u64 = 365 * 24 * 3600 * 1000;

/// Gives the device an unsent event, as a change under a clock that is a year ahead does.
fn record_future_event(device: &Card, event: serde_json::Value) {
    let line = json!({ "clock": read_system_clock() + YEAR_MILLIS, "event": event });
    device.write("future.jsonl", format!("{{\"saytag_profile\":1}}\n{line}\n"));
    device.run("profile import future.jsonl").succeeded();
}

fn create_shot_event(tag: &str) -> serde_json::Value {
    json!({ "shot": { "shot": [1, 2, 3, 4], "tag": tag, "present": true } })
}

/// Two devices of one account, which both have the tag `quillfeather`.
fn create_devices(server: &Server, token: &str) -> [Card; 2] {
    let devices = [server.device(token), server.device(token)];
    devices[0].learn(["quillfeather"]);
    sync_in_order(&devices, [0, 1]);
    devices
}

fn sync_in_order(devices: &[Card; 2], order: [usize; 2]) {
    for index in order.into_iter().chain(order) {
        devices[index].sync();
    }
}

#[track_caller]
fn assert_forgotten(server: &Server, devices: &[Card; 2]) {
    for device in devices {
        assert!(!device.profile().concat().contains("quillfeather"));
    }
    eventually("the server erased the tag", || !is_on_disk(&server.path("home"), "quillfeather"));
}

#[test]
fn later_forget_beats_a_change_from_the_future_in_either_sync_order() {
    for order in [[0, 1], [1, 0]] {
        let server = Server::default();
        let devices = create_devices(&server, &server.user("ann"));
        record_future_event(&devices[0], create_shot_event("quillfeather"));
        devices[1].run("profile forget quillfeather").succeeded();
        sync_in_order(&devices, order);
        assert_forgotten(&server, &devices);

        devices[0].run("profile import future.jsonl").succeeded();
        assert_eq!(devices[0].profile(), [""; 0]);
    }
}

#[test]
fn later_forget_wins_from_a_device_that_has_synced_since_a_change_from_the_future() {
    for (is_from_another_client, order) in [(false, [0, 1]), (true, [0, 1]), (true, [1, 0])] {
        let server = Server::default();
        let token = server.user("ann");
        let devices = create_devices(&server, &token);
        if is_from_another_client {
            let event = Event { clock: read_system_clock() + YEAR_MILLIS, ..shot("IMG_1", "egret") };
            push(&connect(&server.url, &token), new_log("script"), vec![event]).unwrap();
        } else {
            record_future_event(&devices[0], create_shot_event("egret"));
        }
        sync_in_order(&devices, [0, 1]);
        for tags in ["heron", "stork", "crane,quillfeather"] {
            devices[0].learn([tags]);
        }
        devices[1].run("profile forget quillfeather").succeeded();
        sync_in_order(&devices, order);
        assert_forgotten(&server, &devices);
        assert_eq!(devices[1].profile(), ["crane 1", "egret 1", "heron 1", "stork 1"]);
    }
}

#[test]
fn tag_learned_after_the_clock_is_set_right_beats_an_earlier_forget() {
    let server = Server::default();
    let devices = create_devices(&server, &server.user("ann"));
    record_future_event(&devices[0], create_shot_event("quillfeather"));
    devices[1].run("profile forget quillfeather").succeeded();
    devices[0].learn(["crane,quillfeather"]);
    sync_in_order(&devices, [1, 0]);
    assert_eq!(devices[1].profile(), ["crane 1", "quillfeather 1"]);
}

#[test]
fn tag_learned_later_beats_a_synced_forget_from_the_future() {
    let server = Server::default();
    let devices = create_devices(&server, &server.user("ann"));
    record_future_event(&devices[0], json!("forget_all"));
    devices[0].sync();
    devices[1].learn(["crane"]);
    sync_in_order(&devices, [1, 0]);
    assert_eq!(devices[0].profile(), ["crane 1"]);
}
