//! Turns rows of the knowledge tables into documents.

use std::time::Duration;

use commonplace_catalog::{Address, DocumentHash};
use commonplace_postgres::classify;
use commonplace_runtime::{Error, Result, is_heavy, offload};
use futures_util::{StreamExt, stream::BoxStream};
use rayon::prelude::*;
use sqlx::{Row, postgres::PgRow};

use crate::{Model, Update};

/// The time limit of a statement that reads or writes a few rows.
pub const QUICK: Duration = Duration::from_secs(10);
/// The time limit of a statement whose work may be as large as a tenant.
pub const BULK: Duration = Duration::from_secs(600);

/// Rows are compiled this much at a time, so that a load needs little beyond the model's memory,
/// and Postgres can send the next ones into the socket meanwhile.
const CHUNK_BYTES: usize = 2 << 20;
/// What a document costs to process apart from its text, in bytes of text.
pub const DOCUMENT_OVERHEAD: usize = 512;
const STALL: Duration = Duration::from_secs(30);

/// The address that is stored as `bundle/path`.
pub fn address(stored: &str) -> Result<Address> {
    let (bundle, path) = stored.split_once('/').unwrap_or_default();
    Address::new(bundle, path).map_err(|_| Error::internal("a stored address is malformed"))
}

/// The hash in a column that may be null.
pub fn hash(row: &PgRow, column: usize) -> Option<DocumentHash> {
    row.get::<Option<[u8; 32]>, _>(column).map(DocumentHash::from)
}

/// The text in a column that may be null.
pub fn text(row: &PgRow, column: usize) -> Result<Option<&str>> {
    let text = row.get::<Option<&[u8]>, _>(column).map(simdutf8::basic::from_utf8).transpose();
    text.map_err(|_| Error::internal("a stored text is not UTF-8"))
}

/// A running query whose first three columns are an address, its hash, and that hash's text.
pub struct Documents<'c>(pub BoxStream<'c, sqlx::Result<PgRow>>);

/// Some rows of [`Documents`].
pub struct Chunk {
    pub rows: Vec<PgRow>,
    /// The cost of processing them, in bytes of text.
    pub cost: usize,
}

impl Documents<'_> {
    /// The next rows, until there are none.
    pub async fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let mut chunk = Chunk { rows: Vec::new(), cost: 0 };
        let fill = async {
            while chunk.cost < CHUNK_BYTES
                && let Some(row) = self.0.next().await
            {
                let row = row.map_err(classify)?;
                let text = row.get::<Option<&[u8]>, _>(2).unwrap_or_default();
                chunk.cost += DOCUMENT_OVERHEAD + text.len();
                chunk.rows.push(row);
            }
            Ok(())
        };
        let filled = tokio::time::timeout(STALL, fill).await;
        filled.unwrap_or_else(|_| Err(Error::unavailable("postgres stopped sending rows")))?;
        Ok(Some(chunk).filter(|chunk| !chunk.rows.is_empty()))
    }
}

impl Chunk {
    /// How many rows have a hash but no text.
    pub fn redacted(&self) -> usize {
        let erased =
            |row: &&PgRow| hash(row, 1).is_some() && row.get::<Option<&[u8]>, _>(2).is_none();
        self.rows.iter().filter(erased).count()
    }

    /// Puts each row that has a text, and removes each other one that has an address.
    pub fn updates<M: Model>(&self) -> Result<Vec<Update<M::Prepared>>> {
        let update = |row: &PgRow| {
            let stored = row.get::<Option<&str>, _>(0)?;
            Some(address(stored).and_then(|address| {
                Ok(match hash(row, 1).zip(text(row, 2)?) {
                    Some((hash, text)) => Update::Put(M::prepare(address, hash, text)),
                    None => Update::Remove(address),
                })
            }))
        };
        if !is_heavy(self.cost) {
            return self.rows.iter().filter_map(update).collect();
        }
        offload(self.cost, || self.rows.par_iter().filter_map(update).collect())
    }
}
