//! A virtual X display and a temporary home directory for one desktop application.

use std::path::Path;
use std::process::{Command, Stdio};

use saytag_tests::Background;
use tempfile::TempDir;

pub struct Display {
    server: Background,
    home_directory: TempDir,
}

impl Display {
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        // Without -noreset, the server drops new connections each time that its last client exits.
        command.args(["-displayfd", "1", "-noreset", "-nolisten", "tcp", "-nolisten", "unix"]);
        let server = Background::start(command, "");
        server.await_lines(1);
        Self { server, home_directory: TempDir::new().unwrap() }
    }

    pub fn get_home_directory(&self) -> &Path {
        self.home_directory.path()
    }

    /// A command that runs on this display, with no access to the user's configuration or to D-Bus.
    pub fn create_command(&self, program: &str) -> Command {
        let display_number = self.server.so_far().output;
        let mut command = Command::new(program);
        command.env_clear().stdin(Stdio::null()).current_dir(self.get_home_directory());
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("DISPLAY", format!(":{}", display_number.trim()));
        command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
        command.env("DBUS_SYSTEM_BUS_ADDRESS", "disabled:");
        command.env("LANG", "C.UTF-8");
        // saytag runs in UTC, so this exposes a local time that is compared with a UTC time.
        command.env("TZ", "JST-9");
        for variable in ["HOME", "TMPDIR", "XDG_RUNTIME_DIR"] {
            command.env(variable, self.get_home_directory());
        }
        command
    }
}
