//! Several FTP clients at once, with equal file names.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use crate::ftp::Camera;
use crate::*;

/// A control connection that stays open between commands.
struct Session(BufReader<TcpStream>);

impl Session {
    fn connect(daemon: &Background) -> Self {
        let stream = TcpStream::connect(daemon.told("FTP: ")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(BufReader::new(stream))
    }

    fn log_in(daemon: &Background) -> Self {
        let mut session = Self::connect(daemon);
        session.read_reply();
        session.send_command("USER saytag", "331");
        session.send_command(&format!("PASS {}", daemon.told("password ")), "230");
        session
    }

    fn read_reply(&mut self) -> String {
        let mut reply = String::new();
        self.0.read_line(&mut reply).unwrap();
        reply
    }

    fn exchange(&mut self, command: &str) -> String {
        self.0.get_mut().write_all(format!("{command}\r\n").as_bytes()).unwrap();
        self.read_reply()
    }

    #[track_caller]
    fn send_command(&mut self, command: &str, expected_code: &str) -> String {
        let reply = self.exchange(command);
        assert!(reply.starts_with(expected_code), "{command}: {reply}");
        reply
    }

    fn upload(&mut self, name: &str, bytes: &[u8]) {
        let port = self.send_command("EPSV", "229").split('|').nth(3).unwrap().parse().unwrap();
        let mut data = TcpStream::connect((self.0.get_ref().peer_addr().unwrap().ip(), port)).unwrap();
        self.send_command(&format!("STOR {name}"), "150");
        data.write_all(bytes).unwrap();
        drop(data);
        assert!(self.read_reply().starts_with("226"));
    }

    fn try_rename(&mut self, from: &str, to: &str) -> bool {
        self.exchange(&format!("RNFR {from}")).starts_with("350")
            && self.exchange(&format!("RNTO {to}")).starts_with("250")
    }
}

/// The files of two cameras: each has `IMG_0001.JPG` and its memo.
fn create_camera_files() -> [Card; 2] {
    [(1, BEACH), (2, GARDEN)].map(|(number, memo)| {
        let files = Card::default();
        files.shot("IMG_0001", &time(number), memo);
        files
    })
}

#[test]
fn two_cameras_with_one_temporary_name_keep_their_photos_and_memos() {
    let card = Card::default();
    let daemon = card.watch("--ftp 0");
    let mut cameras = create_camera_files().map(|files| (files, Session::log_in(&daemon)));
    for name in ["IMG_0001.JPG", "IMG_0001.WAV"] {
        let temporary_name = format!("{name}.tmp");
        for (files, session) in &mut cameras {
            session.upload(&temporary_name, &files.read(name));
        }
        for (files, session) in &mut cameras {
            session.send_command(&format!("SIZE {temporary_name}"), &format!("213 {}", files.read(name).len()));
            assert!(session.try_rename(&temporary_name, name));
        }
    }
    for ((files, _), stem, memo) in [(&cameras[0], "IMG_0001", BEACH), (&cameras[1], "IMG_0001-2", GARDEN)] {
        assert_eq!(card.read(&format!("{stem}.JPG")), files.read("IMG_0001.JPG"));
        card.await_keywords(&format!("{stem}.xmp"), memo);
    }
}

#[test]
fn client_cannot_delete_rename_or_replace_another_clients_temporary_file() {
    let card = Card::default();
    card.write("download.part", "the user's");
    let daemon = card.watch("--ftp 0");
    let mut owner = Session::log_in(&daemon);
    let mut other = Session::log_in(&daemon);
    owner.upload("clip.mov.part", b"the owner's");
    for name in ["clip.mov.part", "download.part"] {
        other.send_command(&format!("DELE {name}"), "550");
        assert!(!other.try_rename(name, name.trim_end_matches(".part")));
        other.upload(name, b"the other's");
        other.send_command(&format!("DELE {name}"), "2");
    }
    assert!(owner.try_rename("clip.mov.part", "clip.mov"));
    assert_eq!(card.read("clip.mov"), b"the owner's");
    assert_eq!(card.read("download.part"), b"the user's");
    assert_eq!(card.snapshot().len(), 2);
}

/// Uploads each step's file on a new connection. A step is a camera's index and an extension, `spare` for a second
/// memo of camera 0, or `restart`. Returns the directory and the daemon once every memo has its name.
fn run_uploads(addresses: [&str; 2], steps: &str) -> (Card, Background) {
    let card = Card::default();
    let camera_files = create_camera_files();
    let mut daemon = card.watch("--ftp 0");
    for step in steps.split(' ') {
        let camera = Camera::of(&daemon);
        let (index, extension) = match step.split_once('.') {
            Some((index, extension)) => (index.parse().unwrap(), extension),
            None if step == "spare" => {
                camera_files[0].copy("IMG_0001.WAV", SNOW.0);
                (0, "WAV")
            }
            None => {
                daemon.stop("KILL");
                daemon = card.watch("--ftp 0");
                continue;
            }
        };
        let path = camera_files[index].path(&format!("IMG_0001.{extension}"));
        camera.send(&format!("--interface {}", addresses[index]), path.to_str().unwrap());
    }
    let is_held = |entry: std::io::Result<std::fs::DirEntry>| name(&entry.unwrap().path()).contains(".WAV.");
    eventually("no memo was held", || !card.path("").read_dir().unwrap().any(is_held));
    (card, daemon)
}

/// The memo that is stored beside each camera's photo.
fn find_memos(card: &Card) -> [Option<Vec<u8>>; 2] {
    create_camera_files().map(|files| {
        let stems = ["IMG_0001", "IMG_0001-2", "IMG_0001-3", "IMG_0001-4"];
        let read = |stem, extension| std::fs::read(card.path(&format!("{stem}.{extension}"))).ok();
        let stem = stems.into_iter().find(|stem| read(*stem, "JPG") == Some(files.read("IMG_0001.JPG")));
        read(stem.expect("the photo is stored"), "WAV")
    })
}

fn read_memo(memo: Memo) -> Option<Vec<u8>> {
    std::fs::read(project(memo.0)).ok()
}

const TWO_ADDRESSES: [&str; 2] = ["127.0.0.1", "127.0.0.2"];

#[test]
fn memos_that_come_first_join_the_photos_of_their_own_cameras() {
    let (card, _daemon) = run_uploads(TWO_ADDRESSES, "0.WAV 1.WAV 0.JPG 1.JPG");
    assert!(find_memos(&card) == [read_memo(BEACH), read_memo(GARDEN)]);
}

#[test]
fn memo_after_a_restart_joins_the_photo_of_its_own_camera() {
    let (card, _daemon) = run_uploads(TWO_ADDRESSES, "0.JPG 1.JPG restart 0.WAV restart");
    assert!(find_memos(&card) == [read_memo(BEACH), None]);
}

#[test]
fn spare_memo_is_kept_and_does_not_join_the_other_cameras_photo() {
    let (card, daemon) = run_uploads(TWO_ADDRESSES, "0.JPG 0.WAV spare 1.JPG");
    let [own_memo, other_memo] = find_memos(&card);
    assert!(other_memo.is_none() && own_memo != read_memo(SNOW));
    daemon.await_message("is kept here without a photo");
    let contents: Vec<_> =
        card.path("").read_dir().unwrap().map(|entry| std::fs::read(entry.unwrap().path()).ok()).collect();
    assert!(contents.contains(&read_memo(SNOW)) && contents.contains(&read_memo(BEACH)));
}

#[test]
fn memo_from_a_shared_address_joins_no_photo_and_is_reported() {
    let (card, daemon) = run_uploads(["127.0.0.1"; 2], "0.JPG 1.JPG 0.WAV");
    assert!(find_memos(&card) == [None, None]);
    daemon.await_message("IMG_0001-3.WAV: IMG_0001.WAV is kept here without a photo");
}

#[test]
fn held_memo_gets_its_name_when_the_daemon_stops() {
    let (card, daemon) = run_uploads(TWO_ADDRESSES, "0.JPG");
    Session::log_in(&daemon).upload("IMG_0001.WAV", &read_memo(BEACH).unwrap());
    daemon.stop("TERM").succeeded();
    assert!(Some(card.read("IMG_0001.WAV")) == read_memo(BEACH));
}

#[test]
fn wrong_password_and_failed_tls_handshake_are_logged() {
    let card = Card::default();
    let daemon = card.watch("--ftp 0");
    let mut session = Session::connect(&daemon);
    session.read_reply();
    session.send_command("USER saytag", "331");
    session.send_command("PASS mistyped", "530");
    daemon.await_message("FTP client 127.0.0.1: login failed");
    session.send_command("AUTH TLS", "234");
    session.0.get_mut().write_all(b"USER saytag\r\n").unwrap();
    daemon.await_message("FTP client 127.0.0.1: TLS failed");
    assert!(!daemon.so_far().messages.contains("mistyped"));
}

#[test]
fn server_without_file_descriptors_reports_it_once_and_recovers() {
    let card = Card::default();
    let daemon = card.watch("--ftp 0 --offline");
    let pid = daemon.process.id().to_string();
    let set_limit =
        |count| Run::of(Command::new("prlimit").args(["--pid", &pid, &format!("--nofile={count}:")])).succeeded();
    set_limit(3);
    let mut session = Session::connect(&daemon);
    daemon.await_message("FTP: cannot accept connections");
    set_limit(1024);
    assert!(session.read_reply().starts_with("220"));
    assert_eq!(daemon.so_far().messages.matches("cannot accept connections").count(), 1);
}

#[test]
fn phone_upload_with_a_taken_name_is_kept_unless_it_is_a_repeat() {
    let card = Card::default();
    let daemon = card.watch("--phone 0");
    let phones = create_camera_files();
    for files in [&phones[0], &phones[1], &phones[0]] {
        let url = format!("{}files/PHONE_1.jpg", daemon.told("Phone: "));
        Run::of(Command::new("curl").args(["-skf", "--noproxy", "*", &url, "-T"]).arg(files.path("IMG_0001.JPG")))
            .succeeded();
    }
    assert_eq!(card.path("phone").read_dir().unwrap().count(), 2);
    assert_eq!(card.read("phone/PHONE_1-2.jpg"), phones[1].read("IMG_0001.JPG"));
}

#[test]
fn memo_with_its_own_prefix_reaches_only_its_cameras_photo() {
    let card = Card::default();
    let daemon = card.watch("--ftp 0");
    let [first, second] = create_camera_files();
    Camera::of(&daemon).send("", first.path("IMG_0001.JPG").to_str().unwrap());
    let mut session = Session::log_in(&daemon);
    session.upload("SND_0001.WAV", &second.read("IMG_0001.WAV"));
    // Longer than a memo of a known camera is held.
    std::thread::sleep(Duration::from_secs(4));
    session.upload("IMG_0001.JPG", &second.read("IMG_0001.JPG"));
    card.await_keywords("IMG_0001-2.xmp", GARDEN);
    assert_eq!(card.sidecars(), ["IMG_0001-2.xmp"]);
}
