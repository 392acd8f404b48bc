//! Finds out which column of a roster holds what, from its header or else from its content.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use saytag_common::tag;
use saytag_common::word_classes::is_in;

use super::cell::{extract_name, parse_shirt};
use crate::learn::table::Row;

// Headings in lower case, without accents, spaces and punctuation, in order of preference.
const NAME: &str = "fullname playername athletename name player athlete person displayname names players rider driver \
    runner competitor participant student spieler spielerin nom joueur joueuse nombre jugador jugadora nome giocatore \
    naam speler namn navn";
const FIRST_NAME: &str = "firstname first givenname given forename vorname prenom voornaam fornamn fornavn";
const LAST_NAME: &str = "lastname last surname familyname family nachname familienname nomdefamille apellido apellidos \
    cognome sobrenome achternaam efternamn etternavn";
const SHIRT_NUMBER: &str = "jerseynumber shirtnumber squadnumber uniformnumber playernumber bibnumber startnumber \
    jerseyno shirtno squadno bibno jersey# shirt# uniform# bib# jersey shirt uniform bib trikotnummer ruckennummer \
    startnummer trikot rugnummer dorsal dossard maillot maglia";
/// These may also head a column that only counts the rows.
const ANY_NUMBER: &str = "number no nr num nummer numero n # code";
const TEAM: &str = "teamcolor teamcolour color colour kit team teamname club side squad mannschaft verein equipe equipo \
    squadra ploeg lag school country nation";
const NICKNAME: &str = "nickname alias spitzname";
const KEYWORD: &str = "keyword keywords tag tags word words";

/// A table without a header is judged by its first rows and columns.
const MAX_SAMPLE_ROWS: usize = 1000;
const MAX_SAMPLE_COLUMNS: usize = 100;
const ADD_HEADER: &str = "add a header line with a heading for each column, such as number, name and team";

#[derive(Default, Clone, PartialEq)]
pub struct Columns {
    pub name: Option<usize>,
    pub first_name: Option<usize>,
    pub last_name: Option<usize>,
    /// `7`, or a code such as `r7`.
    pub number: Option<usize>,
    pub team: Option<usize>,
    pub nickname: Option<usize>,
    /// The table lists keywords, not people.
    pub keyword: Option<usize>,
}

fn normalize_heading(cell: &str) -> String {
    let is_kept = |character: &char| (character.is_alphabetic() && *character != 'º') || *character == '#';
    tag::strip_accents(&tag::key(cell)).chars().filter(is_kept).collect()
}

/// The columns that have one of the `known_headings`, in the order of those.
fn find_columns(headings: &[String], known_headings: &str) -> Vec<usize> {
    let find = |known: &str| headings.iter().position(|heading| heading == known);
    known_headings.split_whitespace().filter_map(find).collect()
}

/// Whether the column's numbers count up by one.
fn is_row_counter(rows: &[Row], column: usize) -> bool {
    let numbers: Vec<(&str, u32)> = rows.iter().filter_map(|row| parse_shirt(row.cell(column))).collect();
    let counts_up = numbers.iter().zip(1..).all(|(&shirt, expected)| shirt == ("", expected));
    !numbers.is_empty() && counts_up
}

impl Columns {
    /// `None` if the row is no header. `body` is the rows below it.
    pub fn from_header(header: &Row, body: &[Row]) -> Option<Self> {
        // In `7,Adam,Driver` the surname is no heading.
        if header.filled_cells().any(|cell| cell.parse::<u8>().is_ok()) {
            return None;
        }
        let headings: Vec<String> = header.cells.iter().map(|cell| normalize_heading(cell)).collect();
        let find = |known_headings: &str| find_columns(&headings, known_headings).first().copied();
        let name = find(NAME);
        let last_name = find(LAST_NAME);
        let keyword = find(KEYWORD);
        name.or(last_name).or(keyword)?;

        let mut numbers = find_columns(&headings, ANY_NUMBER);
        numbers.sort_by_key(|&column| headings[column] == "code" || is_row_counter(body, column));
        Some(Self {
            name,
            first_name: find(FIRST_NAME),
            last_name,
            number: find(SHIRT_NUMBER).or(numbers.first().copied()),
            team: find(TEAM),
            nickname: find(NICKNAME),
            keyword,
        })
    }

    pub fn guess_from_content(rows: &[Row]) -> Result<Self> {
        let rows = &rows[..rows.len().min(MAX_SAMPLE_ROWS)];
        let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0).min(MAX_SAMPLE_COLUMNS);
        let names_by_column: Vec<Vec<String>> =
            (0..width).map(|column| rows.iter().map(|row| extract_name(row.cell(column))).collect()).collect();
        let mostly = |column: usize, predicate: &dyn Fn(&str) -> bool| {
            2 * names_by_column[column].iter().filter(|cell| predicate(cell)).count() > rows.len()
        };
        let count_distinct = |column: usize| names_by_column[column].iter().collect::<HashSet<_>>().len();
        let is_text =
            |cell: &str| cell.contains(char::is_alphabetic) && !cell.contains(|c: char| c.is_ascii_digit() || c == '@');
        let text_columns: Vec<usize> = (0..width).filter(|&column| mostly(column, &is_text)).collect();
        let has_full_names = |column: usize| mostly(column, &|cell| (2..=4).contains(&cell.split(' ').count()));

        // People's names differ from row to row; teams and positions do not.
        let mut name_columns = text_columns.clone();
        name_columns.retain(|&column| width <= 2 || has_full_names(column));
        if name_columns.len() > 1 {
            name_columns.retain(|&column| 2 * count_distinct(column) > rows.len());
        }
        // Code replacements have several codes for one person, so their codes differ more than their names.
        if width == 2 && name_columns.iter().any(|&column| has_full_names(column)) {
            name_columns.retain(|&column| column == 1 || has_full_names(column));
        }
        name_columns.sort_by_key(|&column| Reverse((count_distinct(column), has_full_names(column))));
        let name = match name_columns[..] {
            [first, second, ..]
                if (width > 2 || !(has_full_names(first) || has_full_names(second)))
                    && count_distinct(first) == count_distinct(second)
                    && names_by_column[first] != names_by_column[second] =>
            {
                None
            }
            _ => name_columns.first().copied(),
        };
        let Some(name) = name.filter(|&column| width <= 2 || 2 * count_distinct(column) > rows.len()) else {
            bail!("cannot tell which column holds the names; {ADD_HEADER}");
        };

        let number = guess_number_column(rows, width, name)?;
        // A team only serves to tell shirts apart. Without numbers, the other column may be a code such as `js`.
        let team_columns = text_columns
            .into_iter()
            .filter(|&column| column != name && number.is_some() && fits_codes(rows, number, column));
        let team = team_columns.min_by_key(|&column| count_distinct(column));
        Ok(Self { name: Some(name), number, team, ..Self::default() })
    }

    pub fn lists_people(&self) -> bool {
        self.name.or(self.last_name).is_some()
    }

    pub fn used_columns(&self) -> impl Iterator<Item = usize> {
        let Self { name, first_name, last_name, number, team, nickname, keyword } = *self;
        let keyword = keyword.filter(|_| !self.lists_people());
        [name, first_name, last_name, number, team, nickname, keyword].into_iter().flatten()
    }

    /// Refuses teams that stand side by side.
    pub fn check_header(&self, header: &Row) -> Result<()> {
        let heading = header.cell(self.name.or(self.last_name).or(self.keyword));
        let normalized = normalize_heading(heading);
        let count = header.cells.iter().filter(|cell| normalize_heading(cell) == normalized).count();
        ensure!(
            count == 1,
            "it has two columns headed {heading:?}; put the teams below each other, with a team column"
        );
        Ok(())
    }
}

/// Whether a row with these cells is the header of a table in which no heading is known to mean a name.
pub fn has_known_heading(row: &Row) -> bool {
    let is_known = |cell: &str| {
        let heading = normalize_heading(cell);
        !cell.contains(|character: char| character.is_ascii_digit())
            && [SHIRT_NUMBER, ANY_NUMBER, FIRST_NAME].iter().any(|known_headings| is_in(known_headings, &heading))
    };
    row.filled_cells().count() > 1
        && row.filled_cells().any(is_known)
        && !row.filled_cells().any(|cell| parse_shirt(cell).is_some())
}

/// Whether the column has one value for each team of codes such as `r7`, and so is no position or remark.
fn fits_codes(rows: &[Row], code_column: Option<usize>, column: usize) -> bool {
    let pairs: HashSet<(&str, &str)> =
        rows.iter().filter_map(|row| Some((parse_shirt(row.cell(code_column))?.0, row.cell(column)))).collect();
    let letters: HashSet<&str> = pairs.iter().map(|(letters, _)| *letters).collect();
    let values: HashSet<&str> = pairs.iter().map(|(_, value)| *value).collect();
    letters.contains("") || (letters.len() == pairs.len() && values.len() == pairs.len())
}

fn guess_number_column(rows: &[Row], width: usize, name_column: usize) -> Result<Option<usize>> {
    let list_numbers = |column: usize| rows.iter().map(move |row| Some(parse_shirt(row.cell(column))?.1));
    let mut columns: Vec<usize> =
        (0..width).filter(|&column| 2 * list_numbers(column).flatten().count() > rows.len()).collect();
    columns.dedup_by(|a, b| list_numbers(*a).eq(list_numbers(*b)));
    match columns[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, second, ..] if is_row_counter(rows, first) && second < name_column => Ok(Some(second)),
        // Numbers after the name are an age or a height.
        [first, second, ..] if !is_row_counter(rows, first) && first < name_column && name_column < second => {
            Ok(Some(first))
        }
        // A code such as `r7` comes first.
        [0, ..] if rows.iter().filter_map(|row| parse_shirt(row.cell(0))).all(|(letters, _)| !letters.is_empty()) => {
            Ok(Some(0))
        }
        [first, second, ..] => {
            bail!("cannot tell whether column {} or {} holds the shirt numbers; {ADD_HEADER}", first + 1, second + 1)
        }
    }
}
