//! The stored answers to writes that had an idempotency key. [`append`](crate::append) stores each
//! in the same statement as its commit.

use commonplace_postgres::TimeLimit;
use commonplace_types::{Result, TenantName, TokenHash};
use sqlx::{PgConnection, PgPool, Row, postgres::PgRow};

use crate::{
    pool::{BULK_TIMEOUT, QUICK_TIMEOUT},
    row::array,
};

/// A key that starts with this is remembered for a minute, and any other for 24 hours. No caller's
/// key can hold it.
pub const SHORT_LIVED: char = '\n';

/// The answer that a write got.
#[derive(Clone, Debug)]
pub struct StoredAnswer {
    pub key: String,
    /// `None` if release 0.1.0 stored it, which did not record whose key it was.
    pub token: Option<TokenHash>,
    /// A hash of the request.
    pub request: [u8; 32],
    pub answer: Vec<u8>,
    /// The part of the answer that quotes documents, until a redaction or a prune clears it.
    pub diagnostics: Option<Vec<u8>>,
}

/// The answers that are stored under any of these keys of these tokens, and have not expired.
pub async fn look_up(
    connection: &mut PgConnection,
    tenant: &TenantName,
    keys: &[(&str, TokenHash)],
) -> Result<Vec<StoredAnswer>> {
    // `now() - created` cannot use the index on `created`, which leaves the primary key to the planner.
    const LOOK_UP: &str = "
        SELECT stored.* FROM unnest($2::text[], $3::bytea[]) AS asked (key, token), LATERAL (
            SELECT key, token, request, answer, diagnostics FROM idempotency_keys
            WHERE tenant = $1 AND key = asked.key AND token IN (asked.token, '')
              AND now() - created < CASE
                  WHEN starts_with(key, E'\\n') THEN interval '1 minute' ELSE interval '24 hours'
              END
            OFFSET 0
        ) stored";
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query(LOOK_UP)
        .bind(tenant.as_str())
        .bind(array(keys, |(key, _)| *key))
        .bind(array(keys, |(_, token)| token.0))
        .fetch_all(connection);
    let stored = |row: &PgRow| StoredAnswer {
        key: row.get("key"),
        token: row.get::<&[u8], _>("token").try_into().ok().map(TokenHash),
        request: row.get("request"),
        answer: row.get("answer"),
        diagnostics: row.get("diagnostics"),
    };
    Ok(rows.within("postgres stored answers", QUICK_TIMEOUT).await?.iter().map(stored).collect())
}

/// Clears the diagnostics of all of a tenant's stored answers.
pub(crate) async fn forget_diagnostics(
    connection: &mut PgConnection,
    tenant: &TenantName,
) -> Result<()> {
    let clear = sqlx::query(
        "UPDATE idempotency_keys SET diagnostics = NULL WHERE tenant = $1 AND diagnostics IS NOT NULL",
    );
    let clear = clear.bind(tenant.as_str()).execute(connection);
    clear.within("postgres forget diagnostics", BULK_TIMEOUT).await.map(drop)
}

/// Deletes every tenant's expired answers.
pub async fn delete_expired(pool: &PgPool) -> Result<()> {
    let delete =
        sqlx::query("DELETE FROM idempotency_keys WHERE created < now() - interval '24 hours'");
    delete.execute(pool).within("postgres delete expired keys", BULK_TIMEOUT).await.map(drop)
}
