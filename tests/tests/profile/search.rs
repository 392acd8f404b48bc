use std::io::{BufRead, BufReader};

use saytag_tests::*;
use serde_json::json;

fn found(card: &Card, words: &str) -> Vec<String> {
    let photos = card.run(&format!("search --json {words}")).succeeded().photos();
    photos.iter().map(|photo| name(photo.as_ref()).trim_end_matches(".JPG").to_owned()).collect()
}

fn tagged() -> Card {
    let card = Card::with_one_shot();
    card.shot("IMG_2", "2026:07:14 23:59:59", GARDEN);
    card.converted("IMG_3.WAV", "-i tests/fixtures/sentence.opus");
    card.photo("IMG_3.JPG", "2026:08:01 12:00:00");
    card.tag("");
    card
}

#[test]
fn photos_are_found_by_tag_transcript_date_folder_and_hierarchy() {
    let card = tagged();
    card.photo("old/IMG_9.JPG", "2019:01:01 00:00:00");
    exiftool(
        &["-Subject=Rome", "-Subject=Beach", "-HierarchicalSubject=Places|Italy|Rome"],
        &card.path("old/IMG_9.JPG"),
    );
    card.run("learn old").succeeded();
    card.run("correct IMG_2.JPG --add 'Places|Côte d Azur|Nice'").succeeded();
    let cases: [(&str, &[&str]); 12] = [
        ("BEACHES", &["IMG_1", "IMG_9"]),
        ("beach ocean", &["IMG_1"]),
        ("beach garden --sure", &[]),
        ("'is feeding'", &["IMG_3"]),
        ("italy", &["IMG_9"]),
        ("'places|cote d azur'", &["IMG_2"]),
        ("places --limit 1", &["IMG_2"]),
        ("--date 2026-07-14", &["IMG_2"]),
        ("places 2019/1", &["IMG_9"]),
        ("beach --from 2020 --to 2026-06", &["IMG_1"]),
        ("--in old", &["IMG_9"]),
        ("'beach OR *'", &[]),
    ];
    for (words, photos) in cases {
        assert_eq!(found(&card, words), photos, "{words}");
    }
    assert_eq!(card.run("search --date 03/04/2026").says("year first").status, Some(2));
}

#[test]
fn a_runner_up_is_marked_comes_last_and_goes_once_a_person_has_settled_its_slot() {
    let card = Card::with_one_shot();
    let other = card.tag("").line("IMG_1.JPG")["slots"][1]["candidates"][1]["tag"].as_str().unwrap().to_owned();
    card.photo("IMG_0.JPG", "2020:01:01 00:00:00");
    card.run(&format!("correct IMG_0.JPG --add {other}")).succeeded();
    let lines = card.run(&format!("search --json {other}")).succeeded().lines();
    assert_eq!(lines.iter().map(|line| &line["runner_up"]).collect::<Vec<_>>(), [&json!([]), &json!([other])]);
    assert!(card.run(&format!("search beach {other}")).output.ends_with(&format!("ocean  (runner-up: {other})\n")));
    assert_eq!(found(&card, &format!("--sure {other}")), ["IMG_0"]);
    card.run("correct IMG_1.JPG --add sunset --remove beach").succeeded();
    assert_eq!(found(&card, &other), ["IMG_0"]);
    assert_eq!(found(&card, "beach"), [""; 0]);
}

#[test]
fn results_follow_other_programs_moved_folders_and_a_deleted_catalog() {
    let card = tagged();
    std::fs::remove_dir_all(card.home().join("catalog-1")).unwrap();
    assert_eq!(found(&card, "butterfly"), ["IMG_2"]);
    exiftool(&["-Subject-=butterfly", "-Subject+=moth"], &card.path("IMG_2.xmp"));
    assert_eq!(found(&card, "butterfly"), [""; 0]);
    assert_eq!(card.run("search --json garden").tags("IMG_2.JPG"), ["garden", "flower", "moth"]);

    for file in ["IMG_1.JPG", "IMG_1.xmp"] {
        card.copy(&format!("moved/{file}"), card.path(file));
        card.remove(file);
    }
    assert_eq!(card.run("search ocean").succeeded().says("Left out: 1 shot").output, "");
    card.run("learn moved").succeeded();
    let run = card.run("search --json ocean").succeeded();
    assert_eq!((run.tags("moved/IMG_1.JPG").len(), &*run.messages), (3, ""));
}

#[test]
fn formulas_stay_text_in_csv() {
    let card = Card::default();
    card.photo("a;=2.JPG", TAKEN);
    card.run(r#"correct 'a;=2.JPG' --add '=SUM(1,"2")' --add '@home' --add dog"#).succeeded();
    let csv = card.run("search --csv dog").succeeded().output;
    assert!(csv.starts_with(r#""photo","taken","tags""#), "{csv}");
    assert!(
        csv.ends_with("a;'=2.JPG\",\"2026-06-01 10:00:00\",\"'=SUM(1,\"\"2\"\"), '@home, dog\",\"\",\"\"\n"),
        "{csv}"
    );
}

#[test]
fn a_forgotten_tag_leaves_the_catalog_and_the_other_tags_stay() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.run("correct IMG_1.JPG --add Zanzibar --add dog").succeeded();
    assert!(is_on_disk(&card.home().join("catalog-1"), "zanzibar"));
    card.run("profile forget zanzibar").succeeded();
    assert!(!is_on_disk(&card.home(), "zanzibar"));
    assert_eq!(found(&card, "dog"), ["IMG_1"]);
    card.run("profile forget --all").succeeded();
    assert!(!is_on_disk(&card.home(), "IMG_1"));
}

#[test]
fn search_finds_plurals_other_spellings_and_synonyms_of_keyword_lists() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.photo("IMG_2.JPG", "2026:06:01 11:00:00");
    card.run("correct IMG_1.JPG --add ski --add bus --add lens --add menu --add mold --add 'motor car'").succeeded();
    card.run("correct IMG_2.JPG --add taxis --add harbour --add automobiles").succeeded();
    for words in ["skis", "buses", "lenses", "menus", "mould", "moulds buses --sure"] {
        assert_eq!(found(&card, words), ["IMG_1"], "{words}");
    }
    assert_eq!(found(&card, "taxi harbors"), ["IMG_2"]);
    assert_eq!(found(&card, "automobile"), ["IMG_2"]);

    card.write("vehicles.txt", "Vehicles\n\tmotor car\n\t\t{automobile}\n\tbus\n\t\t{coach}\n");
    card.run("learn vehicles.txt").succeeded();
    assert_eq!(found(&card, "--sure coaches"), ["IMG_1"]);
    for words in ["automobile", "'motor cars'"] {
        assert_eq!(found(&card, words), ["IMG_2", "IMG_1"], "{words}");
    }
    // A result whose file has changed is checked against the same forms.
    exiftool(&["-Subject+=snow"], &card.path("IMG_1.xmp"));
    assert_eq!(found(&card, "coach skis"), ["IMG_1"]);
    card.run("roster off vehicles").succeeded();
    assert_eq!(found(&card, "coach"), [""; 0]);
}

#[test]
fn index_takes_new_commits_after_a_kill_before_the_end_of_a_commit() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.photo("IMG_2.JPG", "2026:06:01 11:00:00");
    card.run("correct IMG_1.JPG IMG_2.JPG --add heron").succeeded();

    // A commit ends by replacing meta.json. With the earlier one, all of its files are as a kill leaves them.
    let meta_path = card.home().join("catalog-1/meta.json");
    let earlier_meta = std::fs::read(&meta_path).unwrap();
    card.run("correct IMG_1.JPG --add egret").succeeded();
    std::fs::write(&meta_path, earlier_meta).unwrap();

    let run = card.run("correct IMG_1.JPG --add stork").succeeded();
    assert!(!run.messages.contains("may miss"), "{run:?}");
    assert_eq!(found(&card, "stork egret"), ["IMG_1"]);
    assert_eq!(found(&card, "heron"), ["IMG_2", "IMG_1"]);
}

#[test]
fn photo_tagged_just_before_a_kill_is_found() {
    let card = Card::default();
    card.shot("IMG_1", TAKEN, BEACH);
    card.shot("IMG_2", "2026:06:01 11:00:00", GARDEN);
    card.shot("IMG_3", "2026:06:01 12:00:00", SNOW);
    let mut tag = card.command("tag --json --threads 1 .").spawn().unwrap();
    // A shot is noted for the index before the next one is reported.
    let mut lines = BufReader::new(tag.stdout.take().unwrap()).lines();
    let first_line: serde_json::Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
    lines.next().unwrap().unwrap();
    tag.kill().unwrap();
    tag.wait().unwrap();
    assert_eq!(found(&card, &format!("--sure {}", first_line["tags"][0])).len(), 1);
}
