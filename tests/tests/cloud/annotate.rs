use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use saytag_proto::v1::pictures_client::PicturesClient;
use saytag_tests::*;
use tonic::Code;

use crate::*;

fn device(server: &Server) -> Card {
    let card = server.device(&server.user("ann"));
    card.copy("page.html", "example/page.html");
    card.copy("IMG_0001.JPG", "example/IMG_0001.JPG");
    card
}

#[test]
fn a_page_gives_keywords_about_its_own_picture_and_none_from_its_menu_or_advert() {
    let server = Server::default();
    let card = device(&server);
    card.write("zipped/page.html", card.read("page.html"));
    Run::of(Command::new("gzip").arg(card.path("zipped/page.html"))).succeeded();
    for source in ["page.html", "zipped"] {
        let run = card.run(&format!("annotate --json --text-only --count 99 {source}")).succeeded();
        let tags = run.tags("IMG_0001.JPG");
        assert!(run.lines().len() == 1 && ["sun", "sea", "sunset", "beach"].contains(&&*tags[0]), "{run:?}");
        assert!(tags.iter().all(|tag| !["pizza", "cars", "football", "post"].contains(&&**tag)), "{tags:?}");
    }
}

#[test]
fn pages_read_in_their_declared_encoding_and_a_bad_one_stops_no_other() {
    let server = Server::default();
    let card = device(&server);
    let body = "<p><b><img src=a.jpg alt='A tram in Zürich'><table><i>";
    let latin: Vec<u8> = format!("<meta charset=latin1>{body}").chars().map(|c| c as u8).collect();
    let wide: Vec<u8> = format!("\u{feff}{body}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    card.write("site/1.html", "<div>".repeat(100_000));
    card.write("site/2.html", latin);
    card.write("site/3.HTM", wide);
    let run = card.run("annotate --json site").failed();
    run.says("nested more than");
    let lines = run.lines();
    assert!(lines.len() == 3 && lines[1..].iter().all(|line| line["tags"].to_string().contains("Zürich")), "{run:?}");
}

#[test]
fn a_page_reaches_its_own_files_and_none_outside_its_folder() {
    let server = Server::default();
    let card = device(&server);
    let outside = card.path("IMG_0001.JPG").display().to_string();
    card.write("site/saved_files/own.jpg", card.read("IMG_0001.JPG"));
    std::os::unix::fs::symlink(&outside, card.path("site/link.jpg")).unwrap();
    let sources =
        ["https://example.org/own.jpg", "../IMG_0001.JPG", &outside, &format!("file://{outside}"), "link.jpg"];
    card.write("site/saved.html", sources.map(|source| format!("<img src='{source}' alt='A beach'>")).concat());
    let run = card.run("annotate --json --without visual,siglip site/saved.html").succeeded();
    assert_eq!(
        run.lines().iter().map(|line| line["seen"] == true).collect::<Vec<_>>(),
        [true, false, false, false, false]
    );
    assert_eq!(run.photos()[0], "site/saved_files/own.jpg");
}

#[test]
fn a_url_is_fetched_with_its_pictures() {
    let server = Server::default();
    let (card, site) = (device(&server), TcpListener::bind((own_host(), 0)).unwrap());
    let url = format!("http://{}", site.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in site.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let file = std::fs::read(project("example").join(&head[0].split(' ').nth(1).unwrap()[1..]));
            let (status, body) = file.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            write!(client, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
            client.write_all(&body).unwrap();
        }
    });
    let arguments = format!("annotate --json --without visual,siglip {url}/gone.html {url}/page.html");
    let run = Run::of(card.command(&arguments).env("NO_PROXY", "*")).failed();
    assert_eq!(run.says("404").lines()[1]["photo"], format!("{url}/IMG_0001.JPG"));
    assert_eq!(run.lines()[1]["seen"], true);
}

#[test]
fn the_picture_and_the_imported_photos_each_decide_between_words() {
    let server = Server::default();
    let card = device(&server);
    let paint =
        |name: &str, colour: &str| ffmpeg(&format!("-f lavfi -i color={colour}:64x64 -frames:v 1"), &card.path(name));
    card.write("library/list.jsonl", r#"{"file":"1.jpg","tags":["zorblat"]}"#);
    [("library/1.jpg", "red"), ("library/2.jpg", "blue"), ("red.jpg", "0xe01010"), ("blue.jpg", "0x1010e0")]
        .iter()
        .for_each(|(name, colour)| paint(name, colour));
    exiftool(&["-XMP-dc:Subject=quindle"], &card.path("library/2.jpg"));
    server.run(&format!("import photos {}", card.path("library").display())).succeeded().says("imported 2 photos");
    let firsts = |options: &str| {
        let run = card.run(&format!("annotate --json red.jpg blue.jpg {options}")).succeeded();
        ["red.jpg", "blue.jpg"].map(|photo| run.tags(photo).remove(0))
    };
    eventually("the photos counted", || {
        firsts("--text zorblat,quindle,plim --without siglip,lsa") == ["zorblat", "quindle"]
    });
    assert_eq!(firsts("--text green,red,blue --without visual"), ["red", "blue"]);
}

#[test]
fn annotate_refuses_what_is_no_picture_and_too_much_text() {
    let server = Server::default();
    let channel = connect(&server.url, &server.user("ann"));
    let call = |text: String, picture: &[u8]| {
        let request = AnnotateRequest {
            passages: vec![Passage { text, place: 0 }],
            picture: picture.into(),
            ..Default::default()
        };
        block_on(PicturesClient::new(channel.clone()).annotate(request))
    };
    assert_eq!(call("A dog".into(), b"no picture").unwrap_err().code(), Code::InvalidArgument);
    assert_eq!(call("dog ".repeat(70_000), b"").unwrap_err().code(), Code::ResourceExhausted);
    assert_eq!(call("A dog".into(), b"").unwrap().into_inner().keywords[0].tag, "dog");
}
