use std::process::Command;

use futures::TryStreamExt;
use prost::Message;
use saytag_tests::*;
use tonic::Code;

use crate::*;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Status>, code: Code, advice: &str) {
    let status = outcome.unwrap_err();
    assert!(status.code() == code && status.message().contains(advice), "{status:?}");
}

/// A call over HTTP/1.1, as a browser makes it. Returns the headers and the body.
fn web_call(server: &Server, token: &str, message: &[u8]) -> String {
    std::fs::write(server.path("body"), [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat()).unwrap();
    let mut curl = Command::new("curl");
    curl.args([
        "-si",
        "--noproxy",
        "*",
        "--http1.1",
        "-H",
        "content-type: application/grpc-web+proto",
        "-H",
        "origin: https://example.org",
    ]);
    curl.args(["-H", &format!("authorization: {token}"), "--data-binary", "@body"]).current_dir(server.path(""));
    String::from_utf8_lossy(&curl.arg(format!("{}/saytag.v1.Tags/Choose", server.url)).output().unwrap().stdout).into()
}

#[test]
fn bad_calls_get_their_status_with_advice_and_the_server_goes_on() {
    let server = Server::default();
    let token = server.user("ann");
    let channel = connect(&server.url, &token);
    assert_refused(choose(&connect(&server.url, "wrong"), "rose"), Code::Unauthenticated, "ask the server's operator");
    assert_refused(choose(&channel, "rose:0.5 nose"), Code::InvalidArgument, "for every word or for none");
    assert_refused(choose(&channel, "rose:NaN"), Code::InvalidArgument, "natural logarithm");
    assert_refused(choose(&channel, &["rose"; 65].join(", ")), Code::InvalidArgument, "more than 64 lists");
    assert_refused(choose(&channel, &"r".repeat(5 << 20)), Code::ResourceExhausted, "send it in parts");
    assert_refused(push(&channel, None, vec![shot("1", "rose")]), Code::InvalidArgument, "needs a device");
    assert_refused(push(&channel, new_log("d"), vec![shot("1", " ")]), Code::InvalidArgument, "empty tag");
    assert_refused(push(&channel, new_log("d"), vec![shot("1", "rose"); 5001]), Code::ResourceExhausted, "in several");
    assert!(web_call(&server, "", b"").contains("grpc-status: 16"));
    assert!(web_call(&server, &format!("Bearer {token}"), b"\xff\xff\xff").contains("grpc-status: 3"));
    let widest = (0..64).map(|list| (0..200).map(|at| format!("w{list}x{at}:0.005")).collect::<Vec<_>>().join(" "));
    assert_eq!(choose(&channel, &widest.collect::<Vec<_>>().join(", ")).unwrap().len(), 64);

    let request = ChooseRequest { lists: lists("prose rose, garden"), ..Default::default() };
    let answer = web_call(&server, &format!("bearer {token}"), &request.encode_to_vec());
    assert!(
        ["garden", "grpc-status:0", "access-control-allow-origin"].iter().all(|part| answer.contains(part)),
        "{answer}"
    );
    server.run("token revoke ann").succeeded();
    assert_refused(choose(&channel, "rose"), Code::Unauthenticated, "revoked");
}

#[test]
fn too_many_calls_are_refused_for_that_user_only_and_a_stream_is_slowed() {
    let server = Server::with("--rate 5");
    let [busy, calm] = ["ann", "bo"].map(|name| connect(&server.url, &server.user(name)));
    let refusal = (0..1000).map(|_| choose(&busy, "rose")).find(Result::is_err).unwrap();
    assert_refused(refusal, Code::ResourceExhausted, "more than 5 calls a second");

    let request = |at: usize| RescoreRequest {
        lists: lists(if at == 1 { "rose" } else { "rose:0.9" }),
        id: at.to_string(),
        ..Default::default()
    };
    let responses: Vec<RescoreResponse> = block_on(async {
        TagsClient::new(calm)
            .rescore_stream(futures::stream::iter((0..8).map(request)))
            .await?
            .into_inner()
            .try_collect()
            .await
    })
    .unwrap();
    assert!(
        responses
            .iter()
            .enumerate()
            .all(|(at, each)| each.id == at.to_string() && each.slots.len() == usize::from(at != 1))
    );
    assert!(responses.len() == 8 && responses[1].error.contains("Choose takes lists without"));
}

#[test]
fn a_push_is_safe_to_repeat_a_fork_is_refused_and_pulls_come_in_pages() {
    let server = Server::default();
    let channel = connect(&server.url, &server.user("ann"));
    let first = push(&channel, new_log("d"), vec![shot("1", "rose")]).unwrap();
    let second = push(&channel, first.clone(), vec![shot("2", "rose")]).unwrap();
    assert_eq!(push(&channel, new_log("d"), vec![shot("1", "rose")]).unwrap(), first);
    assert_refused(push(&channel, first.clone(), vec![shot("3", "rose")]), Code::Aborted, "new device name");

    let page = |head: &Option<Head>| {
        let page = pull(&channel, head.clone().into_iter().collect(), 1).unwrap();
        (page.blocks.first().and_then(|block| block.head.clone()), page.more, page.lost.len())
    };
    let unknown = Some(Head { hash: vec![0; 16], ..first.clone().unwrap() });
    assert_eq!(
        [&None, &first, &second, &unknown].map(page),
        [(first.clone(), true, 0), (second, false, 0), (None, false, 0), (first, true, 1)]
    );
}

fn run_from_the_manual(
    program: impl AsRef<std::ffi::OsStr>,
    language: &str,
    number: usize,
    server: &Server,
    token: &str,
) -> String {
    let mut command = Command::new(program);
    command.arg("-c").arg(from_the_manual("api.md", language, number).replace("127.0.0.1:7443", server.address()));
    Run::of(
        command
            .env("SAYTAG_TOKEN", token)
            .env("no_grpc_proxy", server.address().split(':').next().unwrap())
            .current_dir(project("proto")),
    )
    .succeeded()
    .output
}

#[test]
fn the_manuals_python_runs() {
    let server = Server::default();
    assert_eq!(
        run_from_the_manual(python(), "python", 0, &server, &server.user("ann")),
        from_the_manual("api.md", "text", 0)
    );
}

#[test]
fn the_manuals_grpcurl_runs() {
    let server = Server::default();
    let output = run_from_the_manual("bash", "sh", 0, &server, &server.user("ann"));
    assert!(
        ["saytag.v1.Profiles", "SERVING", "\"tag\": \"rose\""].iter().all(|part| output.contains(part)),
        "{output}"
    );
}
