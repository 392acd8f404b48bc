//! `saytag-cloud backup` and `restore`.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use saytag_cloud::backup;
use saytag_cloud::store::Store;
use saytag_files::atomic;
use saytag_files::console::counted;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

pub fn write(path: &Path, store: &dyn Store) -> Result<()> {
    let attempt = || {
        if path.exists() {
            ensure!(path.is_file(), "it is not a file; name a new one");
            let mut start = Vec::new();
            File::open(path)?.take(backup::MARK.len() as u64).read_to_end(&mut start)?;
            ensure!(
                start.is_empty() || start == backup::MARK,
                "the file exists, and is no earlier backup; choose another name"
            );
        }
        atomic::replace_private(path, |out| block_in_place(|| Handle::current().block_on(backup::write(store, out))))
    };
    attempt().with_context(|| path.display().to_string())?;
    eprintln!("Wrote {}. It holds the users' tags and the server's key, so keep it private.", path.display());
    Ok(())
}

pub async fn restore(path: &Path, store: &dyn Store) -> Result<()> {
    let users = backup::restore(store, || File::open(path).map(BufReader::new)).await;
    eprintln!(
        "Restored {}. Their devices send what the backup lacks at their next sync.",
        counted(users.with_context(|| path.display().to_string())?, "user")
    );
    Ok(())
}
