//! A temporary directory of generated photos and memos. Times are in seconds after 2024-06-15 10:00 UTC.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use saytag::card::{self, Listing, Pairing};

const START_UNIX_SECONDS: i64 = 1_718_445_600;
const MP4_EPOCH_SECONDS: i64 = 2_082_844_800;
const WAV_RATE: u32 = 4000;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

pub fn format_time(seconds: i64, format: &str) -> String {
    let time: DateTime = TimeZone::UTC.to_datetime(jiff::Timestamp::from_second(START_UNIX_SECONDS + seconds).unwrap());
    time.strftime(format).to_string()
}

/// A TIFF directory at `offset`, followed by its text values. With `link`, it ends in a pointer to the next bytes.
fn encode_directory(offset: usize, texts: &[(u16, String)], link: Option<u16>) -> Vec<u8> {
    let entry_count = texts.len() + usize::from(link.is_some());
    let values_offset = offset + 2 + 12 * entry_count + 4;
    let mut entries = (entry_count as u16).to_be_bytes().to_vec();
    let mut values = Vec::new();
    let mut add_entry = |tag: u16, kind: u16, count: usize, value: usize| {
        entries.extend([tag.to_be_bytes(), kind.to_be_bytes()].concat());
        entries.extend([(count as u32).to_be_bytes(), (value as u32).to_be_bytes()].concat());
    };
    for (tag, text) in texts {
        add_entry(*tag, 2, text.len() + 1, values_offset + values.len());
        values.extend(text.bytes().chain([0]));
    }
    if let Some(tag) = link {
        add_entry(tag, 4, 1, values_offset + values.len());
    }
    [entries, vec![0; 4], values].concat()
}

pub fn encode_jpeg(model: &str, capture_seconds: i64, xmp: Option<&str>) -> Vec<u8> {
    let mut tiff = b"MM\0\x2a\0\0\0\x08".to_vec();
    tiff.extend(encode_directory(tiff.len(), &[(0x0110, model.to_owned())], Some(0x8769)));
    let times = [(0x9003, format_time(capture_seconds, "%Y:%m:%d %H:%M:%S")), (0x9011, "+00:00".to_owned())];
    tiff.extend(encode_directory(tiff.len(), &times, None));
    let mut segments = vec![[b"Exif\0\0", &tiff[..]].concat()];
    segments.extend(xmp.map(|xmp| format!("http://ns.adobe.com/xap/1.0/\0{xmp}").into_bytes()));
    let mut jpeg = vec![0xFF, 0xD8];
    for segment in segments {
        jpeg.extend([[0xFF, 0xE1], (segment.len() as u16 + 2).to_be_bytes()].concat());
        jpeg.extend(segment);
    }
    jpeg.extend([0xFF, 0xDA, 0, 2, 1, 2, 3, 0xFF, 0xD9]);
    jpeg
}

pub fn encode_xmp(property: &str, value: &str) -> String {
    format!(
        "<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>\
         <rdf:Description xmlns:xmpMM='http://ns.adobe.com/xap/1.0/mm/' \
         xmlns:crs='http://ns.adobe.com/camera-raw-settings/1.0/' {property}='{value}'/></rdf:RDF></x:xmpmeta>"
    )
}

pub fn encode_wav(duration_seconds: u32) -> Vec<u8> {
    let format = hound::WavSpec {
        channels: 1,
        sample_rate: WAV_RATE,
        bits_per_sample: 8,
        sample_format: hound::SampleFormat::Int,
    };
    let mut bytes = std::io::Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut bytes, format).unwrap();
    for _ in 0..duration_seconds * WAV_RATE {
        writer.write_sample(0_i8).unwrap();
    }
    writer.finalize().unwrap();
    bytes.into_inner()
}

/// The boxes of an MP4 file that pairing reads. `handler` is a track's type, and `metadata_key` names the writer.
pub fn encode_mp4(created_seconds: i64, duration_seconds: u32, handler: &str, metadata_key: &str) -> Vec<u8> {
    let encode_box = |kind, data: &[u8]| saytag_files::container::boxes::encode(kind, data).unwrap();
    let created = (MP4_EPOCH_SECONDS + START_UNIX_SECONDS + created_seconds) as u32;
    let mut header = [0, created, created, 1000, 1000 * duration_seconds].map(u32::to_be_bytes).concat();
    header.resize(100, 0);
    let handler = encode_box(b"hdlr", &[&[0; 8], handler.as_bytes()].concat());
    let track = encode_box(b"trak", &encode_box(b"mdia", &handler));
    let metadata = encode_box(b"meta", &encode_box(b"keys", metadata_key.as_bytes()));
    let movie = encode_box(b"moov", &[encode_box(b"mvhd", &header), metadata, track].concat());
    [encode_box(b"ftyp", b"mp42\0\0\0\0"), movie].concat()
}

/// A seeded stream of random numbers.
pub struct Random(blake3::OutputReader);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof())
    }

    pub fn pick_number(&mut self, range: std::ops::RangeInclusive<i64>) -> i64 {
        let mut bytes = [0; 4];
        self.0.fill(&mut bytes);
        range.start() + i64::from(u32::from_le_bytes(bytes)) % (range.end() - range.start() + 1)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.pick_number(0..=choices.len() as i64 - 1) as usize]
    }

    pub fn happens(&mut self, percent: i64) -> bool {
        self.pick_number(1..=100) <= percent
    }
}

/// A plan, with paths relative to the scene.
#[derive(Debug, Default)]
pub struct Outcome {
    /// A memo and a photo that gets it, sorted.
    pub pairs: Vec<(String, String)>,
    pub memos_by_time: Vec<String>,
    /// The message about each memo that was not paired.
    pub messages: BTreeMap<String, String>,
}

impl Outcome {
    #[track_caller]
    pub fn assert_pairs(&self, expected: &[(&str, &str)]) -> &Self {
        let pairs: Vec<(&str, &str)> = self.pairs.iter().map(|(memo, photo)| (&**memo, &**photo)).collect();
        assert_eq!(pairs, expected, "{self:?}");
        self
    }

    #[track_caller]
    pub fn assert_message(&self, memo: &str, expected: &str) -> &Self {
        assert!(self.messages.get(memo).is_some_and(|message| message.contains(expected)), "{self:?}");
        self
    }
}

pub struct Scene(tempfile::TempDir);

impl Scene {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join("photos").join(name)
    }

    /// Without `modified_seconds`, the file is dated now, as after a plain copy.
    pub fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>, modified_seconds: Option<i64>) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        if let Some(seconds) = modified_seconds {
            let date = UNIX_EPOCH + Duration::from_secs((START_UNIX_SECONDS + seconds) as u64);
            File::options().write(true).open(&path).unwrap().set_modified(date).unwrap();
        }
    }

    /// Its file is dated at its capture time.
    pub fn add_photo(&self, name: &str, capture_seconds: i64) {
        self.write_file(name, encode_jpeg("Camera A", capture_seconds, None), Some(capture_seconds));
    }

    pub fn add_memo(&self, name: &str, modified_seconds: Option<i64>) {
        self.write_file(name, encode_wav(1), modified_seconds);
    }

    pub fn plan(&self) -> Outcome {
        self.plan_with(&Pairing::default())
    }

    pub fn plan_with(&self, pairing: &Pairing) -> Outcome {
        let root = self.get_path("");
        let get_name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        let plan = card::plan(Listing::of(std::slice::from_ref(&root)), pairing);
        let mut outcome = Outcome::default();
        for job in &plan.jobs {
            for memo in &job.memos {
                let files = job.shots.iter().flat_map(|shot| &shot.files);
                outcome.pairs.extend(files.map(|file| (get_name(memo), get_name(&file.path))));
                if job.by_time {
                    outcome.memos_by_time.push(get_name(memo));
                }
            }
        }
        outcome.pairs.sort();
        outcome.messages.extend(plan.unpaired.iter().map(|(memo, cause)| (get_name(memo), cause.to_string())));
        outcome.messages.extend(plan.failures.iter().map(|failure| (get_name(&failure.path), format!("{failure:?}"))));
        outcome
    }
}
