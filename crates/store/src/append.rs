//! Appends revisions to a tenant's log, in one statement.
//!
//! The statement first locks the head, if that is where it is expected. Each of its other parts joins the
//! result of that, so either all of it happens or none.

use std::{collections::BTreeMap, sync::Arc};

use commonplace_postgres::{Time, TimeLimit};
use commonplace_runtime::{Cost, offload};
use commonplace_types::{Address, DocumentHash, Error, Result, RevisionId, TenantName};
use jiff::Timestamp;
use sqlx::{PgConnection, Postgres, QueryBuilder};

use crate::{
    chain::DocumentChange,
    history::BundleList,
    idempotency::StoredAnswer,
    pool::{BULK_TIMEOUT, TEXT_TIMEOUT},
    row::{array, hashes, nullable},
    tenants::{LOG_ROW_BYTES, LogPosition},
    texts::{self, EncodedTexts, row_bytes},
};

/// What a batch of writes adds to the tables.
#[derive(Default)]
pub struct NewRows {
    pub revisions: Vec<NewRevision>,
    pub texts: TextsByHash,
    pub answers: Vec<StoredAnswer>,
}

/// Whole texts.
pub type TextsByHash = BTreeMap<DocumentHash, Arc<str>>;

/// One revision.
pub struct NewRevision {
    pub id: RevisionId,
    pub parent: RevisionId,
    pub created: Timestamp,
    pub author: String,
    pub message: Option<String>,
    /// The version of the compiler that made `digest`, `snapshot` and `concepts`.
    pub compiler: u32,
    pub digest: [u8; 32],
    pub snapshot: [u8; 32],
    pub concepts: usize,
    /// Only if they differ from the parent's.
    pub bundles: Option<BundleList>,
    pub changes: Vec<DocumentChange>,
}

impl NewRevision {
    /// Its changes, without the entries by which a redaction is listed in a document's history.
    pub fn real_changes(&self) -> impl Iterator<Item = &DocumentChange> {
        self.changes.iter().filter(|change| change.is_real())
    }
}

type Sql = QueryBuilder<Postgres>;

impl NewRows {
    /// Whether there is nothing to store.
    pub fn is_empty(&self) -> bool {
        self.revisions.is_empty() && self.answers.is_empty()
    }

    /// Commits the rows and moves the head from `from` to `to`, outside any transaction. It does
    /// nothing, and gives false, if the head is elsewhere or is locked, or if texts were deleted meanwhile.
    pub async fn try_append(
        &self,
        connection: &mut PgConnection,
        tenant: &TenantName,
        from: RevisionId,
        to: LogPosition,
    ) -> Result<bool> {
        let mut sql = self.statement(connection, tenant, from, to).await?;
        let moved = sql.build_query_scalar().fetch_one(connection);
        moved.commits_within("postgres append", TEXT_TIMEOUT).await
    }

    /// Adds the rows and moves the head from `from` to `to`, in a transaction that has its lock.
    pub async fn append_locked(
        &self,
        transaction: &mut PgConnection,
        tenant: &TenantName,
        from: RevisionId,
        to: LogPosition,
    ) -> Result<()> {
        let mut sql = self.statement(transaction, tenant, from, to).await?;
        let moved = sql.build_query_scalar().fetch_one(transaction);
        if moved.within("postgres append", BULK_TIMEOUT).await? {
            return Ok(());
        }
        Err(Error::internal("the head moved while it was locked"))
    }

    /// Rows travel as one array for each column, so the text is always the same and is prepared once.
    async fn statement(
        &self,
        connection: &mut PgConnection,
        tenant: &TenantName,
        from: RevisionId,
        to: LogPosition,
    ) -> Result<Sql> {
        let texts = texts::encode(connection, tenant, self).await?;
        let changes: usize = self.revisions.iter().map(|it| it.changes.len()).sum();
        let text_bytes = texts.rows.values().map(|row| row.content.len()).sum();
        offload(Cost::documents(changes) + Cost::text(text_bytes), || {
            let mut sql = Sql::new(String::with_capacity(4096));
            lock_head(&mut sql, tenant, from, texts.deletions);
            insert_revisions(&mut sql, &self.revisions);
            insert_bundle_lists(&mut sql, &self.revisions);
            insert_changes(&mut sql, &self.revisions);
            update_documents(&mut sql, &self.revisions);
            insert_texts(&mut sql, &texts);
            insert_answers(&mut sql, &self.answers);
            move_head(&mut sql, to, self.revisions.len() + changes);
            // A commit is durable when it is acknowledged, whatever the server's default.
            sql.push(
                " SELECT EXISTS (SELECT FROM head), CASE current_setting('synchronous_commit')
                      WHEN 'off' THEN set_config('synchronous_commit', 'on', true)
                  END",
            );
            Ok(sql)
        })
    }
}

/// This never waits for the lock: a statement that timed out while waiting might still commit later.
fn lock_head(sql: &mut Sql, tenant: &TenantName, at: RevisionId, text_deletions: Option<i64>) {
    sql.push("WITH head AS (SELECT name FROM tenants WHERE name = ").push_bind(tenant.as_str());
    sql.push(" AND revision = ").push_bind(at.as_bytes());
    sql.push(" AND text_deletions = coalesce(").push_bind(text_deletions);
    sql.push(", text_deletions) FOR UPDATE SKIP LOCKED)");
}

fn move_head(sql: &mut Sql, to: LogPosition, log_rows: usize) {
    sql.push(", moved AS (UPDATE tenants");
    sql.push(" SET seq = ").push_bind(to.revision.seq());
    sql.push(", revision = ").push_bind(to.revision.as_bytes());
    sql.push(", committed = ").push_bind(Time(to.committed));
    sql.push(", redaction = ").push_bind(to.redaction.map(|id| *id.as_bytes()));
    sql.push(", documents = ").push_bind(to.size.documents.cast_signed());
    sql.push(", bytes = ").push_bind(to.size.bytes.cast_signed());
    sql.push(", stored_bytes = stored_bytes + ").push_bind(log_rows as i64 * LOG_ROW_BYTES);
    sql.push(concat!(" + (SELECT ", row_bytes!(), " FROM new_texts)"));
    sql.push(" WHERE name = (SELECT name FROM head))");
}

fn insert_revisions(sql: &mut Sql, revisions: &[NewRevision]) {
    sql.push(
        ", new_revisions AS (
            INSERT INTO revisions (
                tenant, seq, id, parent, created, author, message, compiler, digest, snapshot,
                concepts, changes
            )
            SELECT name, new.* FROM head, unnest(",
    );
    sql.separated(", ")
        .push_bind(array(revisions, |it| it.id.seq()))
        .push_bind(array(revisions, |it| *it.id.as_bytes()))
        .push_bind(array(revisions, |it| *it.parent.as_bytes()))
        .push_bind(array(revisions, |it| Time(it.created)))
        .push_bind(array(revisions, |it| it.author.as_str()))
        .push_bind(array(revisions, |it| it.message.as_deref()))
        .push_bind(array(revisions, |it| it.compiler.cast_signed()))
        .push_bind(array(revisions, |it| it.digest))
        .push_bind(array(revisions, |it| it.snapshot))
        .push_bind(array(revisions, |it| it.concepts as i32))
        .push_bind(array(revisions, |it| it.changes.len() as i32));
    sql.push(") new)");
}

fn insert_bundle_lists(sql: &mut Sql, revisions: &[NewRevision]) {
    // Postgres has no arrays of arrays that differ in length. No bundle's name holds a slash.
    let lists = revisions.iter().filter_map(|it| Some((it.id.seq(), it.bundles.as_ref()?)));
    let lists: Vec<_> = lists.collect();
    sql.push(
        ", new_bundle_lists AS (
            INSERT INTO first_bundles (tenant, seq, bundles, more)
            SELECT name, seq, string_to_array(joined, '/'), more FROM head, unnest(",
    );
    sql.separated(", ")
        .push_bind(array(&lists, |(seq, _)| *seq))
        .push_bind(array(&lists, |(_, list)| list.first.join("/")))
        .push_bind(array(&lists, |(_, list)| list.more.cast_signed()));
    sql.push(") AS new (seq, joined, more))");
}

fn insert_changes(sql: &mut Sql, revisions: &[NewRevision]) {
    let changes = || revisions.iter().flat_map(|it| &it.changes);
    let seqs = revisions.iter().flat_map(|it| std::iter::repeat_n(it.id.seq(), it.changes.len()));
    sql.push(
        ", new_changes AS (
            INSERT INTO changes (tenant, seq, address, before, after, origin)
            SELECT name, new.* FROM head, unnest(",
    );
    sql.separated(", ")
        .push_bind(seqs.collect::<Vec<_>>())
        .push_bind(array(changes(), |it| it.address.as_str()))
        .push_bind(array(changes(), |it| nullable(it.before)))
        .push_bind(array(changes(), |it| nullable(it.after)))
        .push_bind(array(changes(), |it| it.origin.as_ref().map(Address::as_str)));
    sql.push(") new)");
}

/// A statement may change a row only once, so each document gets the last of its changes.
fn update_documents(sql: &mut Sql, revisions: &[NewRevision]) {
    let changes = revisions.iter().flat_map(|it| it.real_changes().map(move |change| (change, it)));
    let last: BTreeMap<_, _> =
        changes.map(|(it, by)| (it.address.as_str(), (it.after, by))).collect();
    let (put, removed): (Vec<_>, Vec<_>) =
        last.into_iter().partition(|(_, (hash, _))| hash.is_some());
    sql.push(
        ", put AS (
            INSERT INTO documents (tenant, address, hash, updated, author)
            SELECT name, new.* FROM head, unnest(",
    );
    sql.separated(", ")
        .push_bind(array(&put, |(address, _)| *address))
        .push_bind(array(&put, |(_, (hash, _))| nullable(*hash)))
        .push_bind(array(&put, |(_, (_, revision))| Time(revision.created)))
        .push_bind(array(&put, |(_, (_, revision))| revision.author.as_str()));
    sql.push(
        ") new ON CONFLICT (tenant, address) DO UPDATE
            SET hash = excluded.hash, updated = excluded.updated, author = excluded.author
        ), removed AS (
            DELETE FROM documents WHERE ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM documents WHERE tenant = head.name AND address = removed)
                FROM head, unnest(",
    );
    sql.push_bind(array(&removed, |(address, _)| *address)).push(") removed)))");
}

fn insert_texts(sql: &mut Sql, texts: &EncodedTexts) {
    let rows = || texts.rows.values();
    sql.push(
        ", new_texts AS (
            INSERT INTO stored_texts (tenant, hash, base, generation, length, content)
            SELECT name, new.* FROM head, unnest(",
    );
    sql.separated(", ")
        .push_bind(hashes(texts.rows.keys()))
        .push_bind(array(rows(), |it| nullable(it.base)))
        .push_bind(array(rows(), |it| it.generation))
        .push_bind(array(rows(), |it| it.length))
        .push_bind(array(rows(), |it| &*it.content));
    sql.push(") new ON CONFLICT DO NOTHING RETURNING octet_length(content) AS bytes)");
}

fn insert_answers(sql: &mut Sql, answers: &[StoredAnswer]) {
    sql.push(
        ", new_answers AS (
            INSERT INTO idempotency_keys (tenant, key, token, request, answer, diagnostics)
            SELECT name, new.* FROM head, unnest(",
    );
    sql.separated(", ")
        .push_bind(array(answers, |it| it.key.as_str()))
        .push_bind(array(answers, |it| it.token.map(|token| token.0)))
        .push_bind(array(answers, |it| it.request))
        .push_bind(array(answers, |it| it.answer.as_slice()))
        .push_bind(array(answers, |it| it.diagnostics.as_deref()));
    sql.push(
        ") new ON CONFLICT (tenant, key, token) DO UPDATE
            SET request = excluded.request, answer = excluded.answer,
                diagnostics = excluded.diagnostics, created = excluded.created
        )",
    );
}
