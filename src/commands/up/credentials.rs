//! Migrates the database, and makes the secrets that last from one run to the next.

use std::fs;

use commonplace_commit::admin::{NewToken, create_token, list_tokens};
use commonplace_local::{new_secret, write_private};
use commonplace_proto::v1::Scope;
use sqlx::PgPool;

use super::data::DataDir;
use crate::commands::database::Database;

/// The name of the secret that holds the admin token.
pub(super) const ADMIN_TOKEN: &str = "token";
const TENANT: &str = "default";
const NAME_PREFIX: &str = "up-";

pub(super) struct Credentials {
    pub(super) admin_token: String,
    /// An operator's.
    pub(super) socket_token: String,
    pub(super) engram_key: String,
}

impl Credentials {
    pub(super) async fn prepare(database_url: &str, data: &DataDir) -> anyhow::Result<Self> {
        let pool = Database::at(database_url).migrate().await?;
        let credentials = Self {
            admin_token: token(&pool, Some(TENANT), data, ADMIN_TOKEN).await?,
            socket_token: token(&pool, None, data, "socket-token").await?,
            engram_key: engram_key(data)?,
        };
        pool.close().await;
        Ok(credentials)
    }
}

/// The token of the last run, or a new one if the database does not have that: it was revoked, say.
async fn token(
    pool: &PgPool,
    tenant: Option<&str>,
    data: &DataDir,
    secret_name: &str,
) -> anyhow::Result<String> {
    let name_of = |secret: &str| {
        format!("{NAME_PREFIX}{}", hex::encode(&commonplace_models::token_hash(secret)[..4]))
    };
    let file = data.secret_file(secret_name);
    if let Ok(secret) = fs::read_to_string(&file) {
        let known = list_tokens(pool, tenant, NAME_PREFIX).await?.tokens;
        if known.iter().any(|token| token.name == name_of(&secret)) {
            return Ok(secret);
        }
    }
    let secret = format!("cp_{}", new_secret());
    // Written first, so that the database never has a token that no one holds.
    write_private(&file, &secret)?;
    let new = NewToken {
        tenant: tenant.map(str::to_owned),
        name: Some(name_of(&secret)),
        scope: Scope::Admin,
        secret: Some(secret),
        ..NewToken::default()
    };
    Ok(create_token(pool, new).await?.secret)
}

fn engram_key(data: &DataDir) -> anyhow::Result<String> {
    if let Ok(key) = std::env::var("COMMONPLACE_ENGRAM_KEY")
        && !key.is_empty()
    {
        return Ok(key);
    }
    commonplace_local::lasting_secret(&data.secret_file("engram-key"))
}
