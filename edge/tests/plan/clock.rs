//! A camera clock that differs from the recorder's.

use saytag::card::Pairing;

use crate::scene::*;

const CARD_COUNT: u64 = 100;

fn get_memo_name(seconds: i64) -> String {
    format_time(seconds, "%Y%m%d_%H%M%S.wav")
}

/// Each shot has a memo 6 seconds later. The camera's clock is `offset_seconds` behind.
fn create_scene(capture_times: &[i64], offset_seconds: i64) -> Scene {
    let scene = Scene::new();
    for (index, &seconds) in capture_times.iter().enumerate() {
        scene.add_photo(&format!("IMG_{index:04}.JPG"), seconds);
        scene.add_memo(&get_memo_name(seconds + offset_seconds + 6), None);
    }
    scene
}

#[test]
fn clock_that_is_off_is_refused_with_the_likely_offset() {
    let cases: [(&[i64], i64, &str); 3] = [
        (&[0, HOUR - 20], HOUR, "--clock-offset 1h"),
        (&[0, 700, 1810], -HOUR / 2, "--clock-offset -30m"),
        (&[0, 400, 1500, 2900, 3300, 5000], 430, "--clock-offset 7m10s"),
    ];
    for (capture_times, offset_seconds, expected) in cases {
        let outcome = create_scene(capture_times, offset_seconds).plan();
        outcome.assert_pairs(&[]).assert_message(&get_memo_name(offset_seconds + 6), expected);
    }
}

#[test]
fn clock_offset_pairs_each_memo_with_its_shot() {
    let scene = create_scene(&[0, HOUR - 20], HOUR);
    let outcome = scene.plan_with(&Pairing { clock_offset_seconds: HOUR, ..Pairing::default() });
    outcome.assert_pairs(&[("20240615_110006.wav", "IMG_0000.JPG"), ("20240615_115946.wav", "IMG_0001.JPG")]);
    assert_eq!(outcome.memos_by_time.len(), 2);
}

#[test]
fn second_camera_with_wrong_clock_gives_no_memo_to_the_first() {
    let scene = create_scene(&[0, 900, HOUR + 270], 0);
    for (index, seconds) in [300, 1400, 2200].into_iter().enumerate() {
        scene.write_file(&format!("DSC_{index:04}.JPG"), encode_jpeg("Camera B", seconds, None), None);
        scene.add_memo(&get_memo_name(seconds + HOUR + 6), None);
    }
    let outcome = scene.plan();
    assert_eq!(outcome.pairs.len(), 3, "{outcome:?}");
    outcome.assert_message(&get_memo_name(HOUR + 306), "Camera B");
}

/// 10 to 80 shots, up to 1 to 30 minutes apart. A third have a memo 2 to 25 seconds later, and there is an unrelated
/// recording for every 15 shots. Returns the scene and the true pairs.
fn generate_card(random: &mut Random, offset_seconds: i64) -> (Scene, Vec<(String, String)>) {
    let scene = Scene::new();
    let mut pairs = Vec::new();
    let max_interval_seconds = random.pick(&[60, 180, 600, 1800]);
    let shot_count = random.pick_number(10..=80);
    let mut seconds = 0;
    for index in 0..shot_count {
        seconds += random.pick_number(1..=max_interval_seconds);
        let photo = format!("IMG_{index:04}.JPG");
        scene.add_photo(&photo, seconds);
        if random.happens(33) {
            seconds += random.pick_number(2..=25);
            let memo = get_memo_name(seconds + offset_seconds);
            scene.write_file(&memo, "sound", None);
            pairs.push((memo, photo));
            seconds += 10;
        }
    }
    for _ in 0..shot_count / 15 {
        let memo = get_memo_name(random.pick_number(-HOUR..=seconds + HOUR) + offset_seconds);
        scene.write_file(&format!("unrelated {memo}"), "sound", None);
    }
    (scene, pairs)
}

#[test]
fn cards_with_correct_clock_are_not_refused() {
    for seed in 0..3 * CARD_COUNT {
        let outcome = generate_card(&mut Random::new(seed), 0).0.plan();
        assert!(outcome.messages.values().all(|message| !message.contains("--clock-offset")), "{seed}: {outcome:?}");
    }
}

#[test]
fn cards_with_clock_an_hour_off_rarely_get_a_wrong_pair() {
    let mut wrong_card_count = 0;
    for seed in 0..CARD_COUNT {
        let mut random = Random::new(seed);
        let offset_seconds = random.pick(&[HOUR, -HOUR]);
        let (scene, true_pairs) = generate_card(&mut random, offset_seconds);
        let pairs = scene.plan().pairs;
        if pairs.iter().any(|pair| !true_pairs.contains(pair)) {
            wrong_card_count += 1;
        }
    }
    println!("{wrong_card_count} of {CARD_COUNT} cards have a wrong pair");
    assert!(wrong_card_count <= CARD_COUNT / 20);
}
