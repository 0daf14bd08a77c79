//! Tokens. Only their hashes are stored.
//!
//! An operator's token has the empty string in the column `tenant`, which is part of the primary key.

use commonplace_postgres::{Time, TimeLimit};
use commonplace_types::{Error, Result, Scope, TenantName, TokenHash};
use jiff::Timestamp;
use sqlx::{PgPool, Row, postgres::PgRow};

use crate::{
    pool::{BULK_TIMEOUT, QUICK_TIMEOUT, acquire, begin, commit},
    row::Columns,
    tenants,
};

/// What a token may do.
#[derive(Clone, Debug)]
pub struct Rights {
    /// `None` for an operator's, which is admin of every tenant.
    pub tenant: Option<TenantName>,
    pub scope: Scope,
    /// The only bundles that it may write to, or `None` if it may write to all.
    pub bundles: Option<Vec<String>>,
}

/// All that is known of a token but its hash.
#[derive(Clone, Debug)]
pub struct TokenRecord {
    pub name: String,
    pub rights: Rights,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

pub(crate) fn rights(row: &PgRow) -> Result<Rights> {
    let is_operator = row.get::<&str, _>("tenant").is_empty();
    Ok(Rights {
        tenant: (!is_operator).then(|| row.tenant("tenant")).transpose()?,
        scope: row.get::<&str, _>("scope").parse().map_err(Error::internal)?,
        bundles: Some(row.get::<Vec<String>, _>("bundles")).filter(|bundles| !bundles.is_empty()),
    })
}

fn record(row: &PgRow) -> Result<TokenRecord> {
    Ok(TokenRecord {
        name: row.get("name"),
        rights: rights(row)?,
        created: row.time("created"),
        expires: row.get::<Option<Time>, _>("expires").map(|time| time.0),
    })
}

fn owner_column(tenant: Option<&TenantName>) -> &str {
    tenant.map_or("", TenantName::as_str)
}

/// Creates a token, and its tenant if that is new. `None` if its name or its hash is taken.
pub async fn create(
    pool: &PgPool,
    name: &str,
    hash: TokenHash,
    rights: &Rights,
    expires: Option<Timestamp>,
) -> Result<Option<TokenRecord>> {
    // This locks the tenant's key, so that a token cannot outlive a tenant that is being deleted.
    const CREATE: &str = "
        INSERT INTO tokens (tenant, name, hash, scope, bundles, expires)
        SELECT $1, $2, $3, $4, $5, $6
        WHERE $1 = '' OR EXISTS (SELECT FROM tenants WHERE name = $1 FOR KEY SHARE)
        ON CONFLICT DO NOTHING RETURNING tenant, name, scope, bundles, created, expires";
    let mut transaction = begin(pool).await?;
    if let Some(tenant) = &rights.tenant {
        tenants::create(&mut transaction, tenant).await?;
    }
    let created = sqlx::query(CREATE)
        .bind(owner_column(rights.tenant.as_ref()))
        .bind(name)
        .bind(hash.0)
        .bind(rights.scope.as_str())
        .bind(rights.bundles.as_deref().unwrap_or_default())
        .bind(expires.map(Time))
        .fetch_optional(&mut *transaction);
    let Some(row) = created.within("postgres create token", BULK_TIMEOUT).await? else {
        return Ok(None);
    };
    commit(transaction).await?;
    record(&row).map(Some)
}

/// The first `limit` tokens of `tenant`, or of the operators, whose names come after `after`.
pub async fn list(
    pool: &PgPool,
    tenant: Option<&TenantName>,
    after: &str,
    limit: usize,
) -> Result<Vec<TokenRecord>> {
    let rows = sqlx::query(
        "SELECT tenant, name, scope, bundles, created, expires
         FROM tokens WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3",
    );
    let rows = rows.bind(owner_column(tenant)).bind(after).bind(limit as i64).fetch_all(pool);
    rows.within("postgres tokens", QUICK_TIMEOUT).await?.iter().map(record).collect()
}

/// Revokes a token of `tenant`, or of the operators. False if there is none of that name.
pub async fn revoke(pool: &PgPool, tenant: Option<&TenantName>, name: &str) -> Result<bool> {
    // The update changes nothing, but counts as an affected row.
    const REVOKE: &str = "
        WITH revoked AS (DELETE FROM tokens WHERE tenant = $1 AND name = $2 RETURNING hash)
        INSERT INTO revoked_tokens SELECT hash FROM revoked
        ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash";
    let mut connection = acquire(pool).await?;
    let revoke = sqlx::query(REVOKE).bind(owner_column(tenant)).bind(name);
    let revoke =
        revoke.execute(&mut *connection).commits_within("postgres revoke token", QUICK_TIMEOUT);
    Ok(revoke.await?.rows_affected() > 0)
}

/// Whether `hash` is a token's, expired or not, or was that of one that has been revoked.
pub async fn was_issued(pool: &PgPool, hash: TokenHash) -> Result<bool> {
    let issued = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM tokens WHERE hash = $1)
             OR EXISTS (SELECT FROM revoked_tokens WHERE hash = $1)",
    );
    issued.bind(hash.0).fetch_one(pool).within("postgres token issued", QUICK_TIMEOUT).await
}
