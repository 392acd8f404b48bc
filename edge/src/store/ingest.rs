//! What the daemon records of uploads and card copies, under the key prefix `i`. `daemon/` defines the values.

use anyhow::Result;
use saytag_common::encoding;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Digest, Store, key};

const KEY_PREFIX: u8 = b'i';

/// Ingest records that are committed together.
#[derive(Default)]
pub struct IngestBatch(sled::Batch);

impl IngestBatch {
    pub fn insert(&mut self, id: Digest, record: &impl Serialize) {
        self.0.insert(key(KEY_PREFIX, &[&id]), encoding::encode(record));
    }
}

impl Store {
    /// Returns the default value if there is no record with this `id`.
    pub fn get_ingest_record<T: DeserializeOwned + Default>(&self, id: Digest) -> Result<T> {
        Ok(self.get(key(KEY_PREFIX, &[&id]))?.unwrap_or_default())
    }

    /// The commit is atomic and durable.
    pub fn commit_ingest_batch(&self, batch: IngestBatch) -> Result<()> {
        self.keeper.commit(batch.0)
    }
}
