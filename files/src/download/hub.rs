//! Requests to Hugging Face, or to the mirror that `HF_ENDPOINT` names.

use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::agent;
use super::checksum::{Checksum, PinnedModel};

const MAX_ATTEMPTS: u32 = 6;
/// It doubles with each attempt, unless the server names a delay.
const FIRST_RETRY_DELAY: Duration = Duration::from_secs(1);
/// If the server asks for a longer delay, the download fails at once.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 5;

/// A file at one commit of a repository.
pub struct RemoteFile {
    pub name: String,
    pub url: String,
    pub checksum: Checksum,
}

/// Finds all files at the same commit: the pinned one, or else the latest of the main branch.
pub fn resolve_files(repository: &str, names: &[&str]) -> Result<Vec<RemoteFile>> {
    let endpoint = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let endpoint = endpoint.trim_end_matches('/');
    let pinned_model = PinnedModel::find(repository);
    let mut revision = pinned_model.map_or("main", |model| model.revision).to_owned();
    let mut files = Vec::new();
    for &name in names {
        let build_url = |revision: &str| format!("{endpoint}/{repository}/resolve/{revision}/{name}");
        let checksum = match pinned_model {
            Some(model) => model.get_checksum(name).with_context(|| format!("{name} has no pinned checksum"))?,
            None => {
                let (commit, checksum) = fetch_metadata(build_url(&revision))?;
                revision = commit.unwrap_or(revision);
                checksum
            }
        };
        files.push(RemoteFile { name: name.to_owned(), url: build_url(&revision), checksum });
    }
    Ok(files)
}

/// The file's commit and hash. For a large file they are in the redirect to a CDN, whose own entity tag differs.
fn fetch_metadata(mut url: String) -> Result<(Option<String>, Checksum)> {
    for _ in 0..=MAX_REDIRECTS {
        let response = send_with_retries(&url, || {
            let request = agent().head(&url).header("accept-encoding", "identity");
            request.config().http_status_as_error(false).max_redirects(0).build().call()
        })?;
        let linked_etag = get_header(&response, "x-linked-etag");
        let location = get_header(&response, "location").filter(|_| response.status().is_redirection());
        // A repository that was renamed.
        if let (None, Some(location)) = (linked_etag, location) {
            let origin = url.split('/').take(3).collect::<Vec<_>>().join("/");
            url = if location.starts_with('/') { origin + location } else { location.to_owned() };
            continue;
        }
        let checksum = linked_etag.or(get_header(&response, "etag")).and_then(Checksum::from_etag).with_context(|| {
            format!("{url} has no published hash to verify it by; download the files, and see `saytag model install --help`")
        })?;
        return Ok((get_header(&response, "x-repo-commit").map(str::to_owned), checksum));
    }
    bail!("{url} redirects more than {MAX_REDIRECTS} times")
}

/// `range` is the value of the Range header. The server may send the whole file instead, or refuse the range.
pub fn request_bytes(url: &str, range: Option<String>) -> Result<Response<Body>> {
    send_with_retries(url, || {
        let mut request = agent().get(url).header("accept-encoding", "identity");
        if let Some(range) = &range {
            request = request.header("range", range);
        }
        request.config().http_status_as_error(false).build().call()
    })
}

fn get_header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn send_with_retries(url: &str, send: impl Fn() -> Result<Response<Body>, ureq::Error>) -> Result<Response<Body>> {
    let mut attempt_count = 0;
    loop {
        let response = send().map_err(|error| anyhow!("{url}: {error}; check the connection"))?;
        attempt_count += 1;
        let status = response.status();
        let cause = match status {
            StatusCode::TOO_MANY_REQUESTS => "the server limits the rate of downloads",
            _ if status.is_server_error() => "the server has a fault",
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(response),
            _ if status.is_client_error() => bail!("{url} is not available (HTTP {status})"),
            _ => return Ok(response),
        };
        let requested_seconds = get_header(&response, "retry-after").and_then(|seconds| seconds.trim().parse().ok());
        let delay = requested_seconds.map_or(FIRST_RETRY_DELAY * 2u32.pow(attempt_count - 1), Duration::from_secs);
        let delay_seconds = delay.as_secs();
        ensure!(delay <= MAX_RETRY_DELAY, "{url}: {cause} (HTTP {status}); try again in {delay_seconds} s");
        ensure!(
            attempt_count < MAX_ATTEMPTS,
            "{url}: {cause} (HTTP {status}) after {attempt_count} attempts; try again later"
        );
        eprintln!("The download has to wait, as {cause} (HTTP {status}); trying again in {delay_seconds} s");
        thread::sleep(delay);
    }
}
