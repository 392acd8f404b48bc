use saytag_tests::*;
use serde_json::{Value, json};

fn answers(card: &Card, options: &str, questions: &[Value]) -> Run {
    card.write(
        "lists.jsonl",
        questions.iter().map(|lists| format!("{}\r\n\n", json!({ "lists": lists }))).collect::<String>(),
    );
    card.run(&format!("choose {options} - < lists.jsonl"))
}

#[test]
fn the_papers_table_2_comes_out_for_a_user_who_has_tagged_jane_in_the_rose_garden() {
    let card = Card::default();
    card.photo("a.jpg", TAKEN);
    exiftool(&["-xmp:subject=Jane", "-xmp:subject=rose", "-xmp:subject=garden"], &card.path("a.jpg"));
    card.run("learn a.jpg").succeeded();
    let table = json!([
        ["pain", "jane", "lane", "game"],
        ["prose", "nose", "rose", "crows"],
        ["garden", "harden", "jordan", "pardon"],
        ["flower", "power", "shower", "tower"],
        ["sad", "wad", "bad", "dad"],
    ]);
    for method in ["", "--method indirect", "--method indirect --diffusion von-neumann", "--leaves 60"] {
        let tags = &answers(&card, method, std::slice::from_ref(&table)).succeeded().lines()[0]["tags"];
        assert_eq!(*tags, json!(["Jane", "rose", "garden", "flower", null]), "{method}");
    }
}

#[test]
fn indirect_correlation_joins_tags_that_never_met() {
    let card = Card::default();
    card.write(
        "mine.jsonl",
        r#"{"tags":["zarp","quim-quam"]}
        {"tags":["quim-quam","blorf"]}"#,
    );
    card.run("learn mine.jsonl").succeeded();
    let question = [json!([["zerp", "zarp"], ["blarf", "blorf"]])];
    assert_eq!(answers(&card, "", &question).lines()[0]["tags"], json!([null, null]));
    assert_eq!(answers(&card, "--method indirect", &question).lines()[0]["tags"], json!(["zarp", "blorf"]));
}

#[test]
fn with_scores_a_clear_new_word_is_kept_and_company_settles_a_close_call() {
    let word = |tag: &str, probability: f64| json!({ "tag": tag, "log_prob": probability.ln() });
    let lists = json!([[word("Zarp", 0.95)], [word("dog", 0.9)], [word("pit", 0.5), word("pet", 0.4)], []]);
    assert_eq!(
        answers(&Card::default(), "", &[lists]).succeeded().lines()[0]["tags"],
        json!(["Zarp", "dog", "pet", null])
    );
}

#[test]
fn a_bad_line_is_named_and_answered_and_the_others_go_on() {
    let most: Vec<Vec<String>> =
        (0..64).map(|list| (0..200).map(|word| format!("w{}", (list * 7 + word) % 300)).collect()).collect();
    let questions = [
        json!(vec![["dog"]; 65]),
        json!([vec!["dog"; 201]]),
        json!([[7]]),
        json!([["a", { "tag": "b", "log_prob": -1 }]]),
        json!(most),
        json!([["dog"]]),
    ];
    let run = answers(&Card::default(), "", &questions).failed();
    run.says("line 1: there are more than 64 lists")
        .says("line 3: a list has more than 200")
        .says("line 5: a word is a string")
        .says("line 7: \"a\" has no log_prob");
    let lines = run.lines();
    assert!(lines[..4].iter().all(|line| line["error"].is_string()));
    assert_eq!((lines[4]["tags"].as_array().unwrap().len(), &lines[5]["tags"]), (64, &json!(["dog"])));
}
