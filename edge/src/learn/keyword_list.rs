//! Keyword lists as Lightroom and Photo Mechanic export them. A plain word list is the simplest case.
//!
//! ```text
//! [PLACES]          a heading that is no keyword
//!     Italy         one tab deeper for each level
//!         {Italia}  a synonym of the keyword above
//! Places|Italy|Rome a whole path on one line
//! ```

use anyhow::anyhow;
use saytag_common::Tag;
use saytag_common::personal::Keyword;
use saytag_common::profile::Entry;

use super::Line;

/// Keeps the path of a keyword within what one event of the profile may hold.
const MAX_DEPTH: usize = 32;

/// A line that later lines can stand below.
struct Level {
    indent: usize,
    /// From the root down to the line's own word.
    path: Vec<String>,
    /// Of its entry in the result. `None` for a heading.
    line_index: Option<usize>,
}

pub fn read(text: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut levels: Vec<Level> = Vec::new();
    let has_tabs = text.contains("\n\t");
    for (line_number, line) in (1..).zip(text.lines()) {
        let word = line.trim().trim_end_matches([',', ';']);
        if word.is_empty() || word.starts_with("# ") {
            continue;
        }
        let indent = measure_indent(line, has_tabs);
        let strip_brackets = |open, close| word.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
        let synonym = strip_brackets('{', '}');
        let heading = strip_brackets('[', ']');
        let word = synonym.or(heading).or(strip_brackets('"', '"')).unwrap_or(word);
        let Keyword { tag, parents: own_parents, .. } = match Keyword::typed(word) {
            Ok(keyword) => keyword,
            Err(error) => {
                lines.push((line_number, Err(error.into())));
                continue;
            }
        };
        if synonym.is_some() {
            add_synonym(&mut lines, &levels, indent, tag);
            continue;
        }
        levels.retain(|level| level.indent < indent);
        let mut parents = levels.last().map(|level| level.path.clone()).unwrap_or_default();
        parents.extend(own_parents);
        if parents.len() >= MAX_DEPTH {
            lines.push((line_number, Err(anyhow!("it is more than {MAX_DEPTH} levels deep"))));
            continue;
        }
        let path = [&parents[..], &[tag.to_string()]].concat();
        levels.push(Level { indent, path, line_index: heading.is_none().then_some(lines.len()) });
        if heading.is_none() {
            lines.push((line_number, Ok(Entry { parents, ..Entry::keyword(tag) })));
        }
    }
    lines
}

/// In a list without tabs, two spaces are a level, and a single one is a typing error.
fn measure_indent(line: &str, has_tabs: bool) -> usize {
    let leading = &line[..line.len() - line.trim_start().len()];
    if has_tabs { leading.matches('\t').count() } else { leading.chars().count() / 2 }
}

fn add_synonym(lines: &mut [Line], levels: &[Level], indent: usize, synonym: Tag) {
    let owner = levels.iter().rev().find(|level| level.indent < indent).or(levels.last());
    if let Some((_, Ok(entry))) = owner.and_then(|level| lines.get_mut(level.line_index?)) {
        entry.aliases.push(synonym);
    }
}
