//! A photo's tags as the index knows them, and how related they are (Eq. 6, 10 and 11).

use anyhow::Result;
use saytag_common::word_classes::{is_function_word, is_in};
use saytag_common::{Tag, starter};

use super::index::{self, Articles};
use crate::annotate::words;

/// The most visible so many are looked at. Their pairs grow with the square.
const MOST_KEYWORDS: usize = 10;
/// Eq. 6's δ.
const RELATED: f32 = 0.85;
/// They tell of the camera or of a photo site, not of what the photo shows.
const SHOP_TALK: &str = "canon nikon olympus pentax sony fuji leica kodak eos rebel lumix explore explored flickr interestingness geotagged \
    photo photography photograph picture image shot hdr bw macro bokeh dof lens digital raw day color colour selfportrait self me film";

/// Beside a thing, a colour only describes it. Any two things may be red in one sentence.
const COLOURS: &str = "red green blue yellow orange pink purple violet brown black white grey gray";

pub struct Keyword {
    pub tag: Tag,
    pub terms: Vec<String>,
    pub subject: String,
    /// Whether it may be meant where it has a capital.
    pub may_be_name: bool,
    /// How much a sentence gains by holding it, from 0 to 1.
    pub worth: f32,
    pub idf: f32,
}

pub struct Keywords {
    pub all: Vec<Keyword>,
    /// Normalised Google distances, at most 1.
    distances: Vec<Vec<f32>>,
}

/// People tag "new" and "york" one by one. Two tags are one if an article has them as its name.
fn joined(tags: &[Tag], articles: &Articles) -> Result<Vec<Tag>> {
    let mut all = tags.to_vec();
    let pairs = tags.array_windows().flat_map(|[a, b]| [[a, b], [b, a]]);
    for [first, second] in pairs.filter(|_| tags.len() > 3) {
        let name = Tag::new(format!("{first} {second}"));
        let title =
            articles.on(&index::subject(name.key()), &[], 1)?.pop().map(|address| articles.get(address)).transpose()?;
        let is_name = title.is_some_and(|article| {
            index::words(&article.title).take(2).all(|word| word.starts_with(char::is_uppercase))
        });
        if is_name && all.contains(first) && all.contains(second) {
            all.retain(|tag| tag != first && tag != second);
            all.push(name);
        }
    }
    Ok(all)
}

impl Keywords {
    pub fn new(tags: &[Tag], articles: &Articles) -> Result<Self> {
        let (lexicon, total, mut found) = (starter::lexicon(), articles.total() as f32, Vec::<(Keyword, f32)>::new());
        let tags = joined(tags, articles)?;
        let is_shop_talk = |tag: &&Tag| is_in(SHOP_TALK, tag.key());
        let says_more = tags.iter().any(|tag| !is_shop_talk(&tag)) && tags.len() > 3;
        for tag in tags.iter().filter(|tag| {
            !is_function_word(tag.key()) && tag.key().contains(char::is_alphabetic) && !(says_more && is_shop_talk(tag))
        }) {
            let (subject, entry) = (index::subject(tag.spelling()), lexicon.get(tag.key()));
            let mut terms: Vec<String> = index::words(tag.spelling()).map(index::term).collect();
            if let Some(address) =
                entry.is_none().then(|| articles.on(&subject, &[], 1)).transpose()?.into_iter().flatten().next()
            {
                terms = index::words(articles.get(address)?.title.split(" (").next().unwrap_or_default())
                    .map(index::term)
                    .collect();
            }
            let count = articles.count(&terms)? as f32;
            if count > 0.0 && found.iter().all(|(other, _)| other.terms != terms) {
                let is_thing = entry.is_none_or(|entry| entry.noun == saytag_common::lexicon::Noun::Mostly);
                let worth = (0.5 + 0.5 * words::get(tag.key()).visibility) * if is_thing { 1.0 } else { 0.6 };
                let may_be_name = entry.is_none_or(|entry| entry.name) || tag.spelling() != tag.key();
                found.push((
                    Keyword { tag: tag.clone(), terms, subject, may_be_name, worth, idf: (1.0 + total / count).ln() },
                    count,
                ));
            }
        }
        let is_colour = |keyword: &Keyword| is_in(COLOURS, keyword.tag.key());
        let things = found.iter().filter(|(keyword, _)| !is_colour(keyword)).count();
        found.retain(|(keyword, _)| !is_colour(keyword) || things == 0 || tags.len() <= 2);
        found.sort_by(|a, b| b.0.worth.total_cmp(&a.0.worth));
        found.truncate(MOST_KEYWORDS);
        let mut distances = vec![vec![0.0; found.len()]; found.len()];
        for (a, b) in (0..found.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let (both, [one, other]) =
                (articles.count(found[a].0.terms.iter().chain(&found[b].0.terms))? as f32, [found[a].1, found[b].1]);
            // In a handful of articles, every word is common. They count as if there were more.
            let distance = (one.max(other) / both).ln() / (total.max(1000.0) / one.min(other)).ln().max(0.1);
            (distances[a][b], distances[b][a]) = (distance.min(1.0), distance.min(1.0));
        }
        Ok(Self { all: found.into_iter().map(|(keyword, _)| keyword).collect(), distances })
    }

    pub fn nearness(&self, a: usize, b: usize) -> f32 {
        1.0 - self.distances[a][b]
    }

    /// The closest first.
    pub fn related_pairs(&self) -> Vec<[usize; 2]> {
        let mut pairs: Vec<[usize; 2]> = (0..self.all.len())
            .flat_map(|b| (0..b).map(move |a| [a, b]))
            .filter(|&[a, b]| self.distances[a][b] < RELATED)
            .collect();
        pairs.sort_by(|p, q| self.distances[p[0]][p[1]].total_cmp(&self.distances[q[0]][q[1]]));
        pairs
    }

    /// The paper's Z: those of the least mean distance to the others.
    pub fn central(&self, most: usize) -> Vec<usize> {
        let mut places: Vec<usize> = (0..self.all.len()).collect();
        places.sort_by(|&a, &b| self.distances[a].iter().sum::<f32>().total_cmp(&self.distances[b].iter().sum()));
        places.truncate(most);
        places
    }

    pub fn terms(&self, places: impl IntoIterator<Item = usize>) -> Vec<&[String]> {
        places.into_iter().map(|place| &self.all[place].terms[..]).collect()
    }
}
