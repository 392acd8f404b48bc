//! The imported pictures and articles, ready for use.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::task::block_in_place;

use crate::annotate::Gallery;
use crate::datasets::{Dataset, Kind};
use crate::interpret::{Articles, index};
use crate::store::Store;

/// A part of imported articles: a file's name, and its next bytes.
pub type Piece = (String, Vec<u8>);

#[derive(Clone, Default)]
pub struct Library {
    pub gallery: Arc<Gallery>,
    pub articles: Option<Arc<Articles>>,
    datasets: Vec<Dataset>,
}

impl Library {
    /// The library of `datasets`. Indexes are unpacked below `cache`.
    pub async fn renewed(mut self, store: &dyn Store, datasets: &[Dataset], cache: &Path) -> Result<Self> {
        let of = |all: &[Dataset], kind| all.iter().filter(|dataset| dataset.kind == kind).cloned().collect::<Vec<_>>();
        if of(datasets, Kind::Photos) != of(&self.datasets, Kind::Photos) {
            let mut gallery = Gallery::default();
            for dataset in of(datasets, Kind::Photos) {
                for number in 0..dataset.parts {
                    gallery.add(dataset.part(store, number).await?);
                }
            }
            self.gallery = gallery.into();
        }
        let imports = of(datasets, Kind::Articles);
        if imports != of(&self.datasets, Kind::Articles) {
            let folder = unpack(store, &imports, cache).await?;
            self.articles =
                (!imports.is_empty()).then(|| block_in_place(|| Articles::open(&folder))).transpose()?.map(Arc::new);
        }
        Ok(Self { datasets: datasets.to_vec(), ..self })
    }
}

/// The folder has its name only once it is whole.
async fn unpack(store: &dyn Store, imports: &[Dataset], cache: &Path) -> Result<PathBuf> {
    let ids: String = imports.iter().map(|import| import.id.as_str()).collect();
    let folder = cache.join(format!("articles-{:.16}", blake3::hash(ids.as_bytes()).to_hex()));
    saytag_files::home::create(cache)?;
    if !folder.exists() {
        let partial = tempfile::tempdir_in(cache)?;
        for import in imports {
            for number in 0..import.parts {
                let (name, bytes): Piece = import.part(store, number).await?;
                block_in_place(|| index::unpack(partial.path(), &name, &bytes))?;
            }
        }
        fs::read_dir(partial.path())?
            .try_for_each(|file| block_in_place(|| fs::File::open(file?.path())?.sync_all()))?;
        // Another replica of this machine may have been quicker.
        fs::rename(partial.path(), &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    let others = fs::read_dir(cache)?
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"articles-") && entry.path() != folder);
    others.for_each(|old| _ = fs::remove_dir_all(old.path()));
    Ok(folder)
}
