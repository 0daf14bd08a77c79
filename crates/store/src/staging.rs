//! The texts that an import stores ahead of its commit, and their removal if it does not use them.

use std::collections::BTreeMap;

use commonplace_postgres::TimeLimit;
use commonplace_types::{DocumentHash, Result, RevisionId, TenantName};
use sqlx::{PgConnection, PgExecutor, PgPool, Row};

use crate::{
    pool::{BULK_TIMEOUT, QUICK_TIMEOUT, TEXT_TIMEOUT, begin, commit, rollback},
    row::{self, Columns, array},
    tenants::{self, IdleLimit, lock_head},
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
        const FOLLOWS: &str = "
            SELECT redaction FROM tenants WHERE name = $1 AND (
                revision = $3 OR EXISTS (SELECT FROM revisions WHERE tenant = $1 AND seq = $2 + 1 AND parent = $3)
            )";
        const UNUSED: &str = "
            SELECT unnest($3::bytea[])
            INTERSECT SELECT unnest(hashes) FROM staged_texts WHERE tenant = $1 AND import = $2
            EXCEPT SELECT after FROM changes WHERE tenant = $1 AND seq > $4";
        if new.is_empty() {
            return self.release(pool).await;
        }
        let (tenant, mut transaction) = (self.tenant.as_str(), begin(pool).await?);
        let is_locked = lock_head(&mut transaction, &self.tenant, IdleLimit::Long).await?;
        let head = sqlx::query(FOLLOWS).bind(tenant).bind(since.seq()).bind(since.as_bytes());
        let head = head
            .fetch_optional(&mut *transaction)
            .within("postgres follows", QUICK_TIMEOUT)
            .await?;
        // After a prune, a redaction, a restore or a deletion, the later changes do not show what is needed.
        let has_only_grown = head
            .is_some_and(|it| it.revision("redaction").is_none_or(|it| it.seq() <= since.seq()));
        if !(is_locked && has_only_grown) {
            rollback(transaction).await;
            return self.clean_up(pool).await;
        }
        let unused = sqlx::query(UNUSED).bind(tenant).bind(self.import);
        let unused = unused.bind(row::hashes(new)).bind(since.seq()).map(row::first_hash);
        let unused = unused.fetch_all(&mut *transaction);
        let unused = unused.within("postgres unused texts", BULK_TIMEOUT).await?;
        self.release(&mut *transaction).await?;
        delete_unclaimed(&mut transaction, &self.tenant, &unused).await?;
        commit(transaction).await
    }

    /// Ends the claim, and deletes those of its texts that nothing needs. This reads the tenant's whole log.
    pub async fn clean_up(&self, pool: &PgPool) -> Result<()> {
        let mut transaction = begin(pool).await?;
        // A tenant that does not exist gets a row for now, which keeps its first commit waiting as a lock would.
        let mut is_stand_in = false;
        while !lock_head(&mut transaction, &self.tenant, IdleLimit::Long).await? {
            is_stand_in = tenants::create(&mut transaction, &self.tenant).await?;
        }
        let claimed = sqlx::query_scalar(
            "SELECT unnest(hashes) FROM staged_texts WHERE tenant = $1 AND import = $2",
        );
        let claimed =
            claimed.bind(self.tenant.as_str()).bind(self.import).fetch_all(&mut *transaction);
        let claimed = claimed.within("postgres claimed texts", BULK_TIMEOUT).await?;
        self.release(&mut *transaction).await?;
        texts::delete_unneeded(&mut transaction, &self.tenant, claimed).await?;
        if is_stand_in {
            let delete =
                sqlx::query("DELETE FROM tenants WHERE name = $1").bind(self.tenant.as_str());
            delete
                .execute(&mut *transaction)
                .within("postgres delete tenant", QUICK_TIMEOUT)
                .await?;
        }
        commit(transaction).await
    }
}

/// Deletes the `unneeded` texts that no running import claims. The head must be locked.
///
/// The import may fail too, so the others get a claim that is already abandoned, and are looked at again by
/// [`clean_up_abandoned`].
pub(crate) async fn delete_unclaimed(
    connection: &mut PgConnection,
    tenant: &TenantName,
    unneeded: &[DocumentHash],
) -> Result<()> {
    const UNCLAIMED: &str = "
        WITH claimed (hash) AS (
            SELECT unnest($2::bytea[])
            INTERSECT SELECT unnest(hashes) FROM staged_texts WHERE tenant = $1 AND created > 'epoch'
        ), abandoned AS (
            INSERT INTO staged_texts (tenant, import, part, created, hashes)
            SELECT $1, $3, 0, 'epoch', array_agg(hash) FROM claimed HAVING count(*) > 0
        )
        SELECT unnest($2) EXCEPT SELECT hash FROM claimed";
    let unclaimed = sqlx::query(UNCLAIMED).bind(tenant.as_str()).bind(row::hashes(unneeded));
    let unclaimed =
        unclaimed.bind(rand::random::<i64>()).map(row::first_hash).fetch_all(&mut *connection);
    let unclaimed = unclaimed.within("postgres unclaimed texts", BULK_TIMEOUT).await?;
    texts::delete(connection, tenant, &unclaimed).await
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
