//! Builds `common/data/lexicon.fst` from WordNet's database: `lexicon OUT WORDNET_FOLDER`

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use saytag::model::Model;
use saytag_common::lexicon::{Entry, Lexicon, Noun};
use saytag_common::word_classes::is_function_word;
use whisper_rs::WhisperContext;

/// In the order of their numbers in a sense key. Number 5 is a kind of adjective.
const PARTS: [&str; 4] = ["noun", "verb", "adj", "adv"];
const NOUN: usize = 0;
const VERB: usize = 1;
const RAREST: f32 = 28.0;

/// How often a written form is each part of speech, counting from one if it can be so at all.
#[derive(Default)]
struct Form {
    uses: [u32; 4],
    common_noun: bool,
    is_lemma: bool,
}

fn main() -> Result<()> {
    let [_, out, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("give the file to write, then WordNet's folder");
    };
    let rows = |name: &str| -> Result<Vec<Vec<String>>> {
        let text = fs::read_to_string(Path::new(folder).join(name)).context(name.to_owned())?;
        let lines = text.lines().filter(|line| !line.starts_with(' '));
        Ok(lines.map(|line| line.split_whitespace().map(|field| field.replace('_', " ")).collect()).collect())
    };

    let mut tagged: HashMap<(String, usize), u32> = HashMap::new();
    for row in rows("cntlist.rev")? {
        let (lemma, sense) = row[0].split_once('%').context("a sense key")?;
        let part = [0, 1, 2, 3, 2][sense[..1].parse::<usize>()? - 1];
        *tagged.entry((lemma.to_owned(), part)).or_default() += row[2].parse::<u32>()?;
    }
    let synsets: HashMap<String, Vec<String>> =
        rows("data.noun")?.into_iter().map(|row| (row[0].clone(), row)).collect();

    let mut forms: BTreeMap<String, Form> = BTreeMap::new();
    for (part, name) in PARTS.iter().enumerate() {
        let mut irregular: HashMap<String, Vec<String>> = HashMap::new();
        for row in rows(&format!("{name}.exc"))? {
            irregular.entry(row[1].clone()).or_default().push(row[0].clone());
        }
        for row in rows(&format!("index.{name}"))?.iter().filter(|row| could_be_a_tag(&row[0], part)) {
            let lemma = &row[0];
            let first_sense = &row[row.len() - row[2].parse::<usize>()?];
            let common_noun =
                part == NOUN && synsets[first_sense].iter().take_while(|field| *field != "|").any(|word| word == lemma);
            let uses = tagged.get(&(lemma.clone(), part)).copied().unwrap_or(0);
            let mut inflected = irregular.remove(lemma).unwrap_or_default();
            if common_noun || part == VERB {
                inflected.extend(regular_forms(lemma, part));
            }
            // WordNet counts lemmas. An irregular verb form ("rose", "saw") is rarely meant in a memo.
            let share =
                |form: &str| if part == VERB && !form.starts_with(&lemma[..lemma.len() - 1]) { 0 } else { uses / 4 };
            for (form, uses) in inflected.iter().map(|form| (form, share(form))).chain([(lemma, uses)]) {
                let is_lemma = form == lemma;
                let form = forms.entry(form.clone()).or_default();
                form.is_lemma |= is_lemma;
                form.uses[part] = form.uses[part].max(uses + 1);
                form.common_noun |= common_noun;
            }
        }
    }
    let ranks = token_ranks()?;
    let entries = forms.iter().map(|(key, form)| (key.clone(), entry(key, form, &ranks))).collect();
    let bytes = Lexicon::encode(&entries);
    println!("{} forms, {} bytes", entries.len(), bytes.len());
    Ok(fs::write(out, bytes)?)
}

/// Single words, and compound nouns that neither start nor end with a function word.
fn could_be_a_tag(lemma: &str, part: usize) -> bool {
    let words: Vec<&str> = lemma.split(' ').collect();
    let plain = lemma.chars().all(|c| c.is_ascii_alphabetic() || " '-".contains(c));
    match words[..] {
        [first, .., last] => {
            plain && part == NOUN && words.len() <= 4 && !is_function_word(first) && !is_function_word(last)
        }
        _ => plain && lemma.len() > 1,
    }
}

fn regular_forms(lemma: &str, part: usize) -> Vec<String> {
    let before_y = lemma.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u']));
    let with_s = match (before_y, lemma.strip_suffix("man")) {
        (Some(stem), _) => format!("{stem}ies"),
        (_, Some(stem)) if part == NOUN => format!("{stem}men"),
        _ if part == VERB && lemma.ends_with('o') => format!("{lemma}es"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| lemma.ends_with(end)) => format!("{lemma}es"),
        _ => format!("{lemma}s"),
    };
    let stem = lemma.strip_suffix('e').unwrap_or(lemma);
    match part {
        VERB => vec![with_s, format!("{stem}ing"), format!("{stem}ed")],
        _ => vec![with_s],
    }
}

fn entry(key: &str, form: &Form, ranks: &HashMap<Vec<u8>, i32>) -> Entry {
    let noun = match form.uses[NOUN] {
        0 => Noun::Never,
        uses if form.uses.iter().all(|&other| other <= uses) => Noun::Mostly,
        _ => Noun::Sometimes,
    };
    let name = noun == Noun::Mostly && !form.common_noun;
    let written =
        |word: &str| if name { format!(" {}{}", word[..1].to_uppercase(), &word[1..]) } else { format!(" {word}") };
    let tokens = key.split(' ').flat_map(|word| tokenize(written(word).as_bytes(), ranks));
    let rarity: f32 = tokens.map(|rank| (rank as f32 + 100.0).ln()).sum();
    Entry { noun, name, inflected: !form.is_lemma, rarity: rarity.min(RAREST).round() as u8 }
}

/// Whisper's tokens are numbered from the most frequent on.
fn token_ranks() -> Result<HashMap<Vec<u8>, i32>> {
    whisper_rs::install_logging_hooks();
    let whisper = WhisperContext::new_with_params(Model::default().fetch_stock()?, Default::default())?;
    Ok((0..whisper.token_eot()).filter_map(|rank| Some((whisper.token_to_bytes(rank).ok()?.to_vec(), rank))).collect())
}

/// Byte-pair encoding: join the neighbours that make the most frequent token, until none do.
fn tokenize(word: &[u8], ranks: &HashMap<Vec<u8>, i32>) -> Vec<i32> {
    let mut cuts: Vec<usize> = (0..=word.len()).collect();
    let rank = |from: usize, to: usize| ranks.get(&word[from..to]).copied();
    while let Some((_, at)) = (1..cuts.len() - 1).filter_map(|at| Some((rank(cuts[at - 1], cuts[at + 1])?, at))).min() {
        cuts.remove(at);
    }
    cuts.array_windows().filter_map(|&[start, end]| rank(start, end)).collect()
}
