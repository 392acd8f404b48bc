//! `saytag model`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use saytag::model::Model;

use super::print_line;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Download a speech model unless it is here, check it, and print its file
    Fetch {
        /// A size such as small.en, or a Hugging Face repository
        #[arg(value_name = "NAME", default_value = "base.en", value_parser = Model::parse)]
        model: Model,
    },
    /// Install a speech model with no network, and print its file
    Install {
        /// The file that `saytag model fetch` printed on another machine, or a folder with the files of the model's repository
        #[arg(value_name = "FILE|DIR")]
        source: PathBuf,
        /// The model that it is
        #[arg(long = "as", value_name = "NAME", default_value = "base.en", value_parser = Model::parse)]
        model: Model,
    },
}

pub fn run(action: Action) -> Result<()> {
    let file = match action {
        Action::Fetch { model } => model.load(false).and_then(|_| model.path())?,
        Action::Install { source, model } => model.install(&source).with_context(|| source.display().to_string())?,
    };
    Ok(print_line(file.display())?)
}
