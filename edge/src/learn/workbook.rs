//! Reads the visible sheets of an `.xlsx` file as rows of text.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::MAX_LINES;
use super::table::Row;
use crate::text;

/// Cells further right are not read.
const MAX_COLUMNS: usize = 100;
/// The limit for the unpacked file, and for the text of its cells, which can repeat a shared string.
const MAX_UNPACKED_BYTES: usize = 64 << 20;
const NOT_A_WORKBOOK: &str = "it is no .xlsx workbook, or is damaged or encrypted; save it again as .xlsx or CSV";
const TOO_LARGE: &str = "it is larger than 64 MiB when unpacked; copy the roster to a workbook of its own";

pub struct Sheet {
    pub name: String,
    pub rows: Vec<Row>,
}

/// The sheets that hold anything.
pub fn read_sheets(path: &Path) -> Result<Vec<Sheet>> {
    let bytes = text::whole(File::open(path)?)?;
    let archive = zip::ZipArchive::new(Cursor::new(&bytes)).context(NOT_A_WORKBOOK)?;
    ensure!(archive.decompressed_size().unwrap_or(0) <= MAX_UNPACKED_BYTES as u128, TOO_LARGE);
    let mut workbook = Xlsx::new(Cursor::new(&bytes)).context(NOT_A_WORKBOOK)?;

    let mut sheets = Vec::new();
    let mut row_count = 0;
    let mut text_bytes = 0;
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
            continue;
        }
        // A dense range would take memory for every empty cell up to a stray one.
        let mut reader = workbook.worksheet_cells_reader(&sheet.name).context(NOT_A_WORKBOOK)?;
        let mut cells_by_row: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        while let Some((cell, style_id)) = reader.next_cell_with_style_id().context(NOT_A_WORKBOOK)? {
            let (row_index, column) = cell.get_position();
            let column = column as usize;
            let text = format_cell(cell.get_value(), reader.styles().get(style_id));
            if text.trim().is_empty() || column >= MAX_COLUMNS {
                continue;
            }
            text_bytes += text.len();
            let cells = cells_by_row.entry(row_index as usize).or_default();
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = text;
            ensure!(text_bytes <= MAX_UNPACKED_BYTES, TOO_LARGE);
            ensure!(row_count + cells_by_row.len() <= MAX_LINES, "it has more than 500,000 rows");
        }
        row_count += cells_by_row.len();
        let to_row = |(index, cells): (usize, Vec<String>)| Row::new(index + 1, cells.iter().map(String::as_str));
        if !cells_by_row.is_empty() {
            sheets.push(Sheet { name: sheet.name, rows: cells_by_row.into_iter().map(to_row).collect() });
        }
    }
    Ok(sheets)
}

fn format_cell(value: &DataRef, style: Option<&Style>) -> String {
    let number_format = style.and_then(|style| style.number_format.as_ref());
    match Data::from(value.clone()) {
        // Shirt 00 is the number 0 in a format of two digits.
        Data::Float(0.0) if number_format.is_some_and(|format| format.format_code == "00") => "00".to_owned(),
        // A date's serial number must not pass for a shirt number.
        Data::DateTime(date) => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        other => other.to_string(),
    }
}
