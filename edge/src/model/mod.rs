//! Finds the speech model on disk, and fetches and converts it on first use.

mod adapter;
mod convert;
mod mel_filters;
mod quantise;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use saytag_files::atomic;
use saytag_files::download::{self, Download};
use saytag_files::home::{self, Lock};

use crate::recognizer::Whisper;

const DEFAULT: &str = "openai/whisper-base.en";

/// Changes whenever the same weights would be converted to other bytes.
const FORMAT_VERSION: u32 = 1;

/// Several times the header of the largest Whisper.
const MAX_TENSOR_HEADER_BYTES: u64 = 1 << 20;

/// What `--model` named.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Model {
    /// A repository of Hugging Face, such as `openai/whisper-small.en`.
    Hub(String),
    /// A model in whisper.cpp's format.
    File(PathBuf),
}

impl Default for Model {
    fn default() -> Self {
        Self::Hub(DEFAULT.into())
    }
}

impl Model {
    /// The one that gives a second opinion.
    pub fn larger() -> Self {
        Self::Hub("openai/whisper-small.en".into())
    }

    /// Reads a path, `owner/name`, or a size of OpenAI's Whisper such as `small.en`.
    pub fn parse(name: &str) -> Result<Self> {
        let path = Path::new(name);
        if path.is_file() {
            return Ok(Self::File(fs::canonicalize(path)?));
        }
        let is_word = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parts: Vec<&str> = name.split('/').collect();
        ensure!(
            parts.len() <= 2 && parts.iter().all(|part| is_word(part)) && !name.ends_with(".bin"),
            "there is no such file, and it is no name like small.en or {DEFAULT}"
        );
        Ok(Self::Hub(match parts[..] {
            [size] => format!("openai/whisper-{}", size.trim_start_matches("whisper-")),
            _ => name.to_owned(),
        }))
    }

    /// The name that records keep, to tell which model heard a memo.
    pub fn name(&self) -> String {
        match self {
            Self::Hub(repository) => repository.clone(),
            Self::File(path) => path.display().to_string(),
        }
    }

    /// Only the default model has an adapter.
    pub fn is_adapted(&self) -> bool {
        *self == Self::default()
    }

    /// The file for whisper.cpp. It only ever appears whole.
    pub fn fetch(&self, offline: bool) -> Result<PathBuf> {
        self.file(self.is_adapted(), offline)
    }

    pub fn load(&self, offline: bool) -> Result<Whisper> {
        crate::cpu::check()?;
        Whisper::load(&self.fetch(offline)?, self.is_adapted()).map_err(|error| match self {
            Self::Hub(name) => anyhow!("{error}; delete it, and run `saytag model fetch {name}`"),
            Self::File(_) => error,
        })
    }

    /// The same as [`Self::fetch`] with the weights as they were published, for the benchmark's peer.
    pub fn fetch_stock(&self) -> Result<PathBuf> {
        self.file(false, false)
    }

    /// Where it is, or will be.
    pub fn path(&self) -> Result<PathBuf> {
        self.place(self.is_adapted())
    }

    fn place(&self, adapted: bool) -> Result<PathBuf> {
        let variant = if adapted { format!(".{}", adapter::name()) } else { String::new() };
        Ok(match self {
            Self::File(path) => path.clone(),
            Self::Hub(repository) => {
                home::models()?.join(format!("{}{variant}.v{FORMAT_VERSION}.bin", repository.replace('/', "--")))
            }
        })
    }

    fn file(&self, adapted: bool, offline: bool) -> Result<PathBuf> {
        let path = self.place(adapted)?;
        let (Self::Hub(repository), false) = (self, path.exists()) else { return Ok(path) };
        ensure!(
            !offline,
            "the speech model {repository} is not here yet; run once without --offline to download it, or see `saytag model install --help`"
        );
        download_and_convert(repository, adapted, &path).with_context(|| {
            format!("cannot get the speech model {repository} (--model takes a public Whisper repository, or a file)")
        })?;
        Ok(path)
    }

    /// With no network: from the file that another machine has fetched, or from a folder with the repository's files.
    pub fn install(&self, source: &Path) -> Result<PathBuf> {
        let path = self.path()?;
        ensure!(matches!(self, Self::Hub(_)), "--as takes a name such as small.en, and no file");
        let (folder, name) = (path.with_file_name(""), path.file_name().unwrap_or_default());
        let _lock = Lock::take(&folder.join("lock"), crate::folders::busy)?;
        if source.metadata()?.is_dir() {
            if let Some(missing) = convert::FILES.iter().find(|file| !source.join(file).is_file()) {
                bail!("it has no {missing}; it needs these files of {}: {}", self.name(), convert::FILES.join(", "));
            }
            download::verify_pinned_file(&self.name(), convert::WEIGHTS, source)?;
            atomic::replace(&path, |out| convert::to_ggml(source, self.is_adapted(), out))?;
        } else {
            // Only the name tells whether the adapter is in the weights.
            ensure!(
                source.file_name() == Some(name),
                "for {} this saytag needs the file {}, as `saytag model fetch` makes it; --as names another model, and `--model FILE` uses any whisper.cpp file as it is",
                self.name(),
                name.display()
            );
            crate::cpu::check()?;
            Whisper::load(source, self.is_adapted()).ok().context("it is cut short or damaged; copy it again")?;
            atomic::replace(&path, |out| Ok(std::io::copy(&mut fs::File::open(source)?, out).map(drop)?))?;
        }
        Ok(path)
    }
}

/// A model that cannot be converted is refused before its weights are downloaded.
fn download_and_convert(repository: &str, adapted: bool, path: &Path) -> Result<()> {
    let Some(download) = Download::start(repository, &convert::FILES, "speech", path)? else { return Ok(()) };
    for name in convert::FILES.into_iter().filter(|name| *name != convert::WEIGHTS) {
        download.fetch_file(name)?;
    }
    let weights_prefix = download.fetch_prefix(convert::WEIGHTS, MAX_TENSOR_HEADER_BYTES)?;
    if let Err(error) = convert::check_model(download.directory(), &mut &weights_prefix[..]) {
        return download.finish(|_| Err(error));
    }
    download.fetch_file(convert::WEIGHTS)?;
    download.finish(|directory| atomic::replace(path, |out| convert::to_ggml(directory, adapted, out)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_or_a_repository_names_a_model() {
        for name in ["small.en", "whisper-small.en", "openai/whisper-small.en"] {
            assert_eq!(Model::parse(name).unwrap().name(), "openai/whisper-small.en");
        }
    }

    #[test]
    fn a_missing_file_is_not_taken_for_a_repository() {
        for name in ["ggml-base.bin", "../model", "/models/base", "a/b/c", ""] {
            assert!(Model::parse(name).is_err(), "{name}");
        }
    }
}
