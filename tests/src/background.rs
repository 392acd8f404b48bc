use std::fs::{self, File};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Run, eventually, signal};

/// A command that runs beside the test.
pub struct Background {
    pub process: Child,
    logs: TempDir,
}

impl Background {
    pub fn start(command: Command, ready: &str) -> Self {
        Self::spawn(command, None, ready)
    }

    /// Its standard output goes to `output`, and is not recorded.
    pub fn start_with_output(command: Command, output: Stdio, ready: &str) -> Self {
        Self::spawn(command, Some(output), ready)
    }

    fn spawn(mut command: Command, output: Option<Stdio>, ready: &str) -> Self {
        let logs = TempDir::new().unwrap();
        let [output_log, messages] = ["output", "messages"].map(|name| File::create(logs.path().join(name)).unwrap());
        let process = command.stdout(output.unwrap_or(output_log.into())).stderr(messages).spawn().unwrap();
        let mut started = Self { process, logs };
        eventually("it was ready", || {
            started.so_far().messages.contains(ready) || started.process.try_wait().unwrap().is_some()
        });
        started.so_far().says(ready);
        started
    }

    /// Its whole lines.
    pub fn so_far(&self) -> Run {
        let [output, messages] =
            ["output", "messages"].map(|name| fs::read_to_string(self.logs.path().join(name)).unwrap());
        Run { status: None, output: output[..output.rfind('\n').map_or(0, |end| end + 1)].to_owned(), messages }
    }

    /// The word that follows `before` in its messages.
    pub fn told(&self, before: &str) -> String {
        self.so_far().messages.split(before).nth(1).unwrap().split([',', '\n']).next().unwrap().to_owned()
    }

    #[track_caller]
    pub fn await_message(&self, text: &str) {
        eventually(&format!("it said {text:?}"), || self.so_far().messages.contains(text));
    }

    #[track_caller]
    pub fn await_lines(&self, count: usize) -> Vec<Value> {
        eventually(&format!("it printed {count} lines"), || self.so_far().output.lines().count() >= count);
        self.so_far().lines()
    }

    /// With `TERM` or `KILL`.
    pub fn stop(mut self, how: &str) -> Run {
        signal(&self.process, how);
        eventually(&format!("it exited on SIG{how}"), || self.process.try_wait().unwrap().is_some());
        Run { status: self.process.wait().unwrap().code(), ..self.so_far() }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
        if std::thread::panicking() {
            eprintln!("{:?}", self.so_far());
        }
    }
}
