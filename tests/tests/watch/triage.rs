use std::collections::BTreeSet;

use saytag_proto::v1::triage_client::TriageClient;
use saytag_proto::v1::{PostRequest, Sighting};
use serde_json::json;

use crate::*;

fn follow(desk: &Card, options: &str) -> Background {
    desk.start(&format!("feed --json {options}"), "Following")
}

fn through(link: &Link, token: &str) -> Card {
    let card = Card::default();
    link.login(&card, token);
    card
}

fn post(server: &Server, token: &str, id: &str) {
    let sightings =
        vec![Sighting { id: id.into(), photo: id.into(), tags: vec!["victim".into()], ..Default::default() }];
    block_on(TriageClient::new(connect(&server.url, token)).post(PostRequest {
        device: "script".into(),
        backlog: 7,
        sightings,
    }))
    .unwrap();
}

#[test]
fn a_desk_gets_its_teams_matches_with_place_and_preview_and_a_flag_on_what_is_unread() {
    let server = Server::default();
    let [field, desk, stranger] =
        ["ann --team fire", "bo --team fire", "cy"].map(|user| server.device(&server.user(user)));
    desk.run("feed --all flowers,butterflies --near 33.64,-117.84,500 --save Meadow").succeeded();
    let (feed, everything, outside) =
        (follow(&desk, "--rule meadow --previews previews"), follow(&desk, ""), follow(&stranger, "--since start"));
    field.shot("IMG_0", &time(0), GARDEN);
    field.tag("");
    let _daemon = field.watch("--triage");
    for (number, memo, north) in [(1, BEACH, "33.64"), (2, GARDEN, "34"), (3, GARDEN, "33.641")] {
        field.photo("next.tmp", &time(number));
        exiftool(
            &[&format!("-GPSLatitude={north}"), "-GPSLatitudeRef=N", "-GPSLongitude=117.84", "-GPSLongitudeRef=W"],
            &field.path("next.tmp"),
        );
        std::fs::rename(field.path("next.tmp"), field.path(&format!("IMG_{number}.JPG"))).unwrap();
        field.copy(&format!("IMG_{number}.WAV"), memo.0);
        everything.await_lines(number);
    }
    field.photo("IMG_4.JPG", &time(4));
    field.write("IMG_4.WAV", "RIFF");
    // This one claims to be 65,000 pixels square.
    let mut huge = field.read("IMG_4.JPG");
    let frame = huge.windows(2).rposition(|marker| marker == [0xFF, 0xC0]).unwrap();
    huge[frame + 5..frame + 9].copy_from_slice(&[0xFE; 4]);
    feed.await_lines(2);
    field.write("IMG_5.JPG", huge);
    field.copy("IMG_5.WAV", GARDEN.0);

    let lines = feed.await_lines(3);
    assert_eq!(names(&lines), ["IMG_3.JPG", "IMG_4.JPG", "IMG_5.JPG"]);
    let flags: Vec<_> = lines.iter().map(|line| &line["flags"]).collect();
    assert_eq!(json!(flags), json!([[], ["unread", "no position"], ["no position"]]));
    assert_eq!(
        (&lines[0]["taken"], &lines[0]["position"]["longitude"]),
        (&json!("2026-06-02T03:00:00"), &json!(-117.84))
    );
    assert!(!pixels(&desk.path(lines[0]["preview"].as_str().unwrap())).is_empty() && lines[2]["preview"].is_null());
    field.await_keywords("IMG_5.xmp", GARDEN);
    // Another file of a shot that has been delivered.
    field.write("IMG_3.DNG", [field.read("IMG_3.JPG"), vec![0]].concat());
    field.shot("IMG_6", &time(6), SNOW);
    assert_eq!(names(&everything.await_lines(6))[4..], ["IMG_5.JPG", "IMG_6.JPG"]);
    assert_eq!(desk.run("feed --devices --json").succeeded().lines()[0]["user"], "ann");
    assert_eq!(
        [outside.so_far().output, stranger.run("feed --devices").output, stranger.run("feed --rules").output],
        ["", "", ""]
    );
    stranger.run(&format!("feed --since {}", lines[0]["cursor"])).failed().says("another team's feed");
}

#[test]
fn matches_jump_the_outbox() {
    let server = Server::default();
    let (link, token) = (Link::to(&server), server.user("ann"));
    let (field, desk) = (through(&link, &token), server.device(&token));
    desk.run("feed snow --save snow").succeeded();
    field.tag("--triage");
    link.set_up(false);
    for (number, memo) in [BEACH, GARDEN, SNOW, BEACH].into_iter().enumerate() {
        field.shot(&format!("IMG_{number}"), &time(number), memo);
    }
    field.tag("--triage").says("`saytag sync` catches up");
    link.set_up(true);
    assert_eq!(field.sync()["posted"], 4);
    assert_eq!(
        names(&desk.run("feed --since start --count 4 --json").lines()),
        ["IMG_2.JPG", "IMG_0.JPG", "IMG_1.JPG", "IMG_3.JPG"]
    );
}

#[test]
fn tag_posts_its_shots_over_a_link_too_slow_for_rescoring() {
    let server = Server::default();
    let link = Link::with_round_trip(&server, std::time::Duration::from_millis(400));
    let token = server.user("ann");
    let field = through(&link, &token);
    field.shot("IMG_1", &time(1), SNOW);
    field.tag("--triage").says("without the cloud");
    assert_eq!(field.status()["unposted"], 0);
    assert_eq!(server.device(&token).run("feed --since start --count 1 --json").photos(), ["IMG_1.JPG"]);
}

#[test]
fn feed_resubscribes_on_a_new_connection_after_a_silence() {
    let server = Server::default();
    let link = Link::to(&server);
    let token = server.user("ann");
    let feed = follow(&through(&link, &token), "");
    link.go_silent();
    post(&server, &token, "1");
    feed.await_lines(1);
    // A request on the dead connection would wait for its keep-alive to fail, 40 s after the last byte.
    assert_eq!(link.count_requests_on_dead_connections(), 0);
}

#[test]
fn a_burst_with_a_kill_and_a_cut_link_is_tagged_and_delivered_exactly_once() {
    let shots: usize = std::env::var("SAYTAG_SHOTS").map_or(24, |count| count.parse().unwrap());
    let server = Server::default();
    let (link, token) = (Link::to(&server), server.user("ann"));
    let (field, desk) = (through(&link, &token), through(&link, &token));
    let (feed, first) = (follow(&desk, ""), field.watch("--triage"));
    for number in 0..shots {
        field.photo(&format!("IMG_{number:04}.JPG"), &time(number));
        // No two memos have the same bytes.
        field.write(
            &format!("IMG_{number:04}.WAV"),
            [std::fs::read(project(SNOW.0)).unwrap(), vec![0; 2 * number]].concat(),
        );
    }
    let count = |process: &Background, lines: usize| (1..=lines).for_each(|count| _ = process.await_lines(count));
    count(&feed, shots / 4);
    link.set_up(false);
    count(&first, shots / 2);
    let (first, second) = (first.stop("KILL"), field.watch("--triage"));
    second.await_message("Triage has to wait");
    link.set_up(true);
    count(&feed, shots);
    eventually("all was done", || field.status()["unposted"] == 0 && field.status()["watching"]["backlog"] == 0);
    (0..shots).for_each(|number| field.await_keywords(&format!("IMG_{number:04}.xmp"), SNOW));
    let tagged = [first.lines(), second.stop("TERM").lines()].concat();
    let heard: Vec<_> = tagged.into_iter().filter(|line| line["scored_by"] == "edge").collect();
    for lines in [feed.so_far().lines(), heard] {
        assert_eq!(names(&lines).into_iter().collect::<BTreeSet<_>>().len(), lines.len());
    }
    assert_eq!(feed.so_far().lines().len(), shots);
    assert_eq!(field.profile(), SNOW.1.map(|tag| format!("{tag} {shots}")));
}

#[test]
fn a_connection_that_dies_without_closing_is_noticed_and_the_feed_goes_on_across_replicas_with_no_gap() {
    let database = Postgres::default();
    let [writer, reader] = [0, 1].map(|_| Server::with(&format!("--database {}", database.url())));
    let (link, token) = (Link::to(&reader), writer.user("ann"));
    let feed = follow(&through(&link, &token), "victims");
    post(&writer, &token, "1");
    feed.await_lines(1);
    link.go_silent();
    ["2", "1", "3"].iter().for_each(|id| post(&writer, &token, id));
    assert_eq!(names(&feed.await_lines(3)), ["1", "2", "3"]);
}

#[test]
fn a_cursor_file_resumes_an_expired_cursor_is_an_error_and_a_revoked_token_ends_the_feed() {
    let mut server = Server::default();
    let token = server.user("ann");
    let desk = server.device(&token);
    ["1", "2", "3"].iter().for_each(|id| post(&server, &token, id));
    let next = || desk.run("feed --since start --cursor-file cursor --count 1 --json");
    assert_eq!([next().photos(), next().photos()].concat(), ["1", "2"]);
    server.stop("TERM");
    let mut short = server.command(&format!("serve --listen {} --keep-feed 1s", server.address()));
    short.stdin(std::process::Stdio::null());
    let _short = Background::start(short, "listening");
    let kept = desk.read("cursor");
    eventually("it expired", || {
        desk.write("cursor", &kept);
        next().messages.contains("have expired")
    });
    let feed = follow(&desk, "");
    server.run("token revoke ann").succeeded();
    feed.await_message("revoked");
}
