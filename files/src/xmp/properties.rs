//! The XMP namespaces that saytag reads or writes.

use super::packet::Property;

#[derive(Clone, Copy)]
pub struct Namespace {
    pub prefix: &'static str,
    pub uri: &'static str,
}

impl Namespace {
    const fn new(prefix: &'static str, uri: &'static str) -> Self {
        Self { prefix, uri }
    }

    pub const fn text(self, name: &'static str) -> Property {
        Property { prefix: self.prefix, namespace: self.uri, name, array: None }
    }

    pub const fn bag(self, name: &'static str) -> Property {
        Property { array: Some("Bag"), ..self.text(name) }
    }

    pub const fn sequence(self, name: &'static str) -> Property {
        Property { array: Some("Seq"), ..self.text(name) }
    }

    pub const fn localized_text(self, name: &'static str) -> Property {
        Property { array: Some("Alt"), ..self.text(name) }
    }
}

pub const ACDSEE: Namespace = Namespace::new("acdsee", "http://ns.acdsee.com/iptc/1.0/");
pub const DARKTABLE: Namespace = Namespace::new("darktable", "http://darktable.sf.net/");
pub const DC: Namespace = Namespace::new("dc", "http://purl.org/dc/elements/1.1/");
pub const DIGIKAM: Namespace = Namespace::new("digiKam", "http://www.digikam.org/ns/1.0/");
pub const EXIF: Namespace = Namespace::new("exif", "http://ns.adobe.com/exif/1.0/");
pub const IPTC_CORE: Namespace = Namespace::new("Iptc4xmpCore", "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/");
pub const IPTC_EXTENSION: Namespace = Namespace::new("Iptc4xmpExt", "http://iptc.org/std/Iptc4xmpExt/2008-02-29/");
pub const LIGHTROOM: Namespace = Namespace::new("lr", "http://ns.adobe.com/lightroom/1.0/");
pub const MEDIA_PRO: Namespace = Namespace::new("mediapro", "http://ns.iview-multimedia.com/mediapro/1.0/");
pub const MICROSOFT: Namespace = Namespace::new("MicrosoftPhoto", "http://ns.microsoft.com/photo/1.0/");
/// Windows and ExifTool write the namespace both ways.
pub const MICROSOFT_WITHOUT_SLASH: Namespace = Namespace::new("MicrosoftPhoto_1_", "http://ns.microsoft.com/photo/1.0");
pub const PHOTOSHOP: Namespace = Namespace::new("photoshop", "http://ns.adobe.com/photoshop/1.0/");
pub const SAYTAG: Namespace = Namespace::new("saytag", "urn:saytag:xmp:1/");
pub const TIFF: Namespace = Namespace::new("tiff", "http://ns.adobe.com/tiff/1.0/");
pub const XMP: Namespace = Namespace::new("xmp", "http://ns.adobe.com/xap/1.0/");
