//! Listening, connecting and certificates, for both programs.

pub mod certificates;
pub mod client;
pub mod door;
pub mod pages;
pub mod server;

/// So many random bytes, in hexadecimal.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Compares a secret in a time that tells nothing about it.
pub fn is_secret(given: &str, secret: &str) -> bool {
    blake3::hash(given.as_bytes()) == blake3::hash(secret.as_bytes())
}

/// The token of `authorization: Bearer TOKEN`.
pub fn bearer(headers: &axum::http::HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get("authorization")?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
