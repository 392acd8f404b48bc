//! A gRPC channel that sends a token, and sends it only over loopback or to a server that it has verified.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::http::Uri;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{self, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use crate::certificates::{self, OWN_NAME, pin_of, provider};

const CONNECTING: Duration = Duration::from_secs(10);
/// A connection that dies without closing is noticed after these two. On a slow link a ping queues behind an upload.
pub(crate) const PING: Duration = Duration::from_secs(10);
pub(crate) const PONG: Duration = Duration::from_secs(30);

pub type Channel = InterceptedService<transport::Channel, Bearer>;

#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

pub(crate) fn with_token(channel: transport::Channel, token: &str) -> Result<Channel> {
    let mut value: AsciiMetadataValue =
        format!("Bearer {token}").parse().ok().context("the token is not plain text")?;
    value.set_sensitive(true);
    Ok(InterceptedService::new(channel, Bearer(value)))
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

/// `scheme://host:port`, from what a user typed. Without a scheme it is `https`, except on loopback.
pub fn server_url(typed: &str) -> Result<String> {
    let not_one = || format!("{typed:?} is no address like https://tags.example.org:7443");
    let uri: Uri = typed.trim().trim_end_matches('/').parse().ok().with_context(not_one)?;
    let (authority, host) = uri.authority().zip(uri.host()).with_context(not_one)?;
    ensure!(
        uri.path().len() <= 1
            && (authority.as_str() == host || authority.port_u16().is_some())
            && !authority.as_str().contains('@'),
        not_one()
    );
    match (uri.scheme_str(), is_loopback(host)) {
        (Some("http") | None, true) => Ok(format!("http://{authority}")),
        (Some("https") | None, _) => Ok(format!("https://{authority}")),
        (Some("http"), false) => bail!("beyond this machine the token needs TLS; use https://{authority}"),
        _ => bail!(not_one()),
    }
}

/// Connects at the first call, and again whenever the connection is lost. It trusts the authority with
/// the fingerprint `pin`, and those in the PEM text `trusted` or else the system's.
pub fn connect(url: &str, token: &str, pin: Option<&str>, trusted: Option<&str>) -> Result<Channel> {
    let url = server_url(url)?;
    let mut endpoint = Endpoint::from_shared(url.clone())?
        .connect_timeout(CONNECTING)
        .http2_keep_alive_interval(PING)
        .keep_alive_timeout(PONG)
        .http2_adaptive_window(true);
    if url.starts_with("https") {
        let trusted = trusted.map(|pem| certificates::parse(pem.as_bytes())).transpose()?.unwrap_or_default();
        endpoint =
            endpoint.tls_config_with_verifier(ClientTlsConfig::new().timeout(CONNECTING), Trust::new(pin, trusted))?;
    }
    with_token(endpoint.connect_lazy(), token)
}

/// For any other TLS client: trusts the system's authorities, which it reads only once it needs them.
pub fn system_trust() -> Result<rustls::ClientConfig> {
    let config = rustls::ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(config.dangerous().with_custom_certificate_verifier(Trust::new(None, Vec::new())).with_no_client_auth())
}

#[derive(Debug)]
struct Trust {
    pin: Option<String>,
    trusted: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    fn new(pin: Option<&str>, trusted: Vec<CertificateDer<'static>>) -> Arc<Self> {
        Arc::new(Self {
            pin: pin.map(str::to_owned),
            trusted,
            algorithms: provider().signature_verification_algorithms,
        })
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let under = |authorities: &[CertificateDer], name: &ServerName| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(authorities.iter().cloned());
            let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
                .build()
                .map_err(|error| Error::General(error.to_string()))?;
            verifier.verify_server_cert(own, chain, name, ocsp, now)
        };
        if let Some(pinned) = chain.iter().find(|each| Some(pin_of(each)) == self.pin) {
            under(std::slice::from_ref(pinned), &OWN_NAME.try_into().expect("a valid name"))
        } else if self.trusted.contains(own) {
            Ok(ServerCertVerified::assertion())
        } else if !self.trusted.is_empty() {
            under(&self.trusted, name)
        } else {
            rustls_platform_verifier::Verifier::new(provider())?.verify_server_cert(own, chain, name, ocsp, now)
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// A failed call in one line: the server's message, or what kept the call from reaching it.
pub fn explain(status: &Status) -> String {
    let causes = std::iter::successors(std::error::Error::source(status), |cause| cause.source());
    causes.last().map_or_else(|| status.message().to_owned(), |cause| format!("cannot reach the server: {cause}"))
}

/// Whether the same call may succeed later.
pub fn is_passing(status: &Status) -> bool {
    use tonic::Code::{Cancelled, DeadlineExceeded, Unavailable};
    matches!(status.code(), Unavailable | DeadlineExceeded | Cancelled)
        || std::error::Error::source(status).is_some()
        || status.metadata().contains_key(RETRY_AFTER)
}

/// The metadata by which a refusal says, in milliseconds, when to try again.
pub const RETRY_AFTER: &str = "grpc-retry-pushback-ms";
/// The metadata in which a response gives the server's time, in milliseconds since 1970.
pub const SERVER_TIME: &str = "saytag-time-ms";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        for (typed, url) in [
            ("localhost:7443", "http://localhost:7443"),
            ("HTTP://[::1]:7443/", "http://[::1]:7443"),
            ("tags.example.org:7443", "https://tags.example.org:7443"),
            ("https://127.0.0.1", "https://127.0.0.1"),
        ] {
            assert_eq!(server_url(typed).unwrap(), url);
        }
        for typed in [
            "http://192.0.2.1:7443",
            "ftp://localhost",
            "localhost:99999",
            "https://a:b@example.org",
            "https://example.org/path",
            "",
        ] {
            assert!(server_url(typed).is_err(), "{typed}");
        }
    }
}
