//! Reads a roster, keyword list or address book, and stores it as a list of the profile.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use saytag_common::Tag;
use saytag_common::personal::Sense;
use saytag_common::profile::{Entry, Event, Person, Profile, tombstone};
use saytag_common::tag::BadTag;
use saytag_files::has_extension;

use super::{Kind, Learned, Line, MAX_LINES, Options, ParsedList, contacts, keyword_list, roster, workbook};
use crate::text;

/// Half of what one event may hold. A homonym whose paths take more is always written flat.
const MAX_HOMONYM_BYTES: usize = Event::LARGEST / 2;
const MAX_GUESSED_TAGS: usize = 5;

pub fn learn_list(
    path: &Path,
    options: &Options,
    profile: &mut Profile,
    bad_line: &mut impl FnMut(usize, anyhow::Error),
) -> Result<Learned> {
    let file_stem = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
    let name = options.name.clone().or(file_stem).context("it has no name")?;
    let mut is_private = name.to_lowercase().contains("contact");
    let mut guessed_tags = Vec::new();
    let ParsedList { lines, mut unread_parts } = if has_extension(path, &["xlsx", "xlsm"]) {
        roster::parse_workbook(workbook::read_sheets(path)?)?
    } else {
        let text = text::read(path)?;
        is_private |= contacts::is_vcard(&text.content);
        let list = parse_text(&text.content, path, options.kind)?;
        if !text.is_unicode {
            check_for_garbled_words(&list.lines)?;
            let tags = list.lines.iter().flat_map(|(_, entry)| entry).map(|entry| &entry.tag);
            guessed_tags.extend(tags.filter(|tag| !tag.spelling().is_ascii()).take(MAX_GUESSED_TAGS).cloned());
        }
        list
    };
    let mut seen_parts = HashSet::new();
    unread_parts.retain(|part| seen_parts.insert(part.clone()));

    let mut entries = Vec::new();
    for (line_number, entry) in lines {
        match entry {
            Ok(entry) => entries.push(entry),
            Err(error) => bad_line(line_number, error),
        }
    }
    let first = Box::new(entries.first().context("it holds no tag or name")?.clone());
    let entries = merge_entries(entries);
    let entry_count = entries.len();

    let is_new = profile.list(&Tag::new(&name)).is_none();
    let was_shared = profile.is_shared(&name);
    if options.replace {
        profile.apply(profile.next_clock(), Event::ForgetList { hash: tombstone(&name) });
    }
    let clock = profile.next_clock();
    if was_shared || (is_new && first.person.is_some()) {
        profile.apply(clock, Event::Share { list: name.clone(), shared: !is_private });
    }
    for entry in release_taken_shirts(profile, &name, &entries).into_iter().chain(entries) {
        profile.apply(clock, Event::Entry { list: name.clone(), entry });
    }
    profile.apply(clock, Event::Switch { list: name.clone(), on: true });
    let kept = profile.list(&Tag::new(&name)).map_or(0, |list| list.entries().len() - entry_count);
    Ok(Learned::List {
        is_shared: profile.is_shared(&name),
        name,
        entries: entry_count,
        first,
        kept,
        unread_parts,
        guessed_tags,
    })
}

fn parse_text(text: &str, path: &Path, kind: Option<Kind>) -> Result<ParsedList> {
    ensure!(text.lines().count() <= MAX_LINES, "it has more than 500,000 lines");
    ensure!(!text.trim().is_empty(), "it is empty");
    if contacts::is_vcard(text) {
        return Ok(contacts::read(text).into());
    }
    let is_table = match kind {
        Some(kind) => kind == Kind::Roster,
        None => has_extension(path, &["csv", "tsv"]) || roster::has_columns(text),
    };
    if is_table { roster::parse_text(text) } else { Ok(keyword_list::read(text).into()) }
}

/// Refuses the whole list for one garbled word, since others may be wrong in ways that look right.
fn check_for_garbled_words(lines: &[Line]) -> Result<()> {
    for (line_number, entry) in lines {
        let text = match entry {
            Ok(entry) if is_garbled(entry.tag.spelling()) => format!("{:?}", entry.tag.spelling()),
            Err(error) if matches!(error.downcast_ref(), Some(BadTag::NotText)) => "the text".to_owned(),
            _ => continue,
        };
        bail!("line {line_number}: {text} looks garbled; save the file as UTF-8 (in Excel: CSV UTF-8, or .xlsx)");
    }
    Ok(())
}

/// Whether a word in Latin letters has a character that cannot stand there: `JŸrgen`, `Zo‘`, `Mar’a`, `Bjšrn`.
fn is_garbled(text: &str) -> bool {
    let is_consonant = |letter: char| letter.is_ascii_alphabetic() && !"aeiouyAEIOUY".contains(letter);
    let characters: Vec<char> = format!("  {text}  ").chars().collect();
    characters.array_windows().any(|&[second_before, before, character, after, second_after]| {
        let follows_letter = before.is_ascii_alphabetic();
        let precedes_lowercase = after.is_ascii_lowercase();
        match character {
            _ if character.is_ascii() => false,
            // "d’Arcy", "N’golo" and "King’s" are right.
            '’' => precedes_lowercase && second_before != ' ' && (after != 's' || second_after != ' '),
            '–' | '—' | '”' | '»' | '®' | '©' | '°' | '²' => precedes_lowercase,
            '“' | '„' | '«' | '‘' => follows_letter,
            'œ' => !"uiU".contains(after),
            'š' | 'ž' | 'ś' | 'ź' | 'ť' => is_consonant(before) && is_consonant(after),
            'À'..='ž' | 'Ș'..='ț' => {
                character.is_uppercase() && (before.is_ascii_lowercase() || (follows_letter && precedes_lowercase))
            }
            _ => before.is_ascii_lowercase() || precedes_lowercase,
        }
    })
}

/// Makes one entry of all lines about a tag.
fn merge_entries(entries: Vec<Entry>) -> Vec<Entry> {
    let mut entries_by_key: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
    for entry in entries {
        entries_by_key.entry(entry.tag.key().to_owned()).or_default().push(entry);
    }
    entries_by_key.into_values().filter_map(merge_duplicates).collect()
}

/// Of a person, the last line with a shirt number holds. A keyword keeps each of its positions in the hierarchy.
fn merge_duplicates(mut duplicates: Vec<Entry>) -> Option<Entry> {
    let mut seen_aliases = HashSet::new();
    let mut aliases: Vec<Tag> = duplicates.iter().flat_map(Entry::synonyms).cloned().collect();
    aliases.retain(|alias| seen_aliases.insert(alias.clone()));

    let mut seen_paths = HashSet::new();
    let mut senses: Vec<Sense> = duplicates.iter().flat_map(Entry::senses).collect();
    senses.retain(|sense| seen_paths.insert(Tag::new(sense.parents.join("|"))));

    duplicates.sort_by_key(|entry| entry.person.as_ref().is_some_and(|person| person.number.is_some()));
    let mut merged = duplicates.pop()?;
    merged.aliases.clear();
    if senses.len() > 1 {
        merged = Entry::homonym(merged.tag, &senses);
        if merged.aliases.iter().map(|path| path.spelling().len()).sum::<usize>() > MAX_HOMONYM_BYTES {
            merged.aliases.clear();
        }
    }
    merged.aliases.extend(aliases);
    Some(merged)
}

/// A list that is learned again loses nobody, but a shirt goes to its new wearer.
/// Returns the former wearers who are not among `new_entries`, without their numbers.
fn release_taken_shirts(profile: &Profile, list_name: &str, new_entries: &[Entry]) -> Vec<Entry> {
    let get_shirt =
        |entry: &Entry| entry.person.as_ref().and_then(|person| Some((person.team.to_lowercase(), person.number?)));
    let taken_shirts: HashSet<_> = new_entries.iter().filter_map(get_shirt).collect();
    let new_tags: HashSet<&Tag> = new_entries.iter().map(|entry| &entry.tag).collect();
    let mut former_wearers = Vec::new();
    for entry in profile.list(&Tag::new(list_name)).into_iter().flat_map(|list| list.entries()) {
        if !new_tags.contains(&entry.tag) && get_shirt(entry).is_some_and(|shirt| taken_shirts.contains(&shirt)) {
            let person = entry.person.clone().map(|person| Person { number: None, ..person });
            former_wearers.push(Entry { person, ..entry.clone() });
        }
    }
    former_wearers
}
