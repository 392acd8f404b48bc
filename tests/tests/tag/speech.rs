use saytag_tests::*;

fn hear(fixture: &str) -> Run {
    let card = Card::default();
    card.photo("a.jpg", TAKEN);
    card.copy("a.opus", format!("tests/fixtures/{fixture}.opus"));
    card.tag("")
}

#[test]
fn each_spoken_tag_has_a_slot_with_several_scored_candidates() {
    let line = Card::with_one_shot().tag("").line("IMG_1.JPG");
    assert_eq!(line["scored_by"], "edge");
    assert!(line["transcript"].as_str().unwrap().to_lowercase().starts_with("beach, sunset, ocean"));
    assert_eq!(line["slots"].as_array().unwrap().len(), 3);
    for (slot, tag) in line["slots"].as_array().unwrap().iter().zip(BEACH.1) {
        assert_eq!(slot["tag"], tag);
        assert!((0.5..=1.0).contains(&slot["confidence"].as_f64().unwrap()));
        let scores: Vec<f64> =
            slot["candidates"].as_array().unwrap().iter().map(|each| each["log_prob"].as_f64().unwrap()).collect();
        assert!(scores.len() >= 3 && scores.is_sorted_by(|a, b| a >= b), "{slot}");
        assert!(scores.iter().map(|score| score.exp()).sum::<f64>() <= 1.01, "{slot}");
    }
}

#[test]
fn one_word_in_less_than_a_second_is_that_word() {
    let run = hear("one-word");
    assert_eq!(run.tags("a.jpg"), ["bridge"]);
    assert_eq!(run.line("a.jpg")["transcript"].as_str().unwrap().to_lowercase().trim_end_matches([',', '.']), "bridge");
}

#[test]
fn a_clear_word_that_no_vocabulary_lists_is_kept() {
    assert_eq!(hear("unlisted-word").tags("a.jpg"), ["forest", "Hollingsworth", "river"]);
}

#[test]
fn phrases_and_names_stay_whole() {
    assert_eq!(hear("phrases").tags("a.jpg"), ["golden retriever", "New York", "Jane Smith"]);
}

#[test]
fn a_word_that_the_next_follows_without_a_comma_is_kept() {
    assert_eq!(hear("game").tags("a.jpg")[..3], ["football", "red", "7"]);
}

#[test]
fn tags_need_no_pause_between_them() {
    assert_eq!(hear("no-pauses").tags("a.jpg"), ["mountain", "river", "castle", "horse"]);
}

#[test]
fn a_sentence_keeps_its_transcript_and_gives_its_things() {
    let run = hear("sentence");
    assert_eq!(run.line("a.jpg")["transcript"], "A woman is feeding the pigeons in the square.");
    assert_eq!(run.tags("a.jpg"), ["woman", "pigeons", "square"]);
}

#[test]
fn a_memo_longer_than_the_encoders_window_is_heard_whole_and_once() {
    let run = hear("story");
    let (line, tags) = (run.line("a.jpg"), run.tags("a.jpg"));
    for thing in ["village", "shepherd", "chapel", "eagle", "forest", "cheese", "train", "Zurich"] {
        assert_eq!(line["transcript"].as_str().unwrap().matches(thing).count(), 1, "{thing} in {}", line["transcript"]);
        assert!(tags.iter().any(|tag| tag == thing), "{thing} in {tags:?}");
    }
    for word in ["the", "is", "was", "we", "in", "where", "after", "walked"] {
        assert!(!tags.iter().any(|tag| tag.eq_ignore_ascii_case(word)), "{word} in {tags:?}");
    }
}

#[test]
fn silence_and_noise_give_no_tags_and_no_sidecar() {
    let card = Card::default();
    card.converted("silence.wav", "-f lavfi -i anullsrc=r=16000:cl=mono -t 3");
    card.converted("hiss.wav", "-f lavfi -i anoisesrc=c=white:a=0.003:seed=1 -t 2");
    card.converted("wind.wav", "-f lavfi -i anoisesrc=c=brown:a=0.5:seed=2 -af tremolo=f=0.7:d=0.8 -t 6");
    card.converted("traffic.wav", "-f lavfi -i anoisesrc=c=pink:a=0.5:seed=3 -af lowpass=900 -t 4");
    let lines = card.tag("").lines();
    assert_eq!(lines.len(), 4);
    for line in lines {
        assert!(line["tags"].as_array().unwrap().is_empty() && line["transcript"] == "", "{line}");
    }
    assert_eq!(card.sidecars(), [""; 0]);
}

#[test]
fn a_noisy_memo_that_goes_round_in_circles_gives_each_tag_once() {
    let card = Card::default();
    let noise = "-f lavfi -i anoisesrc=c=pink:a=0.1:r=16000:seed=4 -filter_complex amix=duration=first";
    card.converted("a.wav", &format!("-stream_loop 3 -i {} {noise}", GARDEN.0));
    assert_eq!(card.tag("").tags("a.JPG"), GARDEN.1);
}

#[test]
fn words_after_a_long_pause_are_not_lost() {
    let card = Card::default();
    card.converted(
        "a.wav",
        &format!("-i {} -i {} -filter_complex [0]apad=pad_dur=8[a];[a][1]concat=v=0:a=1", BEACH.0, SNOW.0),
    );
    let noise = "-f lavfi -i anoisesrc=c=pink:a=0.3:r=16000:seed=4 -filter_complex amix=duration=first";
    card.converted("b.wav", &format!("-i {} {noise}", card.path("a.wav").display()));
    let run = card.tag("");
    assert_eq!([run.tags("a.JPG"), run.tags("b.JPG")], [[BEACH.1, SNOW.1].concat(), [BEACH.1, SNOW.1].concat()]);
}

#[test]
fn the_shot_before_is_a_hint_for_a_while_and_gives_noise_no_tag() {
    let card = Card::with_one_shot();
    card.shot("IMG_2", "2026:06:01 10:01:00", BEACH);
    card.converted("IMG_3.WAV", "-f lavfi -i anoisesrc=c=pink:a=0.5:seed=3 -t 3");
    card.photo("IMG_3.JPG", "2026:06:01 10:02:00");
    card.shot("IMG_4", "2026:06:01 15:00:00", BEACH);
    let run = card.tag("");
    let hinted = ["IMG_1.JPG", "IMG_2.JPG", "IMG_4.JPG"].map(|photo| run.line(photo)["hints"]["beach"].is_object());
    assert_eq!((hinted, run.tags("IMG_3.JPG").len()), ([false, true, false], 0));
}

#[test]
fn a_second_opinion_is_asked_on_doubtful_memos_only_and_is_kept() {
    let card = Card::default();
    card.hard_memo("hard.WAV");
    card.shot("clear", "2026:06:01 15:00:00", GARDEN);
    let (first, second) = (card.tag(""), card.tag("--second-opinion"));
    let is_same = |photo: &str| {
        let [first, second] = [&first, &second].map(|run| run.line(photo)["slots"][0]["candidates"].clone());
        first == second
    };
    assert_eq!([is_same("clear.JPG"), is_same("hard.JPG")], [true, false]);
    assert_eq!(card.tag("").line("hard.JPG"), second.line("hard.JPG"));
}
