//! The `saytag:` properties of a sidecar: which keywords are saytag's, and what people have decided about them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use jiff::civil::DateTime;
use saytag_common::Tag;

use super::baseline::Baseline;
use super::digest::Digest;
use super::lists::{KeywordLists, check_keyword_count, parse_tags};
use super::packet::{Property, Values};
use super::properties::SAYTAG;

const FORMAT_VERSION: &str = "2";
pub const PROPERTIES: [Property; 7] = [
    SAYTAG.bag("Written"),
    SAYTAG.bag("Confirmed"),
    SAYTAG.bag("Removed"),
    SAYTAG.text("Transcript"),
    SAYTAG.text("PairedBy"),
    SAYTAG.sequence("State"),
    SAYTAG.text("FormatVersion"),
];
const HASHED_LIST_NAMES: [&str; 6] = ["removed", "removed-names", "name-words", "offered", "unreviewed", "shared"];

/// Identifies the shot that a sidecar was written for.
#[derive(Debug, Clone, PartialEq)]
pub struct ShotIdentity {
    /// The id under which the profile counts the shot. It outlasts a correction of the capture time.
    pub id: [u8; 16],
    pub file_stem: Digest,
    pub capture_time: Option<DateTime>,
    /// The image data of each photo that the sidecar describes.
    pub images: Vec<Digest>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    pub is_format_1: bool,
    /// Of a shot's ledgers, the one with the highest revision decides where they disagree.
    pub revision: u64,
    /// What saytag added.
    pub written: Vec<Tag>,
    /// What a person put back, or added through saytag.
    pub confirmed: Vec<Tag>,
    /// What a person took out, where its text may stay in the file.
    pub removed: Vec<Tag>,
    pub removed_hashes: Vec<Digest>,
    pub removed_names: Vec<Digest>,
    /// The single words of those names, by which a name is recognized in another form.
    pub name_words: Vec<Digest>,
    /// Keywords whose last edit may be a stale application's. They are in no list, and review offers them.
    pub offered: Vec<Digest>,
    /// Keywords that were written again after such an edit. Review asks about them.
    pub unreviewed: Vec<Digest>,
    /// Keywords that a person added to one file, and that all files get.
    pub shared: Vec<Digest>,
    pub transcript: Option<String>,
    pub is_paired_by_time: bool,
    pub shot: Option<ShotIdentity>,
    pub baseline: Baseline,
    /// The baseline of each photo that saytag has embedded in, by its extension in lower case.
    pub embedded: BTreeMap<String, Baseline>,
}

impl Ledger {
    /// `None` if saytag has not written to the packet.
    pub fn read(values: &Values, lists: &KeywordLists) -> Result<Option<Self>> {
        let [written, confirmed, removed, transcript, paired_by, state, version] =
            PROPERTIES.map(|property| values.get(property));
        let is_format_1 = match version.first().map(String::as_str) {
            None => return Ok(None),
            Some("1") => true,
            Some(FORMAT_VERSION) => false,
            Some(_) => bail!("a newer saytag wrote it; update saytag"),
        };
        let mut ledger = Self {
            is_format_1,
            written: parse_tags(written)?,
            confirmed: parse_tags(confirmed)?,
            removed: parse_tags(removed)?,
            transcript: transcript.into_iter().next(),
            is_paired_by_time: paired_by == ["time"],
            ..Self::default()
        };
        if is_format_1 {
            let own_tags: Vec<&Tag> = ledger.written.iter().chain(&ledger.confirmed).collect();
            ledger.baseline = Baseline::from_format_1(lists, &own_tags, &ledger.removed);
        }
        for (index, line) in state.iter().enumerate() {
            ledger.decode_state_line(line).with_context(|| format!("item {} of saytag:State is damaged", index + 1))?;
        }
        Ok(Some(ledger))
    }

    /// Whether it says nothing about any keyword, and has no transcript.
    pub fn is_empty(&self) -> bool {
        *self == Self { is_paired_by_time: self.is_paired_by_time, ..Self::default() }
    }

    /// Equal but for the file's name, so that renaming a shot rewrites nothing.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let mut renamed = self.clone();
        if let (Some(shot), Some(other_shot)) = (&mut renamed.shot, &other.shot) {
            shot.file_stem = other_shot.file_stem;
        }
        renamed == *other
    }

    /// The values of [`PROPERTIES`].
    pub fn encode(&self) -> Result<[Vec<String>; PROPERTIES.len()]> {
        let spell = |tags: &[Tag]| check_keyword_count(tags).map(|()| tags.iter().map(Tag::to_string).collect());
        Ok([
            spell(&self.written)?,
            spell(&self.confirmed)?,
            spell(&self.removed)?,
            self.transcript.iter().cloned().collect(),
            self.is_paired_by_time.then(|| "time".to_owned()).into_iter().collect(),
            self.encode_state(),
            vec![FORMAT_VERSION.to_owned()],
        ])
    }

    fn encode_state(&self) -> Vec<String> {
        let join = |digests: &[Digest]| digests.iter().map(Digest::to_string).collect::<Vec<_>>().join(" ");
        let mut lines = vec![format!("revision {}", self.revision)];
        if let Some(ShotIdentity { id, file_stem, capture_time, images }) = &self.shot {
            let time = capture_time.map_or("-".to_owned(), |time| time.to_string());
            lines.push(format!("shot {:032x} {file_stem} {time} {}", u128::from_be_bytes(*id), join(images)));
        }
        let hashed_lists = [
            &self.removed_hashes,
            &self.removed_names,
            &self.name_words,
            &self.offered,
            &self.unreviewed,
            &self.shared,
        ];
        for (name, digests) in HASHED_LIST_NAMES.into_iter().zip(hashed_lists) {
            if !digests.is_empty() {
                lines.push(format!("{name} {}", join(digests)));
            }
        }
        lines.extend(self.baseline.encode().into_iter().map(|line| format!("sidecar {line}")));
        for (extension, baseline) in &self.embedded {
            lines.push(format!("embedded {extension}"));
            lines.extend(baseline.encode().into_iter().map(|line| format!("embedded {extension} {line}")));
        }
        lines
    }

    fn decode_state_line(&mut self, line: &str) -> Option<()> {
        let parse_digests = |text: &str| text.split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>();
        let (name, value) = line.trim().split_once(' ')?;
        match name {
            "revision" => self.revision = value.parse().ok()?,
            "shot" => {
                let mut fields = value.splitn(4, ' ');
                self.shot = Some(ShotIdentity {
                    id: u128::from_str_radix(fields.next()?, 16).ok()?.to_be_bytes(),
                    file_stem: fields.next()?.parse().ok()?,
                    capture_time: fields.next()?.parse().ok(),
                    images: parse_digests(fields.next().unwrap_or_default())?,
                });
            }
            "sidecar" => self.baseline.decode_line(value)?,
            "embedded" => match value.split_once(' ') {
                Some((extension, line)) => self.embedded.entry(extension.to_owned()).or_default().decode_line(line)?,
                None => _ = self.embedded.entry(value.to_owned()).or_default(),
            },
            _ => {
                let index = HASHED_LIST_NAMES.iter().position(|list_name| *list_name == name)?;
                let lists = [
                    &mut self.removed_hashes,
                    &mut self.removed_names,
                    &mut self.name_words,
                    &mut self.offered,
                    &mut self.unreviewed,
                    &mut self.shared,
                ];
                *lists[index] = parse_digests(value)?;
            }
        }
        Some(())
    }
}
