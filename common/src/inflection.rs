//! Words apart from their endings.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};

use crate::lexicon::Lexicon;
use crate::tag;

/// The plurals that no ending explains, each after its singular.
const IRREGULAR: [(&str, &str); 18] = [
    ("calf", "calves"),
    ("child", "children"),
    ("fireman", "firemen"),
    ("foot", "feet"),
    ("goose", "geese"),
    ("knife", "knives"),
    ("leaf", "leaves"),
    ("man", "men"),
    ("mouse", "mice"),
    ("ox", "oxen"),
    ("person", "people"),
    ("policeman", "policemen"),
    ("shelf", "shelves"),
    ("thief", "thieves"),
    ("tooth", "teeth"),
    ("wife", "wives"),
    ("wolf", "wolves"),
    ("woman", "women"),
];

/// The same for a lower-case noun and its plural. It need not be a word: "movies" and "movie" give "movy".
pub fn singular(word: &str) -> Cow<'_, str> {
    if let Some((singular, _)) = IRREGULAR.iter().find(|(_, plural)| *plural == word) {
        return (*singular).into();
    }
    match word.strip_suffix("ies").or(word.strip_suffix("ie")) {
        _ if word.len() <= 3 || ["ss", "us", "is"].iter().any(|end| word.ends_with(end)) => word.into(),
        Some(stem) if stem.len() > 1 => format!("{stem}y").into(),
        _ if ["ches", "shes", "xes", "sses", "oes"].iter().any(|end| word.ends_with(end)) && word != "shoes" => {
            word[..word.len() - 2].into()
        }
        _ => word.strip_suffix('s').unwrap_or(word).into(),
    }
}

/// In lower case, and without accents.
pub fn plain_words(text: &str) -> Vec<String> {
    let plain = deunicode::deunicode(&tag::key(text)).to_lowercase();
    let words = plain.split(|c: char| !c.is_alphanumeric() && c != '\'');
    words.filter(|word| word.contains(char::is_alphanumeric)).map(Into::into).collect()
}

/// The stem of each of a text's [`plain_words`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stems(pub Vec<String>);

impl Stems {
    pub fn of(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let stem = |word: &str| {
            let irregular = IRREGULAR.iter().find(|(_, plural)| *plural == word);
            stemmer.stem(irregular.map_or(word, |(singular, _)| singular)).into_owned()
        };
        Self(plain_words(text).iter().map(|word| stem(word)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the phrase stands in this text, word after word.
    pub fn contains(&self, phrase: &Self) -> bool {
        !phrase.is_empty() && self.0.windows(phrase.0.len()).any(|window| window == phrase.0)
    }
}

/// The ways to say a key: itself, and with the other endings that its last word has in the lexicon.
pub fn forms(key: &str, lexicon: &Lexicon) -> Vec<String> {
    let (start, last) = key.split_at(key.rfind(' ').map_or(0, |space| space + 1));
    let stems = Stems::of(last);
    let bases = last.char_indices().map(|(at, _)| &last[..at]).rev().take(4).chain([last]);
    let regular =
        bases.flat_map(|base| ["", "e", "y", "s", "es", "ies", "ed", "ing"].map(|ending| format!("{base}{ending}")));
    let others = regular.chain(IRREGULAR.iter().flat_map(|&(one, many)| [one.into(), many.into()]));
    let others = others.filter(|form| lexicon.get(form).is_some() && Stems::of(form) == stems);
    let mut forms: Vec<String> = others.chain([last.to_owned()]).map(|form| format!("{start}{form}")).collect();
    forms.sort();
    forms.dedup();
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_has_its_real_forms_only() {
        let lexicon = crate::starter::lexicon();
        assert_eq!(forms("casualties", &lexicon), ["casualties", "casualty"]);
        assert!(forms("lost child", &lexicon).contains(&"lost children".into()));
        assert_eq!(forms("zorblat", &lexicon), ["zorblat"]);
    }
}
