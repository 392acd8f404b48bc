use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::Run;

const NOBODY: u32 = 65534;

/// A real PostgreSQL server, on a socket in a folder of its own.
pub struct Postgres(TempDir);

impl Default for Postgres {
    fn default() -> Self {
        let database = Self(TempDir::new().unwrap());
        std::fs::set_permissions(database.0.path(), PermissionsExt::from_mode(0o777)).unwrap();
        database.run("initdb", &["--no-sync", "--auth=trust", "--username=saytag", "--encoding=UTF8"]).succeeded();
        database.control("start");
        database
    }
}

impl Postgres {
    pub fn url(&self) -> String {
        format!("postgres://saytag@/postgres?host={}", self.0.path().display())
    }

    /// `start`, or `stop` or `restart` as in a crash.
    pub fn control(&self, action: &str) {
        let options = format!("-c listen_addresses= -k {}", self.0.path().display());
        self.run("pg_ctl", &[action, "--mode=immediate", "--log=log", "-o", &options]).succeeded();
    }

    pub fn sql(&self, query: &str) -> String {
        self.run("psql", &["-Atc", query, &self.url()]).succeeded().output
    }

    fn run(&self, tool: &str, arguments: &[&str]) -> Run {
        // Debian keeps these off the path.
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debians = versions.map(|version| version.path().join("bin").join(tool)).filter(|path| path.exists()).max();
        let mut command = Command::new(debians.unwrap_or_else(|| PathBuf::from(tool)));
        if self.0.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        Run::of(command.args(arguments).current_dir(self.0.path()).env("PGDATA", self.0.path().join("data")))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }
}
