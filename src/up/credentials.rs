//! Migrates the database, and makes the secrets that last from one run to the next.

use std::fs;

use commonplace_commit::admin::{Admin, NewToken};
use commonplace_local::{new_secret, write_private};
use commonplace_types::{Scope, TenantName, Token};

use super::data::{DataDir, secret_file};
use crate::admin::database::Database;

/// The name of the secret that holds the admin token.
pub(super) const ADMIN_TOKEN: &str = "token";
/// The name of the secret that holds the engram key.
pub(super) const ENGRAM_KEY: &str = "engram-key";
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
        let database = Database::at(database_url).options()?;
        commonplace_postgres::migrate(&database).await?;
        let admin = Admin::connect(&database).await?;
        Ok(Self {
            admin_token: token(&admin, Some(TENANT.parse()?), data, ADMIN_TOKEN).await?,
            socket_token: token(&admin, None, data, "socket-token").await?,
            engram_key: engram_key(data)?,
        })
    }
}

/// The token of the last run, or a new one if the database does not have that: it was revoked, say.
async fn token(
    admin: &Admin,
    tenant: Option<TenantName>,
    data: &DataDir,
    secret_name: &str,
) -> anyhow::Result<String> {
    let name_of = |token: &Token| format!("{NAME_PREFIX}{}", hex::encode(&token.hash().0[..4]));
    let file = secret_file(data.path(), secret_name);
    if let Some(token) = fs::read_to_string(&file).ok().as_deref().and_then(Token::new) {
        let known = admin.list_tokens(tenant.as_ref(), Some(NAME_PREFIX)).await?.items;
        if known.iter().any(|record| record.name == name_of(&token)) {
            return Ok(token.secret().into());
        }
    }
    let secret = format!("cp_{}", new_secret());
    // Written first, so that the database never has a token that no one holds.
    write_private(&file, &secret)?;
    let token = Token::new(&secret);
    let (name, scope) = (token.as_ref().map(name_of), Some(Scope::Admin));
    admin
        .create_token(NewToken { tenant, name, scope, secret: token, ..NewToken::default() })
        .await?;
    Ok(secret)
}

fn engram_key(data: &DataDir) -> anyhow::Result<String> {
    if let Ok(key) = std::env::var("COMMONPLACE_ENGRAM_KEY")
        && !key.is_empty()
    {
        return Ok(key);
    }
    commonplace_local::lasting_secret(&secret_file(data.path(), ENGRAM_KEY))
}
