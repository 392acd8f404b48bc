use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use saytag_proto::v1::edge_client::EdgeClient;
use saytag_proto::v1::*;
use tonic::Code;

use crate::*;

#[test]
fn commands_print_the_same_beside_a_daemon_as_without_one() {
    let session = |has_daemon: bool| {
        let (card, server) = (Card::with_one_shot(), Server::default());
        card.shot("IMG_2", &time(2), SNOW);
        card.write("IMG_2.WAV", "RIFF");
        card.write("team.csv", "name\nJane Smith");
        let daemon = has_daemon.then(|| card.start("watch --threads 1 --offline ../elsewhere", "Watching"));
        let commands = [
            "learn team.csv",
            "tag --threads 1 .",
            "tag --dry-run IMG_1.JPG",
            "tag IMG_1.JPG --memo none.wav",
            "correct IMG_1.JPG nothing.jpg --add Rome --remove beach",
            "roster off team",
            "profile",
            "sync",
        ];
        let mut said: Vec<String> = commands
            .map(|command| card.run(command))
            .iter()
            .map(|run| {
                format!(
                    "{:?} {} {:?}",
                    run.status,
                    run.output,
                    run.messages.lines().find(|line| line.starts_with("saytag"))
                )
            })
            .collect();
        server.login(&card, &server.user("ann")).succeeded();
        said.push(card.sync().to_string());
        assert_eq!(card.status()["watching"].is_object(), has_daemon);
        daemon.iter().for_each(|_| _ = card.run("watch .").failed().says("running already"));
        said
    };
    let alone = session(false);
    assert!(alone[1].contains("./IMG_1.JPG: beach, sunset, ocean") && alone[6].contains("Rome"), "{alone:?}");
    assert_eq!(session(true), alone);
}

#[test]
fn a_home_too_deep_for_a_socket_and_a_killed_daemon_stop_no_command() {
    let card = Card::with_one_shot();
    let deep = |arguments: &str| {
        let mut command = card.command(arguments);
        command.env("SAYTAG_HOME", card.home().join("deep".repeat(30)));
        command
    };
    let daemon = Background::start(deep("watch --threads 1 ."), "Watching");
    assert!(Run::of(&mut deep("status")).succeeded().output.contains("daemon:"));
    daemon.stop("KILL");
    assert!(!Run::of(&mut deep("status")).succeeded().output.contains("daemon:"));
}

#[test]
fn the_manuals_python_calls_it_on_a_socket_that_only_the_user_can_open() {
    let card = Card::with_one_shot();
    let daemon = card.start("watch --threads 1 ../elsewhere", "Watching");
    let socket = daemon.told("API: unix://");
    assert_eq!(std::fs::metadata(&socket).unwrap().permissions().mode() & 0o077, 0);
    let mut python = Command::new(python());
    python.args(["-c", &from_the_manual("api.md", "python", 1)]).arg(card.path("")).env("SAYTAG_HOME", card.home());
    assert_eq!(Run::of(python.current_dir(project("proto"))).succeeded().output, from_the_manual("api.md", "text", 1));
}

#[test]
fn on_tcp_it_needs_its_token_and_streams_what_arrives() {
    let card = Card::default();
    let daemon = card.watch("--api 0");
    let client = |token: &str| EdgeClient::new(connect(&daemon.told("API: "), token));
    assert_eq!(block_on(client("wrong").get_status(GetStatusRequest {})).unwrap_err().code(), Code::Unauthenticated);
    let mut edge = client(std::fs::read_to_string(card.home().join("api-token")).unwrap().trim());
    card.write("words.txt", "Quillfeather\n");
    block_on(async {
        let mut results = edge.watch(WatchRequest {}).await.unwrap().into_inner();
        card.shot("IMG_1", TAKEN, BEACH);
        assert_eq!(results.message().await.unwrap().unwrap().tags, BEACH.1);
        let relative = edge.tag(TagRequest { paths: vec![".".into()], ..Default::default() }).await;
        assert_eq!(relative.unwrap_err().code(), Code::InvalidArgument);
        let photos = vec![card.path("IMG_1.JPG").display().to_string()];
        let mut corrected = edge
            .correct(CorrectRequest { photos, remove: vec!["beach".into()], ..Default::default() })
            .await
            .unwrap()
            .into_inner();
        assert_eq!(corrected.message().await.unwrap().unwrap().tags, ["sunset", "ocean"]);
        let mut search = SearchRequest { words: vec!["oceans".into()], page_size: 1, ..Default::default() };
        card.photo("IMG_2.JPG", &time(2));
        card.run("correct IMG_2.JPG --add ocean").succeeded();
        for (tags, is_last) in [(&["ocean"][..], false), (&["sunset", "ocean"], true)] {
            let page = edge.search(search.clone()).await.unwrap().into_inner();
            assert_eq!(page.shots[0].tags, tags);
            assert_eq!(page.next_page_token.is_empty(), is_last);
            search.page_token = page.next_page_token;
        }
        let paths = vec![card.path("words.txt").display().to_string()];
        assert_eq!(edge.learn(LearnRequest { paths, ..Default::default() }).await.unwrap().into_inner().entries, 1);
        let tags: Vec<TagCount> =
            futures::TryStreamExt::try_collect(edge.list_tags(ListTagsRequest {}).await.unwrap().into_inner())
                .await
                .unwrap();
        assert_eq!(tags.last().unwrap().tag, "Quillfeather");
        let lists =
            vec![CandidateList { candidates: vec![Candidate { tag: "quillfeather".into(), log_prob: Some(-1.0) }] }];
        assert_eq!(
            edge.choose(ChooseRequest { lists, ..Default::default() }).await.unwrap().into_inner().slots[0].tag(),
            "Quillfeather"
        );
        assert!(edge.sync(SyncRequest {}).await.unwrap_err().message().contains("saytag login"));
    });
}
