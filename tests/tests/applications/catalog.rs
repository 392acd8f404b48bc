//! What an application shows of its photos, in a form that is common to all applications.

use std::collections::{BTreeMap, BTreeSet};

/// The ASCII comma and its homoglyphs. darktable splits the tags of a sidecar at the first.
const COMMAS: [char; 4] = [',', '\u{201a}', '\u{2e41}', '\u{ff0c}'];

/// Each application reads these from a different subset of Exif and IPTC. A sidecar that preserves a value for one
/// application therefore reveals it to the others.
const TEXT_FIELDS: [&str; 4] = ["title", "caption", "creator", "rights"];

#[derive(Debug, Default)]
struct Entry {
    fields: BTreeMap<String, BTreeSet<String>>,
    /// The levels of a hierarchy are separated by `|`.
    tags: BTreeSet<String>,
}

/// The entries by file name.
#[derive(Debug, Default)]
pub struct Catalog(BTreeMap<String, Entry>);

impl Catalog {
    /// Adds one value of a field. The field `tag` is the list of tags. An empty `value` only adds the photo.
    pub fn insert(&mut self, photo: &str, field: &str, value: &str) {
        let entry = self.0.entry(photo.to_owned()).or_default();
        if value.trim().is_empty() {
            return;
        }
        if field == "tag" {
            entry.tags.insert(value.to_owned());
        } else {
            entry.fields.entry(field.to_owned()).or_default().insert(value.trim().to_owned());
        }
    }

    #[track_caller]
    pub fn remove_field(&mut self, photo: &str, field: &str) {
        self.0.get_mut(photo).unwrap_or_else(|| panic!("{photo} is not in the catalog")).fields.remove(field);
    }

    pub fn list_photos(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    /// In alphabetical order.
    #[track_caller]
    pub fn get_tags(&self, photo: &str) -> Vec<&str> {
        self.get_entry(photo).tags.iter().map(String::as_str).collect()
    }

    /// In alphabetical order.
    #[track_caller]
    pub fn get_values(&self, photo: &str, field: &str) -> Vec<&str> {
        self.get_entry(photo).fields.get(field).into_iter().flatten().map(String::as_str).collect()
    }

    #[track_caller]
    fn get_entry(&self, photo: &str) -> &Entry {
        self.0.get(photo).unwrap_or_else(|| panic!("{photo} is not among {:?}", self.list_photos()))
    }

    /// The fields that are empty in `baseline` and have a value here.
    pub fn list_new_fields(&self, baseline: &Self) -> Vec<String> {
        let mut new_fields = Vec::new();
        for (photo, entry) in &self.0 {
            for (field, values) in &entry.fields {
                if baseline.get_values(photo, field).is_empty() {
                    new_fields.push(format!("{photo}: {field} is {values:?}"));
                }
            }
        }
        new_fields
    }

    /// Asserts that each photo has the fields and tags that it has in `baseline`, and also `added_tag`.
    #[track_caller]
    pub fn assert_extends(&self, baseline: &Self, added_tag: &str) {
        assert_eq!(self.list_photos(), baseline.list_photos());
        let mut differences = Vec::new();
        for (photo, baseline_entry) in &baseline.0 {
            let entry = &self.0[photo];
            let fields: BTreeSet<&String> = baseline_entry.fields.keys().chain(entry.fields.keys()).collect();
            for field in fields {
                let expected = baseline.get_values(photo, field);
                let actual = self.get_values(photo, field);
                let is_revealed_text = expected.is_empty() && TEXT_FIELDS.contains(&field.as_str());
                let is_repaired_text = expected.iter().any(|value| is_misdecoded(value)) && !actual.is_empty();
                if actual != expected && !is_revealed_text && !is_repaired_text {
                    differences.push(format!("{photo}: {field} is {actual:?}, expected {expected:?}"));
                }
            }
            for tag in baseline_entry.tags.iter().map(String::as_str).chain([added_tag]) {
                if !entry.has_tag(tag) && !is_misdecoded(tag) {
                    differences.push(format!("{photo}: tag {tag:?} is not in {:?}", entry.tags));
                }
            }
        }
        assert!(differences.is_empty(), "{} differences:\n{}", differences.len(), differences.join("\n"));
    }
}

impl Entry {
    /// Whether `expected` is a tag, or a level of one.
    fn has_tag(&self, expected: &str) -> bool {
        let expected = remove_commas(expected);
        let mut tags = self.tags.iter().map(|tag| remove_commas(tag));
        tags.any(|tag| tag == expected || tag.split('|').any(|level| level == expected))
    }
}

/// Whether the application has read Latin-1 IPTC as UTF-8. A sidecar has the correct characters instead.
fn is_misdecoded(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

pub fn remove_commas(tag: &str) -> String {
    tag.replace(COMMAS, "")
}
