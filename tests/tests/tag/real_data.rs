//! The wider checks, on other people's files: `scripts/test DATA`.

use std::path::{Path, PathBuf};

use saytag_tests::*;

/// A card with a photo for each of these sounds, and the photos' names.
fn card_of_sounds(sounds: &[PathBuf]) -> (Card, Vec<String>) {
    let card = Card::default();
    let photo = |sound: &PathBuf| {
        let stem = name(sound).replace('.', "-");
        card.copy(&format!("{stem}.{}", sound.extension().unwrap().display()), sound);
        card.photo(&format!("{stem}.JPG"), TAKEN);
        stem + ".JPG"
    };
    let photos = sounds.iter().map(photo).collect();
    (card, photos)
}

#[test]
#[ignore = "needs the data folder"]
fn real_recorders_files_are_read_or_refused_by_name() {
    let (card, photos) = card_of_sounds(&data("audio-formats"));
    let run = card.run("tag --json --dry-run --threads 1 .").failed();
    // The 3GP file is a video, so its photo has no memo and no line.
    assert_eq!(run.lines().len(), photos.len() - 1);
    let refused: Vec<_> = run.lines().iter().filter_map(|line| Some(line["error"].as_str()?.to_owned())).collect();
    assert_eq!(refused.len(), 3, "{refused:?}");
    run.says("cannot read AMR;").says("cannot read A-law CAF").says("cannot read ADPCM AIFF");
}

#[test]
#[ignore = "needs the data folder"]
fn real_noise_alone_gives_no_tags() {
    let (card, photos) = card_of_sounds(&data("noise"));
    let run = card.tag("--dry-run");
    let tags: Vec<_> =
        photos.iter().map(|photo| (photo, run.tags(photo))).filter(|(_, tags)| !tags.is_empty()).collect();
    assert_eq!(tags, []);
}

#[test]
#[ignore = "needs the data folder"]
fn a_few_barks_give_no_sidecar() {
    let card = Card::default();
    for (name, seconds) in [("dogs_esc59513", 4), ("dogs_esc117271", 4), ("dogs_esc155312", 2)] {
        let barks = data("noise").into_iter().find(|file| file.ends_with(format!("{name}.ogg"))).unwrap();
        card.converted(&format!("{name}.wav"), &format!("-i {} -t {seconds}", barks.display()));
    }
    assert_eq!((card.tag("").lines().len(), card.sidecars().len()), (3, 0));
}

#[test]
#[ignore = "needs the data folder"]
fn real_cameras_files_and_sidecars_gain_keywords_and_lose_nothing() {
    let (card, mut originals) = (Card::default(), data("camera"));
    // Its tiles lie past its end, where nothing may be written.
    let cut = originals.extract_if(.., |file| file.ends_with("exiv2_IMG_1361.dng")).next().unwrap();
    card.copy("cut.dng", &cut);
    card.run(&format!("tag --embed --memo {} cut.dng", project(SNOW.0).display())).says("cut short");
    assert!(card.read("cut.dng") == std::fs::read(cut).unwrap());
    card.remove("cut.dng");
    let is = |file: &Path, formats: &[&str]| {
        formats.iter().any(|format| file.extension().unwrap().eq_ignore_ascii_case(format))
    };
    let place = |(number, original): (usize, &PathBuf)| {
        let name = format!("{number}.{}", original.extension().unwrap().display());
        card.copy(&name, original);
        if is(original, &["xmp"]) {
            card.photo(&format!("{number}.NEF"), TAKEN);
        }
        card.path(&name)
    };
    let files: Vec<PathBuf> = originals.iter().enumerate().map(place).collect();
    card.tag(&format!("--embed --memo {}", project(SNOW.0).display()));

    let sidecars = Metadata::of_all(files.iter().map(|file| file.with_extension("xmp")));
    for (at, (before, after)) in Metadata::of_all(&originals).iter().zip(Metadata::of_all(&files)).enumerate() {
        let (original, file) = (&originals[at], &files[at]);
        let wanted = [before.keywords(), before.list("IPTC:Keywords"), SNOW.1.map(String::from).to_vec()].concat();
        let check = |list: Vec<String>| {
            let missing: Vec<_> = wanted
                .iter()
                .filter(|tag| !list.iter().any(|each| each.to_lowercase() == tag.to_lowercase()))
                .collect();
            assert!(missing.is_empty(), "{original:?} lacks {missing:?}");
        };
        check(sidecars[at].keywords());
        assert!(exiv2("Xmp.dc.subject", &file.with_extension("xmp")).contains("winter"), "{original:?}");
        if is(file, &["cr2", "cr3", "raf", "rw2", "pef", "arw"]) {
            assert!(std::fs::read(file).unwrap() == std::fs::read(original).unwrap(), "{original:?}");
            continue;
        }
        check(after.keywords());
        assert!(exiv2("Xmp.dc.subject", file).contains("winter"), "{original:?}");
        assert_eq!(after.changes_since(before), [""; 0], "{original:?}");
        let paths = after.list("XMP-lr:HierarchicalSubject");
        assert!(before.list("XMP-lr:HierarchicalSubject").iter().all(|path| paths.contains(path)), "{original:?}");
        if is(file, &["jpg", "tif", "dng"]) {
            check(after.list("IPTC:Keywords"));
        }
        if is(file, &["heic", "avif", "png", "webp", "tif"]) {
            assert!(pixels(file) == pixels(original), "{original:?}");
        }
    }
}
