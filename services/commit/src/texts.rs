//! Fetches source text by its hash.

use std::time::Duration;

use commonplace_catalog::DocumentHash;
use commonplace_models::rows;
use commonplace_postgres::Query;
use commonplace_runtime::Result;
use sqlx::PgExecutor;

/// The time limit of a statement that carries up to a transaction's text.
pub(crate) const LIMIT: Duration = Duration::from_secs(30);

/// Hashes as a statement takes them.
pub(crate) fn raw(hashes: impl IntoIterator<Item = DocumentHash>) -> Vec<[u8; 32]> {
    hashes.into_iter().map(|hash| *hash.as_bytes()).collect()
}

/// The texts of `hashes`, in order, as revision `seq` may show them: `None` for one since erased.
pub(crate) async fn fetch(
    database: impl PgExecutor<'_>,
    tenant: &str,
    hashes: impl IntoIterator<Item = DocumentHash>,
    seq: i64,
) -> Result<Vec<Option<String>>> {
    let texts = sqlx::query("SELECT text_at($1, hash, $3) FROM unnest($2::bytea[]) AS hash");
    let texts = texts.bind(tenant).bind(raw(hashes)).bind(seq).fetch_all(database);
    let texts = texts.within("postgres texts", LIMIT).await?;
    texts.iter().map(|row| Ok(rows::text(row, 0)?.map(String::from))).collect()
}
