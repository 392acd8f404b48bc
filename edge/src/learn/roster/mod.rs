//! Rosters: tables from a spreadsheet, with or without a header, and Photo Mechanic's code replacements.

mod cell;
mod columns;

use std::cmp::Reverse;

use anyhow::{Context, Result, anyhow, bail, ensure};
use saytag_common::Tag;
use saytag_common::profile::Entry;

use self::cell::{extract_name, is_placeholder, is_summary, parse_shirt};
use self::columns::{Columns, has_known_heading};
use super::person::{build_person, order_name};
use super::table::{self, Row};
use super::workbook::Sheet;
use super::{Line, ParsedList};

/// The first header stands within so many rows of the top.
const MAX_TITLE_ROWS: usize = 20;

/// Rows that share a header, and a title that may name their team.
struct Section<'a> {
    title: Option<&'a str>,
    header: Option<&'a Row>,
    columns: Columns,
    rows: Vec<&'a Row>,
}

/// Whether a `.txt` file is a table: most lines have a tab inside, or a shirt number before a separator.
pub fn has_columns(text: &str) -> bool {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_row = |line: &&str| {
        let shirt = line.split_once([',', ';', ' ']).and_then(|(first, _)| parse_shirt(first));
        line.contains('\t') || shirt.is_some_and(|(_, number)| number < 1000)
    };
    2 * lines().filter(is_row).count() > lines().count()
}

pub fn parse_text(text: &str) -> Result<ParsedList> {
    parse_table(table::parse_rows(text)?, None)
}

/// Several sheets are teams. One without a header may be notes, so it is read only if it has shirt numbers and no
/// sheet has a header.
pub fn parse_workbook(mut sheets: Vec<Sheet>) -> Result<ParsedList> {
    if sheets.len() == 1 {
        return parse_table(sheets.remove(0).rows, None);
    }
    let header_count = sheets.iter().filter(|sheet| find_first_header(&sheet.rows).is_some()).count();
    let mut list = ParsedList::default();
    for Sheet { name, rows } in sheets {
        let first_line_number = rows[0].line_number;
        let has_shirts =
            2 * rows.iter().filter(|row| row.filled_cells().any(|cell| parse_shirt(cell).is_some())).count()
                > rows.len();
        if find_first_header(&rows).is_none() && (header_count > 0 || !has_shirts) {
            list.unread_parts.push(format!("sheet {name:?}, which has no header"));
            continue;
        }
        let team = (header_count != 1).then_some(name.as_str());
        let sheet_list = parse_table(rows, team).unwrap_or_else(|error| vec![(first_line_number, Err(error))].into());
        for (line_number, entry) in sheet_list.lines {
            list.lines.push((line_number, entry.with_context(|| format!("sheet {name:?}"))));
        }
        list.unread_parts.extend(sheet_list.unread_parts);
    }
    Ok(list)
}

/// `default_team` is for people to whom the table gives none.
fn parse_table(mut rows: Vec<Row>, default_team: Option<&str>) -> Result<ParsedList> {
    let header_columns = find_first_header(&rows).and_then(|index| Columns::from_header(&rows[index], &[]));
    // A keyword may look like either: "total eclipse", "4 wheel drive".
    if header_columns.is_none_or(|columns| columns.lists_people()) {
        rows.retain(|row| !is_summary_row(row));
        rows.iter_mut().for_each(split_typed_row);
    }
    let sections = split_sections(&rows)?;
    // A single title names the match or the season, rather than a team.
    let has_team_titles = sections.iter().any(|section| section.title != sections[0].title);
    let mut list = ParsedList::default();
    for section in &sections {
        let team = section.title.filter(|_| has_team_titles).or(default_team);
        list.lines.extend(section.parse_lines(team.unwrap_or("")));
        let Some(header) = section.header else { continue };
        for (column, heading) in header.cells.iter().enumerate() {
            if !heading.is_empty() && section.columns.used_columns().all(|used| used != column) {
                list.unread_parts.push(format!("column {heading:?}"));
            }
        }
    }
    Ok(list)
}

/// A summary has no text but its label, and that is its first cell.
fn is_summary_row(row: &Row) -> bool {
    let mut cells = row.filled_cells();
    cells.next().is_some_and(is_summary) && cells.all(|cell| is_summary(cell) || !cell.contains(char::is_alphabetic))
}

/// Splits "7 Jane Smith", typed without a separator.
fn split_typed_row(row: &mut Row) {
    if let [only] = &row.cells[..]
        && let Some((number, name)) = only.split_once(' ')
        && parse_shirt(number).is_some()
    {
        row.cells = vec![number.to_owned(), name.trim_start_matches([' ', '-']).to_owned()];
    }
}

/// The header's index. A title may be one word such as "Players"; the real header has more known headings.
fn find_first_header(rows: &[Row]) -> Option<usize> {
    let headers = rows.iter().take(MAX_TITLE_ROWS).enumerate();
    let headers = headers.filter_map(|(index, row)| Some((index, Columns::from_header(row, &[])?)));
    // The headers of two teams' tables may differ, and then the first holds.
    let rank = |columns: &Columns| Reverse(columns.used_columns().count().min(2));
    headers
        .min_by_key(|(index, columns)| (rank(columns), rows[*index].filled_cells().count() == 1))
        .map(|(index, _)| index)
}

/// The text of a row that has only one.
fn get_single_text(row: &Row) -> Option<&str> {
    let mut cells = row.filled_cells();
    let text = cells.next().filter(|cell| cell.contains(char::is_alphabetic))?;
    cells.next().is_none().then_some(text)
}

/// The first section, still without rows, and the index at which its rows start.
fn start_first_section(rows: &[Row]) -> Result<(Section<'_>, usize)> {
    let (header, columns, title_count, body_start) = if let Some(index) = find_first_header(rows) {
        let columns = Columns::from_header(&rows[index], &rows[index + 1..]).context("it has no header")?;
        columns.check_header(&rows[index])?;
        (Some(&rows[index]), columns, index, index + 1)
    } else {
        let is_wide = |row: &Row| row.filled_cells().count() > 1;
        let is_table = 2 * rows.iter().filter(|row| is_wide(row)).count() >= rows.len();
        let body_start = rows.iter().position(|row| is_table && is_wide(row)).unwrap_or(0);
        if let Some(header) = rows.get(body_start).filter(|row| has_known_heading(row)) {
            bail!("line {}: no heading is known to mean a name; head that column \"name\"", header.line_number);
        }
        (None, Columns::guess_from_content(&rows[body_start..])?, body_start, body_start)
    };
    let title = rows[..title_count].last().and_then(get_single_text);
    Ok((Section { title, header, columns, rows: Vec::new() }, body_start))
}

fn split_sections(rows: &[Row]) -> Result<Vec<Section<'_>>> {
    let (mut section, body_start) = start_first_section(rows)?;
    let mut sections = Vec::new();
    for (index, row) in rows.iter().enumerate().skip(body_start) {
        let next_row = rows.get(index + 1);
        let title = get_single_text(row).filter(|_| section.is_title(row, next_row));
        let header_columns = section.parse_later_header(row);
        if title.is_none() && header_columns.is_none() {
            section.rows.push(row);
            continue;
        }
        let next_section = Section {
            title: title.or(section.title),
            header: if header_columns.is_some() { Some(row) } else { section.header },
            columns: header_columns.unwrap_or_else(|| section.columns.clone()),
            rows: Vec::new(),
        };
        sections.push(std::mem::replace(&mut section, next_section));
    }
    sections.push(section);
    sections.retain(|section| !section.rows.is_empty());
    Ok(sections)
}

impl Section<'_> {
    /// The columns, if the row repeats the header or is that of another table.
    fn parse_later_header(&self, row: &Row) -> Option<Columns> {
        if self.header?.cells == row.cells {
            return Some(self.columns.clone());
        }
        Columns::from_header(row, &[]).filter(|columns| columns.used_columns().count() > 1)
    }

    /// Whether a row with a single text starts a section. Otherwise it is a person without a number, or an error.
    fn is_title(&self, row: &Row, next_row: Option<&Row>) -> bool {
        let Some(next_row) = next_row.filter(|_| self.columns.used_columns().count() > 1) else { return false };
        let name_columns = [self.columns.name, self.columns.first_name, self.columns.last_name];
        let is_in_name_column = name_columns.into_iter().any(|column| !row.cell(column).is_empty());
        if self.parse_later_header(next_row).is_some() {
            return self.title.is_some() || !is_in_name_column;
        }
        let is_code = parse_shirt(row.cell(self.columns.number)).is_some();
        !is_in_name_column && !is_code && (self.title.is_some() || self.rows.is_empty())
    }

    /// Whether the team column has merged cells, of which a spreadsheet exports only the first.
    fn has_merged_teams(&self) -> bool {
        let teams: Vec<&str> = self.rows.iter().map(|row| row.cell(self.columns.team)).collect();
        teams.array_windows().all(|[above, below]| above.is_empty() || above != below)
    }

    fn parse_lines(&self, default_team: &str) -> Vec<Line> {
        let has_merged_teams = self.has_merged_teams();
        let mut team = default_team;
        let mut lines = Vec::new();
        for row in &self.rows {
            match row.cell(self.columns.team) {
                "" if has_merged_teams => {}
                cell if is_placeholder(cell) => team = default_team,
                cell => team = cell,
            }
            let name = row.cell(self.columns.name);
            let is_vacant = ["TBD", "TBA", "TBC"].contains(&name) || is_summary(name);
            if !is_vacant {
                lines.push((row.line_number, self.parse_entry(row, team)));
            }
        }
        lines
    }

    fn parse_entry(&self, row: &Row, team: &str) -> Result<Entry> {
        let columns = &self.columns;
        let width = self.header.map_or(usize::MAX, |header| header.cells.len());
        let fits_header = row.cells.iter().skip(width).all(String::is_empty);
        ensure!(fits_header, "it has more cells than the header; put a name that holds a comma in quotes");
        if !columns.lists_people() {
            return Ok(Entry::keyword(Tag::typed(row.cell(columns.keyword))?));
        }

        let number_cell = row.cell(columns.number);
        let (letters, number) = match parse_shirt(number_cell) {
            Some((letters, number)) => (letters, Some(number)),
            None if self.header.is_none() || is_placeholder(number_cell) => ("", None),
            None => return Err(anyhow!("{number_cell:?} is no number")),
        };
        let (name, surname) = self.parse_name(row);
        let mut entry = build_person(&name, surname.as_deref(), &format!("{letters} {team}"), number)?;
        let nickname = row.cell(columns.nickname);
        if !is_placeholder(nickname) {
            entry.aliases.extend(Tag::typed(nickname));
        }
        Ok(entry)
    }

    /// The full name, and the surname if the row marks it.
    fn parse_name(&self, row: &Row) -> (String, Option<String>) {
        let [name, first_name, last_name] = [self.columns.name, self.columns.first_name, self.columns.last_name]
            .map(|column| extract_name(row.cell(column)));
        let (name, marked_surname) = order_name(&name);
        if !last_name.is_empty() {
            let given_name = if first_name.is_empty() { &name } else { &first_name };
            let full_name = if name.contains(&last_name) { name.clone() } else { format!("{given_name} {last_name}") };
            return (full_name, Some(last_name));
        }
        if name.is_empty() {
            return (first_name, None);
        }
        // Beside a first name, "Name" may be the surname.
        let has_first_name = name == first_name || name.starts_with(&format!("{first_name} "));
        if !first_name.is_empty() && !has_first_name && marked_surname.is_none() {
            return (format!("{first_name} {name}"), Some(name));
        }
        (name, marked_surname)
    }
}
