//! One worker's sole right to some queued documents of one tenant.
//!
//! Each step is one statement, so a worker that freezes holds no lock. Its lease runs out, another
//! worker takes the documents, and whatever the first stores later is ignored.

use std::time::Duration;

use commonplace_passages::{ModelId, PassageKey, Vector};
use commonplace_postgres::TimeLimit;
use commonplace_types::{Address, Result, TenantName};
use sqlx::{PgPool, Row, postgres::PgRow};

use crate::{
    pool::{QUICK_TIMEOUT, TEXT_TIMEOUT},
    row::{Columns, array},
    texts::owned_text_in,
};

/// How long a lease lasts unless it is renewed.
pub const DURATION: Duration = Duration::from_secs(6);

/// Documents that were taken from the queue.
pub struct Lease {
    pub tenant: TenantName,
    model: ModelId,
    number: i64,
    /// Newest first, each with the revision that it was queued for.
    documents: Vec<(Address, i64)>,
}

/// A leased document as it is now.
pub struct LeasedDocument {
    pub address: Address,
    /// `None` if it does not exist.
    pub text: Option<String>,
    /// The keys that have a vector under its address.
    pub stored: Vec<PassageKey>,
}

/// What a worker did for one document.
pub struct DocumentVectors {
    pub address: Address,
    pub added: Vec<(PassageKey, Vector)>,
    pub removed: Vec<PassageKey>,
    /// If not, the rest of the document becomes bulk work.
    pub is_complete: bool,
}

impl Lease {
    /// Takes up to `count` of the newest free documents in a lane, of the first tenant after `after` that has any.
    pub async fn take(
        pool: &PgPool,
        model: ModelId,
        is_bulk: bool,
        after: &str,
        count: usize,
    ) -> Result<Option<Self>> {
        const TAKE: &str = "
            WITH turn AS (
                SELECT tenant FROM embedding_queue
                WHERE embedding_lane(model, is_bulk, tenant) > embedding_lane($1, $2, $3)
                  AND embedding_lane(model, is_bulk, tenant) < embedding_lane($1, $2, chr(127))
                  AND leased_until < now()
                ORDER BY embedding_lane(model, is_bulk, tenant) LIMIT 1
            ), free AS (
                SELECT address FROM embedding_queue
                WHERE embedding_lane(model, is_bulk, tenant) = (SELECT embedding_lane($1, $2, tenant) FROM turn)
                  AND leased_until < now()
                ORDER BY seq DESC, is_removal LIMIT $4 FOR UPDATE SKIP LOCKED
            ), taken AS (
                UPDATE embedding_queue SET lease = $5, leased_until = now() + $6
                WHERE tenant = (SELECT tenant FROM turn) AND model = $1
                  AND address = ANY (ARRAY(SELECT address FROM free))
                RETURNING tenant, address, seq, is_removal
            )
            SELECT * FROM taken ORDER BY seq DESC, is_removal, address";
        let number = rand::random();
        let take = sqlx::query(TAKE).bind(model.0).bind(is_bulk).bind(after).bind(count as i64);
        let rows = take.bind(number).bind(DURATION).fetch_all(pool);
        let rows = rows.within("postgres take lease", QUICK_TIMEOUT).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let documents = rows.iter().map(|row| Ok((row.address("address")?, row.get("seq"))));
        let documents = documents.collect::<Result<_>>()?;
        Ok(Some(Self { tenant: first.tenant("tenant")?, model, number, documents }))
    }

    /// The first of its documents, up to and including the one that brings their text to `bytes`.
    ///
    /// This is not part of [`Self::take`], because a redaction relies on each text being read after
    /// its lease was committed.
    pub async fn read(&self, pool: &PgPool, bytes: usize) -> Result<Vec<LeasedDocument>> {
        const READ: &str = "
            SELECT address, text.*, ARRAY(
                SELECT key FROM passage_vectors
                WHERE embedded_document(model, tenant, address) = embedded_document($2, $1, sized.address)
            ) AS stored
            FROM (
                SELECT address, hash, place, sum((SELECT length FROM read_text($1, document.hash))) OVER (
                    ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                ) AS bytes_before
                FROM unnest($3::text[]) WITH ORDINALITY AS leased (address, place)
                LEFT JOIN LATERAL (
                    SELECT hash FROM documents WHERE tenant = $1 AND address = leased.address LIMIT 1
                ) document ON true
            ) sized
            LEFT JOIN LATERAL read_text($1, sized.hash) text ON true
            WHERE coalesce(bytes_before, 0) < $4 ORDER BY place";
        let read = sqlx::query(READ).bind(self.tenant.as_str()).bind(self.model.0);
        let rows = read.bind(self.addresses()).bind(bytes as i64).fetch_all(pool);
        let document = |row: &PgRow| {
            let stored =
                row.get::<Vec<[u8; 16]>, _>("stored").into_iter().map(PassageKey).collect();
            let text = owned_text_in(row)?;
            Ok(LeasedDocument { address: row.address("address")?, text, stored })
        };
        rows.within("postgres leased texts", TEXT_TIMEOUT).await?.iter().map(document).collect()
    }

    /// Makes it last another [`DURATION`], for the documents that it still has.
    pub async fn renew(&self, pool: &PgPool) -> Result<()> {
        // It waits for no lock, so it cannot deadlock with a statement that queues the same documents.
        let renew = sqlx::query(
            "UPDATE embedding_queue SET leased_until = now() + $5
             WHERE tenant = $1 AND model = $2 AND address = ANY (ARRAY(
                SELECT address FROM embedding_queue
                WHERE tenant = $1 AND model = $2 AND address = ANY ($3) AND lease = $4
                FOR UPDATE SKIP LOCKED
             ))",
        );
        let renew = renew.bind(self.tenant.as_str()).bind(self.model.0).bind(self.addresses());
        let renew = renew.bind(self.number).bind(DURATION).execute(pool);
        renew.within("postgres renew lease", QUICK_TIMEOUT).await.map(drop)
    }

    /// Stores `work` for the documents that it still has, and gives them all back. One leaves the queue
    /// if it is complete and was not queued again meanwhile.
    pub async fn finish(self, pool: &PgPool, work: &[DocumentVectors]) -> Result<()> {
        // A serial follows the clock, so it still grows after the database is restored from a backup.
        const FINISH: &str = "
            WITH cursor AS (
                UPDATE embedding_cursors
                SET serial = greatest(serial + 1, (extract(epoch FROM now()) * 1e6)::bigint)
                WHERE tenant = $1 AND model = $2 RETURNING serial
            ), held AS (
                SELECT address, seq FROM embedding_queue
                WHERE tenant = $1 AND model = $2 AND address = ANY ($4) AND lease = $3
                  AND EXISTS (SELECT FROM cursor)
                FOR UPDATE
            ), unchanged AS (
                SELECT address, is_complete
                FROM held JOIN unnest($4, $5::bigint[], $6::boolean[]) AS work (address, seq, is_complete)
                USING (address, seq)
            ), completed AS (
                DELETE FROM embedding_queue WHERE tenant = $1 AND model = $2
                  AND address = ANY (ARRAY(SELECT address FROM unchanged WHERE is_complete))
            ), released AS (
                UPDATE embedding_queue SET lease = NULL, leased_until = 'epoch',
                    is_bulk = is_bulk OR address IN (SELECT address FROM unchanged WHERE NOT is_complete)
                WHERE tenant = $1 AND model = $2 AND address = ANY (ARRAY(
                    SELECT address FROM held EXCEPT SELECT address FROM unchanged WHERE is_complete
                ))
            ), removed AS (
                DELETE FROM passage_vectors WHERE ctid = ANY (ARRAY(
                    SELECT (SELECT ctid FROM passage_vectors WHERE key = old.key AND address = old.address)
                    FROM unnest($7::text[], $8::bytea[]) AS old (address, key)
                    WHERE address IN (SELECT address FROM held)
                ))
            )
            INSERT INTO passage_vectors (tenant, model, address, key, serial, vector)
            SELECT $1, $2, address, key, (SELECT serial FROM cursor), vector
            FROM unnest($9::text[], $10::bytea[], $11::bytea[]) AS new (address, key, vector)
            WHERE address IN (SELECT address FROM held)
            ON CONFLICT DO NOTHING";
        // It is null for a document that the worker did not get to.
        let is_complete = |(address, _): &(Address, i64)| {
            work.iter().find(|it| it.address == *address).map(|it| it.is_complete)
        };
        let removed: Vec<_> =
            work.iter().flat_map(|it| it.removed.iter().map(|key| (&it.address, key))).collect();
        let added: Vec<_> =
            work.iter().flat_map(|it| it.added.iter().map(|new| (&it.address, new))).collect();
        let finish = sqlx::query(FINISH)
            .bind(self.tenant.as_str())
            .bind(self.model.0)
            .bind(self.number)
            .bind(self.addresses())
            .bind(array(&self.documents, |&(_, seq)| seq))
            .bind(array(&self.documents, is_complete))
            .bind(array(&removed, |(address, _)| address.as_str()))
            .bind(array(&removed, |(_, key)| key.0))
            .bind(array(&added, |(address, _)| address.as_str()))
            .bind(array(&added, |(_, (key, _))| key.0))
            .bind(array(&added, |(_, (_, vector))| vector.as_bytes()));
        finish.execute(pool).within("postgres store vectors", TEXT_TIMEOUT).await.map(drop)
    }

    fn addresses(&self) -> Vec<&str> {
        array(&self.documents, |(address, _)| address.as_str())
    }
}
