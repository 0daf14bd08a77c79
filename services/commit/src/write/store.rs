//! Appends revisions to a tenant's log.

use std::{collections::BTreeMap, sync::Arc};

use commonplace_catalog::{Address, COMPILER_VERSION, DocumentHash};
use commonplace_models::{
    LogPosition, RevisionId,
    rows::{BULK, DOCUMENT_OVERHEAD},
};
use commonplace_postgres::Query;
use commonplace_runtime::{Result, offload};
use jiff::Timestamp;
use sqlx::{Execute, PgConnection, Postgres, error::BoxDynError, postgres::PgArguments};

use super::replay::Replay;

/// Every other part joins `head`, so all of it happens or, if the head has moved or is locked, none.
/// It never waits for the lock: a statement that timed out waiting might still commit later.
const APPEND: &str = "
    WITH head AS (
        UPDATE tenants
        SET seq = $3, revision = $4, committed = 'epoch'::timestamptz + $5 * interval '1 microsecond',
            redaction = $6, documents = $7, bytes = $8
        WHERE name = (SELECT name FROM tenants WHERE name = $1 AND revision = $2 FOR UPDATE SKIP LOCKED)
        RETURNING name
    ), new_revisions AS (
        INSERT INTO revisions (
            tenant, compiler, seq, id, parent, created, author, message, digest, snapshot, concepts, changes
        )
        SELECT name, $9, seq, id, parent, 'epoch'::timestamptz + created * interval '1 microsecond',
               author, message, digest, snapshot, concepts, changes
        FROM head, unnest(
            $10::bigint[], $11::bytea[], $12::bytea[], $13::bigint[], $14::text[], $15::text[],
            $16::bytea[], $17::bytea[], $18::integer[], $19::integer[]
        ) AS new (seq, id, parent, created, author, message, digest, snapshot, concepts, changes)
    ), new_bundle_lists AS (
        INSERT INTO bundle_lists (tenant, seq, bundles)
        SELECT name, seq, string_to_array(joined, '/')
        FROM head, unnest($20::bigint[], $21::text[]) AS new (seq, joined)
    ), new_changes AS (
        INSERT INTO changes (tenant, seq, address, before, after, origin)
        SELECT name, new.*
        FROM head, unnest($22::bigint[], $23::text[], $24::bytea[], $25::bytea[], $26::text[]) new
    ), put AS (
        INSERT INTO documents (tenant, address, hash)
        SELECT name, new.* FROM head, unnest($27::text[], $28::bytea[]) new
        ON CONFLICT (tenant, address) DO UPDATE SET hash = excluded.hash
    ), removed AS (
        DELETE FROM documents WHERE tenant = (SELECT name FROM head) AND address = ANY ($29::text[])
    ), new_texts AS (
        INSERT INTO texts (tenant, hash, content)
        SELECT name, new.* FROM head, unnest($30::bytea[], $31::bytea[]) new
        ON CONFLICT DO NOTHING
    ), new_replays AS (
        INSERT INTO idempotency_keys (tenant, key, request, answer, diagnostics, token)
        SELECT name, new.*
        FROM head, unnest($32::text[], $33::bytea[], $34::bytea[], $35::bytea[], $36::bytea[]) new
        ON CONFLICT (tenant, key, token) DO UPDATE
        SET request = excluded.request, answer = excluded.answer,
            diagnostics = excluded.diagnostics, created = excluded.created
    )
    SELECT EXISTS (SELECT FROM head),
           -- A commit is durable when it is acknowledged, whatever the server's default.
           CASE current_setting('synchronous_commit')
               WHEN 'off' THEN set_config('synchronous_commit', 'on', true)
           END";

/// What a batch of writes adds to the tables.
#[derive(Default)]
pub(super) struct Rows {
    pub(super) revisions: Vec<NewRevision>,
    /// Sorted, as in an import, so that two statements with the same texts cannot deadlock.
    pub(super) texts: BTreeMap<DocumentHash, Arc<str>>,
    pub(super) replays: Vec<Replay>,
}

/// One revision.
pub(super) struct NewRevision {
    pub(super) id: RevisionId,
    pub(super) parent: RevisionId,
    pub(super) created: Timestamp,
    pub(super) author: String,
    pub(super) message: Option<String>,
    pub(super) digest: [u8; 32],
    pub(super) snapshot: [u8; 32],
    pub(super) concepts: usize,
    /// Only if they differ from the parent's.
    pub(super) bundles: Option<Vec<String>>,
    pub(super) changes: Vec<DocumentChange>,
}

/// What a revision does to one document.
pub(super) struct DocumentChange {
    pub(super) address: Address,
    pub(super) before: Option<DocumentHash>,
    pub(super) after: Option<DocumentHash>,
    /// Where it was moved from.
    pub(super) origin: Option<Address>,
}

/// One column of `rows`, as an array parameter.
pub(super) fn column<'a, R, T>(rows: &'a [R], cell: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(cell).collect()
}

impl Rows {
    pub(super) fn is_empty(&self) -> bool {
        self.revisions.is_empty() && self.replays.is_empty()
    }

    /// Moves the head from `from` to `to`, and says whether it did.
    pub(super) async fn append(
        &self,
        connection: &mut PgConnection,
        tenant: &str,
        from: RevisionId,
        to: LogPosition,
    ) -> sqlx::Result<bool> {
        let changes: usize = self.revisions.iter().map(|entry| entry.changes.len()).sum();
        let cost =
            changes * DOCUMENT_OVERHEAD + self.texts.values().map(|it| it.len()).sum::<usize>();
        let arguments =
            offload(cost, || self.arguments(tenant, from, to)).map_err(sqlx::Error::Encode)?;
        sqlx::query_scalar_with(APPEND, arguments.unwrap_or_default()).fetch_one(connection).await
    }

    fn arguments(
        &self,
        tenant: &str,
        from: RevisionId,
        to: LogPosition,
    ) -> Result<Option<PgArguments>, BoxDynError> {
        let raw = |hash: Option<DocumentHash>| hash.map(|hash| *hash.as_bytes());
        let revisions = &self.revisions;
        let (mut lists, mut changes) = (Vec::new(), Vec::new());
        for entry in revisions {
            // No bundle's name holds a slash, and Postgres has no arrays of arrays of any length.
            lists.extend(entry.bundles.as_ref().map(|names| (entry.id.seq(), names.join("/"))));
            changes.extend(entry.changes.iter().map(|change| (entry.id.seq(), change)));
        }
        let last: BTreeMap<_, _> =
            changes.iter().map(|(_, change)| (change.address.as_str(), change.after)).collect();
        let (put, removed): (Vec<_>, Vec<_>) =
            last.into_iter().partition(|(_, hash)| hash.is_some());
        let texts: Vec<_> = self.texts.iter().collect();

        sqlx::query::<Postgres>(APPEND)
            .bind(tenant)
            .bind(from.as_bytes())
            .bind(to.revision.seq())
            .bind(to.revision.as_bytes())
            .bind(to.committed.as_microsecond())
            .bind(to.redaction.map(|id| *id.as_bytes()))
            .bind(to.size.documents.cast_signed())
            .bind(to.size.bytes.cast_signed())
            .bind(COMPILER_VERSION.cast_signed())
            .bind(column(revisions, |it| it.id.seq()))
            .bind(column(revisions, |it| *it.id.as_bytes()))
            .bind(column(revisions, |it| *it.parent.as_bytes()))
            .bind(column(revisions, |it| it.created.as_microsecond()))
            .bind(column(revisions, |it| it.author.as_str()))
            .bind(column(revisions, |it| it.message.as_deref()))
            .bind(column(revisions, |it| it.digest))
            .bind(column(revisions, |it| it.snapshot))
            .bind(column(revisions, |it| it.concepts as i32))
            .bind(column(revisions, |it| it.changes.len() as i32))
            .bind(column(&lists, |it| it.0))
            .bind(column(&lists, |it| it.1.as_str()))
            .bind(column(&changes, |it| it.0))
            .bind(column(&changes, |it| it.1.address.as_str()))
            .bind(column(&changes, |it| raw(it.1.before)))
            .bind(column(&changes, |it| raw(it.1.after)))
            .bind(column(&changes, |it| it.1.origin.as_ref().map(Address::as_str)))
            .bind(column(&put, |it| it.0))
            .bind(column(&put, |it| raw(it.1)))
            .bind(column(&removed, |it| it.0))
            .bind(column(&texts, |it| *it.0.as_bytes()))
            .bind(column(&texts, |it| it.1.as_bytes()))
            .bind(column(&self.replays, |it| it.key.as_str()))
            .bind(column(&self.replays, |it| it.request))
            .bind(column(&self.replays, |it| it.answer.as_slice()))
            .bind(column(&self.replays, |it| it.diagnostics.as_deref()))
            .bind(column(&self.replays, |it| it.token.as_slice()))
            .take_arguments()
    }
}

/// Waits for the lock on a tenant's head, in a transaction. False if there is no such tenant.
///
/// A holder that goes quiet loses the lock after ten seconds or, with `long`, two minutes, which
/// leaves time to plan a whole tenant's changes.
pub(crate) async fn lock_head(
    transaction: &mut PgConnection,
    tenant: &str,
    long: bool,
) -> Result<bool> {
    let lock = sqlx::query(
        "SELECT CASE WHEN $2 THEN set_config('idle_in_transaction_session_timeout', '2min', true) END
         FROM tenants WHERE name = $1 FOR UPDATE",
    );
    let lock = lock.bind(tenant).bind(long).fetch_optional(transaction);
    Ok(lock.within("postgres lock head", BULK).await?.is_some())
}
