//! Reads every text of a tenant, and applies each delta only once.

use commonplace_postgres::classify;
use commonplace_runtime::{Cost, offload};
use commonplace_types::{DocumentHash, Result, TenantName};
use futures_util::TryStreamExt;
use sqlx::{PgConnection, Row};

use super::delta;

/// Each whole text that is a base, followed by the deltas from it, depth first.
const TREES: &str = "
    WITH RECURSIVE bases AS MATERIALIZED (
        SELECT DISTINCT base FROM stored_texts WHERE tenant = $1 AND base IS NOT NULL
    ), tree AS (
        SELECT base AS hash, 0 AS depth, base AS path FROM bases
        WHERE (SELECT base IS NULL FROM stored_texts WHERE tenant = $1 AND hash = bases.base)
        UNION ALL
        SELECT delta.hash, depth + 1, path || delta.hash FROM tree, LATERAL (
            SELECT tenant, hash FROM stored_texts WHERE base = tree.hash OFFSET 0
        ) delta WHERE delta.tenant = $1
    )
    SELECT hash, depth, (SELECT content FROM stored_texts WHERE tenant = $1 AND hash = ordered.hash)
    FROM (SELECT hash, depth FROM tree ORDER BY path OFFSET 0) ordered";

const WHOLE_TEXTS: &str =
    "SELECT hash, 0 AS depth, content FROM stored_texts WHERE tenant = $1 AND base IS NULL";

/// The hash of every stored text that `matches`, which is given `None` for one whose delta is damaged.
///
/// The test runs here and not in SQL, because Postgres may log the parameters of a statement.
pub async fn find(
    connection: &mut PgConnection,
    tenant: &TenantName,
    matches: impl Fn(DocumentHash, Option<&[u8]>) -> bool,
) -> Result<Vec<DocumentHash>> {
    let mut found = Vec::new();
    for (sql, least_depth) in [(WHOLE_TEXTS, 0), (TREES, 1)] {
        let mut rows = sqlx::query(sql).bind(tenant.as_str()).fetch(&mut *connection);
        // The texts of the chain that leads to the row.
        let mut chain: Vec<Option<Vec<u8>>> = Vec::new();
        while let Some(row) = rows.try_next().await.map_err(classify)? {
            let (hash, content) =
                (row.get::<[u8; 32], _>("hash").into(), row.get::<&[u8], _>("content"));
            let depth = row.get::<i32, _>("depth") as usize;
            chain.truncate(depth);
            let base_bytes = chain.last().and_then(Option::as_ref).map_or(0, Vec::len);
            offload(Cost::text(base_bytes + content.len()), || {
                let text = match chain.last() {
                    None => Some(content.to_vec()),
                    Some(base) => base.clone().and_then(|mut text| {
                        delta::apply(&mut text, content).is_ok().then_some(text)
                    }),
                };
                if depth >= least_depth && matches(hash, text.as_deref()) {
                    found.push(hash);
                }
                chain.push(text);
            });
        }
    }
    Ok(found)
}
