//! Sidecars and photos that other applications share: what is written, what is kept, and what must not remain.

mod attributes;
mod containers;
mod edits;
mod identity;
mod ledger;
mod new_sidecars;

use saytag_tests::*;

const XMP_LISTS: [&str; 3] = ["XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList"];

/// A card with `a.JPG`, which has no memo.
fn create_card_with_photo() -> Card {
    let card = Card::default();
    card.photo("a.JPG", TAKEN);
    card
}

fn read_list(card: &Card, file: &str, name: &str) -> Vec<String> {
    Metadata::of(&card.path(file)).list(name)
}

/// Asserts that all three XMP lists have these keywords, in any order.
#[track_caller]
fn assert_keywords(card: &Card, file: &str, expected: &[&str]) {
    let metadata = Metadata::of(&card.path(file));
    let mut expected = expected.to_vec();
    expected.sort_unstable();
    for list in XMP_LISTS {
        let mut actual = metadata.list(list);
        actual.sort_unstable();
        assert_eq!(actual, expected, "{list} of {file}");
    }
}

/// Whether the file has the text in any letter case, as UTF-8 or UTF-16.
fn contains_text(card: &Card, file: &str, text: &str) -> bool {
    let mut bytes = card.read(file).to_ascii_lowercase();
    bytes.retain(|&byte| byte != 0);
    bytes.windows(text.len()).any(|window| window == text.to_ascii_lowercase().as_bytes())
}

/// Replaces the two lists that darktable and Lightroom write from their catalogs.
fn rewrite_from_catalog(card: &Card, file: &str, keywords: &[&str]) {
    let mut arguments = vec!["-xmp:rating=4".to_owned()];
    for list in &XMP_LISTS[..2] {
        if keywords.is_empty() {
            arguments.push(format!("-{list}="));
        }
        arguments.extend(keywords.iter().map(|keyword| format!("-{list}={keyword}")));
    }
    exiftool(&arguments.iter().map(String::as_str).collect::<Vec<_>>(), &card.path(file));
}

/// The first shot of the review page, as its script gets it.
fn fetch_review_card(card: &Card) -> serde_json::Value {
    let mut review = card.start("review", "");
    eventually("the link was printed", || review.so_far().output.contains("http"));
    let link = review.so_far().output.trim().to_owned();
    assert!(review.process.try_wait().unwrap().is_none());
    let output = std::process::Command::new("curl").args(["-sSf", &format!("{link}photos")]).output().unwrap();
    let page: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    page["cards"][0].clone()
}

/// Each chip as `tag state`.
fn list_chips(review_card: &serde_json::Value) -> Vec<String> {
    let chips = review_card["chips"].as_array().unwrap();
    chips.iter().map(|chip| format!("{} {}", chip["tag"].as_str().unwrap(), chip["state"].as_str().unwrap())).collect()
}
