//! What the operator has imported. A data set is stored in parts, and exists once its entry does.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use saytag_common::encoding;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::annotate;
use crate::global::Shots;
use crate::library::Piece;
use crate::store::Store;

/// An import that has added nothing for so long was interrupted.
const ABANDONED: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Tags,
    Photos,
    Articles,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dataset {
    pub id: String,
    pub kind: Kind,
    /// The name of the file that it came from.
    pub name: String,
    pub items: u64,
    pub parts: u32,
    hash: [u8; 32],
}

pub async fn list(store: &dyn Store) -> Result<Vec<Dataset>> {
    Ok(store.read_all("dataset/").await?.into_iter().map(|(_, dataset)| dataset).collect())
}

#[derive(Debug, thiserror::Error)]
#[error(
    "part {part_number} of the import {:?} is missing or damaged; import it again, or run `saytag-cloud import remove {}`",
    dataset.name,
    dataset.id
)]
pub struct UnreadableDataset {
    pub dataset: Dataset,
    part_number: u32,
}

impl Dataset {
    /// Fails with [`UnreadableDataset`] unless the store itself fails.
    pub async fn part<T: DeserializeOwned>(&self, store: &dyn Store, number: u32) -> Result<T> {
        let bytes = store.get(format!("part/{}/{number}", self.id)).await?;
        let part = bytes.and_then(|bytes| encoding::decode(&bytes).ok());
        Ok(part.ok_or_else(|| UnreadableDataset { dataset: self.clone(), part_number: number })?)
    }

    /// Whether every part is present and decodes.
    async fn is_readable(&self, store: &dyn Store) -> Result<bool> {
        for number in 0..self.parts {
            let result = match self.kind {
                Kind::Tags => self.part::<Shots>(store, number).await.map(drop),
                Kind::Photos => self.part::<annotate::Part>(store, number).await.map(drop),
                Kind::Articles => self.part::<Piece>(store, number).await.map(drop),
            };
            if let Err(error) = result {
                return error.downcast::<UnreadableDataset>().map(|_| false);
            }
        }
        Ok(true)
    }

    pub async fn remove(&self, store: &dyn Store) -> Result<()> {
        store.remove(vec![format!("dataset/{}", self.id)]).await?;
        store.remove_all(format!("part/{}/", self.id)).await
    }
}

pub struct Import<'a> {
    store: &'a dyn Store,
    dataset: Dataset,
    hasher: blake3::Hasher,
}

impl<'a> Import<'a> {
    pub fn new(store: &'a dyn Store, kind: Kind, source: &Path) -> Self {
        let name = source.file_name().unwrap_or(source.as_os_str()).display().to_string();
        let dataset = Dataset { id: saytag_net::random_hex(6), kind, name, items: 0, parts: 0, hash: [0; 32] };
        Self { store, dataset, hasher: blake3::Hasher::new() }
    }

    pub async fn add(&mut self, part: &impl Serialize, items: usize) -> Result<()> {
        let bytes = postcard::to_vec(part)?;
        self.hasher.update(&bytes);
        self.store.put(format!("part/{}/{}", self.dataset.id, self.dataset.parts), bytes, true).await?;
        self.dataset.parts += 1;
        self.dataset.items += items as u64;
        Ok(())
    }

    /// For parts whose bytes differ each time that one source is imported.
    pub fn known_by(self, hasher: blake3::Hasher) -> Self {
        Self { hasher, ..self }
    }

    /// Keeps the parts if `outcome` is good and they are news. Returns the data set that has this content.
    pub async fn finish(mut self, outcome: Result<()>) -> Result<Dataset> {
        self.dataset.hash = self.hasher.finalize().into();
        let mut twin = list(self.store).await?.into_iter().find(|old| old.hash == self.dataset.hash);
        if let Some(old) = &twin
            && outcome.is_ok()
            && !old.is_readable(self.store).await?
        {
            old.remove(self.store).await?;
            twin = None;
        }
        if outcome.is_err() || twin.is_some() {
            self.dataset.remove(self.store).await?;
        } else {
            self.store.write(format!("dataset/{}", self.dataset.id), &self.dataset).await?;
        }
        outcome.map(|()| twin.unwrap_or(self.dataset))
    }
}

/// The imports that have parts but no entry: how many, and since when.
#[derive(Default)]
pub struct Leftovers(HashMap<String, (usize, Instant)>);

impl Leftovers {
    /// Removes what interrupted imports have left in the store and in `cache`.
    pub async fn sweep(&mut self, store: &dyn Store, cache: &Path, now: Instant) -> Result<()> {
        let mut parts = HashMap::<String, usize>::new();
        for name in store.names("part/".into()).await? {
            *parts.entry(name.split('/').nth(1).unwrap_or_default().to_owned()).or_default() += 1;
        }
        list(store).await?.iter().for_each(|whole| _ = parts.remove(&whole.id));
        self.0.retain(|id, (count, _)| parts.get(id) == Some(count));
        for (id, count) in parts {
            if now - self.0.entry(id.clone()).or_insert((count, now)).1 >= ABANDONED {
                store.remove_all(format!("part/{id}/")).await?;
            }
        }
        for entry in cache.read_dir().into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|folder| folder.modified()).ok().and_then(|date| date.elapsed().ok());
            if entry.file_name().as_encoded_bytes().starts_with(b".tmp") && age >= Some(ABANDONED) {
                std::fs::remove_dir_all(entry.path()).ok();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Embedded;

    #[tokio::test(flavor = "multi_thread")]
    async fn only_the_parts_of_an_import_that_has_stood_still_for_a_day_are_swept() {
        let (folder, start) = (tempfile::tempdir().unwrap(), Instant::now());
        let store: &dyn Store = &Embedded::open(folder.path()).unwrap();
        let [mut whole, mut slow, mut dead] = [(); 3].map(|()| Import::new(store, Kind::Tags, "tags".as_ref()));
        for import in [&mut whole, &mut slow, &mut dead] {
            import.add(&"part", 1).await.unwrap();
        }
        let (whole, mut leftovers) = (whole.finish(Ok(())).await.unwrap(), Leftovers::default());
        leftovers.sweep(store, folder.path(), start).await.unwrap();
        slow.add(&"more", 1).await.unwrap();
        leftovers.sweep(store, folder.path(), start + ABANDONED).await.unwrap();
        let left = store.names("part/".into()).await.unwrap();
        assert_eq!(
            [whole, slow.dataset, dead.dataset].map(|each| left.iter().filter(|name| name.contains(&each.id)).count()),
            [1, 2, 0]
        );
    }
}
