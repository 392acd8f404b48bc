//! Tag corpora: JSON lines such as `{"id":"17","tags":["rose","garden"]}`, gzipped or not.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use saytag_common::Tag;
use saytag_common::profile::ShotKey;
use serde::Deserialize;
use serde_json::Value;

use crate::json_lines;

#[derive(Deserialize)]
pub struct Photo {
    #[serde(default, alias = "file")]
    pub id: Value,
    #[serde(default)]
    pub user: Value,
    pub tags: Vec<String>,
}

/// Each line's number, and its photo or what is wrong with it.
pub fn read(path: &Path) -> Result<impl Iterator<Item = (usize, Result<Photo>)> + use<>> {
    let explain = |error: anyhow::Error| match error.is::<serde_json::Error>() {
        true => anyhow!("{error:#}; a line has to be like {{\"tags\":[\"rose\",\"garden\"]}}"),
        false => anyhow!("the rest of the file cannot be read ({error:#})"),
    };
    Ok(json_lines::open(path)?.map(move |(number, photo)| (number, photo.map_err(explain))))
}

/// The photos that have keywords, each with an identity that is the same whenever it is read.
pub fn shots(
    path: &Path,
    mut bad_line: impl FnMut(usize, anyhow::Error),
) -> Result<impl Iterator<Item = (ShotKey, Vec<Tag>)>> {
    let mut twins: HashMap<blake3::Hash, u32> = HashMap::new();
    Ok(read(path)?.filter_map(move |(number, photo)| {
        let photo = photo.map_err(|error| bad_line(number, error)).ok()?;
        let mut tags: Vec<Tag> =
            photo.tags.iter().filter_map(|tag| Tag::typed(tag).ok()).filter(|tag| !tag.is_housekeeping()).collect();
        tags.sort_unstable_by(|a, b| a.key().cmp(b.key()));
        // Ids repeat from corpus to corpus, so the tags are part of the identity. Lines without an
        // id are told apart by how many like them came before.
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{} {}", photo.user, photo.id).as_bytes());
        tags.iter().for_each(|tag| _ = hasher.update(b"\n").update(tag.key().as_bytes()));
        if photo.id.is_null() {
            let earlier = *twins.entry(hasher.finalize()).and_modify(|count| *count += 1).or_default();
            hasher.update(&earlier.to_le_bytes());
        }
        (!tags.is_empty()).then(|| (hasher.finalize().into(), tags))
    }))
}
