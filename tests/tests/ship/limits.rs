//! Input past each limit that `docs/limits.md` says is refused. Each process has 1 GiB, and each refusal 30 seconds.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::Duration;

use saytag_cloud::store::{Embedded, Store, User, UserId};
use saytag_proto::v1::pictures_client::PicturesClient;
use saytag_proto::v1::profiles_client::ProfilesClient;
use saytag_proto::v1::triage_client::TriageClient;
use saytag_proto::v1::*;

use crate::*;

const CAP: &str = "ulimit -d 1048576; exec timeout 30";

fn cap(process: &Child) {
    Run::of(Command::new("prlimit").args(["--data=1073741824", "--pid", &process.id().to_string()])).succeeded();
}

/// The rows that have been seen to refuse.
#[derive(Default)]
struct Seen(BTreeSet<String>);

impl Seen {
    #[track_caller]
    fn says(&mut self, row: &str, message: &str, cause: &str) {
        assert!(message.contains(cause), "{row}: {message:.500}");
        self.0.insert(row.into());
    }

    #[track_caller]
    fn call<T: std::fmt::Debug>(
        &mut self,
        row: &str,
        call: impl Future<Output = Result<T, tonic::Status>>,
        cause: &str,
    ) {
        let refusal =
            block_on(async { tokio::time::timeout(Duration::from_secs(30), call).await }).unwrap().unwrap_err();
        self.says(row, refusal.message(), cause);
    }
}

/// The row, a script that makes the input beside `a.JPG` and `a.WAV`, the command, and what it has to say.
const COMMANDS: [(&str, &str, &str, &str); 21] = [
    (
        "A memo",
        "ffmpeg -v error -y -f lavfi -i anullsrc=r=8000:cl=mono -t 700 a.WAV",
        "tag .",
        "longer than 10 minutes",
    ),
    ("A memo's sample rate", "ffmpeg -v error -y -f lavfi -i sine=r=768000 -t 1 a.WAV", "tag .", "sample rate"),
    ("A sidecar, or a block of metadata", "truncate -s 9G a.xmp", "correct a.JPG --add rose", "larger than 64 MiB"),
    ("Nesting in XMP", "yes '<a>' | head -1000000 >a.xmp", "correct a.JPG --add rose", "more than 200 elements deep"),
    ("Markup in XMP", "yes '<a/>' | head -1000001 >a.xmp", "learn .", "more than 1,000,000 XML tags"),
    (
        "Keywords in a file",
        r#"perl -pe 's|<rdf:Bag>|$& . "<rdf:li>a</rdf:li>" x 10001|e' $0/tests/fixtures/sidecar-v1.xmp >a.xmp"#,
        "learn .",
        "more than 10,000 keywords",
    ),
    ("XMP in a JPEG", "", "correct a.JPG --embed $(seq -f '--add=%0100g' 400)", "64 kB"),
    (
        "A photo for `--embed`",
        "ffmpeg -v error -i a.JPG b.tif; truncate -s 5G b.tif",
        "correct b.tif --embed --add rose",
        "too large",
    ),
    (
        "A picture to decode",
        "perl -0777 -pi -e 's/(\\xff\\xc0...)..../$1\\xfe\\xfe\\xfe\\xfe/s' a.JPG",
        "annotate a.JPG --text rose",
        "too large to decode",
    ),
    ("A tag", "", "correct a.JPG --add $(printf %0201d 1)", "longer than 200 letters"),
    ("A list, roster or vCard file", "truncate -s 9G a.csv", "learn a.csv", "larger than 64 MiB"),
    ("A list, roster or vCard file", "yes rose | head -500001 >a.txt", "learn a.txt", "more than 500,000 lines"),
    ("A line of JSON", "truncate -s 9G a.jsonl", "learn a.jsonl", "longer than 4 MiB"),
    ("A question", "echo \"{\\\"lists\\\":[$(seq -f '[\"%g\"]' -s, 65)]}\" >a", "choose a", "more than 64 lists"),
    (
        "A question",
        "echo \"{\\\"lists\\\":[[$(seq -f '\"%g\"' -s, 201)]]}\" >a",
        "choose a",
        "more than 200 candidates",
    ),
    ("A search", "", "search $(seq 101)", "at most 100 words"),
    (
        "A web page, or a picture of one",
        "head -c 99M /dev/zero | gzip -1 >z; cat $(yes z | head -30) >a.html.gz",
        "annotate a.html.gz",
        "larger than 64 MiB",
    ),
    ("Nesting in a web page", "yes '<div>' | head -1000000 >a.html", "annotate a.html", "more than 5000 deep"),
    (
        "Pictures of a web page",
        "seq -f '<img src=%g.jpg alt=rose>' 9000 >a.html",
        "annotate --text-only a.html",
        "more than 1,000 pictures",
    ),
    ("A rule", "", "feed --save big $(seq 101)", "at most 100 words"),
    (
        "A team's rules, or a subscription's",
        "for rule in $(seq 100); do $SAYTAG feed rose --save $rule; done",
        "feed rose --save more",
        "at most 100 saved rules",
    ),
];

fn commands(seen: &mut Seen, server: &Server, token: &str) {
    for (row, script, command, cause) in COMMANDS {
        let card = server.device(token);
        card.shot("a", TAKEN, BEACH);
        shell(&card, &format!("SAYTAG={}; {script}", program("saytag").display()));
        let run = Run::of(&mut card.command_after(CAP, command));
        std::assert_matches!(run.status, Some(1 | 2), "{row}");
        seen.says(row, &run.messages, cause);
    }
    let card = Card::default();
    let mut run = |row, arguments: &str, cause| {
        let script = format!(
            "SAYTAG_CLOUD_HOME=home; export SAYTAG_CLOUD_HOME; ({CAP} {} {arguments}) 2>&1 || true",
            program("saytag-cloud").display()
        );
        seen.says(row, &shell(&card, &script), cause);
    };
    shell(&card, "echo '<mediawiki><page>' >a.xml; truncate -s 9G a.xml");
    run("A page of a dump", "import articles a.xml", "larger than 64 MiB");
    run("A name of a user or a team", "user add $(printf %0101d 1)", "1 to 100 letters");
}

fn daemon(seen: &mut Seen) {
    let card = Card::with_one_shot();
    let daemon = card.watch("--ftp 0 --web 0 --phone 0");
    cap(&daemon.process);
    let link = daemon.await_lines(2)[0]["link"].as_str().unwrap().to_owned();
    let curl = |arguments: String| shell(&card, &format!("curl -sk --max-time 30 --noproxy '*' {arguments}"));
    shell(&card, "truncate -s 33M roster; truncate -s 9G photo");
    seen.says(
        "A recording or a roster on the review page",
        &curl(format!("--data-binary @roster '{link}lists?name=a.csv'")),
        "length limit",
    );
    let page: serde_json::Value = serde_json::from_str(&curl(format!("{link}photos"))).unwrap();
    card.write("edit", serde_json::json!({ "add": vec!["rose"; 1001] }).to_string());
    let edit = format!("--json @edit {link}photos/{}/edit", page["cards"][0]["id"].as_str().unwrap());
    seen.says("An edit on the review page", &curl(edit), "at most 1,000 tags");
    seen.says(
        "A file from the phone",
        &curl(format!("--http1.1 -T photo {}files/PHONE_1.jpg", daemon.told("Phone: "))),
        "larger than 200 MiB",
    );
    let greet = |_| {
        let (mut line, mut stream) = (String::new(), BufReader::new(TcpStream::connect(daemon.told("FTP: ")).unwrap()));
        stream
            .get_ref()
            .set_read_timeout(Some(Duration::from_secs(30)))
            .and_then(|()| stream.read_line(&mut line))
            .unwrap();
        (line, stream)
    };
    seen.says("FTP connections", &(0..65).map(greet).collect::<Vec<_>>()[64].0, "421 saytag takes 64 connections");
}

fn calls(seen: &mut Seen, server: &Server, token: &str) {
    let channel = connect(&server.url, token);
    let push = async |token: &str, events: Vec<String>| {
        let event = |shot| Event {
            clock: 1,
            kind: Some(event::Kind::Shot(event::ShotTag { shot: "1".into(), tag: shot, removed: false })),
        };
        let request = PushRequest {
            after: Some(Head { device: "d".into(), ..Default::default() }),
            events: events.into_iter().map(event).collect(),
        };
        ProfilesClient::new(saytag_net::client::connect(&server.url, token, None, None).unwrap()).push(request).await
    };
    seen.call("A message", push(token, vec!["r".repeat(50 << 20)]), "too large");
    seen.call("A push", push(token, vec!["rose".into(); 5001]), "at most 5,000 events");
    seen.call("An event", push(token, vec!["r".repeat(65 << 10)]), "larger than 64 KiB");
    seen.call(
        "An account",
        push(server.run("token add full").succeeded().output.trim(), vec!["rose".into()]),
        "30 million events",
    );
    let post = PostRequest { device: "d".into(), backlog: 0, sightings: vec![Sighting::default(); 101] };
    seen.call("A post for triage", TriageClient::new(channel.clone()).post(post), "at most 100 sightings");
    let text =
        AnnotateRequest { passages: vec![Passage { text: "rose ".repeat(60_000), place: 0 }], ..Default::default() };
    seen.call("Text to annotate", PicturesClient::new(channel.clone()).annotate(text), "longer than 256 KiB");
    let tags = InterpretRequest { tags: vec!["rose".into(); 101], count: 0 };
    seen.call("Tags to interpret", PicturesClient::new(channel).interpret(tags), "1 to 100 tags");
    let slow = Server::with("--rate 5");
    cap(slow.process.as_ref().unwrap());
    let client = TriageClient::new(connect(&slow.url, &slow.user("ann")));
    let flood = (0..100).map(|_| async { client.clone().list_rules(ListRulesRequest {}).await });
    seen.call("A user's calls", futures::future::try_join_all(flood), "more than 5 calls a second");
}

#[test]
fn input_past_each_limit_of_the_manual_is_refused_quickly_and_in_little_memory() {
    let (mut seen, mut server) = (Seen::default(), Server::stopped(""));
    let full = User { id: UserId("full".into()), name: "full".into(), team: String::new(), events: 30_000_000 };
    block_on(async { Embedded::open(&server.path("home/store")).unwrap().add_user(full).await }).unwrap();
    server.start();
    cap(server.process.as_ref().unwrap());
    let token = server.user("ann");
    commands(&mut seen, &server, &token);
    daemon(&mut seen);
    calls(&mut seen, &server, &token);

    let page = std::fs::read_to_string(project("docs/limits.md")).unwrap();
    // Sending 16 GiB takes too long here, so `daemon/incoming.rs` tests that refusal at a smaller size.
    let rows = page.lines().filter(|row| row.contains("| Refused") && !row.contains("16 GiB"));
    assert_eq!(rows.map(|row| row.split('|').nth(1).unwrap().trim().to_owned()).collect::<BTreeSet<_>>(), seen.0);
}
