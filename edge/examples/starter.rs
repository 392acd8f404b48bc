//! Builds `common/data/starter.bin` from tag corpora: `starter OUT CORPUS.jsonl.gz...`

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use saytag_common::Tag;
use saytag_common::counts::{PairCounts, Support, TagSets};
use saytag_common::word_classes::is_never_a_tag;

const SUPPORT: Support = Support { tag: 2, pair: 2 };
/// Without a cap, a few artists would be much of Tate's collection.
const PHOTOS_OF_ONE_USER: usize = 20;
/// The benchmark plays users with so many photos, so they are left out.
const PLAYED: usize = 100;
const LARGEST: usize = 5_000_000;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let out = arguments.next().context("give the file to write, then the corpora")?;
    let mut photos = Vec::new();
    for corpus in arguments {
        let mut by_user: BTreeMap<Option<String>, Vec<Vec<Tag>>> = BTreeMap::new();
        for (_, photo) in saytag_files::corpus::read(Path::new(&corpus)).context(corpus.clone())? {
            let photo = photo?;
            let own = by_user.entry((!photo.user.is_null()).then(|| photo.user.to_string())).or_default();
            own.push(photo.tags.iter().flat_map(|term| spoken_tags(term)).collect());
        }
        for (user, own) in by_user.into_iter().filter(|(user, own)| user.is_none() || own.len() < PLAYED) {
            photos.extend(own.into_iter().take(user.map_or(usize::MAX, |_| PHOTOS_OF_ONE_USER)));
        }
    }
    let counts = PairCounts::of(&TagSets::new(photos.iter().map(|tags| tags.iter().map(Tag::key))), SUPPORT);
    let bytes = counts.encode();
    ensure!(bytes.len() <= LARGEST, "{} bytes are too many; raise the support", bytes.len());
    println!("{} photos, {} tags, {} bytes", photos.len(), counts.keys().count(), bytes.len());
    Ok(fs::write(out, bytes)?)
}

/// A cataloguer's "boat, fishing" is two tags when spoken.
fn spoken_tags(term: &str) -> impl Iterator<Item = Tag> {
    let is_speech = |key: &str| key.len() > 1 && key.chars().all(|c| c.is_alphanumeric() || " '-".contains(c));
    term.split([',', '/']).map(Tag::new).filter(move |tag| is_speech(tag.key()) && !is_never_a_tag(tag.key()))
}
