//! The sled store's compaction, which follows a forget or an account's deletion.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use saytag_proto::v1::triage_client::TriageClient;
use saytag_tests::*;

use crate::*;

const PREVIEW_BYTES: usize = 100_000;

fn post_shots(channel: &Channel, ids: impl IntoIterator<Item = String>, preview_bytes: usize) {
    let create_sighting = |id| Sighting { id, preview: vec![1; preview_bytes], ..Default::default() };
    let sightings = ids.into_iter().map(create_sighting).collect();
    block_on(TriageClient::new(channel.clone()).post(PostRequest { device: "script".into(), backlog: 0, sightings }))
        .unwrap();
}

/// The numbered directories of the store. There are two during a compaction.
fn list_generations(server: &Server) -> BTreeSet<u64> {
    let entries = server.path("home/store").read_dir().unwrap();
    entries.filter_map(|entry| name(&entry.unwrap().path()).parse().ok()).collect()
}

#[test]
fn posts_of_another_team_complete_during_a_compaction_and_survive_a_kill_in_it() {
    let mut server = Server::with("--log warn");
    let filler = connect(&server.url, &server.user("filler"));
    for batch in 0..10 {
        post_shots(&filler, (0..30).map(|index| format!("{batch} {index}")), PREVIEW_BYTES);
    }
    let device = server.device(&server.user("ann"));
    device.learn(["quillfeather"]);
    device.sync();
    let token = server.user("bo");
    let poster = connect(&server.url, &token);
    device.run("profile forget quillfeather").succeeded();
    device.sync();

    let deadline = Instant::now() + Duration::from_secs(60);
    let mut post_count = 0;
    loop {
        let generations = list_generations(&server);
        assert!(generations.contains(&1) && Instant::now() < deadline, "no post completed during the compaction");
        post_shots(&poster, [post_count.to_string()], 0);
        post_count += 1;
        if generations.len() == 2 && list_generations(&server) == generations {
            break;
        }
    }

    server.stop("KILL");
    server.start();
    eventually("the tag left the disk", || !is_on_disk(&server.path("home"), "quillfeather"));
    post_shots(&connect(&server.url, &token), ["last".to_owned()], 0);
    let feed = server.device(&token).start("feed --json --since start", "Following");
    eventually("the feed reached its end", || feed.so_far().output.contains("\"last\""));
    assert_eq!(feed.so_far().lines().len(), post_count + 1);
}
