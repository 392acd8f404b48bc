//! `saytag settings`, and the question of the first run.

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::BoolishValueParser;
use saytag::settings::{Program, Settings};

#[derive(clap::Args)]
pub struct Arguments {
    /// The program that should show the keywords
    #[arg(long, ignore_case = true)]
    program: Option<Program>,
    /// Always write keywords into photos too, as `tag --embed` does. With no, saytag also stops updating those that it embedded in
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "yes")]
    embed: Option<bool>,
    /// Always send shots to your team's feed, as `--triage` does
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "yes")]
    triage: Option<bool>,
}

pub fn run(Arguments { program, embed, triage }: Arguments) -> Result<()> {
    let mut settings = Settings::load()?;
    if program.is_some() || embed.is_some() || triage.is_some() {
        settings.triage = triage.unwrap_or(settings.triage);
        settings.program = program.or(settings.program);
        if let Some(embed) = embed {
            settings.set_embed(embed);
        }
        settings.save()?;
    }
    println!("program: {}", settings.program.map_or("not chosen".into(), |program| program.to_string()));
    println!("embed:   {}", if settings.embed { "yes" } else { "no" });
    println!("triage:  {}", if settings.triage { "yes" } else { "no" });
    println!("file:    {}", Settings::path()?.display());
    if let Some(program) = settings.program.filter(|program| program.needs_embedding() && !settings.embed) {
        eprintln!("{program} reads sidecars for RAW files only. For other photos: saytag settings --embed yes");
    }
    Ok(())
}

/// Asks at the terminal, and saves the answers. Without an answer, the next run asks again.
pub fn ask(settings: &mut Settings) -> Result<()> {
    let answer = |question: &str| {
        eprint!("{question} ");
        anyhow::Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default().trim().to_lowercase())
    };
    let programs = Program::value_variants();
    (1..).zip(programs).for_each(|(number, program)| eprintln!("  {number}  {program}"));
    let chosen = answer("Which program should show the keywords? Type its number, or Enter to decide later:")?;
    let by_number = chosen.parse::<usize>().ok().and_then(|number| programs.get(number.checked_sub(1)?).copied());
    let Some(program) = by_number.or_else(|| chosen.try_into().ok()) else { return Ok(()) };
    settings.program = Some(program);
    if program.needs_embedding() && !settings.embed {
        eprintln!("{program} ignores the sidecar of a JPEG, HEIC, TIFF or DNG. saytag can write the keywords into");
        eprintln!("such files, and leaves the image itself as it is. Other RAW files are never changed.");
        settings.set_embed(answer("Write keywords into photos? [y/N]")?.starts_with('y'));
    }
    eprintln!("Saved. `saytag settings` changes this.");
    settings.save()
}
