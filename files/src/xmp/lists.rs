//! The lists in which photo applications keep the keywords of one file.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use quick_xml::escape::unescape;
use saytag_common::Tag;
use saytag_common::personal::Keyword;

use super::names::is_probably_a_person;
use super::packet::{Property, Values};
use super::properties::{self, ACDSEE, DC, DIGIKAM, IPTC_EXTENSION, LIGHTROOM, MEDIA_PRO, MICROSOFT};
use crate::photo::iptc::truncate_keyword;

const MAX_KEYWORD_COUNT: usize = 10_000;
const MAX_KEYWORD_BYTES: usize = 64 << 10;
/// darktable splits a keyword at each comma, and has no escape. This character looks like one.
const COMMA_SUBSTITUTE: char = '\u{201a}';

const DARKTABLE_ROOT: &str = "darktable|";

const SUBJECT: Property = DC.bag("subject");
const HIERARCHICAL_SUBJECT: Property = LIGHTROOM.bag("hierarchicalSubject");
const TAGS_LIST: Property = DIGIKAM.sequence("TagsList");
const PERSON_IN_IMAGE: Property = IPTC_EXTENSION.bag("PersonInImage");
/// digiKam and Windows repeat the keywords here. saytag only removes from these lists.
const MIRRORS: [Property; 5] = [
    MICROSOFT.bag("LastKeywordXMP"),
    MICROSOFT.bag("LastKeywordIPTC"),
    properties::MICROSOFT_WITHOUT_SLASH.bag("LastKeywordXMP"),
    MEDIA_PRO.bag("CatalogSets"),
    ACDSEE.bag("keywords"),
];
/// Another mirror, whose value is XML text.
const CATEGORIES: Property = ACDSEE.text("categories");

/// A list in which an application may edit the keywords.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListKind {
    Flat,
    Lightroom,
    Digikam,
    Iptc,
}

impl ListKind {
    pub const ALL: [Self; 4] = [Self::Flat, Self::Lightroom, Self::Digikam, Self::Iptc];

    pub fn is_written_by_darktable(self) -> bool {
        matches!(self, Self::Flat | Self::Lightroom)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct KeywordLists {
    flat: Vec<Tag>,
    /// Paths such as `Places|Italy|Rome`.
    lightroom: Vec<Tag>,
    /// Paths such as `Places/Italy/Rome`.
    digikam: Vec<Tag>,
    people: Vec<Tag>,
    mirrors: [Vec<String>; MIRRORS.len()],
    categories: Option<String>,
    /// The keywords of a photo's IPTC block.
    pub iptc: Vec<Tag>,
    /// The keywords of a photo's Exif, where Windows keeps them.
    pub windows: Vec<Tag>,
}

pub fn is_keyword_property(namespace: &str, name: &str) -> bool {
    let mut lists = [SUBJECT, HIERARCHICAL_SUBJECT, TAGS_LIST, PERSON_IN_IMAGE, CATEGORIES].into_iter().chain(MIRRORS);
    lists.any(|property| property.namespace == namespace && property.name == name)
}

impl KeywordLists {
    pub fn read(values: &Values) -> Result<Self> {
        Ok(Self {
            flat: parse_tags(values.get(SUBJECT))?,
            lightroom: parse_tags(values.get(HIERARCHICAL_SUBJECT))?,
            digikam: parse_tags(values.get(TAGS_LIST))?,
            people: parse_tags(values.get(PERSON_IN_IMAGE))?,
            mirrors: MIRRORS.map(|property| values.get(property)),
            categories: parse_tags(values.get(CATEGORIES))?.pop().map(String::from),
            ..Self::default()
        })
    }

    /// The XMP properties to write in place of those of `previous`.
    pub fn encode(&self, previous: &Self) -> Result<Vec<(Property, Vec<&str>)>> {
        let mut properties = Vec::new();
        for (property, list) in [
            (SUBJECT, &self.flat),
            (HIERARCHICAL_SUBJECT, &self.lightroom),
            (TAGS_LIST, &self.digikam),
            (PERSON_IN_IMAGE, &self.people),
        ] {
            check_keyword_count(list)?;
            properties.push((property, list.iter().map(Tag::spelling).collect()));
        }
        for (index, mirror) in self.mirrors.iter().enumerate() {
            if *mirror != previous.mirrors[index] {
                properties.push((MIRRORS[index], mirror.iter().map(String::as_str).collect()));
            }
        }
        if self.categories != previous.categories {
            properties.push((CATEGORIES, self.categories.as_deref().into_iter().collect()));
        }
        Ok(properties)
    }

    /// Unlike `==`, this also compares letter case.
    pub fn is_identical(&self, other: &Self) -> bool {
        self == other && self.flat.iter().map(Tag::spelling).eq(other.flat.iter().map(Tag::spelling))
    }

    /// The content of `dc:subject`.
    pub fn flat(&self) -> Vec<Tag> {
        self.flat.iter().map(|tag| restore_commas(tag.spelling())).collect()
    }

    /// The content of `lr:hierarchicalSubject`.
    pub fn paths(&self) -> Vec<Tag> {
        self.lightroom.iter().map(|path| restore_commas(path.spelling())).collect()
    }

    pub fn people(&self) -> &[Tag] {
        &self.people
    }

    /// The entries of one list, each with its parents.
    pub fn list_keywords(&self, kind: ListKind) -> Vec<Keyword> {
        match kind {
            ListKind::Flat => self.flat().iter().map(Keyword::plain).collect(),
            ListKind::Iptc => self.iptc.iter().map(Keyword::plain).collect(),
            ListKind::Lightroom => self.lightroom.iter().map(parse_path).collect(),
            ListKind::Digikam => {
                // A backslash stands for a slash, unless the flat list has it too.
                let with_backslash = self.flat.iter().filter(|tag| tag.key().contains('\\'));
                let literal: HashMap<Tag, &Tag> =
                    with_backslash.map(|tag| (from_digikam(&to_digikam(tag)), tag)).collect();
                let mut keywords: Vec<Keyword> =
                    self.digikam.iter().map(|path| parse_path(&from_digikam(path))).collect();
                for keyword in &mut keywords {
                    if let Some(&tag) = literal.get(&keyword.tag) {
                        keyword.tag = tag.clone();
                    }
                }
                keywords
            }
        }
    }

    /// The keywords of one list, and their parents.
    pub fn list_components(&self, kind: ListKind) -> HashSet<Tag> {
        let mut components = HashSet::new();
        for keyword in self.list_keywords(kind) {
            components.extend(keyword.parents.into_iter().map(Tag::new));
            components.insert(keyword.tag);
        }
        components
    }

    /// darktable 5 also writes its internal tags, such as `darktable|format|jpg`, and each of their components.
    pub fn list_internal_tags(&self) -> HashSet<Tag> {
        let mut internal = HashSet::new();
        let mut ordinary = HashSet::new();
        for path in &self.lightroom {
            let components = path.spelling().split('|').map(Tag::new);
            if path.key().starts_with(DARKTABLE_ROOT) { &mut internal } else { &mut ordinary }.extend(components);
        }
        &internal - &ordinary
    }

    /// The lists without what is not meant for another file: darktable's internal tags, and with `omits_stale_paths`
    /// those of digiKam's paths that the flat list lacks.
    pub fn prepare_copy(&self, omits_stale_paths: bool) -> Self {
        let mut copy = self.clone();
        let internal = self.list_internal_tags();
        copy.flat.retain(|tag| !internal.contains(tag));
        copy.lightroom.retain(|path| !path.key().starts_with(DARKTABLE_ROOT));
        if omits_stale_paths {
            let current = self.list_components(ListKind::Flat);
            let mut keywords = self.list_keywords(ListKind::Digikam).into_iter();
            copy.digikam.retain(|_| keywords.next().is_some_and(|keyword| current.contains(&keyword.tag)));
            copy.mirrors = Default::default();
            copy.categories = None;
        }
        copy
    }

    /// Copies in the keywords of `others`, and puts every keyword into all three XMP lists, because an application
    /// that finds its preferred list ignores the other two.
    pub fn merge<'a>(&mut self, others: impl IntoIterator<Item = &'a Self>, substitute_commas: bool) {
        self.digikam = self.list_digikam_paths();
        let mut flat = self.flat();
        let mut paths = self.paths();
        let mut legacy_keywords = [&self.iptc[..], &self.windows].concat();
        for other in others {
            extend_unique(&mut flat, other.flat());
            extend_unique(&mut paths, other.paths());
            extend_unique(&mut self.digikam, other.list_digikam_paths());
            extend_unique(&mut self.people, other.people.iter().cloned());
            legacy_keywords.extend(other.iptc.iter().chain(&other.windows).cloned());
        }
        let truncations: HashSet<Tag> = flat.iter().filter_map(truncate_keyword).collect();
        extend_unique(&mut flat, legacy_keywords.into_iter().filter(|tag| !truncations.contains(tag)));

        let digikam_paths: Vec<Tag> = self.digikam.iter().map(from_digikam).collect();
        if flat.is_empty() {
            // Immich writes digiKam's list only.
            extend_unique(&mut flat, digikam_paths.iter().map(|path| parse_path(path).tag));
        }
        // Lightroom and darktable leave digiKam's list alone, so a path whose keyword is gone is stale.
        let flat_set: HashSet<&Tag> = flat.iter().collect();
        let is_current = |path: &Tag| path.spelling().split('|').any(|part| flat_set.contains(&Tag::new(part)));
        extend_unique(&mut paths, digikam_paths.into_iter().filter(is_current));
        let components: HashSet<Tag> = paths.iter().flat_map(|path| path.spelling().split('|')).map(Tag::new).collect();
        extend_unique(&mut paths, flat.iter().filter(|tag| !components.contains(tag)).cloned());

        let in_digikam: HashSet<&Tag> = self.digikam.iter().collect();
        let for_digikam =
            paths.iter().filter(|path| !path.key().starts_with(DARKTABLE_ROOT) && !in_digikam.contains(path));
        let for_digikam: Vec<Tag> = for_digikam.map(to_digikam).collect();
        extend_unique(&mut self.digikam, for_digikam);
        let existing_flat: HashSet<Tag> = self.flat().into_iter().collect();
        self.flat.extend(flat.into_iter().filter(|tag| !existing_flat.contains(tag)));
        let existing_paths: HashSet<Tag> = self.paths().into_iter().collect();
        for path in paths.into_iter().filter(|path| !existing_paths.contains(path)) {
            self.lightroom.push(encode_commas(path, substitute_commas));
        }
    }

    /// digiKam's own list, or the mirror that it reads without one. A new `TagsList` would hide that mirror.
    fn list_digikam_paths(&self) -> Vec<Tag> {
        let [microsoft, _, microsoft_without_slash, media_pro, _] = &self.mirrors;
        let windows_paths: Vec<Tag> = microsoft.iter().chain(microsoft_without_slash).map(Tag::new).collect();
        if !self.digikam.is_empty() {
            self.digikam.clone()
        } else if !windows_paths.is_empty() {
            windows_paths
        } else if !self.lightroom.is_empty() {
            Vec::new()
        } else if !media_pro.is_empty() {
            media_pro.iter().map(|path| to_digikam(&Tag::new(path))).collect()
        } else {
            self.categories.iter().flat_map(|xml| list_categories(xml)).map(|path| to_digikam(&path)).collect()
        }
    }

    /// Puts each keyword into the XMP lists that lack it.
    pub fn add(&mut self, keywords: &[Keyword], substitute_commas: bool) {
        let mut in_flat = self.list_components(ListKind::Flat);
        let mut in_lightroom = self.list_components(ListKind::Lightroom);
        let mut in_digikam = self.list_components(ListKind::Digikam);
        for keyword in keywords {
            let tag = &keyword.tag;
            if in_flat.insert(tag.clone()) {
                self.flat.push(tag.clone());
                self.add_person(keyword);
            }
            let path = Tag::new([&keyword.parents[..], &[tag.to_string()]].concat().join("|"));
            if in_digikam.insert(tag.clone()) {
                self.digikam.push(to_digikam(&path));
                in_digikam.extend(keyword.parents.iter().map(Tag::new));
            }
            if in_lightroom.insert(tag.clone()) {
                self.lightroom.push(encode_commas(path, substitute_commas));
                in_lightroom.extend(keyword.parents.iter().map(Tag::new));
            }
        }
    }

    fn add_person(&mut self, keyword: &Keyword) {
        if keyword.is_person && !self.people.contains(&keyword.tag) {
            self.people.push(keyword.tag.clone());
        }
    }

    /// Prepares [`Self::add`] for a keyword that a person typed: capitals replace the existing spelling, and a
    /// hierarchy replaces an entry that has none.
    pub fn respell(&mut self, keyword: &Keyword) {
        let tag = &keyword.tag;
        self.add_person(keyword);
        if !keyword.parents.is_empty() {
            self.lightroom.retain(|path| restore_commas(path.spelling()) != *tag);
            self.digikam.retain(|path| *path != to_digikam(tag));
        }
        if tag.spelling() != tag.key() {
            for entry in self.flat.iter_mut().chain(&mut self.lightroom).chain(&mut self.digikam) {
                if entry == tag {
                    *entry = tag.clone();
                }
            }
        }
    }

    /// Removes the matching keywords from every list. A path is removed if its last component matches, and loses a
    /// parent that matches and is a person.
    pub fn remove(&mut self, is_removed: impl Fn(&Tag) -> bool) {
        let mut digikam_keywords = self.list_keywords(ListKind::Digikam).into_iter();
        self.digikam.retain(|_| digikam_keywords.next().is_some_and(|keyword| !is_removed(&keyword.tag)));
        let removed_long_keywords = self.flat().into_iter().filter(&is_removed);
        let truncations: Vec<Tag> = removed_long_keywords.filter_map(|tag| truncate_keyword(&tag)).collect();
        self.iptc.retain(|tag| !is_removed(tag) && !truncations.contains(tag));
        for list in [&mut self.flat, &mut self.people, &mut self.windows] {
            list.retain(|tag| !is_removed(&restore_commas(tag.spelling())));
        }
        self.lightroom.retain(|path| !is_removed(path) && !is_removed(&parse_path(path).tag));
        let is_removed_person = |tag: &Tag| is_removed(tag) && is_probably_a_person(&Keyword::plain(tag));
        remove_parents(&mut self.lightroom, "|", is_removed_person);
        remove_parents(&mut self.digikam, "/", is_removed_person);
        for mirror in &mut self.mirrors {
            mirror.retain(|text| {
                let path = Tag::new(text.as_str());
                !is_removed(&parse_path(&path).tag) && !is_removed(&parse_path(&from_digikam(&path)).tag)
            });
        }
        if let Some(categories) = &mut self.categories {
            *categories = remove_categories(categories, is_removed);
        }
    }
}

/// saytag writes no file that it would refuse to read.
pub(super) fn check_keyword_count(list: &[Tag]) -> Result<()> {
    ensure!(list.len() <= MAX_KEYWORD_COUNT, "it would have more than 10,000 keywords; remove some first");
    Ok(())
}

pub(super) fn parse_tags(texts: Vec<String>) -> Result<Vec<Tag>> {
    ensure!(texts.len() <= MAX_KEYWORD_COUNT, "it has more than 10,000 keywords");
    ensure!(texts.iter().all(|text| text.len() <= MAX_KEYWORD_BYTES), "it has a keyword of more than 64 KiB");
    Ok(texts.into_iter().map(Tag::new).collect())
}

fn extend_unique(list: &mut Vec<Tag>, additions: impl IntoIterator<Item = Tag>) {
    let mut present: HashSet<Tag> = list.iter().cloned().collect();
    list.extend(additions.into_iter().filter(|tag| present.insert(tag.clone())));
}

fn remove_parents(paths: &mut [Tag], separator: &str, is_removed: impl Fn(&Tag) -> bool) {
    for path in paths {
        let Some((parents, leaf)) = path.spelling().rsplit_once(separator) else { continue };
        let kept_parents = parents.split(separator).filter(|parent| !is_removed(&restore_commas(parent)));
        *path = Tag::new(kept_parents.chain([leaf]).collect::<Vec<_>>().join(separator));
    }
}

fn parse_path(path: &Tag) -> Keyword {
    let path = restore_commas(path.spelling());
    let mut parents: Vec<String> = path.spelling().split('|').map(|part| part.trim().to_owned()).collect();
    let tag = Tag::new(parents.pop().unwrap_or_default());
    Keyword { tag, parents, is_person: false }
}

fn encode_commas(path: Tag, substitute_commas: bool) -> Tag {
    if substitute_commas { Tag::new(path.spelling().replace(',', &COMMA_SUBSTITUTE.to_string())) } else { path }
}

/// At the start of a word, the substitute is a German quotation mark.
fn restore_commas(text: &str) -> Tag {
    let mut restored = String::with_capacity(text.len());
    for character in text.chars() {
        let follows_word = restored.ends_with(|last: char| !last.is_whitespace() && last != '|');
        restored.push(if character == COMMA_SUBSTITUTE && follows_word { ',' } else { character });
    }
    Tag::new(restored)
}

/// digiKam's list has no escape for a slash. digiKam itself turns `AC/DC` into `AC\DC`.
fn to_digikam(path: &Tag) -> Tag {
    Tag::new(path.spelling().replace('/', "\\").replace('|', "/"))
}

fn from_digikam(path: &Tag) -> Tag {
    Tag::new(path.spelling().replace('/', "|").replace('\\', "/"))
}

/// The paths of the assigned categories.
fn list_categories(xml: &str) -> Vec<Tag> {
    let options = roxmltree::ParsingOptions { nodes_limit: 3 * MAX_KEYWORD_COUNT as u32, ..Default::default() };
    let Ok(document) = roxmltree::Document::parse_with_options(xml, options) else { return Vec::new() };
    let mut paths = Vec::new();
    for category in document.descendants().filter(|node| node.attribute("Assigned") == Some("1")) {
        let ancestors = category.ancestors().filter(|node| node.has_tag_name("Category"));
        let mut names: Vec<&str> = ancestors.filter_map(|node| node.text()).collect();
        names.reverse();
        paths.push(Tag::new(names.join("|")));
    }
    paths
}

/// Deletes the matching `<Category Assigned="1">name</Category>` elements that have no children.
fn remove_categories(xml: &str, is_removed: impl Fn(&Tag) -> bool) -> String {
    const END_TAG: &str = "</Category>";
    let mut remaining = String::new();
    for part in xml.split_inclusive(END_TAG) {
        let leaf = part.strip_suffix(END_TAG).and_then(|part| part.rsplit_once("<Category "));
        if let Some((before, element)) = leaf
            && let Some((_, name)) = element.split_once('>')
            && is_removed(&Tag::new(unescape(name).unwrap_or(name.into())))
        {
            remaining += before;
        } else {
            remaining += part;
        }
    }
    remaining
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_tags(texts: &[&str]) -> Vec<Tag> {
        texts.iter().copied().map(Tag::new).collect()
    }

    #[test]
    fn merge_puts_existing_keywords_into_all_three_lists() {
        let lightroom = create_tags(&["Places|Rome", "darktable|format|jpg"]);
        let mut lists = KeywordLists { lightroom, ..KeywordLists::default() };
        lists.merge([&KeywordLists { iptc: create_tags(&["Rome", "AC/DC"]), ..KeywordLists::default() }], false);
        lists.add(&["rome", "dog"].map(|text| Keyword::typed(text).unwrap()), false);
        assert_eq!(lists.flat, create_tags(&["Rome", "AC/DC", "dog"]));
        assert_eq!(lists.lightroom, create_tags(&["Places|Rome", "darktable|format|jpg", "AC/DC", "dog"]));
        assert_eq!(lists.digikam, create_tags(&["Places/Rome", "AC\\DC", "dog"]));
    }

    #[test]
    fn keyword_with_substituted_comma_is_the_same_keyword() {
        let keyword = [Keyword::typed("People|Smith, Jane").unwrap()];
        let mut lists = KeywordLists { flat: create_tags(&["Smith\u{201a} Jane"]), ..KeywordLists::default() };
        lists.add(&keyword, true);
        assert_eq!(lists.flat(), create_tags(&["Smith, Jane"]));
        assert_eq!(lists.lightroom, create_tags(&["People|Smith\u{201a} Jane"]));
        lists.remove(|tag| *tag == keyword[0].tag);
        assert_eq!(lists, KeywordLists::default());
    }

    #[test]
    fn remove_categories_keeps_parents_and_siblings() {
        let create_xml =
            |leaves: &str| format!("<Categories><Category Assigned=\"0\">A{leaves}</Category></Categories>");
        let kept = "<Category Assigned=\"1\">Bo</Category>";
        let xml = create_xml(&format!("<Category Assigned=\"1\">R&amp;D</Category>{kept}"));
        assert_eq!(list_categories(&xml), create_tags(&["A|R&D", "A|Bo"]));
        assert_eq!(remove_categories(&xml, |tag| tag.key() == "r&d"), create_xml(kept));
    }
}
