use std::os::unix::fs::PermissionsExt;

use saytag_tests::*;

use crate::*;

/// A memo that is hard to hear, and a public corpus in which a runner-up of its least certain
/// word always goes with the other words. Returns the edge's word and that runner-up.
fn close_call(server: &Server, card: &Card) -> (String, String) {
    card.hard_memo("IMG_1.WAV");
    let line = card.tag("--dry-run --offline").line("IMG_1.JPG");
    let slots = line["slots"].as_array().unwrap();
    let word = |value: &serde_json::Value| value["tag"].as_str().unwrap_or_default().to_owned();
    let rivals = slots.iter().filter(|slot| !slot["tag"].is_null()).flat_map(|slot| {
        let others = slot["candidates"].as_array().unwrap().iter().filter(|each| each["tag"] != slot["tag"]);
        others.map(move |each| (each["log_prob"].as_f64().unwrap(), word(slot), word(each)))
    });
    let (_, ours, rival) = rivals.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    let together: Vec<String> =
        slots.iter().map(word).map(|tag| if tag == ours { rival.clone() } else { tag }).collect();
    server.import(&[(&together.join(","), 20_000), ("filler", 100_000)]);
    (ours, rival)
}

#[test]
fn the_cloud_rescores_at_once_or_through_the_outbox_and_spares_what_people_touched() {
    let mut server = Server::default();
    let card = server.device(&server.user("ann"));
    let (ours, rival) = close_call(&server, &card);
    let by_cloud = std::iter::repeat_with(|| card.tag("--dry-run").line("IMG_1.JPG"))
        .take(5)
        .find(|line| line["scored_by"] == "cloud");
    assert!(
        by_cloud.unwrap()["tags"].as_array().unwrap().contains(&rival.as_str().into()),
        "{ours} stayed, not {rival}"
    );

    for (stem, time) in [("IMG_2", "2026:06:01 11:00:00"), ("IMG_3", "2026:06:01 12:00:00")] {
        card.photo(&format!("{stem}.JPG"), time);
        card.copy(&format!("{stem}.WAV"), card.path("IMG_1.WAV"));
    }
    signal(server.process.as_ref().unwrap(), "STOP");
    assert_eq!(card.tag("").says("no answer within 300 ms").line("IMG_1.JPG")["scored_by"], "edge");
    server.stop("KILL");
    card.run("sync").failed().says("cannot reach the server");
    assert_eq!((&card.status()["outbox"], &card.status()["reachable"]), (&3.into(), &false.into()));
    card.run(&format!("correct IMG_2.JPG --add '{ours}'")).succeeded();
    card.run("profile forget --all").succeeded();
    card.remove("IMG_3.JPG");

    server.start();
    assert_eq!(card.sync()["rescored"], 2);
    let has = |sidecar: &str| [&ours, &rival].map(|tag| Metadata::of(&card.path(sidecar)).keywords().contains(tag));
    assert_eq!([has("IMG_1.xmp"), has("IMG_2.xmp"), has("IMG_3.xmp")], [[false, true], [true, false], [true, false]]);
    assert_eq!(card.tag("--offline").line("IMG_1.JPG")["scored_by"], "cloud");
    assert_eq!(card.status()["outbox"], 0);
}

#[test]
fn maximum_entropy_sees_triples_and_the_downloaded_model_serves_offline() {
    let mut server = Server::default();
    let card = server.device(&server.user("ann"));
    server.import(&[("aaa,bbb,ccc", 120), ("aaa,bbb,xxx", 3), ("aaa,xxx", 400), ("bbb,xxx", 400)]);
    card.write("lists.jsonl", "{\"lists\":[[\"aaa\"],[\"bbb\"],[\"xxx\",\"ccc\"]]}\nnonsense");
    let third = |method: &str| {
        card.run(&format!("choose lists.jsonl --method {method}")).failed().lines()[0]["tags"][2].clone()
    };
    assert_eq!([third("direct"), third("maxent")], [serde_json::Value::Null, "ccc".into()]);
    card.sync();
    server.stop("TERM");
    assert_eq!(third("direct"), "xxx");
    card.run("choose lists.jsonl --method maxent").failed().says("cannot reach the server");
}

#[test]
fn a_profile_counts_in_the_cloud_before_and_after_it_is_synced() {
    let server = Server::default();
    let token = server.user("ann");
    let (card, channel) = (server.device(&token), connect(&server.url, &token));
    card.learn(["Roze,garden"; 30]);
    card.write(
        "lists.jsonl",
        r#"{"lists":[[{"tag":"rose","log_prob":-1},{"tag":"roze","log_prob":-1}],[{"tag":"garden","log_prob":0}]]}"#,
    );
    assert_eq!(card.run("choose lists.jsonl --method maxent").succeeded().output, "{\"tags\":[\"Roze\",\"garden\"]}\n");
    assert_eq!(chosen(&channel, "rose:0.37 roze:0.37, garden:1"), "rose garden");
    card.sync();
    assert_eq!(chosen(&channel, "rose:0.37 roze:0.37, garden:1"), "Roze garden");
}

#[test]
fn failed_write_after_rescoring_stays_queued_and_is_retried() {
    let server = Server::default();
    let card = server.device(&server.user("ann"));
    let (edge_tag, cloud_tag) = close_call(&server, &card);
    card.tag("--offline");
    let set_mode = |mode| std::fs::set_permissions(card.path("IMG_1.xmp"), PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o444);
    card.run("sync").failed().says("read-only");
    assert_eq!(card.status()["outbox"], 1);

    let daemon = card.watch("");
    daemon.await_message("read-only");
    set_mode(0o644);
    eventually("the queue was empty", || card.status()["outbox"] == 0);
    let keywords = Metadata::of(&card.path("IMG_1.xmp")).keywords();
    assert!(keywords.contains(&cloud_tag) && !keywords.contains(&edge_tag), "{keywords:?}");
    // Once by the watcher, and once by the queue.
    assert!(daemon.stop("TERM").output.matches("read-only").count() <= 2);
}
