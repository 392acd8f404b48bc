//! Reads a page, saved or fetched, and the pictures that it names.

use std::fs::File;
use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::read::MultiGzDecoder;
use saytag_files::{download, has_extension, picture};
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, ResponseExt};
use url::{Host, Url};

use super::decoding;
use super::surroundings::{self, Picture};
use crate::text::whole;

const PATIENCE: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;

pub struct Page {
    url: Url,
    /// Of a saved page: as the user named it.
    path: Option<PathBuf>,
    /// What the page's own addresses start from.
    base: Url,
    pub pictures: Vec<Picture>,
}

/// Whether the address is one of this machine or of its own network.
fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => is_private_ip(ip.into()),
        Some(Host::Ipv6(ip)) => is_private_ip(ip.into()),
        Some(Host::Domain(name)) => {
            !name.trim_end_matches('.').contains('.') || name.ends_with(".local") || name.ends_with(".localhost")
        }
        None => true,
    }
}

fn is_private_ip(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified(),
        IpAddr::V6(ip) => {
            ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local() || ip.to_ipv4().is_some()
        }
    }
}

/// Refuses a host name that resolves to a private address. The user's proxy may have one.
#[derive(Debug)]
struct PublicResolver;

impl Resolver for PublicResolver {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        let is_proxy = config.proxy().is_some_and(|proxy| proxy.uri().authority() == uri.authority());
        if !is_proxy && addresses.iter().any(|address| is_private_ip(address.ip())) {
            return Err(io::Error::other(format!("{uri} has a private address, which a page may not ask for")).into());
        }
        Ok(addresses)
    }
}

static PUBLIC_AGENT: LazyLock<Agent> =
    LazyLock::new(|| Agent::with_parts(download::agent().config().clone(), DefaultConnector::new(), PublicResolver));

/// The last address, the content type and the body. Only `page`'s own host may be a private one.
fn fetch(mut url: Url, page: &Url) -> Result<(Url, String, Vec<u8>)> {
    for _ in 0..MOST_REDIRECTS {
        ensure!(
            ["http", "https"].contains(&url.scheme()) && (url.host() == page.host() || !is_private(&url)),
            "it leads to {url}, which a page may not ask for"
        );
        let agent = if url.host() == page.host() { download::agent() } else { &PUBLIC_AGENT };
        let mut response =
            agent.get(url.as_str()).config().max_redirects(0).timeout_global(Some(PATIENCE)).build().call()?;
        let header = |name: &str| {
            response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned()
        };
        if !response.status().is_redirection() {
            return Ok((
                response.get_uri().to_string().parse()?,
                header("content-type"),
                whole(response.body_mut().as_reader())?,
            ));
        }
        url = url.join(&header("location"))?;
    }
    bail!("it redirects without end")
}

impl Page {
    pub fn fetch(address: &str) -> Result<Self> {
        let asked: Url = address.parse()?;
        let (url, content_type, bytes) = fetch(asked.clone(), &asked)?;
        let (base, pictures) = surroundings::of(&decoding::parse(&bytes, &content_type)?);
        Ok(Self { base: base.and_then(|base| url.join(&base).ok()).unwrap_or(url.clone()), url, path: None, pictures })
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let bytes = if has_extension(path, &["gz"]) { whole(MultiGzDecoder::new(file)) } else { whole(file) }?;
        let url = Url::from_file_path(std::path::absolute(path)?).map_err(|()| anyhow!("its path is no address"))?;
        Ok(Self {
            base: url.clone(),
            url,
            path: Some(path.to_owned()),
            pictures: surroundings::of(&decoding::parse(&bytes, "")?).1,
        })
    }

    /// A picture's file or address, and a small JPEG of it if it can be had.
    pub fn load(&self, picture: &Picture, side: Option<u32>) -> (String, Option<Vec<u8>>) {
        let small = |bytes: Vec<u8>| picture::jpeg_of(&picture::from_bytes(&bytes, side?).ok()?).ok();
        if let Ok(inline) = data_url::DataUrl::process(&picture.source) {
            return (
                format!("{:.40}...", picture.source),
                inline.decode_to_vec().ok().and_then(|(bytes, _)| small(bytes)),
            );
        }
        let url = self.base.join(&picture.source).ok();
        match (&self.path, url) {
            (Some(page), Some(url)) => match own_file(page, &url) {
                Ok(file) => (file.display().to_string(), side.and_then(|side| picture::preview(&file, side).ok())),
                Err(_) => (picture.source.clone(), None),
            },
            (None, Some(url)) => (url.to_string(), side.and_then(|_| small(fetch(url, &self.url).ok()?.2))),
            (_, None) => (picture.source.clone(), None),
        }
    }
}

/// The file of an address, or its namesake in the page's `_files` folder, if that is within the page's own folder.
fn own_file(page: &Path, url: &Url) -> Result<PathBuf> {
    let shown = page.with_file_name("");
    let folder = Path::new(".").join(&shown).canonicalize()?;
    let stem = if has_extension(page, &["gz"]) { page.with_extension("") } else { page.to_owned() };
    let saved =
        Url::from_directory_path(folder.join(format!("{}_files", stem.file_stem().unwrap_or_default().display()))).ok();
    let namesake = saved.and_then(|saved| saved.join(&format!("./{}", url.path_segments()?.next_back()?)).ok());
    let local = [Some(url.clone()), namesake]
        .into_iter()
        .flatten()
        .filter(|url| url.scheme() == "file" && url.host().is_none());
    let mut real = local.filter_map(|url| url.to_file_path().ok()?.canonicalize().ok()).filter(|file| file.is_file());
    real.find_map(|file| Some(shown.join(file.strip_prefix(&folder).ok()?))).context("it is not in the page's folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn public_agent_refuses_a_name_that_resolves_to_loopback() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let request = PUBLIC_AGENT.get(format!("http://localhost:{}/", listener.local_addr().unwrap().port()));
        let result = request.config().proxy(None).timeout_global(Some(Duration::from_secs(5))).build().call();
        assert!(result.unwrap_err().to_string().contains("has a private address"));
    }
}
