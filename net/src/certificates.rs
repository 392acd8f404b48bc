//! A server's certificates: the operator's, or those of an authority of its own.
//!
//! The authority lasts, and is what clients trust. It signs a new certificate at each start, for the
//! names and addresses that the machine has then.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use saytag_files::locked;
use serde::{Deserialize, Serialize};

/// Every certificate of an own authority has this name, so a client that has pinned it may use any address.
pub const OWN_NAME: &str = "saytag.invalid";

#[derive(Clone, Serialize, Deserialize)]
pub struct Authority {
    /// Both in PEM.
    pub certificate: String,
    key: String,
}

impl Authority {
    pub fn generate() -> Result<Self> {
        let key = KeyPair::generate()?;
        Ok(Self { certificate: Self::parameters().self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    fn parameters() -> CertificateParams {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, "saytag authority");
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        parameters
    }

    pub fn pin(&self) -> Result<String> {
        Ok(pin_of(&CertificateDer::from_pem_slice(self.certificate.as_bytes())?))
    }

    pub fn serve(&self, names: &[String]) -> Result<Arc<ServerConfig>> {
        self.issue(names)?.config()
    }

    /// For this machine's name and addresses, and for `names`.
    pub fn issue(&self, names: &[String]) -> Result<Identity> {
        let mut all = vec![OWN_NAME.to_owned(), "localhost".into()];
        all.extend(gethostname::gethostname().into_string().ok().filter(|name| name.is_ascii()));
        all.extend(if_addrs::get_if_addrs()?.iter().map(|interface| interface.ip().to_string()));
        let mut parameters = CertificateParams::new([&all, names].concat()).context("a name is not one of a host")?;
        parameters.distinguished_name.push(DnType::CommonName, "saytag");
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let own = parameters.signed_by(&key, &Issuer::new(Self::parameters(), KeyPair::from_pem(&self.key)?))?;
        Ok(Identity { chain: own.pem() + &self.certificate, key: key.serialize_pem() })
    }
}

/// A server's chain and key, in PEM.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    chain: String,
    key: String,
}

impl Identity {
    pub fn config(&self) -> Result<Arc<ServerConfig>> {
        let (chain, key) = (parse(self.chain.as_bytes())?, PrivateKeyDer::from_pem_slice(self.key.as_bytes())?);
        config(SingleCertAndKey::from(CertifiedKey::from_der(chain, key, &provider())?))
    }
}

pub(crate) fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}

pub(crate) fn pin_of(certificate: &CertificateDer) -> String {
    blake3::hash(certificate).to_hex()[..32].to_owned()
}

/// The operator's chain and key, in PEM files. They are read again when they have been renewed.
pub fn from_files(chain: &Path, key: &Path) -> Result<Arc<ServerConfig>> {
    let paths = [chain, key].map(Path::to_owned);
    config(Files { latest: (dates(&paths), read(&paths)?).into(), paths })
}

type Dates = [Option<SystemTime>; 2];

#[derive(Debug)]
struct Files {
    paths: [PathBuf; 2],
    latest: Mutex<(Dates, Arc<CertifiedKey>)>,
}

fn dates(paths: &[PathBuf; 2]) -> Dates {
    paths.each_ref().map(|path| path.metadata().ok()?.modified().ok())
}

fn read([chain, key]: &[PathBuf; 2]) -> Result<Arc<CertifiedKey>> {
    let name = |path: &Path| path.display().to_string();
    let certificates = parse(&std::fs::read(chain).with_context(|| name(chain))?).with_context(|| name(chain))?;
    let private = PrivateKeyDer::from_pem_file(key).with_context(|| format!("{}: no private key in PEM", name(key)))?;
    let both = CertifiedKey::from_der(certificates, private, &provider());
    Ok(both.with_context(|| format!("{} is not the key of {}", name(key), name(chain)))?.into())
}

impl ResolvesServerCert for Files {
    /// While only one of the two is new, the old pair serves.
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        let (mut latest, now) = (locked(&self.latest), dates(&self.paths));
        if let Some(Ok(renewed)) = (latest.0 != now).then(|| read(&self.paths)) {
            *latest = (now, renewed);
        }
        Some(latest.1.clone())
    }
}

pub fn parse(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no certificate in PEM");
    Ok(certificates)
}

fn config(certificate: impl ResolvesServerCert + 'static) -> Result<Arc<ServerConfig>> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(certificate));
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config))
}
