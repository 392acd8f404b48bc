//! Edits in other applications: which count as a person's decision, and which are a stale catalog's.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::*;

#[test]
fn stale_rewrite_is_undone_and_goes_to_review() {
    let card = Card::with_one_shot();
    exiftool(&["-xmp:subject=holiday"], &card.path("IMG_1.JPG"));
    card.write("team.csv", "name\nJacob Miller\n");
    card.run("learn team.csv").succeeded();
    card.tag("");
    card.run("correct IMG_1.JPG --add 'Jacob Miller'").succeeded();
    for _ in 0..2 {
        rewrite_from_catalog(&card, "IMG_1.xmp", &["holiday"]);
        assert_eq!(card.tag("").tags("IMG_1.JPG"), BEACH.1);
        assert_keywords(&card, "IMG_1.xmp", &["holiday", "beach", "sunset", "ocean"]);
    }
    assert_eq!(read_list(&card, "IMG_1.xmp", "XMP-xmp:Rating"), ["4"]);
    assert!(!contains_text(&card, "IMG_1.xmp", "miller"));
    let expected =
        ["beach doubtful", "sunset doubtful", "ocean doubtful", "holiday confirmed", "Jacob Miller unwritten"];
    assert_eq!(list_chips(&fetch_review_card(&card)), expected);
}

#[test]
fn rewrite_that_keeps_a_tag_of_the_same_write_is_a_removal() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --add dog --add cat").succeeded();
    card.run("correct a.JPG --add horse").succeeded();
    // The editor had loaded the first write, but not the second.
    rewrite_from_catalog(&card, "a.xmp", &["dog"]);
    card.run("correct a.JPG --add cow").succeeded();
    assert_keywords(&card, "a.xmp", &["dog", "horse", "cow"]);
    assert_eq!(read_list(&card, "a.xmp", "XMP-saytag:Removed"), ["cat"]);
}

#[test]
fn stale_rewrite_does_not_bring_back_a_removed_keyword() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --embed --add dog --add 'Jacob Miller'").succeeded();
    card.run("correct a.JPG --remove 'Jacob Miller'").succeeded();
    rewrite_from_catalog(&card, "a.xmp", &["dog", "Jacob Miller"]);
    assert_eq!(card.run("correct a.JPG --add cat").succeeded().output, "a.JPG: dog, cat\n");
    assert!(!contains_text(&card, "a.xmp", "miller") && !contains_text(&card, "a.JPG", "miller"));
}

#[test]
fn edit_in_any_one_list_reaches_all_lists_and_files() {
    for list in XMP_LISTS {
        let card = create_card_with_photo();
        exiftool(&["-xmp:subject=holiday", "-xmp:subject=pier"], &card.path("a.JPG"));
        card.run("correct a.JPG --embed --add dog --add cat").succeeded();
        let edits = ["-=cat", "-=pier", "+=Rome"].map(|edit| format!("-{list}{edit}"));
        exiftool(&edits.each_ref().map(String::as_str), &card.path("a.xmp"));
        card.run("correct a.JPG --add dog").succeeded();
        for file in ["a.xmp", "a.JPG"] {
            assert_keywords(&card, file, &["holiday", "dog", "Rome"]);
        }
    }
}

#[test]
fn concurrent_saves_by_an_editor_are_never_lost() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --add first").succeeded();
    // Padding keeps saytag between its read and its rename for longer.
    card.write("a.xmp", [card.read("a.xmp"), vec![b' '; 2 << 20]].concat());
    let is_done = AtomicBool::new(false);
    let save_count = std::thread::scope(|scope| {
        let editor = scope.spawn(|| {
            let mut save_count = 0;
            while !is_done.load(Relaxed) {
                // A save is one append, so that the editor itself cannot overwrite a write of saytag's.
                let mut file = std::fs::File::options().append(true).open(card.path("a.xmp")).unwrap();
                std::io::Write::write_all(&mut file, b"<!--saved-->").unwrap();
                save_count += 1;
                std::thread::sleep(std::time::Duration::from_millis(40 + save_count as u64 % 7 * 100));
            }
            save_count
        });
        let runs: Vec<Run> = (0..12).map(|index| card.run(&format!("correct a.JPG --add tag{index}"))).collect();
        is_done.store(true, Relaxed);
        runs.into_iter().for_each(|run| drop(run.succeeded()));
        editor.join().unwrap()
    });
    assert_eq!(String::from_utf8(card.read("a.xmp")).unwrap().matches("<!--saved-->").count(), save_count);
    assert_eq!(read_list(&card, "a.xmp", "XMP-dc:Subject").len(), 13);
}

const DARKTABLE_SIDECAR: &str = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="5"/>
</rdf:RDF></x:xmpmeta>"#;

#[test]
fn stale_rewrite_keeps_a_keyword_that_digikam_added() {
    let card = create_card_with_photo();
    rewrite_from_catalog(&card, "a.xmp", &["pier"]);
    card.run("correct a.JPG --add dog").succeeded();
    exiftool(&XMP_LISTS.map(|list| format!("-{list}+=wedding")).each_ref().map(String::as_str), &card.path("a.xmp"));
    card.tag("").says("Brought the keywords of ./a.JPG up to date");
    rewrite_from_catalog(&card, "a.xmp", &["pier", "dog"]);
    card.tag("");
    assert_keywords(&card, "a.xmp", &["pier", "dog", "wedding"]);
}

#[test]
fn edits_in_a_sidecar_that_darktable_created_from_the_short_one_count() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --embed --add dog --add 'Jacob Miller'").succeeded();
    card.write("a.JPG.xmp", DARKTABLE_SIDECAR);
    rewrite_from_catalog(&card, "a.JPG.xmp", &["dog", "pier"]);
    // Version 5 writes its internal tags too.
    let internal_tags =
        ["-xmp:subject+=darktable", "-xmp:subject+=changed", "-xmp:hierarchicalsubject+=darktable|changed"];
    exiftool(&internal_tags, &card.path("a.JPG.xmp"));
    card.tag("");
    for file in ["a.xmp", "a.JPG"] {
        assert_keywords(&card, file, &["dog", "pier"]);
    }
    assert!(!contains_text(&card, "a.JPG.xmp", "miller"));
}

#[test]
fn original_copied_over_an_embedded_photo_removes_nothing() {
    let card = create_card_with_photo();
    exiftool(&["-xmp:rating=0"], &card.path("a.JPG"));
    let original = card.read("a.JPG");
    card.run("correct a.JPG --embed --add dog --add 'Jacob Miller'").succeeded();
    exiftool(&["-xmp:subject+=pier"], &card.path("a.JPG"));
    card.tag("");
    card.write("a.JPG", original);
    card.tag("--embed");
    for file in ["a.xmp", "a.JPG"] {
        assert_keywords(&card, file, &["dog", "Jacob Miller", "pier"]);
    }
}

#[test]
fn added_keyword_reaches_a_photo_whose_first_write_failed() {
    let card = create_card_with_photo();
    card.run("correct a.JPG --embed --add dog").succeeded();
    std::fs::hard_link(card.path("a.JPG"), card.path("../album.JPG")).unwrap();
    exiftool(&["-xmp:subject+=wedding"], &card.path("a.xmp"));
    card.run("tag .").failed().says("hard links");
    card.remove("../album.JPG");
    card.tag("");
    assert_keywords(&card, "a.JPG", &["dog", "wedding"]);
}

#[test]
fn unusual_keywords_are_written_once_and_removed_whole() {
    let card = create_card_with_photo();
    card.run(r"correct a.JPG --embed --add 'AC\DC' --add 'People|Jacob Miller|portrait'").succeeded();
    let snapshot = card.snapshot();
    card.tag("");
    assert!(card.snapshot() == snapshot);
    card.run(r"correct a.JPG --remove 'AC\DC' --remove 'Jacob Miller'").succeeded();
    assert_eq!(read_list(&card, "a.JPG", "XMP-digiKam:TagsList"), ["People/portrait"]);
    assert!(!contains_text(&card, "a.JPG", "miller") && !contains_text(&card, "a.xmp", "miller"));
}

#[test]
fn keyword_deleted_before_the_first_write_is_not_embedded() {
    let card = create_card_with_photo();
    exiftool(&["-xmp:subject=pier", "-xmp:tagslist=pier", "-xmp:tagslist=Jacob Miller"], &card.path("a.xmp"));
    card.run("correct a.JPG --embed --add dog").succeeded();
    assert_keywords(&card, "a.JPG", &["pier", "dog"]);
}
