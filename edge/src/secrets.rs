//! The passwords and certificates that the edge makes for itself. Deleting a file makes a new one.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use saytag_files::{atomic, if_present};
use saytag_net::certificates::{Authority, Identity};

const SHORTEST: usize = 8;

fn kept(path: &Path, make: impl FnOnce() -> Result<String>) -> Result<String> {
    let attempt = || match if_present(fs::read_to_string(path))? {
        Some(text) => Ok(text),
        None => make()
            .and_then(|text| atomic::replace_private(path, |out| Ok(out.write_all(text.as_bytes())?)).map(|()| text)),
    };
    attempt().with_context(|| path.display().to_string())
}

/// Of so many random bytes, unless the user has put another into the file.
pub fn password(home: &Path, name: &str, bytes: usize) -> Result<String> {
    let password = kept(&home.join(name), || Ok(saytag_net::random_hex(bytes) + "\n"))?.trim().to_owned();
    ensure!(
        password.len() >= SHORTEST,
        "{}: it has fewer than {SHORTEST} letters; delete it to get a new one",
        home.join(name).display()
    );
    Ok(password)
}

/// Clients trust `certificate.pem`.
fn authority(home: &Path) -> Result<Authority> {
    let authority: Authority =
        toml::from_str(&kept(&home.join("authority.toml"), || Ok(toml::to_string(&Authority::generate()?)?))?)?;
    atomic::replace(&home.join("certificate.pem"), |out| Ok(out.write_all(authority.certificate.as_bytes())?))?;
    Ok(authority)
}

pub fn tls(home: &Path) -> Result<Arc<ServerConfig>> {
    authority(home)?.serve(&[])
}

/// A browser remembers its user's exception for one certificate, so this one lasts.
pub fn tls_for_browsers(home: &Path) -> Result<Arc<ServerConfig>> {
    let make = || Ok(toml::to_string(&authority(home)?.issue(&[])?)?);
    toml::from_str::<Identity>(&kept(&home.join("page-certificate.toml"), make)?)?.config()
}
