//! Text files, in whatever encoding a spreadsheet or Windows saved them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

const LARGEST: u64 = 64 << 20;

pub fn whole(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(LARGEST + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LARGEST, "it is larger than 64 MiB");
    Ok(bytes)
}

pub fn encoding_of(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow)
}

pub struct Text {
    /// Every line ends with a line feed.
    pub content: String,
    /// Otherwise the encoding is a guess.
    pub is_unicode: bool,
}

pub fn read(path: &Path) -> Result<Text> {
    let bytes = whole(File::open(path)?)?;
    let (content, encoding, _) = encoding_of(&bytes).decode(&bytes);
    ensure!(!content.contains('\0'), "it is not text; from a spreadsheet, save it as .xlsx or CSV");
    let is_unicode = encoding.output_encoding() == encoding_rs::UTF_8;
    Ok(Text { content: content.replace("\r\n", "\n").replace('\r', "\n"), is_unicode })
}
