//! Downloads a model from Hugging Face, verifies it, and resumes where an earlier attempt stopped.

mod checksum;
mod hub;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use ureq::Agent;
use ureq::http::StatusCode;
use ureq::tls::{RootCerts, TlsConfig};

use self::checksum::PinnedModel;
use self::hub::RemoteFile;
use crate::home::{self, Lock};
use crate::if_present;

const READ_TIMEOUT: Duration = Duration::from_secs(300);
/// Smaller files are downloaded without a message or a progress bar.
const MIN_ANNOUNCED_BYTES: u64 = 10 << 20;

/// Downloads a repository's files, and has `install` make `model` of their directory, unless another process
/// has done so meanwhile. `kind` says what the model is for.
pub fn model(
    repository: &str,
    files: &[&str],
    kind: &str,
    model: &Path,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let Some(download) = Download::start(repository, files, kind, model)? else { return Ok(()) };
    for name in files {
        download.fetch_file(name)?;
    }
    download.finish(install)
}

/// Checks a file that was copied by hand, if saytag pins its repository.
pub fn verify_pinned_file(repository: &str, name: &str, directory: &Path) -> Result<()> {
    let Some(model) = PinnedModel::find(repository) else { return Ok(()) };
    let Some(expected) = model.get_checksum(name) else { return Ok(()) };
    let actual = expected.compute_for(&directory.join(name))?;
    ensure!(
        actual == expected,
        "{name} has {actual} instead of {expected}; copy it again from revision {} of {repository}",
        model.revision
    );
    Ok(())
}

/// The steps of [`model`], for a caller that checks the small files before it fetches the large ones.
/// If it is dropped unfinished, its files stay for the next attempt.
pub struct Download {
    /// Such as "speech model openai/whisper-base.en".
    title: String,
    directory: PathBuf,
    files: Vec<RemoteFile>,
    _lock: Lock,
}

impl Download {
    /// `None` if another process has made `model` meanwhile.
    pub fn start(repository: &str, files: &[&str], kind: &str, model: &Path) -> Result<Option<Self>> {
        let lock = Lock::take(&model.with_file_name("lock"), || {
            eprintln!("Another program is fetching a model; waiting for it to finish")
        })?;
        if model.exists() {
            return Ok(None);
        }
        let files = hub::resolve_files(repository, files)?;
        let directory = model.with_file_name(format!("{}.download", repository.replace('/', "--")));
        home::create(&directory)?;
        Ok(Some(Self { title: format!("{kind} model {repository}"), directory, files, _lock: lock }))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    fn find_file(&self, name: &str) -> Result<&RemoteFile> {
        self.files.iter().find(|file| file.name == name).with_context(|| format!("{name} is not part of the download"))
    }

    /// The first `max_bytes` of a file, unverified.
    pub fn fetch_prefix(&self, name: &str, max_bytes: u64) -> Result<Vec<u8>> {
        let mut response = hub::request_bytes(&self.find_file(name)?.url, Some(format!("bytes=0-{}", max_bytes - 1)))?;
        let mut prefix = Vec::new();
        let result = response.body_mut().as_reader().take(max_bytes).read_to_end(&mut prefix);
        result.with_context(|| describe_interruption(name))?;
        Ok(prefix)
    }

    /// Afterwards the file is in [`Self::directory`], and has its checksum.
    pub fn fetch_file(&self, name: &str) -> Result<()> {
        let remote = self.find_file(name)?;
        let path = self.directory.join(name);
        // The last byte comes again, so that the range is valid even if the file is whole.
        let mut offset = fs::metadata(&path).map_or(0, |metadata| metadata.len().saturating_sub(1));
        loop {
            self.transfer(remote, &path, offset)?;
            let actual = remote.checksum.compute_for(&path)?;
            if actual == remote.checksum {
                return Ok(());
            }
            fs::remove_file(&path)?;
            if offset == 0 {
                bail!(
                    "{} has {actual} instead of {}, so it was deleted; try again, and check any proxy or HF_ENDPOINT",
                    remote.url,
                    remote.checksum
                );
            }
            // The part from an earlier attempt was damaged, or of another revision.
            offset = 0;
        }
    }

    /// Writes the remote file from `offset` on, or from its start if the server sends all of it.
    fn transfer(&self, remote: &RemoteFile, path: &Path, offset: u64) -> Result<()> {
        let mut response = hub::request_bytes(&remote.url, (offset > 0).then(|| format!("bytes={offset}-")))?;
        let start = match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE if offset > 0 => return self.transfer(remote, path, 0),
            StatusCode::PARTIAL_CONTENT => offset,
            _ => 0,
        };
        let mut file = File::options().create(true).write(true).truncate(false).open(path)?;
        file.set_len(start)?;
        file.seek(SeekFrom::End(0))?;

        let size = response.body().content_length().map(|remaining| start + remaining);
        let bar = match size {
            Some(size) if size >= MIN_ANNOUNCED_BYTES => {
                eprintln!("Downloading the {} ({}), once", self.title, HumanBytes(size));
                let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
                ProgressBar::new(size).with_style(style).with_position(start)
            }
            _ => ProgressBar::hidden(),
        };
        let result = io::copy(&mut bar.wrap_read(response.body_mut().as_reader()), &mut file);
        bar.finish_and_clear();
        let copied_bytes = result.with_context(|| describe_interruption(&remote.name))?;
        ensure!(size.is_none_or(|size| size == start + copied_bytes), describe_interruption(&remote.name));
        Ok(file.sync_all()?)
    }

    /// Calls `install` with the directory, and then deletes that.
    pub fn finish(self, install: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let result = install(&self.directory);
        if_present(fs::remove_dir_all(&self.directory))?;
        result
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        // This succeeds only if the directory is empty.
        fs::remove_dir(&self.directory).ok();
    }
}

fn describe_interruption(name: &str) -> String {
    format!("the download of {name} stopped; run the command again to resume it")
}

/// It keeps its connections open.
pub fn agent() -> &'static Agent {
    static AGENT: LazyLock<Agent> = LazyLock::new(|| {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        let config = Agent::config_builder().tls_config(tls).timeout_connect(Some(Duration::from_secs(30)));
        config.timeout_per_read(Some(READ_TIMEOUT)).build().into()
    });
    &AGENT
}
