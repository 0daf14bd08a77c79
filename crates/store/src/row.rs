//! Converts between columns and the shared types.

use commonplace_postgres::Time;
use commonplace_types::{Address, DocumentHash, Error, Result, RevisionId, TenantName};
use jiff::Timestamp;
use sqlx::{Row, postgres::PgRow};

/// Reads columns by name. Like sqlx's own `get`, each panics if the statement has no such column.
pub(crate) trait Columns {
    /// Stored as `bundle/path`.
    fn address(&self, column: &str) -> Result<Address>;
    fn tenant(&self, column: &str) -> Result<TenantName>;
    fn hash(&self, column: &str) -> Option<DocumentHash>;
    fn revision(&self, column: &str) -> Option<RevisionId>;
    fn time(&self, column: &str) -> Timestamp;
}

impl Columns for PgRow {
    fn address(&self, column: &str) -> Result<Address> {
        parse_address(self.get(column))
    }

    fn tenant(&self, column: &str) -> Result<TenantName> {
        self.get::<&str, _>(column).parse().map_err(|_| malformed("tenant's name"))
    }

    fn hash(&self, column: &str) -> Option<DocumentHash> {
        self.get::<Option<[u8; 32]>, _>(column).map(DocumentHash::from)
    }

    fn revision(&self, column: &str) -> Option<RevisionId> {
        self.get::<Option<[u8; 32]>, _>(column).map(RevisionId::from)
    }

    fn time(&self, column: &str) -> Timestamp {
        self.get::<Time, _>(column).0
    }
}

/// The hash in a row's first column.
pub(crate) fn first_hash(row: PgRow) -> DocumentHash {
    row.get::<[u8; 32], _>(0).into()
}

pub(crate) fn parse_address(stored: &str) -> Result<Address> {
    stored.parse().map_err(|_| malformed("address"))
}

fn malformed(what: &str) -> Error {
    Error::internal(format_args!("a stored {what} is malformed"))
}

/// One column of `rows`, as an array parameter.
pub(crate) fn array<'a, R: 'a, T>(
    rows: impl IntoIterator<Item = &'a R>,
    cell: impl FnMut(&'a R) -> T,
) -> Vec<T> {
    rows.into_iter().map(cell).collect()
}

/// A hash that may be null, as a parameter.
pub(crate) fn nullable(hash: Option<DocumentHash>) -> Option<[u8; 32]> {
    hash.map(|hash| *hash.as_bytes())
}

/// Hashes as an array parameter.
pub(crate) fn hashes<'a>(hashes: impl IntoIterator<Item = &'a DocumentHash>) -> Vec<[u8; 32]> {
    array(hashes, |hash| *hash.as_bytes())
}
