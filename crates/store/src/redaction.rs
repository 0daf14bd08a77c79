//! Finds the past versions that a redaction is about, and erases their texts.

use std::collections::BTreeSet;

use commonplace_postgres::TimeLimit;
use commonplace_types::{Address, DocumentHash, Result, RevisionId, TenantName};
use sqlx::{PgConnection, Row, postgres::PgRow};

use crate::{
    changes::{former_addresses, former_columns},
    embedding::vectors,
    idempotency::forget_diagnostics,
    pool::BULK_TIMEOUT,
    row::{self, Columns, nullable},
    texts::{self, shown_past_versions},
};

/// The hashes of a document's past versions, given its `current` one and the tenant's `head`.
///
/// These are all the versions that were replaced or deleted at `address`. If a document was moved
/// there, they include those of its old address up to the move, and so on back through earlier moves.
pub async fn past_versions(
    connection: &mut PgConnection,
    tenant: &TenantName,
    address: &Address,
    current: Option<DocumentHash>,
    head: RevisionId,
) -> Result<BTreeSet<DocumentHash>> {
    const PAST_VERSIONS: &str = "
        SELECT DISTINCT before FROM unnest($2::text[], $3::bigint[]) AS former (former_address, last_seq),
        LATERAL (
            SELECT before FROM changes
            WHERE tenant || '/' || address = $1 || '/' || former_address
              AND seq <= last_seq AND before IS NOT NULL
              -- A redaction is logged as a change that leaves the hash as it is.
              AND before IS DISTINCT FROM after
              -- A move is logged as a deletion, which does not make the current text a past one.
              AND (after IS NOT NULL OR before IS DISTINCT FROM $4)
            OFFSET 0
        ) version";
    let former = former_addresses(&mut *connection, tenant, address, head).await?;
    let (addresses, last_numbers) = former_columns(&former);
    let hashes = sqlx::query(PAST_VERSIONS)
        .bind(tenant.as_str())
        .bind(addresses)
        .bind(last_numbers)
        .bind(nullable(current))
        .map(row::first_hash)
        .fetch_all(connection);
    Ok(hashes.within("postgres past versions", BULK_TIMEOUT).await?.into_iter().collect())
}

/// The documents whose history still shows one of these texts, each with that text's hash.
pub async fn shown_in_history(
    connection: &mut PgConnection,
    tenant: &TenantName,
    hashes: &BTreeSet<DocumentHash>,
) -> Result<BTreeSet<(Address, DocumentHash)>> {
    const SHOWN: &str = concat!(
        "SELECT DISTINCT address, hash FROM ",
        shown_past_versions!(),
        " WHERE (hash IN (SELECT unnest($2::bytea[]))) IS TRUE"
    );
    let rows = sqlx::query(SHOWN).bind(tenant.as_str()).bind(row::hashes(hashes));
    let rows = rows.fetch_all(connection).within("postgres shown in history", BULK_TIMEOUT).await?;
    let version =
        |row: &PgRow| Ok((row.address("address")?, row.get::<[u8; 32], _>("hash").into()));
    rows.iter().map(version).collect()
}

/// Erases these texts, and their vectors, for all revisions up to `head`. The head must be locked, and the redaction's
/// own revision must follow in the same transaction.
pub async fn erase(
    connection: &mut PgConnection,
    tenant: &TenantName,
    hashes: &BTreeSet<DocumentHash>,
    head: RevisionId,
) -> Result<()> {
    const ERASE: &str = "
        INSERT INTO erasures (tenant, hash, seq) SELECT $1, unnest($2::bytea[]), $3
        ON CONFLICT (tenant, hash) DO UPDATE SET seq = excluded.seq";
    let erase = sqlx::query(ERASE).bind(tenant.as_str()).bind(row::hashes(hashes));
    erase
        .bind(head.seq() + 1)
        .execute(&mut *connection)
        .within("postgres erase", BULK_TIMEOUT)
        .await?;
    texts::delete(connection, tenant, &Vec::from_iter(hashes.iter().copied())).await?;
    vectors::delete_outdated(connection, tenant).await?;
    forget_diagnostics(connection, tenant).await
}
