//! A replay of the reads and writes of Immich's `server/src/services/metadata.service.ts`.
//! Immich does both through ExifTool, and so does the replay.

use std::path::{Path, PathBuf};
use std::process::Command;

use saytag_tests::{Card, Run, exiftool};
use serde_json::{Map, Value};

use crate::catalog::Catalog;
use crate::fixtures::list_photos;

/// ExifTool's values by name, without groups.
type Properties = Map<String, Value>;

/// The sources of the capture time, in order of precedence.
const DATE_PROPERTIES: [&str; 6] =
    ["SubSecDateTimeOriginal", "SubSecCreateDate", "DateTimeOriginal", "CreateDate", "DateTimeCreated", "GPSDateTime"];

/// Each field, and its sources in order of precedence.
const FIELDS: [(&str, &[&str]); 6] = [
    ("caption", &["ImageDescription", "Description"]),
    ("rating", &["Rating"]),
    ("latitude", &["GPSLatitude"]),
    ("longitude", &["GPSLongitude"]),
    ("orientation", &["Orientation"]),
    ("capture time", &DATE_PROPERTIES),
];

/// What Immich shows after it has extracted the metadata of every photo of `card`.
pub fn read_card(card: &Card) -> Catalog {
    let mut catalog = Catalog::default();
    for photo in list_photos(card) {
        let properties = read_merged_properties(&card.path(&photo));
        for (field, sources) in FIELDS {
            let mut values = sources.iter().flat_map(|source| get_strings(&properties, source));
            catalog.insert(&photo, field, &values.find(|value| !value.is_empty()).unwrap_or_default());
        }
        for tag in get_tags(&properties) {
            catalog.insert(&photo, "tag", &tag);
        }
    }
    catalog
}

/// What Immich writes when the user's edit leaves `photo` with these `tags`: `digiKam:TagsList`, and no other list.
pub fn write_tags(card: &Card, photo: &str, tags: &[&str]) {
    let sidecar = find_sidecar(&card.path(photo)).unwrap_or_else(|| card.path(&format!("{photo}.xmp")));
    // With `^=`, no tags give a list of one empty item instead of no list.
    exiftool(&["-sep", "\u{1f}", &format!("-TagsList^={}", tags.join("\u{1f}"))], &sidecar);
}

fn find_sidecar(photo: &Path) -> Option<PathBuf> {
    [photo.with_added_extension("xmp"), photo.with_extension("xmp")].into_iter().find(|path| path.exists())
}

/// The sidecar overrides the photo property by property, except that any date in it overrides all of the photo's.
fn read_merged_properties(photo: &Path) -> Properties {
    let mut command = Command::new("exiftool");
    command.args(["-json", "-struct", "-use", "MWG", "-coordFormat", "%+.5f"]).arg(photo).args(find_sidecar(photo));
    let files: Vec<Properties> = serde_json::from_str(&Run::of(&mut command).succeeded().output).unwrap();
    let mut merged = Properties::new();
    for properties in files {
        if DATE_PROPERTIES.iter().any(|name| properties.contains_key(*name)) {
            merged.retain(|name, _| !DATE_PROPERTIES.contains(&name.as_str()));
        }
        merged.extend(properties);
    }
    merged
}

/// The first list that exists is the only one that counts.
fn get_tags(properties: &Properties) -> Vec<String> {
    if properties.contains_key("TagsList") {
        get_strings(properties, "TagsList").iter().map(|path| path.replace('/', "|")).collect()
    } else if properties.contains_key("HierarchicalSubject") {
        get_strings(properties, "HierarchicalSubject")
    } else {
        get_strings(properties, "Keywords")
    }
}

fn get_strings(properties: &Properties, name: &str) -> Vec<String> {
    let values = match properties.get(name) {
        Some(Value::Array(values)) => values.as_slice(),
        value => value.map(std::slice::from_ref).unwrap_or_default(),
    };
    values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
}
