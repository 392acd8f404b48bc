use saytag_tests::*;

fn tagged(card: &Card, name: &str, taken: &str, options: &[&str]) {
    card.photo(name, taken);
    exiftool(options, &card.path(name));
}

#[test]
fn a_library_counts_each_shot_once_in_the_users_spelling() {
    let card = Card::default();
    tagged(&card, "a/IMG_0001.JPG", TAKEN, &["-xmp:subject=Zürich", "-iptc:keywords=R&D"]);
    card.copy("a/IMG_0001.CR3", card.path("a/IMG_0001.JPG"));
    card.copy("backup/IMG_0001.JPG", card.path("a/IMG_0001.JPG"));
    tagged(&card, "b/IMG_0001.JPG", "2026:06:02 10:00:00", &["-iptc:keywords=Zürich", "-iptc:keywords=Smith, Jane"]);
    tagged(&card, "b/IMG_0002.JPG", "2026:06:02 11:00:00", &["-xmp:subject=ZU\u{308}RICH"]);
    for _ in 0..2 {
        card.run("learn .").succeeded().says("3 shots");
        assert_eq!(card.profile(), ["Zürich 3", "R&D 1", "Smith, Jane 1"]);
    }
    exiftool(&["-iptc:keywords-=Smith, Jane"], &card.path("b/IMG_0001.JPG"));
    card.run("learn b").succeeded();
    assert_eq!(card.profile(), ["Zürich 3", "R&D 1"]);
}

#[test]
fn housekeeping_tags_are_not_learned_and_a_hierarchy_is_written_again() {
    let card = Card::with_one_shot();
    let flat = ["darktable", "format", "jpg", "Beach", "geo:lat=47.1"].map(|tag| format!("-xmp:subject={tag}"));
    let paths = ["-hierarchicalsubject=darktable|format|jpg", "-hierarchicalsubject=Places|Coast|Beach"];
    tagged(
        &card,
        "library/old.jpg",
        "2020:01:01 00:00:00",
        &[&flat.each_ref().map(String::as_str)[..], &paths].concat(),
    );
    card.run("learn library").succeeded();
    assert_eq!(card.profile(), ["Beach 1"]);
    assert_eq!(card.tag("").tags("IMG_1.JPG"), ["Beach", "sunset", "ocean"]);
    let sidecar = Metadata::of(&card.path("IMG_1.xmp"));
    assert_eq!(
        [&sidecar.list("XMP-lr:HierarchicalSubject")[0], &sidecar.list("XMP-digiKam:TagsList")[0]],
        ["Places|Coast|Beach", "Places/Coast/Beach"]
    );
}

#[test]
fn of_our_own_tags_only_those_certain_from_the_audio_are_learned() {
    let card = Card::default();
    card.hard_memo("IMG_1.WAV");
    let line = card.tag("").line("IMG_1.JPG");
    let best = line["slots"].as_array().unwrap().iter().map(|slot| &slot["candidates"][0]);
    let mut certain: Vec<_> = best
        .filter(|best| best["log_prob"].as_f64().unwrap().exp() >= 0.9)
        .map(|best| format!("{} 1", best["tag"].as_str().unwrap()))
        .collect();
    certain.sort();
    assert!(
        (1..line["tags"].as_array().unwrap().len()).contains(&certain.len()),
        "the memo has to have both kinds: {line}"
    );
    assert_eq!(card.profile(), certain);
    card.run("learn .").succeeded();
    assert_eq!(card.profile(), certain);
}

#[test]
fn a_lightroom_list_gives_keywords_their_parents_and_synonyms() {
    let card = Card::with_one_shot();
    card.write("keywords.txt", "[NATURE]\r\n\tSea\r\n\t\t{ocean}\r\n\t\tBeach\r\n\r\n\tAlps\r\n");
    card.run("learn keywords.txt").succeeded();
    assert_eq!(card.profile(), ["Alps 0", "Beach 0", "Sea 0"]);
    assert_eq!(card.tag("").tags("IMG_1.JPG"), ["Beach", "sunset", "Sea"]);
    assert_eq!(
        Metadata::of(&card.path("IMG_1.xmp")).list("XMP-lr:HierarchicalSubject"),
        ["NATURE|Sea|Beach", "sunset"]
    );
}

#[test]
fn vcards_of_each_version_give_names_and_nothing_else() {
    let card = Card::default();
    let cards = [
        "VERSION:4.0\r\nFN:Jane\r\n  Smith\r\nTEL:555-0100",
        "VERSION:3.0\r\nitem1.N:O'Neil;Sean;;;",
        "VERSION:2.1\r\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:J=C3=BCrgen=20=\r\nM=C3=BCller",
        "VERSION:3.0\r\nN:Ruiz;Ana;;;\r\nFN:Ruiz\\, Ana",
        "VERSION:3.0\r\nEMAIL:nobody@example.org",
    ];
    card.write("contacts.vcf", cards.map(|lines| format!("BEGIN:VCARD\r\n{lines}\r\nEND:VCARD\r\n")).concat());
    card.run("learn contacts.vcf").succeeded();
    assert_eq!(card.profile(), ["Ana Ruiz 0", "Jane Smith 0", "Jürgen Müller 0", "Sean O'Neil 0"]);
}

#[test]
fn bad_lines_and_files_are_named_and_cost_nothing_else() {
    let card = Card::default();
    card.write("corpus.jsonl", "{\"tags\":[\"rose\"]}\n{\"tags\":[\"ro\n\n{\"tags\":[\"rose\"]}\n");
    card.write("team.csv", "no,name\n7,Jane Smith\n\nseven,Ada Green\n9,\n");
    card.write("sheet.csv", b"PK\x03\x04\0\0");
    card.write("broken.jpg", "no photo");
    for _ in 0..2 {
        let run = card.run("learn corpus.jsonl team.csv sheet.csv broken.jpg missing.txt").failed();
        run.says("corpus.jsonl: line 2").says("team.csv: line 4: \"seven\" is no number").says("team.csv: line 5");
        run.says("sheet.csv: it is not text")
            .says("broken.jpg: the file is not a photo")
            .says("missing.txt: there is no such file");
        assert_eq!(card.profile(), ["rose 2", "Jane Smith 0"]);
    }
}

#[test]
#[ignore = "needs the data folder"]
fn real_photos_teach_the_keywords_that_exiftool_reads() {
    let card = Card::default();
    let files = data("camera");
    card.run(&format!("learn {}", files[0].parent().unwrap().display())).succeeded();
    let learned = card.profile().join("\n").to_lowercase();
    for (file, metadata) in files.iter().zip(Metadata::of_all(&files)) {
        for keyword in [metadata.keywords(), metadata.list("IPTC:Keywords")].concat() {
            assert!(learned.contains(&format!("{} ", keyword.to_lowercase())), "{keyword} of {file:?}");
        }
    }
}

fn read_hierarchy(card: &Card) -> Vec<String> {
    Metadata::of(&card.path("IMG_1.xmp")).list("XMP-lr:HierarchicalSubject")
}

#[test]
fn word_under_two_parents_is_flat_when_no_other_tag_settles_it() {
    let card = Card::with_one_shot();
    card.write("keywords.txt", "Sky\n\tsunset\nStreets\n\tSunset\nWater\n\tocean\n");
    card.run("learn keywords.txt").succeeded();
    card.tag("");
    assert_eq!(read_hierarchy(&card), ["beach", "sunset", "Water|ocean"]);
}

#[test]
fn word_under_two_parents_is_settled_by_another_tag_of_the_shot() {
    let card = Card::with_one_shot();
    card.write("keywords.txt", "beach\n\tsunset\nStreets\n\tSunset\n");
    card.run("learn keywords.txt").succeeded();
    card.tag("");
    assert_eq!(read_hierarchy(&card), ["beach", "beach|sunset", "ocean"]);
}

#[test]
fn chosen_word_gets_the_accents_of_the_profile_unless_it_is_a_common_word() {
    let card = Card::default();
    card.learn(["Zürich,rosé"]);
    card.write("question.json", r#"{"lists":[[{"tag":"Zurich","log_prob":-0.01}],[{"tag":"rose","log_prob":-0.01}]]}"#);
    let answer = card.run("choose question.json").succeeded().lines().remove(0);
    assert_eq!(answer["tags"], serde_json::json!(["Zürich", "rose"]));
}

#[test]
fn keyword_list_with_spaces_or_paths_gives_the_same_hierarchy_as_with_tabs() {
    let export = |text: &str| {
        let card = Card::default();
        card.write("keywords.txt", text);
        card.run("learn keywords.txt").succeeded();
        card.run("profile export").lines().iter().map(|line| line["event"].clone()).collect::<Vec<_>>()
    };
    let expected = export("Birds\n\tWaders\n\t\theron\n\towl\n");
    assert_eq!(export("Birds\n    Waders\n        heron\n    owl\n"), expected);
    assert_eq!(export("Birds\nBirds|Waders\nBirds|Waders|heron\nBirds|owl\n"), expected);
}
