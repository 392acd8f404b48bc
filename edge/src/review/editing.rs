//! What the review page changes. An edit names tags, never a whole list, so two tabs lose none.

use std::io::Write;
use std::path::{self, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use saytag_common::Tag;
use saytag_common::personal::Keyword;
use saytag_files::{atomic, has_extension, home};
use saytag_net::pages::{Answer, blocking};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Review;
use super::card::Card;
use crate::card::{Pairing, burst_around};
use crate::catalog::Entry;
use crate::correction::Correction;
use crate::learn::{self, Learned};
use crate::service::Request;

const MOST_TAGS: usize = 1000;
const MOST_ERRORS: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Edit {
    add: Vec<String>,
    confirm: Vec<Tag>,
    dismiss: Vec<Tag>,
    remove: Vec<Tag>,
    /// It goes too, and leaves its place in the hierarchy to what is added.
    replace: Option<Tag>,
}

/// One photo in each folder stands for its shot's others there.
fn photos(entry: &Entry) -> Vec<PathBuf> {
    let mut photos: Vec<PathBuf> = entry.photos().map(Into::into).collect();
    photos.dedup_by(|a, b| a.parent() == b.parent());
    photos
}

impl Review {
    fn correct(&self, photos: Vec<PathBuf>, correction: Correction) -> Result<()> {
        self.serve(Request::Correct { photos, correction, embed: self.options.embed })
    }

    fn card(&self, id: &str) -> Result<Json<Card>> {
        Ok(Json(Card::of(&self.entry(id)?, Vec::new())))
    }
}

pub async fn edit(
    State(review): State<Arc<Review>>,
    Path(id): Path<String>,
    Json(edit): Json<Edit>,
) -> Answer<Json<Card>> {
    blocking(move || {
        let Edit { add, confirm, dismiss, mut remove, replace } = edit;
        ensure!(
            add.len() + confirm.len() + dismiss.len() + remove.len() <= MOST_TAGS,
            "an edit has at most 1,000 tags"
        );
        let mut add: Vec<Keyword> = add.iter().map(|text| Keyword::typed(text)).collect::<Result<_, _>>()?;
        let entry = review.entry(&id)?;
        if let (Some(old), Some(new)) = (&replace, add.first_mut().filter(|new| new.parents.is_empty())) {
            new.parents = entry.keyword(old).parents;
        }
        remove.extend(replace);
        review.correct(photos(&entry), Correction { add, confirm, dismiss, remove })?;
        review.card(&id)
    })
    .await
}

/// Gives the shot's keywords to every frame of its burst, and takes from them what was removed from it.
pub async fn burst(State(review): State<Arc<Review>>, Path(id): Path<String>) -> Answer<Json<Vec<Card>>> {
    blocking(move || {
        let entry = review.entry(&id)?;
        ensure!(!entry.keywords.is_empty(), "this photo has no tag to give");
        let frames: Vec<PathBuf> = photos(&entry).iter().flat_map(|photo| burst_around(photo)).collect();
        if frames.len() <= photos(&entry).len() {
            return Ok(Json(Vec::new()));
        }
        let add = entry.keywords.iter().map(|tag| entry.keyword(tag)).collect();
        review.correct(frames.clone(), Correction { add, remove: entry.removed.clone(), ..Correction::default() })?;
        let entries = frames.iter().filter_map(|frame| review.catalog.get(Entry::id_of(frame)).transpose());
        entries.map(|entry| Ok(Card::of(&entry?, Vec::new()))).collect::<Result<_>>().map(Json)
    })
    .await
}

/// A further memo. It is kept in the home folder, so that it can be played.
pub async fn speak(State(review): State<Arc<Review>>, Path(id): Path<String>, sound: Bytes) -> Answer<Json<Card>> {
    blocking(move || {
        let (paths, folder) = (photos(&review.entry(&id)?), review.home.join("memos"));
        let memo = folder.join(saytag_net::random_hex(8));
        home::create(&folder).and_then(|()| atomic::replace_private(&memo, |out| Ok(out.write_all(&sound)?)))?;
        let pairing = Pairing { memo: Some(memo.clone()), ..Pairing::default() };
        let options = review.options.clone();
        let heard = review.serve(Request::Tag { paths, pairing, options });
        if !review.entry(&id)?.memos().iter().any(|kept| memo == path::Path::new(kept)) {
            std::fs::remove_file(&memo).ok();
        }
        heard.and_then(|()| review.card(&id))
    })
    .await
}

#[derive(Deserialize)]
pub struct Named {
    name: PathBuf,
}

/// A roster, keyword list or vCard that was dropped on the page.
pub async fn learn(
    State(review): State<Arc<Review>>,
    Query(Named { name }): Query<Named>,
    bytes: Bytes,
) -> Answer<Json<Value>> {
    blocking(move || {
        let (name, folder) = (name.file_name().context("the file has no name")?, tempfile::tempdir_in(&review.home)?);
        let (file, mut errors) = (folder.path().join(name), Vec::new());
        ensure!(
            has_extension(&file, &["csv", "tsv", "txt", "vcf", "xlsx"]),
            "{}: a roster or list is a .csv, .tsv, .txt, .vcf or .xlsx file; save it as one",
            name.display()
        );
        std::fs::write(&file, bytes)?;
        let prefix = format!("{}{}", folder.path().display(), path::MAIN_SEPARATOR);
        let learned = learn::and_save(&review.home, &[file], &Default::default(), &mut |failure| {
            errors.extend((errors.len() < MOST_ERRORS).then(|| failure.message.replace(&prefix, "")));
        })?;
        let list = learned.into_iter().find_map(|(_, learned)| match learned {
            Learned::List { name, entries, first, is_shared, .. } => {
                Some(json!({ "name": name, "entries": entries, "first": first.tag, "shared": is_shared }))
            }
            Learned::Shots(_) => None,
        });
        Ok(Json(json!({ "list": list, "errors": errors })))
    })
    .await
}
