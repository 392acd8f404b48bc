//! SigLIP, loaded at first need, and the words that it has worked out, each of which costs a quarter of a picture.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use dashmap::DashMap;
use saytag_common::encoding;
use saytag_common::starter;
use saytag_files::locked;

use crate::annotate::{Gallery, Siglip, Vector};
use crate::store::UserId;

/// About 150 MB.
const MOST_WORDS: usize = 50_000;

pub struct Eyes {
    model: Mutex<Option<Arc<Siglip>>>,
    /// A word of no dictionary is kept for its user only, or a quick answer would tell others that it was asked.
    words: DashMap<(Option<UserId>, String), Vector>,
    /// Keeps the dictionary's words through restarts, one after the other in postcard.
    file: PathBuf,
}

impl Eyes {
    pub fn new(cache: &Path) -> Self {
        Self { model: Mutex::default(), words: DashMap::new(), file: cache.join("siglip-words-1") }
    }

    pub fn model(&self) -> Result<Arc<Siglip>> {
        let mut model = locked(&self.model);
        if let Some(model) = &*model {
            return Ok(model.clone());
        }
        let kept = fs::read(&self.file).unwrap_or_default();
        let mut rest = &kept[..];
        while let Ok(((key, vector), more)) = encoding::decode_first(rest) {
            self.words.insert((None, key), vector);
            rest = more;
        }
        if !rest.is_empty() {
            fs::remove_file(&self.file).ok();
        }
        Ok(model.insert(Siglip::load()?.into()).clone())
    }

    fn keep(&self, word: (&str, &Vector)) -> Result<()> {
        saytag_files::home::create(&self.file.with_file_name(""))?;
        Ok(fs::File::options().create(true).append(true).open(&self.file)?.write_all(&postcard::to_vec(&word)?)?)
    }

    pub fn words(&self, keys: &[&str], user: &UserId, gallery: &Gallery) -> Result<Vec<Vector>> {
        let lexicon = starter::lexicon();
        let name = |key: &str| (lexicon.get(key).is_none().then(|| user.clone()), key.to_owned());
        let known: Vec<_> = keys
            .iter()
            .map(|key| gallery.words.get(*key).cloned().or_else(|| Some(self.words.get(&name(key))?.clone())))
            .collect();
        let missing: Vec<&str> =
            keys.iter().zip(&known).filter(|(_, vector)| vector.is_none()).map(|(key, _)| *key).collect();
        let new = self.model()?.words(&missing)?;
        if self.words.len() > MOST_WORDS {
            self.words.clear();
            fs::remove_file(&self.file).ok();
        }
        missing.iter().zip(&new).for_each(|(key, vector)| _ = self.words.insert(name(key), vector.clone()));
        missing.iter().copied().zip(&new).filter(|(key, _)| name(key).0.is_none()).for_each(|word| _ = self.keep(word));
        let mut new = new.into_iter();
        Ok(known.into_iter().filter_map(|vector| vector.or_else(|| new.next())).collect())
    }
}
