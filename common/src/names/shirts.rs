//! "Red seven": a player by team and number.

use crate::Tag;
use crate::profile::Person;

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const COLOURS: &str = "black blue gold gray green grey maroon navy orange pink purple red white yellow home away";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

pub struct Shirt {
    pub player: Tag,
    pub number: u32,
    /// The words of the team and of the roster's name.
    pub team: Vec<String>,
    /// Of a code such as `r7` or `ars7`, the letters.
    pub initial: Option<String>,
}

/// The one player whom these words mean: a team and a number, "number" and a number, or a number.
/// `before` is the word in front of them.
pub fn wearer<'a>(shirts: &'a [Shirt], before: &str, spoken: &str) -> Option<&'a Tag> {
    let digits = spoken.find(|c: char| c.is_ascii_digit()).unwrap_or(0);
    let words: Vec<&str> = [&spoken[..digits], &spoken[digits..]]
        .iter()
        .flat_map(|part| part.split([' ', '-']))
        .filter(|word| !word.is_empty())
        .collect();
    let (start, number) = (0..words.len()).find_map(|start| Some((start, number(&words[start..])?)))?;
    let team = words[..start].strip_suffix(&["number"]).unwrap_or(&words[..start]);
    // "Red seven" must not fall back on the only seven, who plays for the blues.
    let mut teams = shirts.iter().flat_map(|shirt| &shirt.team).map(String::as_str).chain(COLOURS.split(' '));
    if team.is_empty()
        && (["number", "double"].contains(&before) || teams.any(|known| !known.is_empty() && is_same(known, before)))
    {
        return None;
    }
    let fits = |shirt: &&Shirt| {
        let by_initial =
            matches!(team, [word] if shirt.initial.as_ref().is_some_and(|initial| word.starts_with(initial)));
        shirt.number == number
            && (by_initial || team.iter().all(|word| shirt.team.iter().any(|own| is_same(own, word))))
    };
    let mut players = shirts.iter().filter(fits).map(|shirt| &shirt.player);
    players.next().filter(|first| players.all(|other| other == *first))
}

/// "Red" is "Reds".
fn is_same(a: &str, b: &str) -> bool {
    a.trim_end_matches('s') == b.trim_end_matches('s')
}

fn number(words: &[&str]) -> Option<u32> {
    let place =
        |list: &str, word: &str| list.split_whitespace().position(|each| each == word).map(|place| place as u32);
    let tens = |word| place(TENS, word).map(|place| 20 + 10 * place);
    match *words {
        ["00"] | ["double" | "zero", "zero"] | ["double", "0" | "o" | "oh"] => Some(Person::DOUBLE_ZERO),
        [word] => word.parse().ok().or_else(|| place(UNITS, word)).or_else(|| tens(word)),
        [first, second] => Some(tens(first)? + place(UNITS, second).filter(|unit| (1..10).contains(unit))?),
        _ => None,
    }
}
