//! A reader that stops reading holds up nobody else, and SIGTERM still works.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use saytag_proto::v1::TagRequest;
use saytag_proto::v1::edge_client::EdgeClient;
use tonic::transport::Endpoint;

use crate::*;

/// An output whose buffer is full, and the end that is never read.
fn create_full_output() -> (Stdio, UnixStream) {
    let (mut writer, reader) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    while writer.write(&[b'\n'; 1024]).is_ok() {}
    writer.set_nonblocking(false).unwrap();
    (OwnedFd::from(writer).into(), reader)
}

#[test]
fn daemon_with_unread_output_keeps_tagging_and_stops_on_sigterm() {
    let card = Card::with_one_shot();
    let (output, _reader) = create_full_output();
    let daemon = Background::start_with_output(card.command("watch --threads 1 --offline ."), output, "Watching");
    card.await_keywords("IMG_1.xmp", BEACH);
    card.shot("IMG_2", &time(2), GARDEN);
    card.await_keywords("IMG_2.xmp", GARDEN);
    daemon.stop("TERM").succeeded();
}

#[test]
fn tag_with_unread_output_stops_on_sigterm() {
    let card = Card::with_one_shot();
    let (output, _reader) = create_full_output();
    let command = Background::start_with_output(card.command("tag --threads 1 --offline ."), output, "");
    card.await_keywords("IMG_1.xmp", BEACH);
    assert_eq!(command.stop("TERM").status, Some(130));
}

#[test]
fn unread_tag_stream_holds_up_neither_the_watcher_nor_a_correction_nor_sigterm() {
    // More results than the daemon queues for one client.
    const PHOTO_COUNT: usize = 500;
    const QUEUE_CAPACITY: usize = 256;
    let watched = Card::default();
    let card = Card::default();
    for number in 0..PHOTO_COUNT {
        card.photo(&format!("IMG_{number:04}.JPG"), &time(number));
    }
    let daemon = watched.watch("--offline");
    let _stream = block_on(async {
        let endpoint = Endpoint::from_shared(daemon.told("API: ")).unwrap().initial_stream_window_size(1024);
        let paths = vec![card.path("").display().to_string()];
        let request = TagRequest { paths, memo: project(BEACH.0).display().to_string(), ..Default::default() };
        EdgeClient::new(endpoint.connect().await.unwrap()).tag(request).await.unwrap()
    });
    let count_files = || card.path("").read_dir().unwrap().count();
    eventually("the queue was full", || count_files() > PHOTO_COUNT + QUEUE_CAPACITY);

    watched.shot("DSC_1", &time(PHOTO_COUNT), GARDEN);
    watched.await_keywords("DSC_1.xmp", GARDEN);
    watched.run("correct DSC_1.JPG --add Rome").succeeded();
    daemon.stop("TERM").succeeded();
}
