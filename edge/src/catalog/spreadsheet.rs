//! Results as CSV.

use std::io::Write;

use anyhow::Result;
use csv::{QuoteStyle, WriterBuilder};
use saytag_common::Tag;

use super::Found;

/// A spreadsheet would take a cell that starts with one of these for a formula.
const FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

fn as_text(cell: &str) -> String {
    // Where `;` separates cells, what follows it starts one too.
    let part = |part: &str| format!("{}{part}", if part.trim_start().starts_with(FORMULA) { "'" } else { "" });
    cell.replace(char::is_control, " ").split(';').map(part).collect::<Vec<_>>().join(";")
}

pub fn write_csv(results: impl Iterator<Item = Result<Found>>, out: impl Write) -> Result<()> {
    let mut csv = WriterBuilder::new().quote_style(QuoteStyle::Always).from_writer(out);
    csv.write_record(["photo", "taken", "tags", "transcript", "runner_up"])?;
    for found in results {
        let Found { entry, runners_up, .. } = found?;
        let tags = entry.keywords.iter().map(Tag::spelling).map(as_text).collect::<Vec<_>>().join(", ");
        let (taken, runners_up) = (entry.taken().strftime("%F %T").to_string(), runners_up.join(", "));
        for photo in entry.photos() {
            csv.write_record([&*photo.to_string_lossy(), &taken, &tags, &entry.transcript, &runners_up].map(as_text))?;
        }
    }
    Ok(csv.flush()?)
}
