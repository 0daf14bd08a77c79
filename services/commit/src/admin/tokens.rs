//! Creates, lists and revokes tokens. Only their hashes are stored.

use commonplace_catalog::Address;
use commonplace_models::{
    parse_scope,
    rows::{BULK, QUICK},
    scope_name, token_hash,
};
use commonplace_postgres::Query;
use commonplace_proto::v1::{self, Scope};
use commonplace_runtime::{
    Error, Result,
    time::{from_micros, to_proto},
};
use jiff::Timestamp;
use sqlx::{PgPool, Row, postgres::PgRow};

use super::tenants::{check_cursor, check_name, create_tenant, end_page};
use crate::wire::ITEMS_PER_MESSAGE;

const NAME_CHARACTERS: usize = 128;
const BUNDLES: usize = 100;

/// The columns that [`token`] reads.
macro_rules! token_columns {
    () => {
        "tenant, name, scope, bundles, (extract(epoch FROM created) * 1000000)::bigint,
         (extract(epoch FROM expires) * 1000000)::bigint"
    };
}

/// Locks the tenant's key, so that a token cannot outlive a tenant that is being deleted.
const CREATE: &str = concat!(
    "INSERT INTO tokens (tenant, name, hash, scope, bundles, expires)
     SELECT $1, $2, $3, $4, $5, to_timestamp(0) + $6 * interval '1 second'
     WHERE $1 = '' OR EXISTS (SELECT FROM tenants WHERE name = $1 FOR KEY SHARE)
     ON CONFLICT DO NOTHING RETURNING ",
    token_columns!()
);

const LIST: &str = concat!(
    "SELECT ",
    token_columns!(),
    " FROM tokens WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3"
);

const REVOKE: &str = "
    WITH revoked AS (DELETE FROM tokens WHERE tenant = $1 AND name = $2 RETURNING hash)
    INSERT INTO revoked_tokens SELECT hash FROM revoked
    ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash";

/// A token to create.
#[derive(Clone, Debug, Default)]
pub struct NewToken {
    /// `None` for an operator's, which is admin of every tenant.
    pub tenant: Option<String>,
    /// Made up if absent.
    pub name: Option<String>,
    /// Read if unspecified.
    pub scope: Scope,
    /// If not empty, the only bundles that it may write to.
    pub bundles: Vec<String>,
    pub expires: Option<Timestamp>,
    /// A secret that callers already hold. Random if absent.
    pub secret: Option<String>,
}

impl NewToken {
    /// Refuses what [`create_token`] would refuse without asking the database.
    pub fn check(&self) -> Result<()> {
        self.tenant.as_deref().map(check_name).transpose()?;
        self.name.as_deref().map(check_token_name).transpose()?;
        if self.tenant.is_none() && matches!(self.scope, Scope::Read | Scope::Write) {
            return Err(Error::invalid(
                "an operator's token is always admin: it takes no other scope",
            ));
        }
        if !self.bundles.is_empty() && self.tenant.is_none() {
            return Err(Error::invalid("an operator's token cannot be confined to bundles"));
        }
        if !self.bundles.is_empty() && self.scope < Scope::Write {
            return Err(Error::invalid(
                "bundles confine only writes, so a read token cannot have any: it would read them \
                 all. Give it the write scope, or keep what it may read in a tenant of its own",
            ));
        }
        if self.bundles.len() > BUNDLES {
            return Err(Error::too_large("bundles may name at most 100 bundles"));
        }
        for bundle in &self.bundles {
            Address::check_bundle(bundle).map_err(|it| Error::invalid(format!("bundles: {it}")))?;
        }
        if self.expires.is_some_and(|expires| expires <= Timestamp::now()) {
            return Err(Error::invalid("expires must be in the future"));
        }
        let sendable =
            |secret: &str| !secret.is_empty() && secret.bytes().all(|b| b.is_ascii_graphic());
        if !self.secret.as_deref().is_none_or(sendable) {
            return Err(Error::invalid("a token must be printable ASCII without spaces"));
        }
        Ok(())
    }
}

fn check_token_name(name: &str) -> Result<()> {
    if !(1..=NAME_CHARACTERS).contains(&name.chars().count()) || name.contains(char::is_control) {
        return Err(Error::invalid("name must be 1 to 128 printable characters"));
    }
    Ok(())
}

/// Creates a token, and its tenant if that is new.
pub async fn create_token(pool: &PgPool, new: NewToken) -> Result<v1::CreateTokenResponse> {
    new.check()?;
    let secret =
        new.secret.unwrap_or_else(|| format!("cp_{}", hex::encode(rand::random::<[u8; 24]>())));
    let scope = if new.tenant.is_some() { new.scope } else { Scope::Admin };
    let name =
        new.name.unwrap_or_else(|| format!("{}-{:08x}", scope_name(scope), rand::random::<u32>()));

    let mut transaction = pool.begin().within("postgres begin", QUICK).await?;
    if let Some(tenant) = &new.tenant {
        create_tenant(&mut transaction, tenant).await?;
    }
    let create = sqlx::query(CREATE)
        .bind(new.tenant.unwrap_or_default())
        .bind(&name)
        .bind(token_hash(&secret))
        .bind(scope_name(scope))
        .bind(new.bundles)
        .bind(new.expires.map(|expires| expires.as_duration().as_secs_f64()));
    let row =
        create.fetch_optional(&mut *transaction).within("postgres create token", BULK).await?;
    let taken =
        || Error::conflict(format!("a token with the name {name:?}, or the same secret, exists"));
    let token = token(&row.ok_or_else(taken)?);
    transaction.commit().commits_within("postgres commit", QUICK).await?;
    Ok(v1::CreateTokenResponse { secret, token: Some(token) })
}

/// A page of the tokens of `tenant`, or of the operators, whose names come after `after`.
pub async fn list_tokens(
    pool: &PgPool,
    tenant: Option<&str>,
    after: &str,
) -> Result<v1::ListTokensResponse> {
    tenant.map(check_name).transpose()?;
    check_cursor(after)?;
    let rows = sqlx::query(LIST).bind(tenant.unwrap_or_default()).bind(after);
    let rows = rows.bind(ITEMS_PER_MESSAGE as i64 + 1).fetch_all(pool);
    let mut tokens = rows.within("postgres tokens", QUICK).await?.iter().map(token).collect();
    let next = end_page(&mut tokens).map(|last| last.name.clone());
    Ok(v1::ListTokensResponse { tokens, next })
}

/// Revokes a token of `tenant`, or of the operators.
pub async fn revoke_token(pool: &PgPool, tenant: Option<&str>, name: &str) -> Result<()> {
    tenant.map(check_name).transpose()?;
    check_token_name(name)?;
    let mut connection = pool.acquire().within("postgres connect", QUICK).await?;
    let revoke = sqlx::query(REVOKE);
    let revoke = revoke.bind(tenant.unwrap_or_default()).bind(name).execute(&mut *connection);
    if revoke.commits_within("postgres revoke token", QUICK).await?.rows_affected() == 0 {
        return Err(Error::not_found(format!("there is no token named {name:?}")));
    }
    Ok(())
}

/// Whether `secret` is a token's, expired or not, or was that of one that has been revoked.
pub async fn was_issued(pool: &PgPool, secret: &str) -> Result<bool> {
    let issued = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM tokens WHERE hash = $1)
             OR EXISTS (SELECT FROM revoked_tokens WHERE hash = $1)",
    );
    issued.bind(token_hash(secret)).fetch_one(pool).within("postgres token issued", QUICK).await
}

fn token(row: &PgRow) -> v1::Token {
    let time = |column| row.get::<Option<i64>, _>(column).map(from_micros).map(to_proto);
    v1::Token {
        tenant: row.get(0),
        name: row.get(1),
        scope: parse_scope(row.get(2)).unwrap_or_default().into(),
        bundles: row.get(3),
        created: time(4),
        expires: time(5),
    }
}
