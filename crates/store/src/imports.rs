//! The bases of imported files.
//!
//! A file's *base* is the hash that it had when its source, such as one copy of a folder, was last
//! imported.

use commonplace_postgres::TimeLimit;
use commonplace_types::{Address, DocumentHash, Error, Result, TenantName};
use sqlx::{PgConnection, PgPool, Row, postgres::PgRow};

use crate::{
    pool::{BULK_TIMEOUT, QUICK_TIMEOUT},
    row::{Columns, array, nullable},
};

/// A file of an import.
pub struct ImportedFile<'a> {
    pub address: &'a Address,
    /// `None` if the file is gone.
    pub hash: Option<DocumentHash>,
    /// The tenant has a history, but no document at this address now.
    pub may_have_been_removed: bool,
}

/// What earlier imports and the log know of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileHistory {
    pub base: Option<DocumentHash>,
    /// Its source never imported it, yet a document had its address and text, and has since been
    /// deleted or moved. So the file comes from a stale copy.
    pub was_removed: bool,
}

/// The history of each of `files`, in order.
pub async fn file_histories(
    connection: &mut PgConnection,
    tenant: &TenantName,
    source: &str,
    files: &[ImportedFile<'_>],
) -> Result<Vec<FileHistory>> {
    // Release 0.1.0 kept one base for all folders, which is now the source `default`. A file that
    // is exactly what that source imported inherits its base. This can only keep a document as it is.
    const HISTORIES: &str = "
        SELECT CASE WHEN own.is_known THEN own.hash ELSE (
            SELECT hash FROM import_bases
            WHERE EXISTS (SELECT FROM import_bases WHERE tenant = $1 AND source = 'default')
              AND tenant = $1 AND source = 'default' AND address = file.address AND hash = file.hash
        ) END AS base,
        CASE WHEN own.is_known IS NULL AND file.may_have_been_removed THEN (
            SELECT true FROM changes
            WHERE tenant || '/' || address = ($1 || '/' || file.address) COLLATE \"C\"
              AND before = file.hash
            LIMIT 1
        ) END IS TRUE AS was_removed
        FROM unnest($3::text[], $4::bytea[], $5::bool[])
            WITH ORDINALITY AS file (address, hash, may_have_been_removed, place)
        LEFT JOIN LATERAL (
            SELECT true AS is_known, hash FROM import_bases
            WHERE tenant = $1 AND source = $2 AND address = file.address LIMIT 1
        ) own ON true
        ORDER BY file.place";
    let rows = sqlx::query(HISTORIES)
        .bind(tenant.as_str())
        .bind(source)
        .bind(array(files, |file| file.address.as_str()))
        .bind(array(files, |file| nullable(file.hash)))
        .bind(array(files, |file| file.may_have_been_removed))
        .map(|row: PgRow| FileHistory {
            base: row.hash("base"),
            was_removed: row.get("was_removed"),
        });
    rows.fetch_all(connection).within("postgres import bases", BULK_TIMEOUT).await
}

/// Makes the hash of each of `files` that exists its base, and clears the bases of `forgotten`.
///
/// It fails if one of the texts is gone: staging does not keep a redaction or a prune from deleting
/// a text that was already stored.
pub async fn save_bases(
    connection: &mut PgConnection,
    tenant: &TenantName,
    source: &str,
    files: &[ImportedFile<'_>],
    forgotten: &[&Address],
) -> Result<()> {
    const SAVE: &str = "
        WITH forgotten AS (
            UPDATE import_bases SET hash = NULL WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM import_bases WHERE tenant = $1 AND source = $2 AND address = gone)
                FROM unnest($5::text[]) gone
            ))
        ), remembered AS (
            INSERT INTO import_bases (tenant, source, address, hash)
            SELECT $1, $2, * FROM unnest($3::text[], $4::bytea[])
            ON CONFLICT (tenant, source, address) DO UPDATE SET hash = excluded.hash
        )
        SELECT EXISTS (
            SELECT FROM unnest($4::bytea[]) AS file (hash)
            WHERE (SELECT true FROM stored_texts WHERE tenant = $1 AND hash = file.hash) IS NULL
        )";
    let present = || files.iter().filter(|file| file.hash.is_some());
    let lacks_text = sqlx::query_scalar(SAVE)
        .bind(tenant.as_str())
        .bind(source)
        .bind(array(present(), |file| file.address.as_str()))
        .bind(array(present(), |file| nullable(file.hash)))
        .bind(array(forgotten, |address| address.as_str()))
        .fetch_one(connection);
    if lacks_text.within("postgres save import bases", BULK_TIMEOUT).await? {
        return Err(Error::unavailable("a staged text was erased during the import"));
    }
    Ok(())
}

/// The first `limit` bases of `source`, by address and after `after`.
pub async fn list_bases(
    pool: &PgPool,
    tenant: &TenantName,
    source: &str,
    after: Option<&Address>,
    limit: usize,
) -> Result<Vec<(Address, DocumentHash)>> {
    const LIST: &str = "
        SELECT address, hash FROM import_bases
        WHERE tenant = $1 AND source = $2 AND address > $3 AND hash IS NOT NULL
        ORDER BY address LIMIT $4";
    let rows = sqlx::query(LIST)
        .bind(tenant.as_str())
        .bind(source)
        .bind(after.map_or("", Address::as_str))
        .bind(limit as i64)
        .fetch_all(pool);
    let base = |row: &PgRow| Ok((row.address("address")?, row.get::<[u8; 32], _>("hash").into()));
    rows.within("postgres list import bases", QUICK_TIMEOUT).await?.iter().map(base).collect()
}
