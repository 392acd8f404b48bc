//! XMP: the packet as XML, and the keywords and saytag's ledger within it.

mod baseline;
mod digest;
mod keywords;
mod ledger;
mod lists;
mod names;
mod packet;
mod properties;
mod seed;
pub mod sidecar;

use std::path::Path;

use anyhow::Result;
use saytag_common::Tag;

pub use self::baseline::Baseline;
pub use self::digest::Digest;
pub use self::keywords::{Change, Keywords, Role, Source};
pub use self::ledger::{Ledger, ShotIdentity};
pub use self::lists::KeywordLists;
pub use self::packet::{Packet, Property};
use self::properties::DARKTABLE;
pub use self::seed::seed_sidecar;
use crate::photo::Photo;
use crate::photo::iptc::Iptc;

/// A packet, and what saytag reads from it.
pub struct Document {
    pub packet: Packet,
    pub lists: KeywordLists,
    /// `None` if saytag has not written to it.
    pub ledger: Option<Ledger>,
    pub is_written_by_darktable: bool,
    darktable_import_time_ms: Option<i64>,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_with_keywords(bytes, Vec::new(), Vec::new())
    }

    /// A photo's packet, with the keywords of its IPTC and Exif blocks.
    fn parse_with_keywords(bytes: &[u8], iptc: Vec<Tag>, windows: Vec<Tag>) -> Result<Self> {
        let packet = Packet::parse(bytes)?;
        let values = packet.read_values()?;
        let mut lists = KeywordLists::read(&values)?;
        lists.iptc = iptc;
        lists.windows = windows;
        let ledger = Ledger::read(&values, &lists)?;
        let is_written_by_darktable = !values.get(DARKTABLE.text("xmp_version")).is_empty();
        let import_time = values.get(DARKTABLE.text("import_timestamp")).pop();
        let darktable_import_time_ms = import_time.and_then(|text| text.parse().ok()).map(convert_darktable_time);
        drop(values);
        Ok(Self { packet, lists, ledger, is_written_by_darktable, darktable_import_time_ms })
    }

    /// The text of `packet` with these lists in place of this document's, and with this ledger or none.
    pub fn encode(&self, packet: &Packet, lists: &KeywordLists, ledger: Option<&Ledger>) -> Result<String> {
        let mut properties = lists.encode(&self.lists)?;
        let ledger_values = ledger.map(Ledger::encode).transpose()?.unwrap_or_default();
        for (property, values) in ledger::PROPERTIES.into_iter().zip(&ledger_values) {
            properties.push((property, values.iter().map(String::as_str).collect()));
        }
        packet.with(&properties)
    }
}

/// To milliseconds since 1970. darktable 3 counts seconds since 1970, and later versions microseconds since the year 1.
fn convert_darktable_time(timestamp: i64) -> i64 {
    const YEAR_1_TO_1970_MS: i64 = 62_135_596_800_000;
    if timestamp < i64::from(u32::MAX) { timestamp.saturating_mul(1000) } else { timestamp / 1000 - YEAR_1_TO_1970_MS }
}

/// What a photo holds inside.
pub struct Inside {
    pub photo: Photo,
    /// The XMP, with the keywords of the IPTC and Exif blocks. It is empty if the XMP is damaged.
    pub document: Document,
    /// Damage matters only to embedding.
    pub xmp_error: Option<anyhow::Error>,
    pub iptc: Result<Iptc>,
    /// A second packet, from which saytag only removes keywords.
    pub extension: Option<Document>,
}

impl Inside {
    pub fn of(photo: Photo) -> Self {
        let blocks = &photo.blocks;
        let iptc = Iptc::parse(blocks.iptc.as_deref().unwrap_or_default());
        let parse = |bytes: &[u8]| {
            let iptc_keywords = iptc.as_ref().map(Iptc::keywords).unwrap_or_default();
            Document::parse_with_keywords(bytes, iptc_keywords, blocks.windows_keywords.clone())
        };
        let (document, xmp_error) = match parse(blocks.xmp.as_deref().unwrap_or_default()) {
            Ok(document) => (document, None),
            Err(error) => (parse(b"").expect("an empty packet is well-formed"), Some(error)),
        };
        let extension = blocks.extended_xmp.as_deref().and_then(|xmp| Document::parse(xmp).ok());
        Self { photo, document, xmp_error, iptc, extension }
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        std::iter::once(&self.document).chain(&self.extension)
    }
}

/// The keywords in a photo and in its sidecars, without those that a person has removed.
pub fn keywords_of(photo: &Path) -> Result<Vec<Tag>> {
    let inside = Inside::of(Photo::open(photo)?);
    let sidecars: Vec<Document> = sidecar::beside(photo).map(|path| sidecar::read(&path)).collect::<Result<_>>()?;
    let mut sources: Vec<Source> = sidecars.iter().map(|document| Source::new(Role::Sidecar, document)).collect();
    sources.extend(inside.documents().map(|document| Source::new(Role::Photo, document)));
    Ok(Keywords::read(&sources).flat().into_iter().filter(Tag::is_keyword).collect())
}
