//! Shell completions and man pages, made from a program's own description of its command line.

use std::path::PathBuf;

use anyhow::Result;
use clap_complete::Shell;

use crate::console::print_line;

#[derive(clap::Subcommand)]
pub enum Generate {
    /// Print the completions for a shell
    Completions { shell: Shell },
    /// Write a man page for each command into a folder
    ManPages {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

impl Generate {
    pub fn run(self, mut program: clap::Command) -> Result<()> {
        match self {
            Self::Completions { shell } => {
                let (name, mut script) = (program.get_name().to_owned(), Vec::new());
                clap_complete::generate(shell, &mut program, &name, &mut script);
                // For bash, clap_complete spells a hyphen in the program's name in two ways, which then never match.
                let [wrong, right] = ["__subcmd__", "__"].map(|hyphen| name.replace('-', hyphen));
                Ok(print_line(String::from_utf8(script)?.replace(&wrong, &right).trim_end())?)
            }
            Self::ManPages { folder } => {
                Ok(std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(program, &folder))?)
            }
        }
    }
}
