use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use tempfile::TempDir;

use crate::{Background, Run, eventually, ffmpeg, program, project};

/// A memo of the example card, and what it says.
#[derive(Clone, Copy)]
pub struct Memo(pub &'static str, pub [&'static str; 3]);

pub const BEACH: Memo = Memo("example/IMG_0001.WAV", ["beach", "sunset", "ocean"]);
pub const GARDEN: Memo = Memo("example/IMG_0002.WAV", ["garden", "flower", "butterfly"]);
pub const SNOW: Memo = Memo("example/IMG_0003.WAV", ["mountain", "snow", "winter"]);

/// The capture time of the example's first photo.
pub const TAKEN: &str = "2026:06:01 10:00:00";

pub struct Card(TempDir);

impl Default for Card {
    fn default() -> Self {
        let card = Self(TempDir::new().unwrap());
        fs::create_dir(card.path("")).unwrap();
        card
    }
}

impl Card {
    /// A card with `IMG_1.JPG` and its memo, [`BEACH`].
    pub fn with_one_shot() -> Self {
        let card = Self::default();
        card.shot("IMG_1", TAKEN, BEACH);
        card
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("card").join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn copy(&self, name: &str, from: impl AsRef<Path>) {
        self.write(name, fs::read(project("").join(from)).unwrap());
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// A JPEG with this capture time, in Exif's spelling.
    pub fn photo(&self, name: &str, taken: &str) {
        let mut bytes = fs::read(project("example/IMG_0001.JPG")).unwrap();
        let at = bytes.windows(TAKEN.len()).position(|window| window == TAKEN.as_bytes()).unwrap();
        bytes[at..at + TAKEN.len()].copy_from_slice(taken.as_bytes());
        self.write(name, bytes);
    }

    pub fn shot(&self, stem: &str, taken: &str, memo: Memo) {
        self.photo(&format!("{stem}.JPG"), taken);
        self.copy(&format!("{stem}.WAV"), memo.0);
    }

    /// A photo, and a memo of the same name that FFmpeg makes with these arguments.
    pub fn converted(&self, memo: &str, arguments: &str) {
        self.photo(Path::new(memo).with_extension("JPG").to_str().unwrap(), TAKEN);
        ffmpeg(arguments, &self.path(memo));
    }

    /// A photo, and a memo in which a name has two likely spellings.
    pub fn hard_memo(&self, memo: &str) {
        self.converted(memo, "-i tests/fixtures/game.opus");
    }

    /// Every file of the card, with its content and date.
    pub fn snapshot(&self) -> BTreeMap<String, (Vec<u8>, SystemTime)> {
        let entry = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().unwrap();
            (name.clone(), (self.read(&name), entry.metadata().unwrap().modified().unwrap()))
        };
        self.path("").read_dir().unwrap().map(Result::unwrap).map(entry).collect()
    }

    pub fn sidecars(&self) -> Vec<String> {
        self.snapshot().into_keys().filter(|name| name.to_lowercase().ends_with(".xmp")).collect()
    }

    /// saytag with these arguments, in the card's folder, after a shell has run `before`.
    pub fn command_after(&self, before: &str, arguments: &str) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("{before} \"$0\" {arguments}")).arg(program("saytag"));
        command.current_dir(self.path("")).env("SAYTAG_HOME", self.home()).env("TZ", "UTC");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.command_after("exec", arguments)
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Each learned tag, and its count.
    pub fn profile(&self) -> Vec<String> {
        let lines = self.run("profile --json").succeeded().lines();
        lines.iter().map(|line| format!("{} {}", line["tag"].as_str().unwrap(), line["count"])).collect()
    }

    /// Learns one shot for each of these lists of tags.
    pub fn learn<'a>(&self, shots: impl IntoIterator<Item = &'a str>) {
        let line = |tags: &str| serde_json::json!({ "tags": tags.split(',').collect::<Vec<_>>() }).to_string() + "\n";
        self.write("corpus.jsonl", shots.into_iter().map(line).collect::<String>());
        self.run("learn corpus.jsonl").succeeded();
    }

    pub fn sync(&self) -> serde_json::Value {
        self.run("sync --json").succeeded().lines().pop().unwrap()
    }

    pub fn status(&self) -> serde_json::Value {
        self.run("status --json").succeeded().lines().remove(0)
    }

    /// Runs a command that does not end by itself, and waits until it has said `ready`.
    pub fn start(&self, arguments: &str, ready: &str) -> Background {
        Background::start(self.command(arguments), ready)
    }

    /// `saytag watch --json` on the card.
    pub fn watch(&self, options: &str) -> Background {
        self.start(&format!("watch --json --threads 1 {options} ."), "Watching")
    }

    #[track_caller]
    pub fn await_keywords(&self, sidecar: &str, memo: Memo) {
        let has_all = |text: String| memo.1.iter().all(|tag| text.contains(&format!(">{tag}<")));
        eventually(&format!("{sidecar} got {:?}", memo.1), || {
            fs::read_to_string(self.path(sidecar)).is_ok_and(has_all)
        });
    }

    pub fn restore_home(&self, archive: &str) {
        fs::create_dir(self.home()).unwrap();
        assert!(
            Command::new("tar")
                .arg("-xzf")
                .arg(project(archive))
                .arg("-C")
                .arg(self.home())
                .status()
                .unwrap()
                .success()
        );
    }

    /// `saytag tag --json` on the whole card, which has to succeed. Tests run side by side, so
    /// each keeps to one thread.
    pub fn tag(&self, options: &str) -> Run {
        self.run(&format!("tag --json --threads 1 {options} .")).succeeded()
    }
}
