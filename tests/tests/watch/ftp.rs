use std::process::Command;

use crate::*;

pub struct Camera {
    files: Card,
    login: String,
    address: String,
}

impl Camera {
    pub fn of(daemon: &Background) -> Self {
        Self {
            files: Card::default(),
            login: format!("saytag:{}", daemon.told("password ")),
            address: daemon.told("FTP: "),
        }
    }

    fn curl(&self, arguments: &str, path: &str) -> Run {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--fail-early", "--noproxy", "*", "--path-as-is", "-u", &self.login])
            .args(arguments.split_whitespace());
        Run::of(curl.arg(format!("ftp://{}/{path}", self.address)).current_dir(self.files.path("")))
    }

    pub fn send(&self, options: &str, files: &str) {
        self.curl(&format!("{options} -T {{{files}}}"), "").succeeded();
    }
}

fn listed(card: &Card) -> String {
    card.snapshot().into_keys().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_taken_name_is_changed_with_its_memos_and_what_is_there_already_is_dropped() {
    let card = Card::default();
    let daemon = card.watch("--ftp 0 --embed");
    let camera = Camera::of(&daemon);
    camera.files.photo("IMG_1.JPG", &time(1));
    camera.send("", "IMG_1.JPG");
    // The first has no memo, so only the order tells whose the next is.
    camera.files.shot("IMG_1", &time(2), GARDEN);
    camera.send(
        &format!("--ssl-reqd --no-sessionid --cacert {}", card.home().join("certificate.pem").display()),
        "IMG_1.JPG,IMG_1.WAV",
    );
    card.await_keywords("IMG_1-2.xmp", GARDEN);
    daemon.await_lines(1);
    camera.send("--ftp-port -", "IMG_1.JPG,IMG_1.WAV");

    // A third shot, whose first upload breaks off.
    camera.files.shot("IMG_1", &time(3), SNOW);
    let whole = camera.files.read("IMG_1.JPG");
    for length in [whole.len() - 100, whole.len()] {
        camera.files.write("IMG_1.JPG", &whole[..length]);
        camera.send("", "IMG_1.JPG");
    }
    camera.send("", "IMG_1.WAV");
    card.await_keywords("IMG_1-3.xmp", SNOW);
    daemon.stop("TERM").succeeded();
    assert_eq!(listed(&card), "IMG_1-2.JPG IMG_1-2.WAV IMG_1-2.xmp IMG_1-3.JPG IMG_1-3.WAV IMG_1-3.xmp IMG_1.JPG");
}

#[test]
fn lftp_mirrors_a_card_by_ftps_under_temporary_names() {
    let card = Card::default();
    let daemon = card.watch("--ftp 0");
    let camera = Camera::of(&daemon);
    camera.files.shot("DCIM/100/IMG_1", TAKEN, BEACH);
    let script = format!(
        "set ftp:ssl-force yes; set ftp:ssl-protect-data yes; set ssl:ca-file {}; set xfer:use-temp-file yes; set net:max-retries 1;
         open -u {} ftp://{}; mirror -R --no-perms DCIM",
        card.home().join("certificate.pem").display(),
        camera.login.replace(':', ","),
        camera.address
    );
    Run::of(
        Command::new("lftp").args(["--norc", "-c", &script]).env_remove("ftp_proxy").current_dir(camera.files.path("")),
    )
    .succeeded();
    card.await_keywords("DCIM/100/IMG_1.xmp", BEACH);
    assert_eq!(card.path("DCIM/100").read_dir().unwrap().count(), 3);
}

#[test]
fn a_client_needs_the_password_stays_in_the_folder_and_only_adds_to_it() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.write("notes.txt", "mine");
    let daemon = card.watch("--ftp 0");
    std::os::unix::fs::symlink(card.home(), card.path("link")).unwrap();
    let camera = Camera::of(&daemon);
    camera.files.write("notes.txt", "theirs");
    for (arguments, path) in [
        ("", "IMG_1.JPG"),
        ("", "../home/ftp-password"),
        ("-l", "link/"),
        ("--ftp-method nocwd -T notes.txt", "../notes.txt"),
        ("--ftp-method nocwd -T notes.txt", "link/notes.txt"),
        ("--append -T notes.txt", "IMG_1.JPG"),
        ("-u saytag:wrong -T notes.txt", "other.txt"),
    ] {
        assert_ne!(camera.curl(arguments, path).status, Some(0), "{arguments} {path}");
    }
    let url = format!("ftp://{}/", camera.address);
    assert_ne!(
        Run::of(Command::new("curl").args(["-s", "--noproxy", "*", "-u", &camera.login, "-Q", "DELE IMG_1.JPG", &url]))
            .status,
        Some(0)
    );
    camera.send("", "notes.txt");
    card.remove("link");
    assert_eq!((listed(&card), card.read("notes.txt")), ("IMG_1.JPG notes-2.txt notes.txt".into(), b"mine".into()));
    assert!(!card.home().join("notes.txt").exists() && !card.path("../notes.txt").exists());
}

#[test]
fn a_memo_never_joins_another_cameras_photo_of_its_name() {
    let card = Card::default();
    let daemon = card.watch("--ftp 0");
    let camera = Camera::of(&daemon);
    camera.files.photo("IMG_1.JPG", &time(1));
    camera.send("", "IMG_1.JPG");
    camera.files.shot("IMG_1", &time(2), GARDEN);
    camera.send("--interface 127.0.0.2", "IMG_1.WAV,IMG_1.JPG");
    card.await_keywords("IMG_1-2.xmp", GARDEN);
    assert_eq!(card.sidecars(), ["IMG_1-2.xmp"]);
}
