//! Random upload histories of two cameras with equal file names, on a simulated clock.

use std::collections::{HashMap, VecDeque};
use std::net::Ipv4Addr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::*;
use crate::card::{Listing, Pairing};
use crate::daemon::incoming::Incoming;
use crate::daemon::open_test_edge;
use crate::report::Failure;

const HISTORY_COUNT: u64 = 1000;
/// 2026-06-01T10:00:00Z. It is also the capture time of the first photo, so that pairing by time would find it.
const START_MS: u64 = 1_780_308_000_000;
const MEMO_BYTES: usize = 6000;

/// A seeded generator: the output stream of BLAKE3.
struct Random(blake3::OutputReader);

impl Random {
    fn from_seed(seed: u64) -> Self {
        Self(blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof())
    }

    fn next_below(&mut self, limit: usize) -> usize {
        let mut bytes = [0; 4];
        self.0.fill(&mut bytes);
        u32::from_le_bytes(bytes) as usize % limit
    }

    fn next_bool(&mut self, percent: usize) -> bool {
        self.next_below(100) < percent
    }

    fn next_bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.fill(&mut bytes);
        bytes
    }
}

/// A JPEG whose Exif has a model, a capture time and, unless `serial` is empty, a serial number.
fn build_photo(model: &str, serial: &str, minute: usize, image_data: &[u8]) -> Vec<u8> {
    const ASCII: u16 = 2;
    const VALUE_BYTES: u32 = 20;
    let time = format!("2026:06:01 10:{minute:02}:00");
    let fields = [(0x0110_u16, model), (0x9003, time.as_str()), (0xA431, serial)];
    let mut tiff = b"MM\0\x2A\0\0\0\x08\0\x03".to_vec();
    let values_offset = (tiff.len() + 12 * fields.len() + 4) as u32;
    for (index, (tag, _)) in (0..).zip(fields) {
        tiff.extend(tag.to_be_bytes());
        tiff.extend(ASCII.to_be_bytes());
        tiff.extend(VALUE_BYTES.to_be_bytes());
        tiff.extend((values_offset + VALUE_BYTES * index).to_be_bytes());
    }
    tiff.extend([0; 4]);
    for (_, value) in fields {
        tiff.extend(format!("{value:\0<20}").bytes());
    }
    let segment_bytes = (tiff.len() as u16 + 8).to_be_bytes();
    [b"\xFF\xD8\xFF\xE1", &segment_bytes[..], b"Exif\0\0", &tiff, b"\xFF\xDA\0\x02", image_data, b"\xFF\xD9"].concat()
}

fn build_memo(random: &mut Random) -> Vec<u8> {
    let mut wav = io::Cursor::new(Vec::new());
    let samples: Vec<f32> = random.next_bytes(MEMO_BYTES / 2).iter().map(|&byte| f32::from(byte) / 256.0).collect();
    crate::audio::write_wav(&samples, &mut wav).unwrap();
    wav.into_inner()
}

struct Server {
    edge: Arc<Edge>,
    root: PathBuf,
    uploads: Uploads,
    now_ms: u64,
    messages: Arc<Mutex<Vec<Failure>>>,
    /// What has happened, for the message of a failure.
    trace: Vec<String>,
}

impl Server {
    fn start(edge: &Arc<Edge>, root: &Path, now_ms: u64, messages: Arc<Mutex<Vec<Failure>>>) -> Self {
        fs::create_dir_all(root).unwrap();
        let received_messages = messages.clone();
        let report = move |event| {
            if let Event::Unpaired(failure) = event {
                locked(&received_messages).push(failure);
            }
        };
        let uploads = Uploads::open(edge.clone(), root, now_ms, report).unwrap();
        Self { edge: edge.clone(), root: root.to_owned(), uploads, now_ms, messages, trace: Vec::new() }
    }

    fn restart(&mut self) {
        self.trace.push("restart".into());
        let trace = std::mem::take(&mut self.trace);
        *self = Self { trace, ..Self::start(&self.edge, &self.root, self.now_ms, self.messages.clone()) };
    }

    fn advance_clock(&mut self, duration_ms: u64) {
        self.now_ms += duration_ms;
        self.uploads.release_held_files(self.now_ms).unwrap();
    }

    fn upload(&mut self, connection: &mut Connection, name: &str, bytes: &[u8]) {
        self.advance_clock(10);
        let elapsed_ms = self.now_ms - START_MS;
        self.trace.push(format!(
            "{elapsed_ms} ms: {:.4} sends {name}, {} bytes",
            connection.sender.connection_id,
            bytes.len()
        ));
        let target = self.root.join(name);
        let incoming = Incoming::copy(&target, bytes, UNIX_EPOCH + Duration::from_millis(self.now_ms)).unwrap();
        self.uploads.accept_file(connection, &incoming.0, &target, self.now_ms).unwrap();
    }

    fn rename(&mut self, connection: &mut Connection, from: &str, to: &str) -> Result<()> {
        self.advance_clock(10);
        self.trace.push(format!("{:.4} renames {from}", connection.sender.connection_id));
        self.uploads.rename_file(connection, &self.root.join(from), &self.root.join(to), self.now_ms)
    }

    fn read_files(&self) -> HashMap<PathBuf, Vec<u8>> {
        let paths = self.root.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }
}

#[derive(Clone)]
struct CameraFile {
    name: String,
    bytes: Vec<u8>,
    /// The camera's index and the file number.
    shot: (usize, usize),
}

struct SimulatedCamera {
    address: IpAddr,
    connection: Option<Connection>,
    reconnect_percent: usize,
    uses_temporary_names: bool,
    queue: VecDeque<CameraFile>,
    /// The file that it has uploaded under a temporary name.
    unrenamed: Option<CameraFile>,
    has_sent_file: bool,
    has_sent_photo: bool,
}

impl SimulatedCamera {
    fn generate(random: &mut Random, index: usize, address: IpAddr, model: &str, serial: &str) -> Self {
        let mut files = Vec::new();
        let sends_memos_first = random.next_bool(30);
        for number in 1..=2 {
            let new_file = |extension: &str, bytes| CameraFile {
                name: format!("IMG_{number:04}.{extension}"),
                bytes,
                shot: (index, number),
            };
            let mut shot_files = Vec::new();
            // Otherwise the photo was deleted in the camera. The last one is always there.
            if number == 2 || random.next_bool(90) {
                let minute = 10 * (number - 1) + 5 * index;
                shot_files.push(new_file("JPG", build_photo(model, serial, minute, &random.next_bytes(500))));
            }
            if random.next_bool(75) {
                let position = if sends_memos_first { 0 } else { shot_files.len() };
                shot_files.insert(position, new_file("WAV", build_memo(random)));
            }
            if random.next_bool(10) {
                shot_files.push(new_file("WAV", build_memo(random)));
            }
            files.extend(shot_files);
        }
        if random.next_bool(25) {
            for index in (1..files.len()).rev() {
                files.swap(index, random.next_below(index + 1));
            }
        }
        Self {
            address,
            connection: None,
            reconnect_percent: [0, 0, 20, 100][random.next_below(4)],
            uses_temporary_names: random.next_bool(40),
            queue: files.into(),
            unrenamed: None,
            has_sent_file: false,
            has_sent_photo: false,
        }
    }

    fn disconnect(&mut self, server: &Server) {
        if let Some(connection) = self.connection.take() {
            server.uploads.disconnect(&connection);
        }
    }

    fn is_done(&self) -> bool {
        self.queue.is_empty() && self.unrenamed.is_none()
    }

    /// Sends one command, and adds what the server acknowledges to `acknowledged`.
    fn step(&mut self, random: &mut Random, server: &mut Server, acknowledged: &mut Vec<CameraFile>) {
        let connection = self.connection.get_or_insert_with(|| server.uploads.connect(self.address));
        self.has_sent_file = true;
        let file = if let Some(file) = self.unrenamed.take() {
            if server.rename(connection, &format!("{}.tmp", file.name), &file.name).is_err() {
                return self.queue.push_front(file);
            }
            file
        } else {
            let file = self.queue.pop_front().unwrap();
            if self.uses_temporary_names {
                server.upload(connection, &format!("{}.tmp", file.name), &file.bytes);
                acknowledged.push(file.clone());
                self.unrenamed = Some(file);
                if random.next_bool(10) {
                    self.disconnect(server);
                }
                return;
            }
            if random.next_bool(10) {
                let truncated = &file.bytes[..random.next_below(file.bytes.len())];
                server.upload(connection, &file.name, truncated);
                self.queue.push_front(file);
                return self.disconnect(server);
            }
            server.upload(connection, &file.name, &file.bytes);
            acknowledged.push(file.clone());
            file
        };
        self.has_sent_photo |= file.name.ends_with("JPG");
        if random.next_bool(10) {
            // The acknowledgement was lost.
            self.queue.push_back(file);
        }
        if random.next_bool(self.reconnect_percent) {
            self.disconnect(server);
        }
    }
}

#[derive(Default, Debug)]
struct Totals {
    /// Shots of which both a photo and a memo were acknowledged.
    pairable_count: usize,
    paired_count: usize,
}

/// Returns whether the cameras shared an address, and the counts of this history.
fn run_history(edge: &Arc<Edge>, root: &Path, seed: u64) -> Result<(bool, Totals)> {
    let mut random = Random::from_seed(seed);
    let is_address_shared = random.next_bool(50);
    // Two cameras at one address differ in their serial number or their model. At two addresses, they need not.
    let identities = [[("A", "1"), ("A", "2")], [("A", ""), ("B", "")], [("A", ""), ("A", "")]];
    let identities = identities[random.next_below(if is_address_shared { 2 } else { 3 })];
    let mut cameras = [0, 1].map(|index| {
        let address = Ipv4Addr::new(127, 0, 0, if is_address_shared { 1 } else { 1 + index as u8 });
        let (model, serial) = identities[index];
        SimulatedCamera::generate(&mut random, index, address.into(), model, serial)
    });
    let mut server = Server::start(edge, root, START_MS, Arc::default());
    let mut acknowledged = Vec::new();
    while !cameras.iter().all(SimulatedCamera::is_done) {
        let index = random.next_below(2);
        let camera = &mut cameras[index];
        if !camera.is_done() {
            server.trace.push(format!("camera {index} at {}", camera.address));
            camera.step(&mut random, &mut server, &mut acknowledged);
        }
        if random.next_bool(5) {
            cameras.iter_mut().for_each(|camera| camera.connection = None);
            server.restart();
        }
        // Nothing tells a camera at a shared address from the other until its first photo, so that comes within the hold.
        let is_unknown = |camera: &SimulatedCamera| camera.has_sent_file && !camera.has_sent_photo;
        if random.next_bool(20) && !(is_address_shared && cameras.iter().any(is_unknown)) {
            server.advance_clock([3000, 30_000, 600_000][random.next_below(3)]);
        }
    }
    server.advance_clock(UNKNOWN_CAMERA_HOLD_DURATION_MS);
    let totals =
        check_directory(&server, &acknowledged).with_context(|| format!("seed {seed}: {}", server.trace.join("; ")))?;
    Ok((is_address_shared, totals))
}

fn check_directory(server: &Server, acknowledged: &[CameraFile]) -> Result<Totals> {
    let files = server.read_files();
    for file in acknowledged {
        let is_stored = |(path, bytes): (&PathBuf, &Vec<u8>)| *bytes == file.bytes && !is_temporary(path);
        let copy_count = files.iter().filter(|&entry| is_stored(entry)).count();
        ensure!(copy_count >= 1, "{} of camera {} is lost", file.name, file.shot.0);
        ensure!(copy_count == 1 || file.name.ends_with("WAV"), "{} is stored twice", file.name);
    }
    let find_shot = |path: &Path| acknowledged.iter().find(|file| file.bytes == files[path]).map(|file| file.shot);
    let plan = card::plan(Listing::of(std::slice::from_ref(&server.root)), &Pairing::default());
    let mut paired_shots = Vec::new();
    for job in &plan.jobs {
        for (memo, shot) in job.memos.iter().flat_map(|memo| job.shots.iter().map(move |shot| (memo, shot))) {
            let owners = acknowledged.iter().filter(|file| file.bytes.starts_with(&files[memo]));
            let is_right = owners.into_iter().any(|file| Some(file.shot) == find_shot(shot.path()));
            ensure!(is_right, "{} is paired with {}", memo.display(), shot.path().display());
            paired_shots.extend(find_shot(memo));
        }
    }
    let mut totals = Totals::default();
    for shot in [(0, 1), (0, 2), (1, 1), (1, 2)] {
        let has_file = |extension| acknowledged.iter().any(|file| file.shot == shot && file.name.ends_with(extension));
        totals.pairable_count += usize::from(has_file("JPG") && has_file("WAV"));
        totals.paired_count += usize::from(paired_shots.contains(&shot));
    }
    Ok(totals)
}

/// Each file is synced, which takes most of the time unless the directory is in memory.
fn create_test_directory() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

#[test]
fn random_upload_histories_lose_no_file_and_pair_no_memo_with_another_shot() {
    let directory = create_test_directory();
    let edge = open_test_edge(directory.path());
    let mut separate = Totals::default();
    let mut shared = Totals::default();
    let mut failures = Vec::new();
    for seed in 0..HISTORY_COUNT {
        let root = directory.path().join(seed.to_string());
        match run_history(&edge, &root, seed) {
            Ok((is_address_shared, history)) => {
                let totals = if is_address_shared { &mut shared } else { &mut separate };
                totals.pairable_count += history.pairable_count;
                totals.paired_count += history.paired_count;
            }
            Err(error) => failures.push(format!("{error:#}")),
        }
        fs::remove_dir_all(root).unwrap();
    }
    println!("separate addresses: {separate:?}; shared address: {shared:?}");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(100 * separate.paired_count >= 80 * separate.pairable_count, "{separate:?}");
    assert!(100 * shared.paired_count >= 45 * shared.pairable_count, "{shared:?}");
}

/// A server, a connection to it, and the directory that has to outlive them.
fn start_server() -> (Server, Connection, tempfile::TempDir) {
    let directory = create_test_directory();
    let root = directory.path().join("photos");
    let server = Server::start(&open_test_edge(directory.path()), &root, START_MS, Arc::default());
    let connection = server.uploads.connect(Ipv4Addr::LOCALHOST.into());
    (server, connection, directory)
}

#[test]
fn differing_sidecar_is_kept_with_a_message_and_a_repeated_one_is_dropped() {
    let (mut server, mut connection, _directory) = start_server();
    server.upload(&mut connection, "IMG_1.JPG", &build_photo("A", "1", 0, b"image"));
    server.upload(&mut connection, "IMG_1.xmp", b"<one star/>");
    fs::write(server.root.join("IMG_1.xmp"), "<one star, with keywords/>").unwrap();
    for sidecar in ["<one star/>", "<five stars/>", "<five stars/>"] {
        server.upload(&mut connection, "IMG_1.xmp", sidecar.as_bytes());
        server.advance_clock(HOLD_DURATION_MS);
    }
    let files = server.read_files();
    assert_eq!(files.len(), 3);
    assert_eq!(files[&server.root.join("IMG_1.xmp")], b"<one star, with keywords/>");
    assert_eq!(files[&server.root.join("IMG_1-2.xmp")], b"<five stars/>");
    assert!(matches!(&locked(&server.messages)[..], [failure] if failure.path.ends_with("IMG_1-2.xmp")));
}

#[test]
fn photo_is_dropped_if_it_was_embedded_in_since_and_kept_if_the_camera_changed_it() {
    let (mut server, mut connection, _directory) = start_server();
    let photo = build_photo("A", "1", 0, b"image");
    let add_comment = |comment: &[u8; 2]| [&photo[..2], b"\xFF\xFE\0\x04", comment, &photo[2..]].concat();
    server.upload(&mut connection, "IMG_1.JPG", &photo);
    fs::write(server.root.join("IMG_1.JPG"), add_comment(b"kw")).unwrap();
    server.upload(&mut connection, "IMG_1.JPG", &photo);
    assert_eq!(server.read_files().len(), 1);
    server.upload(&mut connection, "IMG_1.JPG", &add_comment(b"5*"));
    assert_eq!(server.read_files()[&server.root.join("IMG_1-2.JPG")], add_comment(b"5*"));
}

#[test]
fn held_memo_waits_for_a_slow_photo_of_its_own_connection() {
    let (mut server, mut first, _directory) = start_server();
    let mut second = server.uploads.connect(Ipv4Addr::LOCALHOST.into());
    server.upload(&mut first, "IMG_1.JPG", &build_photo("A", "1", 0, b"first"));
    server.upload(&mut second, "IMG_1.WAV", &build_memo(&mut Random::from_seed(0)));
    let transfer_guard = server.uploads.begin_transfer(&server.root.join(".in.IMG_1.JPG"));
    server.uploads.release_held_files(server.now_ms + 10 * HOLD_DURATION_MS).unwrap();
    drop(transfer_guard);
    server.upload(&mut second, "IMG_1.JPG", &build_photo("A", "2", 1, b"second"));
    server.advance_clock(HOLD_DURATION_MS);
    assert!(server.root.join("IMG_1-2.WAV").exists() && !server.root.join("IMG_1.WAV").exists());
}

#[test]
fn file_placed_by_name_joins_the_only_photo_of_its_name() {
    let (server, _, _directory) = start_server();
    for (name, content) in [("PHONE_1.jpg", "photo"), ("PHONE_1.webm", "memo"), ("PHONE_1.mov", "video")] {
        let target = server.root.join(name);
        let incoming = Incoming::copy(&target, content.as_bytes(), SystemTime::now()).unwrap();
        assert_eq!(intake::store_by_name(server.edge.store().unwrap(), &incoming.0, &target).unwrap(), target);
    }
}
