//! The two kinds of hash that Hugging Face publishes, and the hashes of the models that saytag names by default.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha1::Sha1;
use sha2::{Digest, Sha256};

const READ_BUFFER_BYTES: usize = 1 << 20;

pub struct PinnedModel {
    repository: &'static str,
    /// A commit of the repository.
    pub revision: &'static str,
    /// Each file's name and SHA-256.
    files: &'static [(&'static str, &'static str)],
}

const WHISPER_PREPROCESSOR: (&str, &str) =
    ("preprocessor_config.json", "9b5cd03a36fbb8a627c64d98a5b5b126ead95a77720723944487311f0110b666");
const WHISPER_ENGLISH_VOCABULARY: (&str, &str) =
    ("vocab.json", "3ba3c3109ff33976c4bd966589c11ee14fcaa1f4c9e5e154c2ed7f99d80709e7");

const PINNED_MODELS: [PinnedModel; 3] = [
    PinnedModel {
        repository: "openai/whisper-base.en",
        revision: "911407f4214e0e1d82085af863093ec0b66f9cd6",
        files: &[
            ("config.json", "160c1df40a60d4ef5a6014d536fd845c33aabfd1f318458ac7f87cfe91ebbe76"),
            WHISPER_PREPROCESSOR,
            WHISPER_ENGLISH_VOCABULARY,
            ("model.safetensors", "d4dd5542fd6a1d35639e21384238f3bfe6c557c849d392b5905d33ee29e71db5"),
        ],
    },
    PinnedModel {
        repository: "openai/whisper-small.en",
        revision: "e8727524f962ee844a7319d92be39ac1bd25655a",
        files: &[
            ("config.json", "3441094addfb2a31ef62ea117e95bd6e437bbad8e93d3697fe420a4a6d3603a5"),
            WHISPER_PREPROCESSOR,
            WHISPER_ENGLISH_VOCABULARY,
            ("model.safetensors", "6014ac49b506df900f66f4aca6b0801eed7245594ace97bcaf73e0ae5b863066"),
        ],
    },
    PinnedModel {
        repository: "google/siglip-base-patch16-224",
        revision: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        files: &[
            ("tokenizer.json", "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920"),
            ("model.safetensors", "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"),
        ],
    },
];

impl PinnedModel {
    pub fn find(repository: &str) -> Option<&'static Self> {
        PINNED_MODELS.iter().find(|model| model.repository.eq_ignore_ascii_case(repository))
    }

    pub fn get_checksum(&self, file_name: &str) -> Option<Checksum> {
        let (_, sha256) = self.files.iter().find(|(name, _)| *name == file_name)?;
        Some(Checksum::Sha256((*sha256).to_owned()))
    }
}

/// In lower-case hexadecimal digits.
#[derive(Debug, PartialEq)]
pub enum Checksum {
    /// Of a large file.
    Sha256(String),
    /// Git's id of a small file.
    GitBlob(String),
}

impl Checksum {
    /// `None` if the entity tag is no hash.
    pub fn from_etag(etag: &str) -> Option<Self> {
        let digits = etag.trim_start_matches("W/").trim_matches('"').to_ascii_lowercase();
        match digits.len() {
            _ if !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) => None,
            64 => Some(Self::Sha256(digits)),
            40 => Some(Self::GitBlob(digits)),
            _ => None,
        }
    }

    /// The file's checksum of the same kind as this one.
    pub fn compute_for(&self, path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(match self {
            Self::Sha256(_) => Self::Sha256(hash_file(Sha256::new(), file)?),
            Self::GitBlob(_) => {
                let prefix = format!("blob {}\0", file.metadata()?.len());
                Self::GitBlob(hash_file(Sha1::new_with_prefix(prefix), file)?)
            }
        })
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sha256(digits) => write!(formatter, "SHA-256 {digits}"),
            Self::GitBlob(digits) => write!(formatter, "Git blob id {digits}"),
        }
    }
}

fn hash_file(mut hasher: impl Digest, file: File) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, file);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hasher.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
