use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

/// What one call of saytag printed.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub output: String,
    pub messages: String,
}

impl From<Output> for Run {
    fn from(done: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: done.status.code(), output: text(done.stdout), messages: text(done.stderr) }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        assert_eq!(self.status, Some(1), "{self:?}");
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.messages.contains(text), "no {text:?} in {:?}", self.messages);
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The photos that were reported, in order.
    pub fn photos(&self) -> Vec<String> {
        self.lines().iter().map(|line| line["photo"].as_str().unwrap().trim_start_matches("./").to_owned()).collect()
    }

    #[track_caller]
    pub fn line(&self, photo: &str) -> Value {
        let line = self.lines().into_iter().find(|line| Path::new(line["photo"].as_str().unwrap()).ends_with(photo));
        line.unwrap_or_else(|| panic!("no line for {photo} in {self:?}"))
    }

    #[track_caller]
    pub fn tags(&self, photo: &str) -> Vec<String> {
        let line = self.line(photo);
        serde_json::from_value(line["tags"].clone()).unwrap_or_else(|_| panic!("no tags in {line}"))
    }
}
