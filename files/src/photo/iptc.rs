//! The keywords in IPTC's older, binary form (IIM). Every other dataset keeps its bytes.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use saytag_common::Tag;

use crate::container::source::{Fields, big_endian};

/// Record and dataset.
type Id = [u8; 2];

const CHARACTER_SET: Id = [1, 90];
const VERSION: Id = [2, 0];
const KEYWORD: Id = [2, 25];
const MARKER: u8 = 0x1C;
const UTF_8_MARK: &[u8] = b"\x1b%G";
/// The standard's limit for one keyword.
const MAX_KEYWORD_BYTES: usize = 64;
/// A length with this bit gives the width of the real length.
const LONG: u64 = 0x8000;

#[derive(Clone, PartialEq)]
pub struct Iptc(Vec<(Id, Vec<u8>)>);

impl Iptc {
    pub fn parse(block: &[u8]) -> Result<Self> {
        let (mut fields, mut datasets) = (Fields(block), Vec::new());
        while fields.0.iter().any(|&byte| byte != 0) {
            let header = fields.take(3)?;
            ensure!(header[0] == MARKER, "its IPTC block is damaged");
            let length = match fields.number(2)? {
                length if length & LONG != 0 => fields.number((length - LONG) as usize)?,
                length => length,
            };
            datasets.push(([header[1], header[2]], fields.take(length as usize)?.to_vec()));
        }
        Ok(Self(datasets))
    }

    pub fn keywords(&self) -> Vec<Tag> {
        let encoding = self.encoding();
        self.0.iter().filter(|(id, _)| *id == KEYWORD).map(|(_, bytes)| decode(bytes, encoding)).collect()
    }

    /// The texts of one dataset of record 2.
    pub fn read_texts(&self, dataset: u8) -> Vec<String> {
        let encoding = self.encoding();
        let datasets = self.0.iter().filter(|(id, _)| *id == [2, dataset]);
        let texts = datasets.map(|(_, bytes)| decode(bytes, encoding).spelling().trim().replace('\r', "\n"));
        texts.filter(|text| !text.is_empty()).collect()
    }

    /// Adds the keywords that are missing, in the block's own encoding. One that is too long, or that this encoding
    /// cannot hold, is left to XMP: an application would show a shortened one as a second keyword.
    pub fn add(&mut self, keywords: &[Tag]) {
        let encoding = self.encoding();
        self.0.retain(|(id, bytes)| {
            *id != KEYWORD || bytes.len() <= MAX_KEYWORD_BYTES || !keywords.contains(&decode(bytes, encoding))
        });
        let present: HashSet<Tag> = self.keywords().into_iter().collect();
        for keyword in keywords.iter().filter(|keyword| !present.contains(keyword)) {
            let (bytes, _, is_unmappable) = encoding.encode(keyword.spelling());
            if is_unmappable || bytes.len() > MAX_KEYWORD_BYTES {
                continue;
            }
            if encoding == UTF_8 && !bytes.is_ascii() {
                self.0.retain(|(id, _)| *id != CHARACTER_SET);
                self.insert(CHARACTER_SET, UTF_8_MARK);
            }
            if self.0.iter().all(|(id, _)| *id != VERSION) {
                self.insert(VERSION, &[0, 4]);
            }
            self.insert(KEYWORD, &bytes);
        }
    }

    pub fn remove(&mut self, keywords: &[Tag]) {
        let encoding = self.encoding();
        self.0.retain(|(id, bytes)| *id != KEYWORD || !keywords.contains(&decode(bytes, encoding)));
    }

    /// The bytes by which a block in this encoding holds the keyword.
    pub fn encode_keyword(&self, keyword: &Tag) -> Result<Vec<u8>> {
        Self(vec![(KEYWORD, self.encoding().encode(keyword.spelling()).0.into_owned())]).encode()
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut block = Vec::new();
        for (id, bytes) in &self.0 {
            let length = match bytes.len() as u64 {
                short @ ..LONG => big_endian(short, 2)?,
                long => [big_endian(LONG + 4, 2)?, big_endian(long, 4)?].concat(),
            };
            block.extend([&[MARKER][..], id, &length, bytes].concat());
        }
        Ok(block)
    }

    /// After the last dataset of its kind, or else before the first with a higher number.
    fn insert(&mut self, id: Id, bytes: &[u8]) {
        let after_kin = self.0.iter().rposition(|(other, _)| *other == id).map(|at| at + 1);
        let at = after_kin.or_else(|| self.0.iter().position(|(other, _)| *other > id)).unwrap_or(self.0.len());
        self.0.insert(at, (id, bytes.to_vec()));
    }

    /// Most writers leave out the mark, so unmarked text is UTF-8 if it can be (the rule of the
    /// Metadata Working Group). Datasets from 200 on are binary.
    fn encoding(&self) -> &'static Encoding {
        let marked = self.0.iter().any(|(id, bytes)| *id == CHARACTER_SET && bytes == UTF_8_MARK);
        let mut texts = self.0.iter().filter(|(id, _)| ([2, 1]..[2, 200]).contains(id));
        if marked || texts.all(|(_, bytes)| str::from_utf8(bytes).is_ok()) { UTF_8 } else { WINDOWS_1252 }
    }
}

/// What other programs write for a keyword that is too long for IPTC. `None` if it fits.
pub fn truncate_keyword(keyword: &Tag) -> Option<Tag> {
    let text = keyword.spelling();
    (text.len() > MAX_KEYWORD_BYTES).then(|| Tag::new(&text[..text.floor_char_boundary(MAX_KEYWORD_BYTES)]))
}

fn decode(bytes: &[u8], encoding: &'static Encoding) -> Tag {
    Tag::new(encoding.decode(bytes).0.trim_end_matches('\0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_latin_1_block_stays_latin_1_and_keeps_its_bytes() {
        let old = b"\x1c\x02\x00\0\x02\0\x04\x1c\x02\x19\0\x06Z\xfcrich\x1c\x02\x78\0\x04caf\xe9";
        let mut iptc = Iptc::parse(old).unwrap();
        iptc.add(&["ZÜRICH", "Köln", "東京"].map(Tag::new));
        assert_eq!(iptc.encode().unwrap(), [&old[..18], b"\x1c\x02\x19\0\x04K\xf6ln", &old[18..]].concat());
        iptc.remove(&[Tag::new("köln")]);
        assert_eq!(iptc.encode().unwrap(), old);
    }

    #[test]
    fn a_new_block_says_that_it_is_utf_8() {
        let mut iptc = Iptc::parse(&[]).unwrap();
        iptc.add(&[Tag::new("ü")]);
        assert_eq!(
            iptc.encode().unwrap(),
            b"\x1c\x01\x5a\0\x03\x1b%G\x1c\x02\x00\0\x02\0\x04\x1c\x02\x19\0\x02\xc3\xbc"
        );
    }
}
