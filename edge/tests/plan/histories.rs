//! Random histories of shooting, importing and arrival. No memo may ever reach another shot than its own.
//!
//! Some histories leave no evidence in the files, so the generator assumes the following.
//!
//! - For a recorder's memo, which is paired by time: the clocks agree, it starts 2 to 20 seconds after its shot, and no
//!   other shot is taken from 125 seconds before that shot to 6 seconds after the memo starts. A copy that loses file
//!   dates is made weeks after the last shot.
//! - Shots with the same file number share a directory only as [`Layout`] describes.

use std::collections::{HashMap, HashSet};

use crate::scene::*;

const HISTORY_COUNT: u64 = 1000;
const COPY_SECONDS: i64 = 40 * DAY;
const MIN_PAIRED_PERCENT: usize = 90;

/// How the imports of two cameras and two days, which repeat each other's file numbers, are kept.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Layout {
    /// Each import has its own directory.
    Separate,
    /// One directory, in which saytag's ingest numbers the generations.
    Ingested,
    /// One directory, in which an importer numbers colliding files. Each import is of another day and keeps its dates.
    MergedWithDates,
    /// The same with any days and dates, but no photo is deleted and all photos arrive before the memos.
    MergedComplete,
}

#[derive(Clone, Copy)]
enum Rename {
    Keep,
    Prefix,
    Suffix,
    PrefixWithMemo,
    PreservedInPhoto,
    PreservedInSidecar,
}

/// The files of one camera and one day.
struct Import {
    label: String,
    directory: String,
    memo_directory: String,
    model: &'static str,
    photo_prefix: &'static str,
    memo_prefix: &'static str,
    rename: Rename,
    keeps_dates: bool,
    day: i64,
    next_number: i64,
}

struct Arrival {
    name: String,
    bytes: Vec<u8>,
    modified_seconds: i64,
    is_memo: bool,
}

struct History {
    random: Random,
    layout: Layout,
    arrivals: Vec<Arrival>,
    used_names: HashSet<String>,
    /// The photo of each memo whose photo exists.
    expected_photos: HashMap<String, String>,
    wav: Vec<u8>,
}

impl History {
    fn generate(seed: u64, wav: &[u8]) -> Self {
        let mut random = Random::new(seed);
        let layout =
            random.pick(&[Layout::Separate, Layout::Ingested, Layout::MergedWithDates, Layout::MergedComplete]);
        let mut history = Self {
            random,
            layout,
            arrivals: Vec::new(),
            used_names: HashSet::new(),
            expected_photos: HashMap::new(),
            wav: wav.to_vec(),
        };
        let import_count = history.random.pick_number(1..=3);
        let mut imports: Vec<Import> = (0..import_count).map(|index| history.generate_import(index)).collect();
        let mut seconds_of_day = 0;
        for _ in 0..history.random.pick_number(3..=8) {
            let import = &mut imports[history.random.pick_number(0..=import_count - 1) as usize];
            seconds_of_day = history.generate_event(import, seconds_of_day);
        }
        for index in 1..history.arrivals.len() {
            let other_index = history.random.pick_number(0..=index as i64);
            history.arrivals.swap(index, other_index as usize);
        }
        if layout == Layout::MergedComplete {
            history.arrivals.sort_by_key(|arrival| arrival.is_memo);
        }
        history
    }

    fn generate_import(&mut self, index: i64) -> Import {
        use Rename::*;
        let label = format!("import{}", ["a", "b", "c"][index as usize]);
        let directory = if self.layout == Layout::Separate { format!("{label}/") } else { String::new() };
        let mut prefixes = self.random.pick(&[("DSC_", "DSC_"), ("DSC_", "DSC_"), ("IMG_", "SND_"), ("DSCN", "DSCA")]);
        let mut rename =
            self.random.pick(&[Keep, Keep, Prefix, Suffix, PrefixWithMemo, PreservedInPhoto, PreservedInSidecar]);
        if self.layout == Layout::Ingested {
            prefixes.1 = prefixes.0;
            rename = Keep;
        }
        let has_memo_directory = self.layout == Layout::Separate && self.random.happens(30);
        Import {
            memo_directory: if has_memo_directory { format!("{directory}memos/") } else { directory.clone() },
            label,
            directory,
            model: ["Camera A", "Camera B"][index as usize % 2],
            photo_prefix: prefixes.0,
            memo_prefix: prefixes.1,
            rename,
            keeps_dates: self.layout == Layout::MergedWithDates || self.random.happens(50),
            day: if self.layout == Layout::MergedWithDates { index } else { index / 2 },
            next_number: self.random.pick(&[9998, 9999, 1]),
        }
    }

    /// Returns the time of day at which the event is over.
    fn generate_event(&mut self, import: &mut Import, previous_seconds: i64) -> i64 {
        let kind = self.random.pick_number(1..=100);
        let has_recorder_memo = kind <= 20;
        let seconds_of_day =
            previous_seconds + self.random.pick_number(if has_recorder_memo { 126..=900 } else { 7..=90 });
        let seconds = import.day * DAY + seconds_of_day;
        let number = format!("{:04}", import.next_number);
        import.next_number = import.next_number % 9999 + 1;
        match kind {
            ..=20 => return seconds_of_day + self.add_shot_with_recorder_memo(import, &number, seconds),
            21..=30 => self.add_phone_page_shot(import, seconds),
            31..=40 => self.add_video(import, &number, seconds),
            41..=55 => _ = self.add_camera_photo(import, &number, seconds),
            _ => self.add_shot_with_camera_memo(import, &number, seconds),
        }
        seconds_of_day
    }

    /// Appends a counter if the name is taken, as an importer does. Returns the name.
    fn add_file(&mut self, import: &Import, name: &str, bytes: Vec<u8>, seconds: i64) -> String {
        let (stem, extension) = name.rsplit_once('.').unwrap();
        let mut free_names =
            std::iter::once(name.to_owned()).chain((1..).map(|count| format!("{stem}-{count}.{extension}")));
        let name = free_names.find(|name| !self.used_names.contains(name)).unwrap();
        self.used_names.insert(name.clone());
        let modified_seconds = if import.keeps_dates { seconds } else { COPY_SECONDS + self.arrivals.len() as i64 };
        let is_memo = !["JPG", "xmp", "MOV"].contains(&extension);
        self.arrivals.push(Arrival { name: name.clone(), bytes, modified_seconds, is_memo });
        name
    }

    /// Returns `None` if the photo was deleted.
    fn add_photo(&mut self, import: &Import, stem: &str, seconds: i64, xmp: Option<&str>) -> Option<String> {
        if self.layout != Layout::MergedComplete && self.random.happens(20) {
            return None;
        }
        let jpeg = encode_jpeg(import.model, seconds, xmp);
        Some(self.add_file(import, &format!("{}{stem}.JPG", import.directory), jpeg, seconds))
    }

    fn add_memo(&mut self, import: &Import, name: &str, bytes: Vec<u8>, end_seconds: i64, photo: Option<String>) {
        let name = self.add_file(import, &format!("{}{name}", import.memo_directory), bytes, end_seconds);
        self.expected_photos.extend(photo.map(|photo| (name, photo)));
    }

    fn reserve_generation(&mut self, stem: &str) -> String {
        if self.layout != Layout::Ingested {
            return stem.to_owned();
        }
        let mut generations = std::iter::once(stem.to_owned()).chain((2..).map(|count| format!("{stem}-{count}")));
        generations.find(|generation| self.used_names.insert(generation.clone())).unwrap()
    }

    /// Returns the photo's name, and the stem of its memo.
    fn add_camera_photo(&mut self, import: &Import, number: &str, seconds: i64) -> (Option<String>, String) {
        let original = self.reserve_generation(&format!("{}{number}", import.photo_prefix));
        let mut memo_stem = original.replacen(import.photo_prefix, import.memo_prefix, 1);
        let stem = match import.rename {
            Rename::Keep => original.clone(),
            Rename::Prefix | Rename::PrefixWithMemo => format!("{}_{original}", format_time(seconds, "%Y%m%d_%H%M%S")),
            Rename::Suffix => format!("{original}_{}", import.label),
            Rename::PreservedInPhoto | Rename::PreservedInSidecar => format!("{} {}", import.label, seconds),
        };
        let xmp = encode_xmp("xmpMM:PreservedFileName", &format!("{original}.JPG"));
        let embedded_xmp = matches!(import.rename, Rename::PreservedInPhoto).then_some(&*xmp);
        let photo = self.add_photo(import, &stem, seconds, embedded_xmp);
        match import.rename {
            Rename::PrefixWithMemo => memo_stem = stem,
            Rename::PreservedInSidecar => {
                self.add_file(import, &format!("{}{stem}.xmp", import.directory), xmp.into_bytes(), seconds);
            }
            _ => {}
        }
        (photo, memo_stem)
    }

    fn add_shot_with_camera_memo(&mut self, import: &Import, number: &str, seconds: i64) {
        let (mut photo, mut stem) = self.add_camera_photo(import, number, seconds);
        if self.layout == Layout::Ingested && self.random.happens(15) {
            // Ingest could not tell whose memo this is.
            stem = self.reserve_generation(&format!("{}{number}", import.photo_prefix));
            photo = None;
        }
        // Where shots with one number are told apart by time alone, the memo precedes the next shot.
        let max_delay_seconds = if self.layout == Layout::MergedComplete { 2 } else { 200 };
        let end_seconds = seconds + self.random.pick_number(2..=max_delay_seconds);
        self.add_memo(import, &format!("{stem}.WAV"), self.wav.clone(), end_seconds, photo);
    }

    /// Returns the seconds from the shot to the memo's start.
    fn add_shot_with_recorder_memo(&mut self, import: &Import, number: &str, seconds: i64) -> i64 {
        let (photo, _) = self.add_camera_photo(import, number, seconds);
        let delay_seconds = self.random.pick_number(2..=20);
        let start_seconds = seconds + delay_seconds;
        let formats = ["%Y%m%d_%H%M%S.wav", "Voice %y%m%d_%H%M%S.wav", "Audio %Y-%m-%d at %-I.%M.%S %p.wav"];
        if self.random.happens(60) {
            let name = format_time(start_seconds, self.random.pick(&formats));
            self.add_memo(import, &name, self.wav.clone(), start_seconds + 1, photo);
        } else if self.random.happens(50) {
            self.add_memo(import, &format!("ZOOM{number}.WAV"), self.wav.clone(), start_seconds + 1, photo);
        } else {
            let duration_seconds = self.random.pick_number(3..=90);
            let end_seconds = start_seconds + duration_seconds;
            let mp4 = encode_mp4(end_seconds, duration_seconds as u32, "soun", "com.android.version");
            self.add_memo(import, "My recording.m4a", mp4, end_seconds, photo);
        }
        delay_seconds
    }

    fn add_phone_page_shot(&mut self, import: &Import, seconds: i64) {
        let stem =
            format!("PHONE_{}_{:08x}", format_time(seconds, "%Y%m%d_%H%M%S"), self.random.pick_number(0..=1 << 31));
        let photo = self.add_photo(import, &stem, seconds, None);
        self.add_memo(import, &format!("{stem}.wav"), self.wav.clone(), seconds + 5, photo);
    }

    fn add_video(&mut self, import: &Import, number: &str, seconds: i64) {
        if self.random.happens(50) {
            let name = format_time(seconds, "%Y%m%d_%H%M%S.3gp");
            self.add_memo(import, &name, encode_mp4(seconds, 5, "vide", ""), seconds, None);
        } else {
            self.add_file(import, &format!("{}MVI_{number}.MOV", import.directory), b"video".to_vec(), seconds);
            self.add_memo(import, &format!("MVI_{number}.WAV"), self.wav.clone(), seconds, None);
        }
    }
}

#[test]
fn no_memo_reaches_another_shot_in_random_histories() {
    let wav = encode_wav(1);
    let mut wrong_histories = Vec::new();
    let mut plan_count = 0;
    let mut pairable_count = 0;
    let mut paired_count = 0;
    for seed in 0..HISTORY_COUNT {
        let history = History::generate(seed, &wav);
        let is_correct = |(memo, photo): &&(String, String)| history.expected_photos.get(memo) == Some(photo);
        let scene = Scene::new();
        let mut pairs = Vec::new();
        let mut wrong_pair = None;
        for arrival in &history.arrivals {
            scene.write_file(&arrival.name, &arrival.bytes, Some(arrival.modified_seconds));
            pairs = scene.plan().pairs;
            plan_count += 1;
            wrong_pair = wrong_pair.or(pairs.iter().find(|pair| !is_correct(pair)).cloned());
        }
        wrong_histories.extend(wrong_pair.map(|pair| (seed, history.layout, pair)));
        pairable_count += history.expected_photos.len();
        paired_count += pairs.iter().filter(is_correct).count();
    }
    println!(
        "{HISTORY_COUNT} histories, {plan_count} plans: {} histories have a wrong pair; \
         {paired_count} of {pairable_count} memos that have a photo are paired with it",
        wrong_histories.len()
    );
    assert!(wrong_histories.is_empty(), "{:?}", &wrong_histories[..wrong_histories.len().min(20)]);
    assert!(100 * paired_count >= MIN_PAIRED_PERCENT * pairable_count);
}
