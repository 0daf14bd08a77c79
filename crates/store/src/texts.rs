//! Source text, which is stored once for each tenant and hash.

use commonplace_postgres::{TimeLimit, classify};
use commonplace_types::{DocumentHash, Result, RevisionId, TenantName};
use futures_util::TryStreamExt;
use sqlx::{PgConnection, PgExecutor};

use crate::{
    pool::{BULK_TIMEOUT, TEXT_TIMEOUT},
    row::{self, Columns},
};

/// A subquery for the past versions that the history of tenant `$1` still shows, and whose texts
/// must therefore be kept. Each is `(address, seq, hash)`, where revision `seq` ended that version.
///
/// Every past version is the `before` of some change. It is no longer shown if the revisions in
/// which it was current have been pruned, or if a later redaction erased it.
macro_rules! shown_past_versions {
    () => {
        "(SELECT address, seq, before AS hash FROM changes
          WHERE tenant = $1 AND before IS NOT NULL
            AND seq > (SELECT min(seq) FROM revisions WHERE tenant = $1)
            AND seq > coalesce((SELECT seq FROM erasures WHERE tenant = $1 AND hash = before), 0)
         ) past"
    };
}
pub(crate) use shown_past_versions;

/// The texts of `hashes`, in order. One is `None` if it is not stored, or was erased after `at`.
///
/// Without `at`, they are read for the present.
pub async fn fetch(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    hashes: &[DocumentHash],
    at: Option<RevisionId>,
) -> Result<Vec<Option<String>>> {
    let rows = sqlx::query("SELECT text_at($1, hash, $3) AS content FROM unnest($2::bytea[]) hash")
        .bind(tenant.as_str())
        .bind(row::hashes(hashes))
        .bind(at.map_or(i64::MAX, RevisionId::seq))
        .fetch_all(database);
    let rows = rows.within("postgres texts", TEXT_TIMEOUT).await?;
    rows.iter().map(|row| Ok(row.text("content")?.map(String::from))).collect()
}

/// The hash of every stored text that `matches`.
///
/// The test runs here and not in SQL, because Postgres may log the parameters of a statement.
pub async fn find(
    connection: &mut PgConnection,
    tenant: &TenantName,
    matches: impl Fn(&str) -> bool,
) -> Result<Vec<DocumentHash>> {
    let all = sqlx::query("SELECT hash, content FROM texts WHERE tenant = $1");
    let (mut all, mut found) = (all.bind(tenant.as_str()).fetch(connection), Vec::new());
    while let Some(row) = all.try_next().await.map_err(classify)? {
        if row.text("content")?.is_some_and(&matches) {
            found.extend(row.hash("hash"));
        }
    }
    Ok(found)
}

/// Deletes those of `candidates` that no document, import or past version needs. The head must be
/// locked.
pub(crate) async fn delete_unneeded(
    connection: &mut PgConnection,
    tenant: &TenantName,
    candidates: Vec<[u8; 32]>,
) -> Result<()> {
    const DELETE: &str = concat!(
        "DELETE FROM texts WHERE tenant = $1 AND hash = ANY (ARRAY(
            SELECT unnest($2::bytea[])
            EXCEPT SELECT hash FROM documents WHERE tenant = $1
            EXCEPT SELECT unnest(hashes) FROM staged_texts WHERE tenant = $1
            EXCEPT SELECT hash FROM ",
        shown_past_versions!(),
        "))"
    );
    let delete = sqlx::query(DELETE).bind(tenant.as_str()).bind(candidates).execute(connection);
    delete.within("postgres delete texts", BULK_TIMEOUT).await.map(drop)
}
