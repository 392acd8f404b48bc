//! Splits delimited text into rows of cells.

use anyhow::Result;

/// In order of preference. A comma may also stand inside a name, so it is the last.
const SEPARATORS: &[u8] = b"\t;|,";

pub struct Row {
    /// From 1.
    pub line_number: usize,
    pub cells: Vec<String>,
}

impl Row {
    /// Trims each cell, and normalizes the whitespace and the width of letters inside it.
    pub fn new<'a>(line_number: usize, cells: impl IntoIterator<Item = &'a str>) -> Self {
        let normalize =
            |cell: &str| cell.split_whitespace().collect::<Vec<_>>().join(" ").chars().map(to_half_width).collect();
        Self { line_number, cells: cells.into_iter().map(normalize).collect() }
    }

    /// Empty if there is no such column.
    pub fn cell(&self, column: impl Into<Option<usize>>) -> &str {
        column.into().and_then(|column| self.cells.get(column)).map_or("", String::as_str)
    }

    pub fn filled_cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// East Asian input methods type digits and Latin letters in full width.
fn to_half_width(character: char) -> char {
    match character {
        '！'..='～' => char::from((u32::from(character) - u32::from('！')) as u8 + b'!'),
        _ => character,
    }
}

/// The rows that hold anything, split at the first separator that most of them have, or else half of them.
pub fn parse_rows(text: &str) -> Result<Vec<Row>> {
    let mut half_split_rows = None;
    for &separator in SEPARATORS {
        let rows = split_rows(text, separator)?;
        let split_count = rows.iter().filter(|row| row.cells.len() > 1).count();
        if 2 * split_count > rows.len() {
            return Ok(rows);
        }
        if 2 * split_count == rows.len() {
            half_split_rows.get_or_insert(rows);
        }
    }
    half_split_rows.map_or_else(|| split_rows(text, SEPARATORS[0]), Ok)
}

fn split_rows(text: &str, separator: u8) -> Result<Vec<Row>> {
    // One stray quote would swallow all the lines after it.
    let quotes_pair_up = text.matches('"').count().is_multiple_of(2);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .quoting(quotes_pair_up)
        .from_reader(text.as_bytes());
    let mut rows = Vec::new();
    let mut line_number = 1;
    let mut counted_bytes = 0;
    for record in reader.records() {
        let record = record?;
        // The reader's own position lies before the empty lines that it has skipped.
        let offset = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[offset..].trim_start_matches('\n').len();
        line_number += text[counted_bytes..start].matches('\n').count();
        counted_bytes = start;

        let row = Row::new(line_number, record.iter().map(|cell| cell.trim().trim_matches('"')));
        let is_comment = ["//", "sep=", "```"].iter().any(|prefix| row.cell(0).starts_with(prefix));
        if !is_comment && row.filled_cells().next().is_some() {
            rows.push(row);
        }
    }
    Ok(rows)
}
