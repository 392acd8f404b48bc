//! Reads an article for a photo's keywords, and judges each sentence.
//!
//! The paper's generality (Eq. 9) counts a sentence's copies on the web, and in an encyclopedia that is always 1.
//! Here a sentence is general if it stands early in the article on a keyword, is in the present
//! tense, and has few other names and numbers.

use saytag_common::word_classes::{is_function_word, is_in};

use super::index::{self, Article};
use super::keywords::{Keyword, Keywords};
use super::sentences;

/// A sentence that opens so leans on the one before.
const LEANING: &str = "it its they their them he his she her this these those that such other others another both some also however but and or so then \
    later thus therefore instead for because here there one each many most all like unlike today now after since despite although examples";
const PRONOUNS: &str = "he his him she her i we our you your";
const PAST: &str = "was were had became began came went took said did";
/// An article that opens by calling its subject one of these is about something named after the word.
const WORKS: &str = "album song single movie film novel series episode band character game company commune municipality magazine sitcom opera musical manga anime book show channel";

pub struct Sentence {
    pub text: String,
    pub is_clean: bool,
    /// It makes sense without the one before.
    pub stands_alone: bool,
    /// A bit for each keyword that it holds.
    pub holds: u32,
    /// Its subject is the article's, which is a keyword.
    pub explains: bool,
    /// It starts with a keyword, so it is about one, and does not just mention it.
    pub opens: bool,
    pub generality: f32,
    pub terms: Vec<String>,
}

pub struct Reading {
    pub article: Article,
    /// Those of paragraphs that hold no keyword are left out, and an unclean one stands in their place.
    pub sentences: Vec<Sentence>,
    /// How well the article fits all the keywords, which settles a word's sense.
    pub fit: f32,
    pub is_on_a_keyword: bool,
}

/// Where the keyword starts among the words, in the sense that a tag has.
fn find(keyword: &Keyword, words: &[&str], terms: &[String], is_subject: bool) -> Option<usize> {
    let is_name = |at: usize| {
        words.get(at).is_some_and(|word| word.starts_with(char::is_uppercase) && !is_function_word(&terms[at]))
    };
    let is_meant = |&at: &usize| {
        let is_within_a_name =
            (at > 0 && is_name(at - 1) && is_name(at)) || (is_name(at) && is_name(at + keyword.terms.len()));
        keyword.may_be_name || (!is_within_a_name && (at == 0 || !is_name(at) || is_subject))
    };
    terms
        .windows(keyword.terms.len())
        .enumerate()
        .filter(|(_, window)| *window == keyword.terms)
        .map(|(at, _)| at)
        .find(is_meant)
}

impl Reading {
    pub fn new(article: Article, keywords: &Keywords) -> Self {
        let (subject, title) =
            (index::subject(&article.title), index::words(&article.title).map(index::term).collect::<Vec<_>>());
        let exact = keywords.all.iter().position(|keyword| keyword.subject == subject);
        // "Giant panda" is on the panda, and "Michael Jordan" on Jordan, if the other keywords say so.
        let name: Vec<String> =
            index::words(article.title.split(" (").next().unwrap_or_default()).map(index::term).collect();
        let is_person = index::words(&article.title).take(2).all(|word| word.starts_with(char::is_uppercase));
        let ends_it =
            |keyword: &Keyword| name.len() == 2 && name.ends_with(&keyword.terms) && is_person == keyword.may_be_name;
        let own =
            exact.or_else(|| keywords.all.iter().position(ends_it).filter(|_| (2..=3).contains(&keywords.all.len())));
        let stubs: Vec<&str> = keywords.all.iter().map(|keyword| keyword.terms[0].trim_end_matches('y')).collect();
        let mut sentences = Vec::new();
        for (number, paragraph) in article.text.lines().enumerate() {
            let lower = paragraph.to_lowercase();
            let is_relevant = number == 0 || stubs.iter().any(|stub| lower.contains(stub));
            for text in if is_relevant { sentences::split(paragraph) } else { vec![""] } {
                sentences.push(judge(sentences::tidy(text), sentences.len(), number, own, keywords));
            }
        }
        let anywhere = sentences.iter().fold(0, |all, sentence| all | sentence.holds);
        let opening = sentences.first().map_or(&[][..], |first| &first.terms);
        let is_asked = |term: &String| keywords.all.iter().any(|keyword| keyword.terms.contains(term));
        let is_a_work =
            |term: &String| WORKS.split(' ').any(|work| index::term(work) == *term) && !title.contains(term);
        let is_work = opening
            .iter()
            .skip_while(|term| !["is", "was", "are", "were"].contains(&term.as_str()))
            .take(12)
            .any(is_a_work);
        let is_a_name =
            own.is_none() && index::words(&article.title).skip(1).any(|word| word.starts_with(char::is_uppercase));
        let has_company = anywhere.count_ones() > 1 || keywords.all.len() == 1;
        let is_list = title.first().is_some_and(|first| first == "list")
            || article.text.lines().next().is_some_and(|first| first.trim_end().ends_with(':'));
        let qualifier = article
            .title
            .split_once(" (")
            .map(|(_, rest)| index::words(rest).map(index::term).any(|term| is_asked(&term)));
        let in_title =
            keywords.all.iter().filter(|keyword| keyword.terms.iter().all(|term| title.contains(term))).count() as f32;
        let others = title.iter().filter(|term| !is_asked(term) && !is_function_word(term)).count() as f32;
        let fit = 0.6 * (anywhere.count_ones() as f32 - 1.0).clamp(0.0, 4.0) + 0.4 * in_title - 0.3 * others.min(2.0)
            + own.map_or(0.0, |own| keywords.all[own].worth * if exact.is_some() { 1.5 } else if has_company { 0.7 } else { -2.0 })
            + qualifier.map_or(0.0, |is_asked| if is_asked { 0.3 } else if has_company { -0.7 } else { -2.5 })
            // A longer article is on the better known thing of that name.
            + (0.5 * (article.text.len() as f32 / 2000.0).ln()).clamp(-0.7, 1.0)
            - if is_a_name { 1.5 } else { 0.0 }
            - if is_work || is_list { 4.0 } else { 0.0 };
        Self { article, sentences, fit, is_on_a_keyword: own.is_some() }
    }
}

fn judge(text: String, place: usize, paragraph: usize, own: Option<usize>, keywords: &Keywords) -> Sentence {
    let words: Vec<&str> = index::words(&text).collect();
    let terms: Vec<String> = words.iter().map(|word| index::term(word)).collect();
    let starts: Vec<Option<usize>> =
        keywords.all.iter().enumerate().map(|(at, keyword)| find(keyword, &words, &terms, own == Some(at))).collect();
    let holds = starts.iter().enumerate().filter(|(_, start)| start.is_some()).fold(0, |bits, (at, _)| bits | 1 << at);
    let is_keyword = |at: usize| {
        starts
            .iter()
            .zip(&keywords.all)
            .any(|(start, keyword)| start.is_some_and(|start| (start..start + keyword.terms.len()).contains(&at)))
    };
    let count =
        |test: &dyn Fn(&str) -> bool| (1..words.len()).filter(|&at| !is_keyword(at) && test(words[at])).count() as f32;
    let (names, numbers) =
        (count(&|word| word.starts_with(char::is_uppercase)), count(&|word| word.starts_with(char::is_numeric)));
    let opens = starts.iter().flatten().any(|&start| start <= 2);
    let explains = own.and_then(|own| starts[own]).is_some_and(|start| start <= 2 || (place == 0 && start <= 6));
    let has_name = starts.iter().zip(&keywords.all).any(|(start, keyword)| start.is_some() && keyword.may_be_name);
    let generality = if explains { 1.0 } else { 0.0 }
        + if opens { 0.7 } else { 0.0 }
        + if place == 0 {
            1.0
        } else if paragraph == 0 {
            0.3
        } else {
            0.0
        }
        - names.min(8.0) * if has_name { 0.15 } else { 0.45 }
        - numbers.min(4.0) * if place == 0 && explains { 0.1 } else { 0.4 }
        - if text.starts_with(['"', '“']) { 2.0 } else { 0.0 }
        - if words.iter().any(|word| is_in(PAST, word)) { if has_name { 0.6 } else { 1.5 } } else { 0.0 }
        - 0.04 * words.len().saturating_sub(20) as f32;
    let leans = words.first().is_none_or(|first| is_in(LEANING, first) && !is_keyword(0))
        || words.iter().take(6).skip(1).any(|word| ["also", "this", "these", "then", "too"].contains(word));
    let stands_alone = (!leans || place == 0) && !words.iter().take(4).any(|word| is_in(PRONOUNS, word));
    Sentence { is_clean: sentences::is_clean(&text), stands_alone, holds, explains, opens, generality, terms, text }
}
