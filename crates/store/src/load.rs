//! Streams a tenant's documents with their texts, to load a model or to change its revision.

use std::{borrow::Cow, time::Duration};

use commonplace_postgres::{Time, classify};
use commonplace_runtime::Cost;
use commonplace_types::{Address, DocumentHash, Error, Result, RevisionId, TenantName};
use futures_util::{StreamExt, stream::BoxStream};
use jiff::Timestamp;
use sqlx::{PgConnection, Row, postgres::PgRow};

use crate::{
    row::{Columns, array, parse_address},
    tenants::LogPosition,
    texts::{length_in, text_in},
};

/// Rows are handed out this much at a time, so that a load needs little beyond the model's memory,
/// and Postgres can send the next ones into the socket meanwhile.
const CHUNK: Cost = Cost::text(2 << 20);
/// The time limit of one chunk.
const CHUNK_TIMEOUT: Duration = Duration::from_secs(30);

/// Reads the head in the same statement as the rows of `$documents`, so that both
/// are of one moment. A head without such rows comes once, with nulls for them.
///
/// `follows` says whether the log passes through the revision `$3`, whose counter is `$2`.
macro_rules! head_with {
    ($documents:literal) => {
        concat!(
            "SELECT document.*, text.*, head.follows, head.incarnation,
                    head.revision, head.committed, head.redaction, head.documents, head.bytes
             FROM (
                 SELECT *, revision = $3 OR EXISTS (
                     SELECT FROM revisions WHERE tenant = $1 AND seq = $2 + 1 AND parent = $3
                 ) AS follows
                 FROM tenants WHERE name = $1 LIMIT 1
             ) head
             LEFT JOIN LATERAL (",
            $documents,
            ") document ON true
             LEFT JOIN LATERAL read_text($1, document.hash) text ON true"
        )
    };
}

const ALL: &str =
    head_with!("SELECT address, hash, updated, author FROM documents WHERE tenant = $1");

/// Only the latest version of what changed, so that no text that was redacted since is needed.
///
/// `DISTINCT ON` sorts. A plain `DISTINCT` would set up a hash table for a third of the log, at every call.
const CHANGED: &str = head_with!(
    "SELECT changed.address, hash, updated, author
     FROM (
         SELECT DISTINCT ON (address) address FROM changes WHERE tenant = $1 AND seq > $2 AND head.follows
     ) changed
     LEFT JOIN LATERAL (
         SELECT hash, updated, author FROM documents WHERE tenant = $1 AND address = changed.address LIMIT 1
     ) present ON true OFFSET 0"
);

/// The current documents: all of them, or those that changed after the revision `since`.
pub fn current<'c>(
    connection: &'c mut PgConnection,
    tenant: &TenantName,
    since: Option<RevisionId>,
) -> Documents<'c> {
    let query = sqlx::query(if since.is_some() { CHANGED } else { ALL }).bind(tenant.as_str());
    let since = since.unwrap_or(RevisionId::ABSENT);
    Documents(query.bind(since.seq()).bind(since.as_bytes()).fetch(connection).fuse().boxed())
}

/// The documents that were changed up to the revision `later`, as they were at `earlier`. One that was
/// changed back is among them, since its stamp differs.
pub fn earlier_versions<'c>(
    connection: &'c mut PgConnection,
    tenant: &TenantName,
    earlier: RevisionId,
    later: RevisionId,
) -> Documents<'c> {
    let query = sqlx::query(
        "SELECT address, before AS hash, text.*, updated, author
         FROM (
             SELECT DISTINCT ON (address) address, before FROM changes
             WHERE tenant = $1 AND seq > $2 AND seq <= $3 ORDER BY address, seq
         ) first_change
         LEFT JOIN LATERAL read_text_at($1, before, $2) text ON true
         LEFT JOIN LATERAL stamp_at($1, first_change.address, $2) ON true",
    );
    let query = query.bind(tenant.as_str()).bind(earlier.seq()).bind(later.seq());
    Documents(query.fetch(connection).fuse().boxed())
}

/// Documents with these addresses and the texts of these hashes, as the revision `at` may show them.
pub fn with_texts<'c>(
    connection: &'c mut PgConnection,
    tenant: &TenantName,
    versions: &[(Address, DocumentHash)],
    at: RevisionId,
) -> Documents<'c> {
    let query = sqlx::query(
        "SELECT address, hash, text.*, NULL::timestamptz AS updated
         FROM unnest($2::text[], $3::bytea[]) AS version (address, hash)
         LEFT JOIN LATERAL read_text_at($1, version.hash, $4) text ON true",
    );
    let query = query.bind(tenant.as_str()).bind(array(versions, |(address, _)| address.as_str()));
    let query = query.bind(array(versions, |(_, hash)| *hash.as_bytes())).bind(at.seq());
    Documents(query.fetch(connection).fuse().boxed())
}

/// A running query for documents.
pub struct Documents<'c>(BoxStream<'c, sqlx::Result<PgRow>>);

/// Some rows of [`Documents`], at least one.
#[derive(Default)]
pub struct Chunk {
    pub rows: Vec<DocumentRow>,
    /// The cost of compiling the rows, or of applying them to a model.
    pub cost: Cost,
    /// How many are of documents that exist, but whose text is gone.
    pub without_text: usize,
}

/// One row, which is decoded by whichever thread compiles it.
pub struct DocumentRow(PgRow);

/// A document as a row gives it.
pub struct LoadedDocument<'r> {
    pub address: Address,
    /// `None` if it does not exist, or its text is gone.
    pub version: Option<(DocumentHash, Cow<'r, str>)>,
    /// When it was last changed and by whom, if that is known.
    pub stamp: Option<(Timestamp, &'r str)>,
}

impl Documents<'_> {
    /// The next rows, until there are none.
    pub async fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let mut chunk = Chunk::default();
        let fill = async {
            while chunk.cost < CHUNK
                && let Some(row) = self.0.next().await
            {
                let row = row.map_err(classify)?;
                let bytes = length_in(&row);
                chunk.cost = chunk.cost + Cost::documents(1) + Cost::text(bytes.unwrap_or(0));
                chunk.without_text += usize::from(bytes.is_none() && row.hash("hash").is_some());
                chunk.rows.push(DocumentRow(row));
            }
            Ok(())
        };
        let filled = tokio::time::timeout(CHUNK_TIMEOUT, fill).await;
        filled.unwrap_or_else(|_| Err(Error::unavailable("postgres stopped sending rows")))?;
        Ok(Some(chunk).filter(|chunk| !chunk.rows.is_empty()))
    }
}

impl Chunk {
    /// The head that the rows of [`current`] were read at.
    pub fn head(&self) -> LogPosition {
        LogPosition::of(&self.rows[0].0)
    }

    /// Whether the log passes through the `since` of [`current`]. If not, no documents come.
    pub fn follows(&self) -> bool {
        self.rows[0].0.get("follows")
    }
}

impl DocumentRow {
    /// `None` for a row that holds only the head.
    pub fn document(&self) -> Result<Option<LoadedDocument<'_>>> {
        let Some(address) = self.0.get::<Option<&str>, _>("address") else { return Ok(None) };
        let version = self.0.hash("hash").zip(text_in(&self.0)?);
        let stamp = self.0.get::<Option<Time>, _>("updated").map(|it| (it.0, self.0.get("author")));
        Ok(Some(LoadedDocument { address: parse_address(address)?, version, stamp }))
    }
}
