//! The descriptive metadata that a new sidecar starts from.
//!
//! darktable and digiKam take a sidecar for the whole truth, and hide each field of the photo that it lacks.

use anyhow::Result;

use super::lists::is_keyword_property;
use super::packet::{Packet, Property};
use super::properties::{DARKTABLE, DC, DIGIKAM, EXIF, IPTC_CORE, PHOTOSHOP, SAYTAG, TIFF, XMP};
use super::{Document, Inside};
use crate::photo::Description;
use crate::photo::iptc::Iptc;

/// These describe a file's encoding or its develop settings. In a sidecar, those would be applied a second time.
const EXCLUDED_NAMESPACE_PREFIXES: [&str; 10] = [
    SAYTAG.uri,
    "http://ns.adobe.com/camera-raw",
    "http://ns.adobe.com/hdr-gain-map/",
    "http://ns.adobe.com/xmp/note/",
    "http://ns.adobe.com/xap/1.0/bj/",
    "http://ns.adobe.com/xap/1.0/t/pg/",
    "http://ns.adobe.com/pdf/",
    "http://ns.apple.com/",
    "http://ns.google.com/photos/",
    "http://www.w3.org/",
];
const MEDIA_MANAGEMENT: &str = "http://ns.adobe.com/xap/1.0/mm/";
/// A date in a sidecar overrides the photo's in Immich and darktable, even after the photo's has been corrected.
const DATE_NAMES: [&str; 7] =
    ["CreateDate", "ModifyDate", "MetadataDate", "DateCreated", "DateTime", "DateTimeOriginal", "DateTimeDigitized"];
const FILE_PROPERTY_NAMES: [&str; 12] = [
    "format",
    "CreatorTool",
    "Thumbnails",
    "ColorMode",
    "ICCProfile",
    "History",
    "DocumentAncestors",
    "EmbeddedXMPDigest",
    "LegacyIPTCDigest",
    "SidecarForExtension",
    "ImageHistory",
    "ImageUniqueID",
];

/// Datasets of IPTC's record 2, and the XMP properties that the IPTC standard pairs with them.
const IPTC_PROPERTIES: [(u8, Property); 19] = [
    (5, TITLE),
    (10, PHOTOSHOP.text("Urgency")),
    (15, PHOTOSHOP.text("Category")),
    (20, PHOTOSHOP.bag("SupplementalCategories")),
    (40, PHOTOSHOP.text("Instructions")),
    (80, CREATOR),
    (85, PHOTOSHOP.text("AuthorsPosition")),
    (90, PHOTOSHOP.text("City")),
    (92, IPTC_CORE.text("Location")),
    (95, PHOTOSHOP.text("State")),
    (100, IPTC_CORE.text("CountryCode")),
    (101, PHOTOSHOP.text("Country")),
    (103, PHOTOSHOP.text("TransmissionReference")),
    (105, PHOTOSHOP.text("Headline")),
    (110, PHOTOSHOP.text("Credit")),
    (115, PHOTOSHOP.text("Source")),
    (116, RIGHTS),
    (120, CAPTION),
    (122, PHOTOSHOP.text("CaptionWriter")),
];
/// By-line, Contact and Writer.
const IPTC_CREATOR_DATASETS: [u8; 3] = [80, 118, 122];
/// darktable shows any other label of Lightroom's as purple.
const COLOR_LABELS: [&str; 4] = ["Red", "Yellow", "Green", "Blue"];
const CAPTION: Property = DC.localized_text("description");
const CREATOR: Property = DC.sequence("creator");
const LABEL: Property = XMP.text("Label");
const RATING: Property = XMP.text("Rating");
const RIGHTS: Property = DC.localized_text("rights");
const TITLE: Property = DC.localized_text("title");

/// `packet` with the metadata of `other_sidecar` and of `photos` that it lacks. Of a photo's blocks, XMP wins over
/// IPTC, and IPTC over Exif.
pub fn seed_sidecar(
    packet: &Packet,
    other_sidecar: Option<&Document>,
    photos: &[&Inside],
    is_for_darktable: bool,
) -> Result<Packet> {
    let mut packet = packet.clone();
    if let Some(sidecar) = other_sidecar {
        packet = copy_sidecar(&packet, &sidecar.packet, is_for_darktable)?;
    }
    let has_sidecar_text = has_any(&packet, &[CAPTION, CREATOR, RIGHTS, TITLE])?;
    let mut has_ambiguous_text = false;
    for inside in photos {
        let includes_dates = inside.photo.blocks.capture.time.is_none();
        for document in inside.documents() {
            packet = packet
                .with_copies(&document.packet, |namespace, name| is_descriptive(namespace, name, includes_dates))?;
        }
        if let Ok(iptc) = &inside.iptc {
            let has_iptc_creator = IPTC_CREATOR_DATASETS.iter().any(|&dataset| !iptc.read_texts(dataset).is_empty());
            has_ambiguous_text |= has_iptc_creator && !has_any(&packet, &[CREATOR])?;
            packet = packet.with_missing(&convert_iptc(iptc))?;
        }
        has_ambiguous_text |= inside.photo.may_have_unread_text();
        let description = inside.photo.read_description();
        let has_exif_caption = description.caption.as_ref().is_some_and(|caption| !is_camera_boilerplate(caption));
        has_ambiguous_text |= has_exif_caption && !has_any(&packet, &[CAPTION])?;
        packet = packet.with_missing(&convert_exif(&description, is_for_darktable))?;
    }
    // darktable's versions differ in the Exif and IPTC fields that they take a caption and a creator from. If a sidecar
    // has one of its properties but no `xmp_version`, each version keeps the texts that it has read from the photo.
    if is_for_darktable && has_ambiguous_text && !has_sidecar_text {
        packet = packet.with_missing(&[(DARKTABLE.text("raw_params"), vec!["0".to_owned()])])?;
    }
    Ok(packet)
}

/// For darktable, this takes from `IMG_1.xmp` what its own import of that file would.
fn copy_sidecar(packet: &Packet, sidecar: &Packet, is_for_darktable: bool) -> Result<Packet> {
    if !is_for_darktable {
        return packet.with_copies(sidecar, |namespace, name| is_descriptive(namespace, name, true));
    }
    let values = sidecar.read_values()?;
    let convert_label = |label: &String| {
        let color = COLOR_LABELS.into_iter().find(|color| color.eq_ignore_ascii_case(label.trim()));
        color.unwrap_or("Purple").to_owned()
    };
    let packet = packet.with_missing(&[(LABEL, values.get(LABEL).iter().map(convert_label).collect())])?;
    let is_unrated = values.get(RATING) == ["0"];
    packet.with_copies(sidecar, |namespace, name| {
        let is_rating = namespace == RATING.namespace && name == RATING.name;
        is_descriptive(namespace, name, false) && !(is_rating && is_unrated)
    })
}

fn has_any(packet: &Packet, properties: &[Property]) -> Result<bool> {
    let values = packet.read_values()?;
    Ok(properties.iter().any(|property| !values.get(*property).is_empty()))
}

fn is_descriptive(namespace: &str, name: &str, includes_dates: bool) -> bool {
    if DATE_NAMES.contains(&name) {
        return includes_dates;
    }
    match namespace {
        "" => false,
        MEDIA_MANAGEMENT => name == "PreservedFileName",
        _ if namespace == DARKTABLE.uri => name == "colorlabels",
        _ if namespace == TIFF.uri => ["Artist", "Copyright", "ImageDescription"].contains(&name),
        _ if namespace == EXIF.uri => name.starts_with("GPS") || name == "UserComment",
        _ if [DC.uri, DIGIKAM.uri, PHOTOSHOP.uri, XMP.uri].contains(&namespace)
            && FILE_PROPERTY_NAMES.contains(&name) =>
        {
            false
        }
        _ => {
            let is_excluded = EXCLUDED_NAMESPACE_PREFIXES.iter().any(|prefix| namespace.starts_with(prefix));
            !is_excluded && !is_keyword_property(namespace, name)
        }
    }
}

fn convert_iptc(iptc: &Iptc) -> Vec<(Property, Vec<String>)> {
    let mut properties = Vec::new();
    for (dataset, property) in IPTC_PROPERTIES {
        let mut values = iptc.read_texts(dataset);
        if property.array == Some("Alt") {
            values.truncate(1);
        }
        properties.push((property, values));
    }
    properties
}

fn convert_exif(description: &Description, is_for_darktable: bool) -> Vec<(Property, Vec<String>)> {
    let caption = description.caption.clone().filter(|caption| !is_camera_boilerplate(caption));
    let properties = [
        (RATING, description.rating.map(|rating| rating.to_string())),
        (CREATOR, description.artist.clone()),
        (RIGHTS, description.copyright.clone()),
        (TITLE, description.windows_title.clone()),
        (CAPTION, description.user_comment.clone().filter(|_| is_for_darktable)),
        (CAPTION, caption),
        (TIFF.localized_text("ImageDescription"), description.caption.clone()),
        (EXIF.localized_text("UserComment"), description.user_comment.clone()),
    ];
    properties.into_iter().map(|(property, value)| (property, value.into_iter().collect())).collect()
}

/// Such as `OLYMPUS DIGITAL CAMERA` or `SONY DSC`.
fn is_camera_boilerplate(caption: &str) -> bool {
    let caption = caption.to_uppercase();
    let is_path = caption.starts_with("DCIM\\") || caption.starts_with("DCIM/");
    is_path || caption.ends_with(" DIGITAL CAMERA") || ["SONY DSC", "DEFAULT"].contains(&caption.as_str())
}
