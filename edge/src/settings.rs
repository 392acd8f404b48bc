//! The user's photo program, what they consent to, and the daemon's options: `settings.toml`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use saytag_common::triage::Position;
use saytag_files::{atomic, home, if_present};
use serde::{Deserialize, Deserializer};

use crate::folders;

const FORMAT_VERSION: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(try_from = "String")]
pub enum Program {
    Lightroom,
    PhotoMechanic,
    Darktable,
    Digikam,
    Immich,
    /// Another program, or none
    Other,
}

impl Program {
    /// It looks for `IMG_1.CR3.xmp`, not `IMG_1.xmp`.
    pub fn wants_long_name(self) -> bool {
        matches!(self, Self::Darktable | Self::Digikam)
    }

    /// It reads sidecars for RAW files only.
    pub fn needs_embedding(self) -> bool {
        matches!(self, Self::Lightroom | Self::PhotoMechanic)
    }

    /// Reading a file replaces what the program's catalog has, so the catalog is saved to the files first.
    pub fn how_to_reread(self) -> &'static str {
        match self {
            Self::Lightroom => {
                "For photos already in Lightroom Classic: first Metadata > Save Metadata to Files, then run saytag \
                 again, and only then let Lightroom read the files. Reading first replaces your ratings and edits."
            }
            Self::PhotoMechanic => "If the folder is open in Photo Mechanic: View > Rescan.",
            Self::Darktable => {
                "For photos already in darktable: first \"write sidecar files\", if it does not do so by itself, and \
                 run saytag again. Then turn on \"look for updated XMP files on startup\", and restart it."
            }
            Self::Digikam => {
                "In digiKam: turn on reading and writing of sidecar files. For photos already in it: first Album > \
                 Write Metadata to Files, then run saytag again, then Album > Reread Metadata From Files."
            }
            Self::Immich => "In Immich: Administration > Jobs > Sidecar metadata, Discover and then Sync.",
            Self::Other => {
                "For photos already in your program: first have it save their metadata to the files, then run saytag \
                 again, then have it read them."
            }
        }
    }
}

impl TryFrom<String> for Program {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        clap::ValueEnum::from_str(&name.trim().replace([' ', '_'], "-"), true)
            .map_err(|_| format!("{name} is none of lightroom, photo-mechanic, darktable, digikam, immich and other"))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Lightroom => "Lightroom",
            Self::PhotoMechanic => "Photo Mechanic",
            Self::Darktable => "darktable",
            Self::Digikam => "digiKam",
            Self::Immich => "Immich",
            Self::Other => "another program",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub(crate) version: u32,
    pub program: Option<Program>,
    /// The user's saved choice. Without one, only photos that saytag has embedded in before are changed.
    #[serde(rename = "embed")]
    pub saved_embed: Option<bool>,
    /// Whether this run embeds in every photo, by that choice or by `--embed`.
    #[serde(skip)]
    pub embed: bool,
    pub triage: bool,
    /// The name that the desk sees, in place of the machine's.
    pub device: Option<String>,
    /// For photos that have none.
    #[serde(deserialize_with = "position")]
    pub position: Option<Position>,
    pub watch: Watch,
}

/// The options of `saytag watch`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Watch {
    pub folder: Option<PathBuf>,
    pub out: Option<PathBuf>,
    pub ftp: Option<String>,
    #[serde(alias = "ftp_plain")]
    pub ftp_plain: bool,
    pub mic: bool,
    #[serde(alias = "mic_device")]
    pub mic_device: Option<String>,
    pub web: Option<String>,
    pub phone: Option<String>,
    pub api: Option<String>,
    pub burst: bool,
    pub clock_offset: Option<ClockOffset>,
    pub offline: bool,
    #[serde(alias = "send_previews")]
    pub send_previews: bool,
    #[serde(alias = "second_opinion")]
    pub second_opinion: bool,
    pub model: Option<String>,
    pub threads: Option<NonZeroUsize>,
}

/// The amount by which a camera's clock is behind the recorder's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct ClockOffset {
    pub seconds: i64,
}

impl FromStr for ClockOffset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || format!("invalid clock offset {text:?}; give a duration such as 1h, -2m30s or 1d");
        let span: jiff::Span = text.trim().parse().map_err(|_| invalid())?;
        let duration = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).map_err(|_| invalid())?;
        let seconds = i32::try_from(duration.as_secs()).map_err(|_| invalid())?;
        Ok(Self { seconds: seconds.into() })
    }
}

impl TryFrom<String> for ClockOffset {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

fn position<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Position>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Some).map_err(serde::de::Error::custom)
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: FORMAT_VERSION,
            program: None,
            saved_embed: None,
            embed: false,
            triage: false,
            device: None,
            position: None,
            watch: Watch::default(),
        }
    }
}

impl Settings {
    pub fn path() -> Result<PathBuf> {
        Ok(folders::settings()?.join("settings.toml"))
    }

    fn text(path: &Path) -> Result<String> {
        Ok(encoding_rs::UTF_8.decode(&if_present(fs::read(path))?.unwrap_or_default()).0.into_owned())
    }

    pub fn load() -> Result<Self> {
        let path = Self::path()?;
        let read = || {
            let mut settings: Self = toml::from_str(&Self::text(&path)?)?;
            ensure!(settings.version <= FORMAT_VERSION, "a newer saytag wrote it; update saytag");
            // Format 1 has `embed = false` whether or not the user chose it.
            if settings.version == 1 && settings.saved_embed == Some(false) {
                settings.saved_embed = None;
            }
            settings.embed = settings.saved_embed == Some(true);
            // No shell has seen these, and a daemon's working folder means nothing.
            for folder in [&mut settings.watch.folder, &mut settings.watch.out].into_iter().flatten() {
                let in_home =
                    folder.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
                *folder = in_home.unwrap_or_else(|| path.with_file_name("").join(&folder));
            }
            Ok(settings)
        };
        read().with_context(|| path.display().to_string())
    }

    pub fn set_embed(&mut self, embed: bool) {
        self.saved_embed = Some(embed);
        self.embed = embed;
    }

    /// Saves what commands can change. The rest of the file stays as the user wrote it.
    pub fn save(&self) -> Result<()> {
        home::create(&folders::settings()?)?;
        let path = Self::path()?;
        let write = || {
            let mut document: toml_edit::DocumentMut = Self::text(&path)?.parse()?;
            document["version"] = toml_edit::value(i64::from(FORMAT_VERSION));
            if let Some(program) = self.program.as_ref().and_then(clap::ValueEnum::to_possible_value) {
                document["program"] = toml_edit::value(program.get_name());
            }
            match self.saved_embed {
                Some(embed) => document["embed"] = toml_edit::value(embed),
                None => _ = document.remove("embed"),
            }
            document["triage"] = toml_edit::value(self.triage);
            atomic::replace_private(&path, |out| Ok(write!(out, "{document}")?))
        };
        write().with_context(|| path.display().to_string())
    }
}
