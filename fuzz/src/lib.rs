//! Each parser that saytag has of its own, as a function of any bytes. None may panic, and what is written has to read back.
//!
//! The test gives them damaged samples, and `scripts/fuzz` gives them to libFuzzer.

use std::fs;
use std::path::{Path, PathBuf};

use saytag::card::MemoTime;
use saytag::catalog::{Cursor, Period};
use saytag::learn::{self, Options};
use saytag::page::Page;
use saytag_cloud::interpret::dump;
use saytag_common::Tag;
use saytag_common::personal::{Keyword, Personal};
use saytag_common::profile::Profile;
use saytag_common::triage::Place;
use saytag_files::photo::iptc::Iptc;
use saytag_files::photo::{NewBlocks, Photo};
use saytag_files::xmp::{Change, Document, Inside, Keywords, Ledger, Packet, Role, Source, seed_sidecar};

/// It gets the bytes, and a folder to write in.
pub type Target = fn(&[u8], &Path);

/// With the endings of the samples that suit each.
pub const TARGETS: [(&str, Target, &str); 9] = [
    ("photo", photo, "JPG heic avif"),
    ("xmp", xmp, "xmp"),
    ("iptc", iptc, "iptc"),
    ("memo", memo, "WAV"),
    ("list", list, "csv txt vcf"),
    ("lines", lines, "jsonl"),
    ("page", page, "html"),
    ("dump", articles, "xml"),
    ("typed", typed, "txt"),
];

fn file(folder: &Path, name: &str, bytes: &[u8]) -> PathBuf {
    fs::write(folder.join(name), bytes).expect("the folder is writable");
    folder.join(name)
}

fn with_a_tag(document: &Document) -> Option<String> {
    let tag = Tag::new("Fish & <chips>");
    let sources = [Source::new(Role::Sidecar, document)];
    let mut keywords = Keywords::read(&sources);
    keywords.apply(&Change { add: vec![Keyword::plain(&tag)], ..Change::default() });
    let lists = keywords.revise_lists(&sources[0], &sources, false);
    let baseline = keywords.revise_baseline(&sources[0], &lists, 1000);
    let ledger = Ledger { baseline, ..keywords.create_ledger(false) };
    let text = document.encode(&document.packet, &lists, Some(&ledger)).ok()?;
    let again = Document::parse(text.as_bytes()).expect("what was written can be read");
    assert!(again.lists.flat().contains(&tag));
    Some(text)
}

fn xmp(bytes: &[u8], _: &Path) {
    Document::parse(bytes).ok().as_ref().and_then(with_a_tag);
}

fn photo(bytes: &[u8], folder: &Path) {
    let Ok(inside) = Photo::open(&file(folder, "in", bytes)).map(Inside::of) else { return };
    let empty = Packet::parse(b"").expect("an empty packet is well-formed");
    seed_sidecar(&empty, None, &[&inside], true).ok();
    let (Ok(()), Some(xmp)) = (inside.photo.check_whole(), with_a_tag(&inside.document)) else { return };
    let iptc = inside.iptc.ok().filter(|_| inside.photo.takes_iptc()).and_then(|iptc| iptc.encode().ok());
    let blocks = NewBlocks { xmp: xmp.clone(), iptc, ..NewBlocks::default() };
    let mut written = Vec::new();
    if inside.photo.write_with(&blocks, &mut written).is_ok() {
        let again = Photo::open(&file(folder, "out", &written)).expect("what was written can be read");
        assert_eq!(again.blocks.xmp.as_deref(), Some(xmp.as_bytes()));
    }
}

fn iptc(bytes: &[u8], _: &Path) {
    let Ok(mut iptc) = Iptc::parse(bytes) else { return };
    iptc.add(&[Tag::new("rose")]);
    if let Ok(written) = iptc.encode() {
        assert!(Iptc::parse(&written).expect("what was written can be read").keywords().contains(&Tag::new("rose")));
    }
}

fn memo(bytes: &[u8], folder: &Path) {
    MemoTime::read_embedded(&file(folder, "memo", bytes));
}

fn learn(paths: &[PathBuf], mut profile: Profile) {
    learn::learn(paths, &Options::default(), &mut profile, &mut Vec::new(), &mut drop);
    Personal::of(&profile);
}

fn list(bytes: &[u8], folder: &Path) {
    learn(&["a.csv", "b.txt"].map(|name| file(folder, name, bytes)), Profile::default());
}

fn lines(bytes: &[u8], folder: &Path) {
    let (path, mut profile) = (file(folder, "a.jsonl", bytes), Profile::default());
    saytag::profile_export::read(&path, &mut profile, drop).ok();
    learn(&[path], profile);
}

fn page(bytes: &[u8], folder: &Path) {
    Page::open(&file(folder, "a.html", bytes))
        .iter()
        .for_each(|page| page.pictures.iter().for_each(|each| _ = page.load(each, None)));
}

fn articles(bytes: &[u8], _: &Path) {
    let read = dump::pages(bytes, |article| {
        dump::plain_text(&article.text);
        Ok(())
    });
    read.ok();
}

fn typed(bytes: &[u8], _: &Path) {
    for line in String::from_utf8_lossy(bytes).lines() {
        drop((line.parse::<Period>(), line.parse::<Place>(), Cursor::read(line), Keyword::typed(line)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

    use super::*;

    fn samples(endings: &str) -> Vec<Vec<u8>> {
        let folders = ["samples", "../example", "../tests/fixtures"]
            .map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        let files = folders.iter().flat_map(|folder| saytag_files::files_below(folder, |_| false).flatten());
        files
            .filter(|file| saytag_files::has_extension(file, &endings.split(' ').collect::<Vec<_>>()))
            .map(|file| fs::read(file).unwrap())
            .collect()
    }

    #[test]
    fn no_damage_makes_a_parser_panic_or_write_what_it_cannot_read() {
        let folder = tempfile::tempdir().unwrap();
        for (name, target, endings) in TARGETS {
            let damage =
                prop::collection::vec((any::<Index>(), 0..4usize, prop::collection::vec(any::<u8>(), 0..4)), 0..4);
            let mut runner = TestRunner::new_with_rng(
                ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(600) },
                TestRng::deterministic_rng(RngAlgorithm::ChaCha),
            );
            let outcome = runner.run(&(prop::sample::select(samples(endings)), damage), |(mut bytes, damage)| {
                for (at, length, new) in damage {
                    let start = at.index(bytes.len().min(2000));
                    bytes.splice(start..bytes.len().min(start + length), new);
                }
                target(&bytes, folder.path());
                Ok(())
            });
            assert!(outcome.is_ok(), "{name}: {outcome:?}");
        }
    }
}
