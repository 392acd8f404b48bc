//! Entries in tantivy.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use saytag_common::encoding;
use saytag_files::has_extension;
use tantivy::directory::MmapDirectory;
use tantivy::index::SegmentComponent;
use tantivy::indexer::LogMergePolicy;
use tantivy::query::{AllQuery, BooleanQuery, EnableScoring, Query, TermQuery};
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::store::Compressor;
use tantivy::{DocAddress, IndexReader, IndexSettings, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, Term};

use super::Entry;
use super::pattern::Pattern;
use crate::card::ShotId;

/// tantivy's least.
const WRITER_BYTES: usize = 15_000_000;

/// In the order of [`schema`].
const SURE: Field = Field::from_field_id(0);
const RUNNER_UP: Field = Field::from_field_id(1);
/// Each photo, and each folder above it.
const PLACE: Field = Field::from_field_id(2);
const SHOT: Field = Field::from_field_id(3);
const ORDER: Field = Field::from_field_id(4);
const ID: Field = Field::from_field_id(5);
const ENTRY: Field = Field::from_field_id(6);

/// An order is this bit, then the time, then the frame's number.
pub const FIRST: u64 = 1 << 63;
const FRAME_BITS: u32 = 24;

fn schema() -> Schema {
    let terms = TextFieldIndexing::default().set_tokenizer("raw").set_fieldnorms(false);
    let (mut schema, terms) = (Schema::builder(), TextOptions::default().set_indexing_options(terms));
    schema.add_text_field("sure", terms.clone());
    schema.add_text_field("runner_up", terms);
    schema.add_u64_field("place", INDEXED);
    schema.add_bytes_field("shot", INDEXED);
    schema.add_u64_field("order", FAST);
    schema.add_u64_field("id", FAST);
    schema.add_bytes_field("entry", STORED);
    schema.build()
}

fn document(entry: &Entry) -> Result<TantivyDocument> {
    let name = entry.photos().next().and_then(Path::file_stem).unwrap_or_default().to_string_lossy();
    let frame = name.rsplit(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap_or(0u64);
    let order = if entry.is_doubtful() { FIRST } else { 0 } | entry.seconds << FRAME_BITS | (frame % (1 << FRAME_BITS));
    let mut document =
        tantivy::doc!(SHOT => &entry.shot.0[..], ORDER => order, ID => entry.id(), ENTRY => postcard::to_vec(entry)?);
    entry.sure_terms().iter().for_each(|term| document.add_text(SURE, term));
    entry.runner_up_terms().iter().for_each(|term| document.add_text(RUNNER_UP, term));
    entry.photos().flat_map(Path::ancestors).for_each(|place| document.add_u64(PLACE, Entry::id_of(place)));
    Ok(document)
}

/// A match that has not been read yet.
#[derive(Clone, Copy)]
pub struct Hit {
    pub order: u64,
    pub id: u64,
    address: DocAddress,
}

impl Hit {
    pub fn seconds(&self) -> u64 {
        (self.order & !FIRST) >> FRAME_BITS
    }
}

/// The index as it was when it was opened.
pub struct Index(Searcher);

fn has(term: Term) -> Box<dyn Query> {
    Box::new(TermQuery::new(term, IndexRecordOption::Basic))
}

fn build_query(pattern: &Pattern, fields: &[Field]) -> Box<dyn Query> {
    let build_each = |patterns: &[Pattern]| patterns.iter().map(|each| build_query(each, fields)).collect();
    Box::new(match pattern {
        Pattern::Term(term) => {
            BooleanQuery::union(fields.iter().map(|&field| has(Term::from_field_text(field, term))).collect())
        }
        Pattern::Any(patterns) => BooleanQuery::union(build_each(patterns)),
        Pattern::All(patterns) => BooleanQuery::intersection(build_each(patterns)),
    })
}

impl Index {
    pub fn exists(folder: &Path) -> bool {
        folder.join("meta.json").exists()
    }

    /// It is made if it is not there.
    pub fn open(folder: &Path) -> Result<Self> {
        // A search reads thousands of small entries from all over the file.
        let settings =
            IndexSettings { docstore_compression: Compressor::None, docstore_blocksize: 1, ..Default::default() };
        let index = tantivy::Index::builder()
            .schema(schema())
            .settings(settings)
            .open_or_create(MmapDirectory::open(folder)?)?;
        let reader: IndexReader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self(reader.searcher()))
    }

    /// The entries that match all `words`, at or below a place. Queries are never parsed, so no word is syntax.
    pub fn with(&self, words: &[Pattern], or_runner_up: bool, place: Option<u64>) -> Result<Vec<Hit>> {
        let fields = if or_runner_up { &[SURE, RUNNER_UP][..] } else { &[SURE] };
        let mut all: Vec<_> = words.iter().map(|word| build_query(word, fields)).collect();
        all.extend(place.map(|id| has(Term::from_field_u64(PLACE, id))));
        if all.is_empty() { self.hits(&AllQuery) } else { self.hits(&BooleanQuery::intersection(all)) }
    }

    /// One for each place that the shot is in.
    pub fn of_shot(&self, shot: ShotId) -> Result<Vec<Entry>> {
        self.hits(&*has(Term::from_field_bytes(SHOT, &shot.0)))?.into_iter().map(|hit| self.read(hit)).collect()
    }

    fn hits(&self, query: &dyn Query) -> Result<Vec<Hit>> {
        let (weight, mut hits) = (query.weight(EnableScoring::disabled_from_searcher(&self.0))?, Vec::new());
        for (number, segment) in self.0.segment_readers().iter().enumerate() {
            let mut found = Vec::new();
            weight.for_each_no_score(segment, &mut |some| {
                found.extend(some.iter().filter(|&&each| !segment.is_deleted(each)))
            })?;
            if !found.is_empty() {
                let (orders, ids) = (segment.fast_fields().u64("order")?, segment.fast_fields().u64("id")?);
                hits.extend(found.into_iter().filter_map(|each| {
                    Some(Hit {
                        order: orders.first(each)?,
                        id: ids.first(each)?,
                        address: DocAddress::new(number as u32, each),
                    })
                }));
            }
        }
        Ok(hits)
    }

    pub fn read(&self, hit: Hit) -> Result<Entry> {
        let document: TantivyDocument = self.0.doc(hit.address)?;
        Ok(encoding::decode(
            document.get_first(ENTRY).and_then(|value| value.as_bytes()).context("an entry is empty")?,
        )?)
    }

    /// Deletes the deletion files of a commit that never finished. Their names follow from the last finished
    /// commit, so the next one may need the same names, and tantivy refuses to overwrite a file.
    pub fn remove_uncommitted_files(&self, directory: &Path) -> Result<()> {
        let segments = self.0.index().searchable_segment_metas()?;
        let committed_files: HashSet<PathBuf> =
            segments.iter().map(|segment| segment.relative_path(SegmentComponent::Delete)).collect();
        for file in directory.read_dir()? {
            let name = PathBuf::from(file?.file_name());
            if has_extension(&name, &["del"]) && !committed_files.contains(&name) {
                // Windows refuses while a search has the file open, but such a file is of an earlier commit.
                std::fs::remove_file(directory.join(name)).ok();
            }
        }
        Ok(())
    }

    /// Each new entry takes the place of any other of its photos. With `erase`, nothing of those stays on the disk.
    pub fn write(&self, gone: &[Entry], new: &[Entry], erase: bool) -> Result<()> {
        let mut writer: IndexWriter = self.0.index().writer_with_num_threads(1, WRITER_BYTES)?;
        // Most commits hold a few shots, and should not make thousands be merged again.
        let mut policy = LogMergePolicy::default();
        policy.set_min_layer_size(30);
        writer.set_merge_policy(Box::new(policy));
        for (entry, is_new) in gone.iter().map(|entry| (entry, false)).chain(new.iter().map(|entry| (entry, true))) {
            entry.photos().for_each(|photo| _ = writer.delete_term(Term::from_field_u64(PLACE, Entry::id_of(photo))));
            if is_new {
                writer.add_document(document(entry)?)?;
            }
        }
        if erase {
            writer.set_merge_policy(Box::new(tantivy::indexer::NoMergePolicy));
        }
        writer.commit()?;
        if let Some(segments) =
            erase.then(|| self.0.index().searchable_segment_ids()).transpose()?.filter(|all| !all.is_empty())
        {
            writer.merge(&segments).wait()?;
        }
        Ok(writer.wait_merging_threads()?)
    }

    /// Deletes the files that only this view still needed.
    pub fn tidy(self) -> Result<()> {
        let index = self.0.index().clone();
        drop(self);
        let writer: IndexWriter = index.writer_with_num_threads(1, WRITER_BYTES)?;
        Ok(writer.garbage_collect_files().wait().map(drop)?)
    }
}
