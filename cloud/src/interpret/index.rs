//! The articles in tantivy. Each import is an index of its own, and a server reads them all as one.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use saytag_common::inflection::singular;
use tantivy::collector::{Count, TopDocs};
use tantivy::query::{BooleanQuery, BoostQuery, Occur, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use tantivy::{DocAddress, Index, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, Term};

const WRITER_BYTES: usize = 150 << 20;
/// What an article says of its subject in general comes early. The rest would only cost time and space.
const LONGEST_TEXT: usize = 16 << 10;
const LONGEST_WORD: usize = 40;
const META: &str = "meta.json";

/// In the order of [`schema`].
const TITLE: Field = Field::from_field_id(0);
const TEXT: Field = Field::from_field_id(1);
const SUBJECT: Field = Field::from_field_id(2);
const LINK: Field = Field::from_field_id(3);
const LICENCE: Field = Field::from_field_id(4);

#[derive(Debug, Clone, Default, serde::Deserialize)]
pub struct Article {
    pub title: String,
    /// A line for each paragraph.
    pub text: String,
    #[serde(default, alias = "url")]
    pub link: String,
    #[serde(default, alias = "license")]
    pub licence: String,
}

/// Each word as it is written.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| (1..=LONGEST_WORD).contains(&word.len()))
}

/// The form in which the index holds a word. A stemmer would take "animation" for "animal".
pub fn term(word: &str) -> String {
    singular(&word.to_lowercase()).into_owned()
}

/// "New York" and "New York (state)" have the subject `newyork`, which is also how people tag them.
pub fn subject(title: &str) -> String {
    term(&words(title.split(" (").next().unwrap_or(title)).collect::<String>())
}

#[derive(Clone)]
struct Terms;

struct TermStream<'a>(Box<dyn Iterator<Item = &'a str> + 'a>, Token);

impl Tokenizer for Terms {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        TermStream(Box::new(words(text)), Token::default())
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        self.1.position = self.1.position.wrapping_add(1);
        self.0.next().map(|word| self.1.text = term(word)).is_some()
    }

    fn token(&self) -> &Token {
        &self.1
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.1
    }
}

fn schema() -> Schema {
    let indexing = TextFieldIndexing::default().set_tokenizer("terms").set_index_option(IndexRecordOption::WithFreqs);
    let (mut schema, prose) = (Schema::builder(), TextOptions::default().set_indexing_options(indexing).set_stored());
    for (name, options) in [
        ("title", prose.clone()),
        ("text", prose),
        ("subject", STRING),
        ("link", STORED.into()),
        ("licence", STORED.into()),
    ] {
        schema.add_text_field(name, options);
    }
    schema.build()
}

pub struct Writer(IndexWriter);

impl Writer {
    pub fn create(folder: &Path) -> Result<Self> {
        let index = Index::create_in_dir(folder, schema())?;
        index.tokenizers().register("terms", Terms);
        Ok(Self(index.writer_with_num_threads(2, WRITER_BYTES)?))
    }

    pub fn add(&self, Article { title, text, link, licence }: &Article) -> Result<()> {
        let end = (0..=LONGEST_TEXT.min(text.len()))
            .rev()
            .find(|&at| at == text.len() || text.as_bytes()[at] == b' ')
            .unwrap_or(0);
        let document = tantivy::doc!(TITLE => title.as_str(), TEXT => &text[..end], SUBJECT => subject(title), LINK => link.as_str(), LICENCE => licence.as_str());
        Ok(self.0.add_document(document).map(drop)?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.0.commit()?;
        Ok(self.0.wait_merging_threads()?)
    }
}

/// Adds a piece of one import's file to a folder that holds several. Segments have names of their
/// own, so only their lists have to be joined.
pub fn unpack(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let path = folder.join(Path::new(name).file_name().context("a file of the index has no name")?);
    if name == META && path.exists() {
        let (mut all, mut more): (serde_json::Value, serde_json::Value) =
            (serde_json::from_slice(&fs::read(&path)?)?, serde_json::from_slice(bytes)?);
        all["segments"]
            .as_array_mut()
            .zip(more["segments"].as_array_mut())
            .map(|(all, more)| all.append(more))
            .context("an index has no segments")?;
        return Ok(fs::write(path, serde_json::to_vec(&all)?)?);
    }
    Ok(std::io::Write::write_all(&mut fs::File::options().create(true).append(true).open(path)?, bytes)?)
}

pub struct Articles(Searcher);

/// Queries are built from terms and never parsed, so no tag is syntax.
fn all_of<'a>(field: Field, terms: impl IntoIterator<Item = &'a String>) -> Box<dyn Query> {
    let query = |term: &String| {
        Box::new(TermQuery::new(Term::from_field_text(field, term), IndexRecordOption::WithFreqs)) as Box<dyn Query>
    };
    Box::new(BooleanQuery::intersection(terms.into_iter().map(query).collect()))
}

impl Articles {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self(
            Index::open_in_dir(folder)?
                .reader_builder()
                .reload_policy(ReloadPolicy::Manual)
                .try_into()
                .map(|reader: tantivy::IndexReader| reader.searcher())?,
        ))
    }

    pub fn total(&self) -> usize {
        self.0.num_docs() as usize
    }

    /// Of the articles with all these terms.
    pub fn count<'a>(&self, terms: impl IntoIterator<Item = &'a String>) -> Result<usize> {
        Ok(self.0.search(&*all_of(TEXT, terms), &Count)?)
    }

    /// The best with all of `needed`, by BM25, in which `others` count too, and titles count more.
    pub fn with(&self, needed: &[&[String]], others: &[&[String]], most: usize) -> Result<Vec<DocAddress>> {
        let titles = needed.iter().map(|terms| Box::new(BoostQuery::new(all_of(TITLE, *terms), 2.0)) as Box<dyn Query>);
        self.best(
            all_of(TEXT, needed.iter().copied().flatten()),
            titles.chain(others.iter().map(|terms| all_of(TEXT, *terms))),
            most,
        )
    }

    /// The articles on a subject, those with most of `others` first.
    pub fn on(&self, subject: &String, others: &[&[String]], most: usize) -> Result<Vec<DocAddress>> {
        self.best(all_of(SUBJECT, [subject]), others.iter().map(|terms| all_of(TEXT, *terms)), most)
    }

    fn best(
        &self,
        needed: Box<dyn Query>,
        welcome: impl Iterator<Item = Box<dyn Query>>,
        most: usize,
    ) -> Result<Vec<DocAddress>> {
        let query = BooleanQuery::new(
            [(Occur::Must, needed)].into_iter().chain(welcome.map(|query| (Occur::Should, query))).collect(),
        );
        Ok(self
            .0
            .search(&query, &TopDocs::with_limit(most).order_by_score())?
            .into_iter()
            .map(|(_, address)| address)
            .collect())
    }

    pub fn get(&self, address: DocAddress) -> Result<Article> {
        let document: TantivyDocument = self.0.doc(address)?;
        let [title, text, link, licence] = [TITLE, TEXT, LINK, LICENCE]
            .map(|field| document.get_first(field).and_then(|value| value.as_str()).unwrap_or_default().to_owned());
        Ok(Article { title, text, link, licence })
    }
}
