//! Reads a shirt number or a name from one cell of a roster.

use saytag_common::profile::Person;
use saytag_common::word_classes::is_in;

const PARTICLES: &str = "af al bin da das de del della den der di do dos du el la le ten ter van von y zu";
/// Words that describe a person, and follow or precede the name after a comma or a dash.
const ROLES: &str = "assistant captain coach goalkeeper head manager referee trainer vice-captain";
const PLACEHOLDERS: &str = "- -- – — ? ?? . n/a #n/a n.a. na none null tba tbc tbd unknown vacant";
/// Footnote marks and list punctuation around a name.
const MARKS: [char; 12] = ['*', '†', '‡', '+', '^', '©', '[', ']', ',', ';', '•', ' '];

/// Whether the cell is empty, or says that there is no value.
pub fn is_placeholder(cell: &str) -> bool {
    cell.is_empty() || is_in(PLACEHOLDERS, &cell.to_lowercase())
}

/// Whether the cell sums up the table: `Total`, `Total players: 3`, `23 players`.
pub fn is_summary(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    let words: Vec<&str> = cell.split([' ', ':']).filter(|word| !word.is_empty()).collect();
    let labels_a_number = cell.split_once(':').is_some_and(|(_, value)| value.trim().parse::<u32>().is_ok());
    labels_a_number
        || matches!(words[..], ["total" | "totals" | "subtotal", ..] | ["grand", "total", ..])
        || matches!(words[..], [count, "players"] if count.parse::<u32>().is_ok())
}

/// The letters and the number of a shirt. `7`, `#07` and `7.0` have no letters; the code `r7` has.
pub fn parse_shirt(cell: &str) -> Option<(&str, u32)> {
    let cell = cell.trim_start_matches(['#', '\'', '=', '"', ' ']).trim_end_matches(['*', '"']);
    let (letters, digits) = cell.split_at(cell.find(|character: char| !character.is_alphabetic())?);
    if digits == "00" {
        return Some((letters, Person::DOUBLE_ZERO));
    }
    let number: f64 = digits.replace(',', ".").parse().ok()?;
    let is_whole = number.fract() == 0.0 && (0.0..f64::from(Person::DOUBLE_ZERO)).contains(&number);
    is_whole.then_some((letters, number as u32))
}

/// The name without the label, marks, remarks and caption around it. `Last, First` keeps its comma.
pub fn extract_name(cell: &str) -> String {
    let after_label = cell.split_once(": ").map_or(cell, |(_, name)| name);
    let text = remove_remarks(&remove_caption(after_label));
    let mut parts = text.split(',').flat_map(|part| part.split(" - ")).map(|part| part.trim_matches(MARKS));
    let first_part = remove_origin(parts.next().unwrap_or(""));
    let is_description = |part: &str| {
        let first_word = part.split(' ').next().unwrap_or("");
        part.is_empty() || is_in("from of", first_word) || is_role(part)
    };
    let mut name_parts: Vec<&str> = parts.take_while(|part| !is_description(part)).collect();
    if !is_role(first_part) || name_parts.is_empty() {
        name_parts.insert(0, first_part);
    }
    name_parts.join(", ")
}

/// "Head" by itself is a surname.
fn is_role(text: &str) -> bool {
    let text = text.to_lowercase();
    text != "head" && text.split(' ').all(|word| is_in(ROLES, word))
}

/// The name in `Bulls guard Tom van Dyke (7)` or `Tom van Dyke #7 of the Bulls`.
fn remove_caption(cell: &str) -> String {
    let words: Vec<&str> = cell.split(' ').collect();
    let is_number = |word: &&str| {
        word.starts_with(['(', '#']) && word.trim_matches(['(', '#', ')', ',', '.']).parse::<u16>().is_ok()
    };
    let Some(end) = words.iter().position(is_number).filter(|&end| end > 1) else { return cell.to_owned() };
    let is_name_word = |word: &&str| !word.chars().all(char::is_lowercase) || is_in(PARTICLES, word);
    let start = words[..end].iter().rposition(|word| !is_name_word(word)).map_or(0, |index| index + 1);
    // A name in lower case is no caption.
    words[if start == end { 0 } else { start }..end].join(" ")
}

/// Removes what stands in parentheses: `(C)`, `(on loan)`.
fn remove_remarks(cell: &str) -> String {
    let mut parts = cell.split('(');
    let mut text = parts.next().unwrap_or("").to_owned();
    for part in parts {
        text.push_str(part.split_once(')').map_or("", |(_, rest)| rest));
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Removes `of Norway` after a full name. "Joan of Arc" stays whole.
fn remove_origin(text: &str) -> &str {
    match text.split_once(" of ").or_else(|| text.split_once(" from ")) {
        Some((name, _)) if name.contains(' ') => name.trim_matches(MARKS),
        _ => text,
    }
}
