//! The parts of a person's name.

use anyhow::{Result, ensure};
use saytag_common::Tag;
use saytag_common::profile::{Entry, Person};
use saytag_common::word_classes::is_in;

const SUFFIXES: &str = "jr sr ii iii iv phd md";

fn is_suffix(word: &str) -> bool {
    !word.contains(char::is_alphabetic) || is_in(SUFFIXES, &word.replace(['.', ','], "").to_lowercase())
}

/// Puts the given name first, if a comma or capitals mark the surname: `Smith, Jane` or `SMITH Jane`.
/// Returns the full name, and that surname.
pub fn order_name(name: &str) -> (String, Option<String>) {
    if let [surname, given_name, suffixes @ ..] = &name.split(", ").collect::<Vec<_>>()[..] {
        if is_suffix(given_name) {
            return (name.to_owned(), None);
        }
        let words = [&[*given_name, *surname], suffixes].concat();
        return (words.join(" "), Some((*surname).to_owned()));
    }
    let words: Vec<&str> = name.split(' ').collect();
    let capitals_count = words.iter().take_while(|word| !word.contains(char::is_lowercase)).count();
    let surname = words[..capitals_count].join(" ");
    // "JJ Abrams" and "J. K. Rowling" start with initials.
    let is_surname = words[..capitals_count].iter().any(|word| word.chars().count() > 2 && !word.contains('.'));
    if is_surname && capitals_count < words.len() && words[capitals_count].starts_with(char::is_uppercase) {
        return (format!("{} {surname}", words[capitals_count..].join(" ")), Some(surname));
    }
    (name.to_owned(), None)
}

/// Without `surname`, it is the last word and the particles before it: "van der Berg".
pub fn build_person(name: &str, surname: Option<&str>, team: &str, number: Option<u32>) -> Result<Entry> {
    let tag = Tag::typed(name)?;
    ensure!(tag.key().contains(char::is_alphabetic), "{tag} is no name");
    let has_markup = name.contains(['<', '>']) || name.contains("&#") || name.contains("&amp") || name.contains("](");
    ensure!(!has_markup, "{tag} holds HTML or Markdown; leave only the name");
    let surname_words = match surname {
        Some(surname) => split_without_suffixes(surname),
        None => {
            let words = split_without_suffixes(tag.spelling().split_once(' ').map_or("", |(_, rest)| rest));
            let first_particle = words.iter().position(|word| word.starts_with(char::is_lowercase));
            words[first_particle.unwrap_or(words.len().saturating_sub(1))..].to_vec()
        }
    };
    let person = Person { surname: surname_words.join(" "), team: team.trim().to_owned(), number };
    Ok(Entry { person: Some(person), ..Entry::keyword(tag) })
}

fn split_without_suffixes(text: &str) -> Vec<&str> {
    text.split_whitespace().filter(|word| !is_suffix(word)).map(|word| word.trim_end_matches(',')).collect()
}
