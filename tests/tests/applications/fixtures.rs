//! Generated cards, and the saytag commands that the tests share.

use std::process::Command;
use std::sync::LazyLock;

use saytag_tests::{Card, Run, exiftool};
use serde_json::Value;

/// The tag that [`add_tag_to_all`] adds.
pub const ADDED_TAG: &str = "lighthouse";

/// Each photo, and the ExifTool arguments that give it its metadata.
const DESCRIBED_PHOTOS: [(&str, &[&str]); 7] = [
    ("blank.jpg", &["-Exif:Software=Camera firmware"]),
    (
        "xmp.jpg",
        &[
            "-XMP:Rating=5",
            "-XMP:Label=Green",
            "-XMP:Title=Pier",
            "-XMP:Description=Boats at the pier",
            "-XMP:Creator=Ada Green",
            "-XMP:Rights=© Ada Green",
            "-XMP:GPSLatitude=43.5 N",
            "-XMP:GPSLongitude=16.25 E",
            "-XMP:City=Split",
            "-XMP:UsageTerms=Editorial use",
            "-XMP:Subject=Split",
            "-XMP:HierarchicalSubject=Places|Croatia|Split",
        ],
    ),
    (
        "iptc.jpg",
        &[
            "-IPTC:CodedCharacterSet=UTF8",
            "-IPTC:ObjectName=Market",
            "-IPTC:Headline=Market reopens",
            "-IPTC:Caption-Abstract=Stalls in Zürich",
            "-IPTC:By-line=Jürgen Roth",
            "-IPTC:CopyrightNotice=Roth Pictures",
            "-IPTC:City=Zürich",
            "-IPTC:Credit=Roth Agency",
            "-IPTC:Keywords=market",
            "-IPTC:Keywords=Roth, Anna",
        ],
    ),
    (
        "exif.jpg",
        &[
            "-Exif:Rating=4",
            "-Exif:UserComment=Fog on the ridge",
            "-Exif:Artist=Mia Lind",
            "-Exif:Copyright=Lind Studio",
            "-Exif:Orientation#=6",
            "-Exif:SubSecTimeOriginal=25",
            "-Exif:OffsetTimeOriginal=-03:00",
            "-GPS:GPSLatitude=33.25",
            "-GPS:GPSLatitudeRef=S",
            "-GPS:GPSLongitude=70.5",
            "-GPS:GPSLongitudeRef=W",
        ],
    ),
    ("exif_description.jpg", &["-Exif:ImageDescription=A stone bridge"]),
    ("rejected.jpg", &["-XMP:Rating=-1", "-Exif:Artist=Camera owner", "-XMP:Creator=Second shooter"]),
    (
        "digikam.jpg",
        &[
            "-XMP-digiKam:ColorLabel=5",
            "-XMP-digiKam:PickLabel=3",
            "-XMP-microsoft:LastKeywordXMP=Family/Tom",
            "-XMP-mwg-rs:RegionInfo={AppliedToDimensions={W=192,H=128,Unit=pixel},\
             RegionList=[{Name=Tom,Type=Face,Area={X=0.5,Y=0.5,W=0.25,H=0.25,Unit=normalized}}]}",
        ],
    ),
];

/// The ExifTool arguments for a sidecar as Lightroom writes it, without a label.
const LIGHTROOM_SIDECAR: [&str; 9] = [
    "-XMP:Rating=3",
    "-XMP:Description=Dunes at noon",
    "-XMP:GPSLatitude=24.75 S",
    "-XMP:GPSLongitude=15.25 E",
    "-XMP:Subject=dune",
    "-XMP:HierarchicalSubject=Places|Namibia",
    "-XMP-crs:Exposure2012=+1.25",
    "-XMP-crs:ProcessVersion=11.0",
    "-XMP-xmpMM:History={Action=saved,SoftwareAgent=Adobe Photoshop Lightroom Classic}",
];

/// Photos with metadata in XMP, IPTC or Exif and no sidecar, and photos with a sidecar from Lightroom.
pub fn create_described_card() -> Card {
    static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(generate_described_files);
    let card = Card::default();
    for (name, content) in FILES.iter() {
        card.write(name, content);
    }
    card
}

fn generate_described_files() -> Vec<(String, Vec<u8>)> {
    let card = Card::default();
    for (index, (photo, arguments)) in DESCRIBED_PHOTOS.into_iter().enumerate() {
        card.photo(photo, &format!("2026:06:01 10:{index:02}:00"));
        exiftool(arguments, &card.path(photo));
    }
    for (index, (stem, label)) in [("lightroom", "Blue"), ("lightroom_custom_label", "Approved")].iter().enumerate() {
        let photo = format!("{stem}.jpg");
        card.photo(&photo, &format!("2026:06:01 11:{index:02}:00"));
        exiftool(&["-Exif:Artist=Noor Aziz", "-XMP:Rating=2"], &card.path(&photo));
        let label_argument = format!("-XMP:Label={label}");
        exiftool(&[&LIGHTROOM_SIDECAR[..], &[&label_argument]].concat(), &card.path(&format!("{stem}.xmp")));
    }
    card.snapshot().into_iter().map(|(name, (content, _))| (name, content)).collect()
}

/// The file names of the photos, in alphabetical order.
pub fn list_photos(card: &Card) -> Vec<String> {
    let mut names: Vec<String> = card.snapshot().into_keys().collect();
    names.retain(|name| ![".xmp", ".WAV", ".opus", ".csv"].iter().any(|extension| name.ends_with(extension)));
    names
}

pub fn select_program(card: &Card, program: &str) {
    card.run(&format!("settings --program {program}")).succeeded();
}

/// Adds [`ADDED_TAG`] to every photo, with the sidecar names of `program`.
pub fn add_tag_to_all(card: &Card, program: &str) {
    select_program(card, program);
    card.run(&format!("correct {} --add {ADDED_TAG}", list_photos(card).join(" "))).succeeded();
}

/// The data of the review page.
pub fn fetch_review_page(card: &Card) -> Value {
    let server = card.start("review", "Open this link");
    let url = format!("{}photos", server.so_far().output.trim());
    Run::of(Command::new("curl").args(["--silent", "--fail", "--noproxy", "*", &url])).succeeded().lines().remove(0)
}
