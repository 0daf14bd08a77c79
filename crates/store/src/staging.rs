//! The texts that an import stores ahead of its commit, and their removal if it does not use them.

use std::collections::BTreeMap;

use commonplace_postgres::TimeLimit;
use commonplace_types::{DocumentHash, Result, RevisionId, TenantName};
use sqlx::{PgExecutor, PgPool, Row};

use crate::{
    pool::{BULK_TIMEOUT, TEXT_TIMEOUT, begin, commit},
    row::{self, Columns, array},
    tenants::{IdleLimit, lock_head},
    texts::{self, row_bytes},
};

/// An import's claim on the texts that it has stored, which keeps them until it has committed.
#[derive(Clone)]
pub struct Staging {
    tenant: TenantName,
    import: i64,
}

impl Staging {
    /// A claim on nothing yet.
    pub fn new(tenant: TenantName) -> Self {
        Self { tenant, import: rand::random() }
    }

    /// Stores and claims `texts`, and gives the hashes of those that were not stored before. Each call
    /// needs a `part` number of its own.
    pub async fn store(
        &self,
        pool: &PgPool,
        part: i32,
        texts: &BTreeMap<DocumentHash, String>,
    ) -> Result<Vec<DocumentHash>> {
        const STAGE: &str = concat!(
            "WITH stored AS (
                INSERT INTO stored_texts (tenant, hash, content)
                SELECT $1, * FROM unnest($4::bytea[], $5::bytea[]) ON CONFLICT DO NOTHING
                RETURNING hash, octet_length(content) AS bytes
            ), claimed AS (
                INSERT INTO staged_texts (tenant, import, part, hashes, stored_bytes)
                SELECT $1, $2, $3, $4, ",
            row_bytes!(),
            " FROM stored
            )
            SELECT hash FROM stored"
        );
        let stage = sqlx::query(STAGE).bind(self.tenant.as_str()).bind(self.import).bind(part);
        let stage =
            stage.bind(row::hashes(texts.keys())).bind(array(texts.values(), String::as_bytes));
        stage
            .map(row::first_hash)
            .fetch_all(pool)
            .within("postgres stage texts", TEXT_TIMEOUT)
            .await
    }

    /// Ends the claim of an import whose revision uses all its texts.
    pub async fn release(&self, database: impl PgExecutor<'_>) -> Result<()> {
        // The head is locked first, as by everything else that changes both.
        const RELEASE: &str = "
            WITH head AS (SELECT FROM tenants WHERE name = $1 FOR NO KEY UPDATE),
            gone AS (
                DELETE FROM staged_texts WHERE tenant = $1 AND import = $2 AND (SELECT count(*) FROM head) >= 0
                RETURNING stored_bytes
            )
            UPDATE tenants SET stored_bytes = stored_bytes + (SELECT coalesce(sum(stored_bytes), 0) FROM gone)
            WHERE name = $1";
        let release = sqlx::query(RELEASE).bind(self.tenant.as_str()).bind(self.import);
        release.execute(database).within("postgres release import", TEXT_TIMEOUT).await.map(drop)
    }

    /// Ends the claim, and deletes those of its `new` texts that no commit has come to use. The head was
    /// at `since` before any of them was stored, so only the later changes are read.
    pub async fn release_unused(
        &self,
        pool: &PgPool,
        new: &[DocumentHash],
        since: RevisionId,
    ) -> Result<()> {
        // What another import claims, or what a pruned change may have used, gets a claim that is already
        // abandoned. That leaves it to `clean_up_abandoned`.
        const UNUSED: &str = "
            WITH claimed AS (SELECT import, unnest(hashes) AS hash FROM staged_texts WHERE tenant = $1),
            unused AS (
                SELECT unnest($3::bytea[]) AS hash INTERSECT SELECT hash FROM claimed WHERE import = $2
                EXCEPT SELECT after FROM changes WHERE tenant = $1 AND seq > $4
            ), in_doubt AS (
                SELECT hash FROM unused WHERE (SELECT min(seq) FROM revisions WHERE tenant = $1) > $4 + 1
                UNION SELECT hash FROM unused INTERSECT SELECT hash FROM claimed WHERE import <> $2
            ), left_over AS (
                INSERT INTO staged_texts (tenant, import, part, created, hashes)
                SELECT $1, ~$2, 0, 'epoch', array_agg(hash) FROM in_doubt HAVING count(*) > 0
            )
            SELECT hash FROM unused EXCEPT SELECT hash FROM in_doubt";
        if new.is_empty() {
            return self.release(pool).await;
        }
        let mut transaction = begin(pool).await?;
        lock_head(&mut transaction, &self.tenant, IdleLimit::Long).await?;
        let unused = sqlx::query(UNUSED).bind(self.tenant.as_str()).bind(self.import);
        let unused = unused.bind(row::hashes(new)).bind(since.seq()).map(row::first_hash);
        let unused = unused.fetch_all(&mut *transaction);
        let unused = unused.within("postgres unused texts", BULK_TIMEOUT).await?;
        self.release(&mut *transaction).await?;
        texts::delete(&mut transaction, &self.tenant, &unused).await?;
        commit(transaction).await
    }

    /// Ends the claim, and deletes those of its texts that nothing needs. This reads the tenant's whole log.
    pub async fn clean_up(&self, pool: &PgPool) -> Result<()> {
        let mut transaction = begin(pool).await?;
        lock_head(&mut transaction, &self.tenant, IdleLimit::Long).await?;
        let claimed = sqlx::query_scalar(
            "SELECT unnest(hashes) FROM staged_texts WHERE tenant = $1 AND import = $2",
        );
        let claimed =
            claimed.bind(self.tenant.as_str()).bind(self.import).fetch_all(&mut *transaction);
        let claimed = claimed.within("postgres claimed texts", BULK_TIMEOUT).await?;
        self.release(&mut *transaction).await?;
        texts::delete_unneeded(&mut transaction, &self.tenant, claimed).await?;
        commit(transaction).await
    }
}

/// Cleans up after the imports whose replica must have died. An import that sends nothing for a minute is
/// ended, and committing takes ten at most.
pub async fn clean_up_abandoned(pool: &PgPool) -> Result<()> {
    let rows = sqlx::query(
        "SELECT tenant, import FROM staged_texts
         GROUP BY tenant, import HAVING max(created) < now() - interval '1 hour'",
    );
    let rows = rows.fetch_all(pool).within("postgres abandoned imports", BULK_TIMEOUT).await?;
    for row in rows {
        Staging { tenant: row.tenant("tenant")?, import: row.get("import") }.clean_up(pool).await?;
    }
    Ok(())
}
