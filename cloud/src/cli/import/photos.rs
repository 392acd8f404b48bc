//! `saytag-cloud import photos`. Only each picture's tags and its vector are stored.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use saytag_cloud::annotate::{Part, SIDE, Siglip};
use saytag_cloud::datasets::{Dataset, Import, Kind};
use saytag_cloud::global::Shots;
use saytag_cloud::store::Store;
use saytag_common::profile::is_proper_noun;
use saytag_common::{Tag, starter};
use saytag_files::console::{Failures, counted};
use saytag_files::{corpus, has_extension, photo, picture, xmp};

const PHOTOS_IN_A_PART: usize = 500;
/// A tag's vector is worked out here if so many photos have it, and otherwise when it is first asked about.
const FREQUENT: usize = 2;

type Tagged = (PathBuf, Vec<Tag>);

pub async fn import(path: &Path, store: &dyn Store, failures: &mut Failures) -> Result<Dataset> {
    let photos = find(path, failures)?;
    ensure!(!photos.is_empty(), "it holds no photo with keywords, and no .jsonl file that lists some");
    let model = Siglip::load()?;
    eprintln!("{}: looking at {}.", path.display(), counted(photos.len(), "photo"));
    let (mut import, mut uses) = (Import::new(store, Kind::Photos, path), HashMap::<String, usize>::new());
    let outcome = async {
        for photos in photos.chunks(PHOTOS_IN_A_PART) {
            let (mut shots, mut pictures, mut words) = (Vec::new(), Vec::new(), Vec::new());
            for (photo, tags) in photos {
                match picture::open(photo, 2 * SIDE) {
                    Ok(picture) => {
                        shots.push((blake3::hash(&picture).into(), tags.clone()));
                        pictures.push(model.picture(&picture)?);
                        words.extend(tags.iter().map(Tag::key).filter(|key| {
                            *uses.entry(key.to_string()).and_modify(|count| *count += 1).or_insert(1) == FREQUENT
                        }));
                    }
                    Err(error) => failures.report(&format!("{}: {error:#}", photo.display())),
                }
            }
            let words = words.iter().map(ToString::to_string).zip(model.words(&words)?).collect();
            let part = Part { shots: Shots::new(shots), pictures, words };
            import.add(&part, part.pictures.len()).await?;
        }
        Ok(())
    };
    let outcome = outcome.await;
    import.finish(outcome).await
}

/// By the lists of a folder, or else by its files' keywords. A RAW file and its JPEG count once.
fn find(path: &Path, failures: &mut Failures) -> Result<Vec<Tagged>> {
    path.metadata()?;
    let mut found = Vec::new();
    let listing = saytag_files::files_below(path, |_| false);
    let mut files: Vec<_> =
        listing.flat_map(|file| file.map_err(|error| failures.report(&error.to_string()))).collect();
    files.sort_by_key(|file| photo::is_raw(file));
    for list in files.iter().filter(|file| has_extension(file, &["jsonl"])) {
        for (line, row) in corpus::read(list)? {
            let tagged = row.and_then(|row| {
                let name = row.id.as_str().context("it needs \"file\", the picture's name")?;
                Ok((
                    list.with_file_name("").join(name),
                    row.tags.iter().filter_map(|tag| Tag::typed(tag).ok()).collect(),
                ))
            });
            found.extend(
                tagged.map_err(|error| failures.report(&format!("{}: line {line}: {error:#}", list.display()))),
            );
        }
    }
    let mut stems: HashSet<PathBuf> = found.iter().map(|(photo, _): &Tagged| photo.with_extension("")).collect();
    let lexicon = starter::lexicon();
    for photo in files.into_iter().filter(|file| photo::is_photo(file) && stems.insert(file.with_extension(""))) {
        match xmp::keywords_of(&photo) {
            Ok(mut tags) => {
                // A library's keywords name people, and imported tags are public.
                tags.retain(|tag| !is_proper_noun(tag, &lexicon));
                found.push((photo, tags));
            }
            Err(error) => failures.report(&format!("{}: {error:#}", photo.display())),
        }
    }
    found.retain(|(_, tags)| !tags.is_empty());
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_omits_proper_nouns_among_a_photos_keywords() {
        let directory = tempfile::tempdir().unwrap();
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../example/IMG_0001.JPG");
        std::fs::copy(example, directory.path().join("a.jpg")).unwrap();
        let sidecar = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
            <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag>
            <rdf:li>Ada Green</rdf:li><rdf:li>Garden</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"#;
        std::fs::write(directory.path().join("a.xmp"), sidecar).unwrap();
        let found = find(directory.path(), &mut Failures::of("test")).unwrap();
        assert_eq!(found[0].1, [Tag::new("Garden")]);
    }
}
