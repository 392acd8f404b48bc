//! Writes an upload or a copy to a hidden file, and verifies it by its hash before it gets its name.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use axum::body::Bytes;
use futures::{Stream, TryStreamExt};
use tokio::io::AsyncWriteExt;

use crate::store::Digest;

const FILE_SUFFIX: &str = ".incoming.saytag.tmp";
const UPLOAD_IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const COPY_BUFFER_BYTES: usize = 256 << 10;

/// Starts the names of this process's files.
static PROCESS_PREFIX: LazyLock<String> = LazyLock::new(|| format!(".{}", saytag_net::random_hex(4)));

/// A file under a temporary name, and the hash of the bytes that were written to it.
pub struct StagedFile {
    pub path: PathBuf,
    pub content_hash: Digest,
}

impl StagedFile {
    /// Reads the file back, and compares its hash with `content_hash`.
    pub fn verify(&self) -> io::Result<()> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(&self.path)?)?;
        if finalize_digest(&hasher) != self.content_hash {
            let path = self.path.display();
            return Err(io::Error::other(format!("{path} differs from the bytes written to it; check the disk")));
        }
        Ok(())
    }
}

/// A staged file that nobody has acknowledged yet. Dropping it deletes the file, unless it was renamed.
pub struct Incoming(pub StagedFile);

impl Incoming {
    fn create_beside(target: &Path) -> io::Result<(Self, File)> {
        let path = target.with_file_name(format!("{}{}{FILE_SUFFIX}", *PROCESS_PREFIX, saytag_net::random_hex(8)));
        let file = File::create_new(&path)?;
        Ok((Self(StagedFile { path, content_hash: Digest::default() }), file))
    }

    /// Copies `source` into the directory of `target`, with `modified` as its modification time.
    pub fn copy(target: &Path, mut source: impl Read, modified: SystemTime) -> io::Result<Self> {
        let (mut incoming, mut file) = Self::create_beside(target)?;
        let mut hasher = blake3::Hasher::new();
        let mut buffer = vec![0; COPY_BUFFER_BYTES];
        loop {
            let byte_count = source.read(&mut buffer)?;
            if byte_count == 0 {
                break;
            }
            hasher.update(&buffer[..byte_count]);
            file.write_all(&buffer[..byte_count])?;
        }
        file.set_modified(modified)?;
        file.sync_all()?;
        incoming.0.content_hash = finalize_digest(&hasher);
        incoming.0.verify()?;
        Ok(incoming)
    }

    /// Returns the file and its size once it is on the disk. Past `max_bytes`, the error is `FileTooLarge`.
    pub async fn receive(
        target: &Path,
        max_bytes: u64,
        chunks: impl Stream<Item = io::Result<Bytes>>,
    ) -> io::Result<(Self, u64)> {
        let (mut incoming, file) = Self::create_beside(target)?;
        let mut file = tokio::fs::File::from_std(file);
        let mut chunks = pin!(chunks);
        let mut hasher = blake3::Hasher::new();
        while let Some(chunk) = tokio::time::timeout(UPLOAD_IDLE_TIMEOUT, chunks.try_next()).await?? {
            hasher.update(&chunk);
            if hasher.count() > max_bytes {
                return Err(ErrorKind::FileTooLarge.into());
            }
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        file.sync_all().await?;
        drop(file);
        incoming.0.content_hash = finalize_digest(&hasher);
        let verified = tokio::task::spawn_blocking(move || incoming.0.verify().map(|()| incoming)).await??;
        Ok((verified, hasher.count()))
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        fs::remove_file(&self.0.path).ok();
    }
}

pub fn finalize_digest(hasher: &blake3::Hasher) -> Digest {
    let mut digest = Digest::default();
    hasher.finalize_xof().fill(&mut digest);
    digest
}

/// Deletes the file if it is one that a killed process was writing.
pub fn remove_if_abandoned(path: &Path) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let get_age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    if name.ends_with(FILE_SUFFIX) && !name.starts_with(&*PROCESS_PREFIX) && get_age() > Some(UPLOAD_IDLE_TIMEOUT) {
        fs::remove_file(path).ok();
    }
}

pub fn move_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    saytag_files::sync_directory(to.parent().unwrap_or(to));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_endless_upload_is_refused_at_the_limit_and_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let endless = futures::stream::repeat_with(|| Ok(Bytes::from_static(&[0; 1000])));
        let refusal = Incoming::receive(&folder.path().join("IMG_1.JPG"), 5000, endless).await.err().unwrap();
        assert_eq!((refusal.kind(), folder.path().read_dir().unwrap().count()), (ErrorKind::FileTooLarge, 0));
    }

    #[test]
    fn staged_file_with_a_changed_byte_fails_verification() {
        let directory = tempfile::tempdir().unwrap();
        let incoming = Incoming::copy(&directory.path().join("IMG_1.JPG"), &b"abc"[..], SystemTime::now()).unwrap();
        fs::write(&incoming.0.path, "abd").unwrap();
        assert!(incoming.0.verify().unwrap_err().to_string().contains("differs from the bytes written"));
    }
}
