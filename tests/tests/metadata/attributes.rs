//! A rewritten file keeps its attributes, or is not rewritten.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use crate::*;

fn run_shell(card: &Card, script: &str) -> String {
    Run::of(Command::new("sh").args(["-ec", script]).current_dir(card.path(""))).succeeded().output
}

#[test]
fn rewrite_keeps_extended_attributes_acl_and_owner() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --add cat").succeeded();
    // The sidecar has no ACL, and must not get the directory's.
    run_shell(&card, "setfattr -n user.xdg.tags -v Red a.JPG a.xmp; setfacl -m u:4321:rw a.JPG; setfacl -dm u:99:rw .");
    if card.path("").metadata().unwrap().uid() == 0 {
        run_shell(&card, "chown 1234:1234 a.JPG a.xmp");
    }
    let list_attributes = || run_shell(&card, "getfattr -d a.JPG a.xmp; getfacl -n a.JPG a.xmp");
    let expected = list_attributes();
    card.run("correct a.JPG --embed --add dog").succeeded();
    assert_keywords(&card, "a.JPG", &["cat", "dog"]);
    assert_eq!(list_attributes(), expected);
}

#[test]
fn hard_linked_photo_is_refused_with_the_reason() {
    let card = create_card_with_photo();
    fs::hard_link(card.path("a.JPG"), card.path("../album.JPG")).unwrap();
    card.run("correct a.JPG --embed --add dog").failed().says("a.JPG: it has 2 hard links");
    assert_eq!(card.path("a.JPG").metadata().unwrap().nlink(), 2);
    assert_keywords(&card, "a.xmp", &["dog"]);
}

#[test]
fn new_sidecar_of_a_private_photo_is_private() {
    let card = create_card_with_photo();
    fs::set_permissions(card.path("a.JPG"), PermissionsExt::from_mode(0o600)).unwrap();
    card.run("correct a.JPG --add dog").succeeded();
    assert_eq!(card.path("a.xmp").metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn photo_without_a_capture_time_keeps_its_file_date() {
    let card = Card::default();
    ffmpeg("-i example/IMG_0001.JPG", &card.path("a.png"));
    run_shell(&card, "touch -d 2020-01-01 a.png");
    let expected = card.path("a.png").metadata().unwrap().mtime();
    card.run("correct a.png --embed --add dog").succeeded();
    assert_keywords(&card, "a.png", &["dog"]);
    assert_eq!(card.path("a.png").metadata().unwrap().mtime(), expected);
}

#[test]
fn oversized_or_special_file_is_refused_within_a_memory_limit() {
    let cases = [
        ("mkfifo a.xmp", "", "it is not a regular file"),
        ("(echo '<r>'; yes '<a/>' | head -c 63M; echo '</r>') >a.xmp", "", "more than 1,000,000 XML tags"),
        ("(echo '<r>'; yes = | head -c 63M; echo '</r>') >a.xmp", "", "more than 1,000,000 XML tags"),
        ("(echo '<r'; seq -f 'a%g=\"\"' 90000; echo '/>') >a.xmp", "", "more than 2,000 attributes"),
        ("truncate -s 4G a.JPG; printf '\\377\\331' >>a.JPG", "--embed", "too large to embed in"),
    ];
    for (script, option, cause) in cases {
        let card = create_card_with_photo();
        run_shell(&card, script);
        let command = format!("correct a.JPG --add dog {option}");
        Run::of(&mut card.command_after("ulimit -v 2000000; exec timeout 60", &command)).failed().says(cause);
    }
}

#[test]
fn keyword_10001_is_refused_and_the_sidecar_stays_readable() {
    let card = create_card_with_photo();
    let items: String = (0..10_000).map(|number| format!("<rdf:li>k{number}</rdf:li>")).collect();
    let rdf = "xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns:dc='http://purl.org/dc/elements/1.1/'";
    let list = format!("<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>");
    card.write("a.xmp", format!("<rdf:RDF {rdf}><rdf:Description>{list}</rdf:Description></rdf:RDF>"));
    card.run("correct a.JPG --add dog").failed().says("would have more than 10,000 keywords");
    card.run("correct a.JPG --add dog --remove k1").succeeded();
}
