//! What the commands of both programs print.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

/// How long a program that has been told to stop waits for a reader of its output.
pub const BLOCKED_OUTPUT_TIMEOUT: Duration = Duration::from_secs(3);

/// Unlike `println!`, this does not panic when the pipe is closed.
pub fn print_line(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// For what others wrote, which must not steer the terminal.
pub fn print_text(text: &str) -> io::Result<()> {
    print_line(text.replace(char::is_control, " "))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn exit_code(program: &str, outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        // `saytag profile | head` needs no message.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            eprintln!("{program}: {error:#}");
        }
        ExitCode::FAILURE
    })
}

/// Failures that do not stop a command, but set its exit status.
pub struct Failures {
    program: &'static str,
    count: usize,
}

impl Failures {
    /// A file of the wrong kind would otherwise fill the screen.
    const MOST_SHOWN: usize = 100;

    pub fn of(program: &'static str) -> Self {
        Self { program, count: 0 }
    }

    pub fn report(&mut self, message: &str) {
        self.count += 1;
        if self.count <= Self::MOST_SHOWN {
            eprintln!("{}: {message}", self.program);
        }
    }

    pub fn exit_code(self) -> ExitCode {
        if self.count > Self::MOST_SHOWN {
            eprintln!("{}: and {} more", self.program, self.count - Self::MOST_SHOWN);
        }
        if self.count == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
