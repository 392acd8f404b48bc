//! Which camera took a photo, when and where, from its Exif.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;
use saytag_common::triage::Position;

use super::exif::Exif;
use super::tiff::{Entry, Tiff};

/// A camera may stamp the RAW and the JPEG of one shot this many seconds apart.
const SAME_MOMENT: f64 = 1.0;

const MODEL: u16 = 0x0110;
const ORIENTATION: u16 = 0x0112;
const GPS_DIRECTORY: u16 = 0x8825;
const DATE_TIME_ORIGINAL: u16 = 0x9003;
const OFFSET_TIME_ORIGINAL: u16 = 0x9011;
const SUB_SECOND_ORIGINAL: u16 = 0x9291;
const BODY_SERIAL: u16 = 0xA431;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Capture {
    pub model: Option<String>,
    pub serial: Option<String>,
    /// By the camera's clock, with sub-seconds where it records them.
    pub time: Option<DateTime>,
    pub offset: Option<Offset>,
    pub position: Option<Position>,
    /// Exif's, from 1 to 8.
    pub orientation: Option<u8>,
}

impl Capture {
    pub(super) fn read(exif: &Exif) -> Self {
        let position =
            exif.find(GPS_DIRECTORY).and_then(|(tiff, entry)| read_position(tiff, &tiff.subdirectory(entry)?));
        let text = |tag: u16| {
            let value = exif.read_bytes(tag)?;
            Some(String::from_utf8_lossy(value.split(|&byte| byte == 0).next()?).trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        let time = text(DATE_TIME_ORIGINAL).and_then(|time| {
            let exact = text(SUB_SECOND_ORIGINAL).map(|part| format!("{time}.{part}"));
            exact.iter().chain([&time]).find_map(|time| DateTime::strptime("%Y:%m:%d %H:%M:%S%.f", time).ok())
        });
        let offset = text(OFFSET_TIME_ORIGINAL).and_then(|offset| strtime::parse("%:z", offset).ok()?.offset());
        let orientation = exif.read_number(ORIENTATION);
        Self {
            model: text(MODEL),
            serial: text(BODY_SERIAL),
            time,
            offset,
            position,
            orientation: orientation.map(|number| number as u8),
        }
    }

    /// As in RFC 3339, with the offset if it is known.
    pub fn time_text(&self) -> Option<String> {
        let offset = self.offset.map(|offset| {
            jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(offset.to_time_zone()).strftime("%:z").to_string()
        });
        Some(format!("{}{}", self.time?, offset.unwrap_or_default()))
    }

    /// Seconds from `earlier` to this capture.
    pub fn seconds_since(&self, earlier: &Self) -> Option<f64> {
        Some(self.time?.duration_since(earlier.time?).as_secs_f64())
    }

    /// Whether the two could be files of one shot.
    pub fn could_be(&self, other: &Self) -> bool {
        self.same_camera(other) && self.seconds_since(other).is_none_or(|seconds| seconds.abs() <= SAME_MOMENT)
    }

    /// False if the two name different cameras.
    pub fn same_camera(&self, other: &Self) -> bool {
        let agree = |a: &Option<String>, b: &Option<String>| a.as_ref().zip(b.as_ref()).is_none_or(|(a, b)| a == b);
        agree(&self.model, &other.model) && agree(&self.serial, &other.serial)
    }
}

/// From a GPS directory. A receiver without a fix writes zeros.
pub(super) fn read_position(tiff: Tiff, directory: &[Entry]) -> Option<Position> {
    let value = |tag: u16| tiff.value(directory.iter().find(|entry| entry.tag == tag)?).ok();
    let degrees = |tag: u16, negative: u8| {
        let fraction = |bytes: &[u8]| tiff.number(&bytes[..4]) as f64 / tiff.number(&bytes[4..]).max(1) as f64;
        let sum: f64 = value(tag + 1)?
            .as_chunks::<8>()
            .0
            .iter()
            .zip([1.0, 60.0, 3600.0])
            .map(|(bytes, unit)| fraction(bytes) / unit)
            .sum();
        Some(if value(tag)?.first() == Some(&negative) { -sum } else { sum })
    };
    Position::new(degrees(1, b'S')?, degrees(3, b'W')?)
        .filter(|position| position.latitude != 0.0 || position.longitude != 0.0)
}
