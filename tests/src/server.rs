use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use saytag_net::client::{self, Channel};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::{Card, Run, program};

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

pub fn connect(url: &str, token: &str) -> Channel {
    block_on(async { client::connect(url, token, token.rsplit('_').next(), None).unwrap() })
}

/// An address on loopback that no other test has, so that a port is still free after a restart.
pub fn own_host() -> String {
    static NEXT: AtomicU8 = AtomicU8::new(2);
    let [low, high, ..] = std::process::id().to_le_bytes();
    format!("127.{high}.{low}.{}", NEXT.fetch_add(1, Relaxed))
}

pub fn signal(process: &Child, name: &str) {
    Run::of(Command::new("sh").args(["-c", &format!("kill -{name} {}", process.id())])).succeeded();
}

/// A `saytag-cloud` with a home of its own.
pub struct Server {
    folder: TempDir,
    options: String,
    pub process: Option<Child>,
    pub url: String,
}

impl Default for Server {
    fn default() -> Self {
        Self::with("")
    }
}

impl Server {
    pub fn with(options: &str) -> Self {
        let mut server = Self::stopped(options);
        server.start();
        server
    }

    pub fn stopped(options: &str) -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            options: options.into(),
            process: None,
            url: format!("http://{}:0", own_host()),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn address(&self) -> &str {
        self.url.rsplit('/').next().unwrap()
    }

    /// On the port that it had before.
    pub fn start(&mut self) {
        let listen =
            if self.options.contains("--listen") { String::new() } else { format!("--listen {}", self.address()) };
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut process = self.command(&format!("serve {listen} {}", self.options)).stderr(log).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next();
        self.process = Some(process);
        self.url = url.unwrap_or_else(|| panic!("{}", self.log())).unwrap();
    }

    /// With `TERM` or `KILL`. Returns the exit status.
    pub fn stop(&mut self, how: &str) -> Option<i32> {
        let mut process = self.process.take()?;
        signal(&process, how);
        process.wait().unwrap().code()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(program("saytag-cloud"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.path(""))
            .env("SAYTAG_CLOUD_HOME", self.path("home"));
        command.env_remove("SAYTAG_CLOUD_DATABASE").stdin(Stdio::null()).stdout(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// The token of a new user: `NAME`, or `NAME --team TEAM`.
    pub fn user(&self, arguments: &str) -> String {
        self.run(&format!("user add {arguments}")).succeeded().output.trim_end().to_owned()
    }

    /// Each list of tags so many times.
    pub fn import(&self, photos: &[(&str, usize)]) {
        let line = |&(tags, times): &(&str, usize)| {
            format!("{{\"tags\":{:?}}}\n", tags.split(',').collect::<Vec<_>>()).repeat(times)
        };
        fs::write(self.path("corpus.jsonl"), photos.iter().map(line).collect::<String>()).unwrap();
        self.run("import tags corpus.jsonl").succeeded();
    }

    pub fn login(&self, card: &Card, token: &str) -> Run {
        Run::of(card.command(&format!("login {}", self.url)).env("SAYTAG_TOKEN", token))
    }

    /// A new device that is signed in.
    pub fn device(&self, token: &str) -> Card {
        let card = Card::default();
        self.login(&card, token).succeeded();
        card
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.iter_mut().for_each(|process| _ = process.kill().and_then(|()| process.wait()));
    }
}
