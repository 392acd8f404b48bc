use std::fs;
use std::process::Command;

use saytag_tests::*;
use serde_json::Value;

fn with_articles() -> (Server, Card) {
    let mut server = Server::stopped("");
    server.run(&format!("import articles {}", project("example/articles.jsonl").display())).succeeded();
    server.start();
    let card = server.device(&server.user("ann"));
    (server, card)
}

fn answers(card: &Card, arguments: &str) -> Vec<Value> {
    card.run(&format!("interpret --json {arguments}")).succeeded().lines()
}

#[test]
fn the_other_tags_settle_a_sense_and_one_tag_alone_works() {
    let (_server, card) = with_articles();
    assert_eq!(answers(&card, "--tag mercury planet")[0]["source"], "Mercury (planet)");
    assert_eq!(answers(&card, "--tag 'mercury, metal'")[0]["source"], "Mercury (element)");
    assert!(answers(&card, "--tag butterflies")[0]["text"].as_str().unwrap().starts_with("A butterfly is an insect"));
}

#[test]
fn a_group_holds_the_tags_of_a_photo_that_no_one_sentence_holds() {
    let (_server, card) = with_articles();
    card.photo("IMG_1.JPG", TAKEN);
    card.run("correct IMG_1.JPG --add garden --add flower --add butterfly").succeeded();
    let group = answers(&card, "IMG_1.JPG").into_iter().find(|answer| answer["kind"] == "group").unwrap();
    assert_eq!(group["tags"].as_array().unwrap().len(), 3);
    assert!(fs::read_to_string(project("example/articles.jsonl")).unwrap().contains(group["text"].as_str().unwrap()));
}

#[test]
fn nothing_is_invented_and_query_syntax_stays_text() {
    let (_server, card) = with_articles();
    for tag in ["volcano", "'*'", "'title:b*'", "'volcano OR beach'", "'\"('"] {
        let run = card.run(&format!("interpret --tag {tag}")).succeeded();
        assert_eq!(run.says("no good sentence").output, "", "{tag}");
    }
}

#[test]
fn a_dump_gives_links_and_a_licence_and_a_cut_one_leaves_the_old_index() {
    let (server, card) = with_articles();
    let dump = "<mediawiki><siteinfo><base>https://en.wikipedia.org/wiki/Main_Page</base></siteinfo>\n<page><title>Tide pool</title><ns>0</ns>\
        <revision><text>A '''tide pool''' is a hollow in a [[rock]] that keeps some of the sea.</text></revision></page>\n</mediawiki>\n";
    fs::write(server.path("wiki.xml"), dump).unwrap();
    Run::of(Command::new("bzip2").arg(server.path("wiki.xml"))).succeeded();
    let whole = fs::read(server.path("wiki.xml.bz2")).unwrap();
    fs::write(server.path("cut.xml.bz2"), &whole[..whole.len() - 20]).unwrap();
    fs::write(server.path("cut.xml"), &dump[..dump.len() - 14]).unwrap();
    let lines = "{\"title\":\"Tide pool\",\"text\":\"A tide pool is a hollow in a rock.\"}\n{\"title\":\"Ti";
    fs::write(server.path("cut.jsonl"), lines).unwrap();
    for name in ["cut.xml.bz2", "cut.xml", "cut.jsonl"] {
        server.run(&format!("import articles {name}")).failed().says("cut short");
    }
    assert_eq!(server.run("import list").output.lines().count(), 1);
    assert!(answers(&card, "--tag 'tide pool'").is_empty() && !answers(&card, "--tag beach").is_empty());

    server.run("import articles wiki.xml.bz2").succeeded();
    eventually("the dump was in the index", || !answers(&card, "--tag 'tide pool'").is_empty());
    let answer = answers(&card, "--tag 'tide pool'").remove(0);
    assert_eq!(answer["text"], "A tide pool is a hollow in a rock that keeps some of the sea.");
    assert_eq!([&answer["link"], &answer["licence"]], ["https://en.wikipedia.org/wiki/Tide_pool", "CC BY-SA"]);
}

#[test]
fn a_server_without_articles_says_how_to_get_some() {
    let server = Server::default();
    server.device(&server.user("ann")).run("interpret --tag rose").failed().says("import articles");
}
