//! The names in a vCard file, of version 2.1 to 4.0. Nothing else of a contact is read.

use anyhow::Context;
use encoding_rs::{Encoding, UTF_8};
use quoted_printable::ParseMode;

use saytag_common::Tag;

use super::Line;
use super::person::{build_person, order_name};

pub fn is_vcard(text: &str) -> bool {
    text.trim_start().get(..11).is_some_and(|start| start.eq_ignore_ascii_case("BEGIN:VCARD"))
}

pub fn read(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let (mut start, mut full, mut parts, mut nicknames) = (0, String::new(), Vec::new(), Vec::new());
    let (mut is_person, mut organisation) = (true, String::new());
    for (number, line) in unfold(text) {
        let Some((head, value)) = line.split_once(':') else { continue };
        let head = head.to_uppercase();
        let fields = |separator| fields(value, &head, separator);
        match head.split(';').next().and_then(|name| name.rsplit('.').next()) {
            Some("BEGIN") => (start, full, parts, nicknames) = (number, String::new(), Vec::new(), Vec::new()),
            Some("FN") => full = fields('\n').concat(),
            Some("N") => parts = fields(';'),
            Some("NICKNAME") => nicknames = fields(','),
            Some("X-ABSHOWAS" | "KIND") => {
                is_person &= !["company", "org", "group"].contains(&value.trim().to_lowercase().as_str())
            }
            Some("ORG") => organisation = fields(';').swap_remove(0),
            Some("END") => {
                let part = |at: usize| parts.get(at).map_or("", String::as_str);
                let name = if full.trim().is_empty() { format!("{} {}", part(1), part(0)) } else { full.clone() };
                // Outlook displays a contact as "Surname, Given name".
                let name = if name.starts_with(&format!("{}, ", part(0))) { order_name(&name).0 } else { name };
                // An address book has entries that are only a firm, a number or an address. They are no fault.
                if is_person && name != organisation && name.contains(char::is_alphabetic) && !name.contains('@') {
                    let entry = build_person(&name, Some(part(0)).filter(|surname| !surname.is_empty()), "", None).map(
                        |mut entry| {
                            entry.aliases.extend(nicknames.iter().filter_map(|nickname| Tag::typed(nickname).ok()));
                            entry
                        },
                    );
                    lines.push((start, entry));
                }
                (start, is_person, organisation) = (0, true, String::new());
            }
            _ => {}
        }
    }
    lines.extend((start > 0).then(|| (start, None.context("the contact has no END:VCARD; export the file again"))));
    lines
}

/// A line goes on in the next if that starts with a space, or, in quoted-printable, if it ends in `=`.
fn unfold(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        match lines.last_mut() {
            Some((_, last))
                if last.ends_with('=')
                    && last.split(':').next().is_some_and(|head| head.to_uppercase().contains("QUOTED-PRINTABLE")) =>
            {
                last.pop();
                last.push_str(line);
            }
            Some((_, last)) if line.starts_with([' ', '\t']) => last.push_str(&line[1..]),
            _ => lines.push((number, line.to_owned())),
        }
    }
    lines
}

fn fields(value: &str, head: &str, separator: char) -> Vec<String> {
    let decoded =
        head.contains("QUOTED-PRINTABLE").then(|| quoted_printable::decode(value, ParseMode::Robust).ok()).flatten();
    let charset = head.split(';').find_map(|part| Encoding::for_label(part.strip_prefix("CHARSET=")?.as_bytes()));
    let value = decoded.as_deref().map_or(value.into(), |bytes| charset.unwrap_or(UTF_8).decode(bytes).0);
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), value.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => field.extend(letters.next().map(|escaped| if escaped == 'n' { ' ' } else { escaped })),
            _ if letter == separator => fields.push(std::mem::take(&mut field)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}
