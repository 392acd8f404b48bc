use saytag_tests::*;

fn with_a_profile() -> Card {
    let card = Card::default();
    card.write("corpus.jsonl", "{\"tags\":[\"rose\",\"Secret\"]}\n{\"tags\":[\"rose\"]}");
    card.write("team.csv", "name\nJane Smith");
    card.run("learn corpus.jsonl team.csv").succeeded();
    card
}

#[test]
fn an_export_makes_the_same_profile_elsewhere_however_often_it_is_imported() {
    let (card, other) = (with_a_profile(), Card::default());
    card.run(&format!("profile export {}", other.path("export.jsonl").display())).succeeded();
    for _ in 0..2 {
        other.run("profile import export.jsonl").succeeded();
        assert_eq!(other.profile(), ["rose 2", "Secret 1", "Jane Smith 0"]);
    }
    card.run("profile export team.csv").failed().says("is no earlier export");
    assert_eq!(card.read("team.csv"), b"name\nJane Smith");
    card.run("profile import corpus.jsonl").failed().says("it is no export");
}

#[test]
fn what_is_forgotten_leaves_the_disk_and_no_old_export_brings_it_back() {
    let card = with_a_profile();
    card.run("profile export old.jsonl").succeeded();
    card.run("profile forget secret --list team").succeeded();
    card.run("profile import old.jsonl").succeeded();
    assert_eq!(card.profile(), ["rose 2"]);
    let stored = String::from_utf8_lossy(&std::fs::read(card.home().join("profile.bin")).unwrap()).to_lowercase();
    assert!(stored.contains("rose") && !stored.contains("secret") && !stored.contains("smith"));
    card.run("profile forget tulip").failed().says("no tag \"tulip\"");
    card.run("profile forget --all").succeeded();
    assert_eq!(card.profile(), [""; 0]);
}

#[test]
fn a_profile_of_each_format_and_an_export_open() {
    let [first, second, imported] = [(); 3].map(|()| Card::default());
    first.restore_home("tests/fixtures/home-v1.tar.gz");
    second.restore_home("tests/fixtures/home-v2.tar.gz");
    imported.run(&format!("profile import {}", project("tests/fixtures/profile-v1.jsonl").display())).succeeded();
    for card in [first, second, imported] {
        assert_eq!(card.profile(), ["ocean 1", "Seaside 1", "sunset 1", "Jane Smith 0"]);
        assert_eq!(card.run("roster").output, "off  team  (1 name)\n");
    }
}

fn create_card_with_sunset_transcript() -> Card {
    let card = Card::with_one_shot();
    card.tag("");
    assert!(read_indexed_transcript(&card).contains("sunset"));
    card
}

fn read_indexed_transcript(card: &Card) -> String {
    let results = card.run("search --json beach").succeeded().lines();
    results[0]["transcript"].as_str().unwrap_or_default().to_lowercase()
}

#[test]
fn refused_forget_changes_no_file() {
    let card = create_card_with_sunset_transcript();
    let read_files =
        || ["profile.bin", "catalog-1/meta.json"].map(|name| std::fs::read(card.home().join(name)).unwrap());
    let expected_files = read_files();
    card.run("profile forget sun").failed().says("no tag \"sun\"");
    assert!(read_files() == expected_files);
    assert!(read_indexed_transcript(&card).contains("sunset"));
}

#[test]
fn forget_erases_a_transcript_only_for_a_whole_tag() {
    let card = create_card_with_sunset_transcript();
    card.learn(["sun", "sunset"]);
    card.run("profile forget sun").succeeded();
    assert!(read_indexed_transcript(&card).contains("sunset"));
    card.run("profile forget sunset").succeeded();
    assert!(!read_indexed_transcript(&card).contains("sunset"));
}
