use saytag_tests::*;

use crate::*;

#[test]
fn a_picture_settles_a_close_call_but_neither_a_clear_word_nor_an_empty_list() {
    let server = Server::default();
    let (channel, sun) =
        (connect(&server.url, &server.user("ann")), std::fs::read(project("example/IMG_0001.JPG")).unwrap());
    let rescored = |text: &str, picture: &[u8]| {
        let request = RescoreRequest { lists: lists(text), picture: picture.into(), ..Default::default() };
        block_on(TagsClient::new(channel.clone()).rescore(request)).unwrap().into_inner().slots.remove(0).tag
    };
    let close = "sunset:0.3 sunglasses:0.6";
    assert_eq!(
        [rescored(close, b""), rescored(close, &sun[..300])],
        [Some("sunglasses".into()), Some("sunglasses".into())]
    );
    assert_eq!(rescored(close, &sun).as_deref(), Some("sunset"));
    assert_eq!(rescored("sunset:0.07 sunglasses:0.92", &sun).as_deref(), Some("sunglasses"));
    assert_eq!(rescored("sunset:0.00001", &sun), None);
}

#[test]
fn only_with_consent_a_doubtful_shot_sends_its_picture_at_once_or_from_the_outbox() {
    let mut server = Server::default();
    let card = server.device(&server.user("ann"));
    card.hard_memo("IMG_1.WAV");
    let was_seen = |options: &str| {
        let line = card.tag(options).line("IMG_1.JPG");
        line["hints"].as_object().unwrap().values().any(|hint| hint["picture"] != 0.0)
    };
    assert!(was_seen("--dry-run --send-previews") && !was_seen("--dry-run"));
    server.stop("TERM");
    assert!(!was_seen("--send-previews"));
    server.start();
    assert_eq!(card.sync()["rescored"], 1);
    assert!(was_seen("--offline"));
    Card::with_one_shot().run("tag --send-previews .").failed().says("saytag login");
}
