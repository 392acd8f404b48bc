//! The name that a photo had before an importer renamed it, as recorded in its XMP.

use std::path::Path;

use saytag_files::photo::Photo;
use saytag_files::xmp::{Packet, Property, sidecar};

use super::{Group, name};

const PROPERTIES: [Property; 2] = [
    Property { prefix: "xmpMM", namespace: "http://ns.adobe.com/xap/1.0/mm/", name: "PreservedFileName", array: None },
    Property {
        prefix: "crs",
        namespace: "http://ns.adobe.com/camera-raw-settings/1.0/",
        name: "RawFileName",
        array: None,
    },
];

/// Reads the group's sidecars and photos. A file that cannot be read gives no name.
pub fn read_preserved_names(group: &Group) -> Vec<String> {
    let in_sidecars = group.sidecars.iter().filter_map(|path| Some(sidecar::read(path).ok()?.packet));
    let in_photos = group.photos.iter().filter_map(|path| Packet::parse(&Photo::open(path).ok()?.blocks.xmp?).ok());
    let mut names = Vec::new();
    for packet in in_sidecars.chain(in_photos) {
        let Ok(values) = packet.read_values() else { continue };
        for file_name in PROPERTIES.into_iter().flat_map(|property| values.get(property)) {
            names.push(name(Path::new(file_name.trim())));
        }
    }
    names.retain(|name| *name != group.name);
    names.sort();
    names.dedup();
    names
}
