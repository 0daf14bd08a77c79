//! Creates, lists and revokes tokens.

use commonplace_store::tokens::{self, Rights, TokenRecord};
use commonplace_types::{Address, Error, Reason, Result, Scope, TenantName, Token};
use jiff::Timestamp;

use super::operations::{Admin, Page};

const MAX_NAME_CHARACTERS: usize = 128;
const MAX_BUNDLES: usize = 100;

/// A token to create.
#[derive(Clone, Debug, Default)]
pub struct NewToken {
    /// `None` for an operator's, which is admin of every tenant.
    pub tenant: Option<TenantName>,
    /// A name is generated if this is absent.
    pub name: Option<String>,
    /// By default read, or admin for an operator's.
    pub scope: Option<Scope>,
    /// If not empty, the only bundles that it may write to.
    pub bundles: Vec<String>,
    pub expires: Option<Timestamp>,
    /// A secret that callers already hold. Random if absent.
    pub secret: Option<Token>,
}

/// What the database knows of a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenStatus {
    Unknown,
    Valid,
    /// Revoked or expired.
    Ended,
}

impl NewToken {
    /// Refuses what [`Admin::create_token`] would refuse without asking the database.
    pub fn check(&self) -> Result<()> {
        self.name.as_deref().map(check_token_name).transpose()?;
        if self.tenant.is_none() && self.scope.is_some_and(|scope| scope < Scope::Admin) {
            return Err(Error::invalid(
                "an operator's token is always admin: it takes no other scope",
            )
            .in_field("scope"));
        }
        if !self.bundles.is_empty() && self.tenant.is_none() {
            return Err(Error::invalid("an operator's token cannot be confined to bundles")
                .in_field("bundles"));
        }
        if !self.bundles.is_empty() && self.scope.is_none_or(|scope| scope < Scope::Write) {
            return Err(Error::invalid(
                "bundles confine only writes, so a read token cannot have any: it would read them \
                 all. Give it the write scope, or keep what it may read in a tenant of its own",
            )
            .in_field("bundles"));
        }
        if self.bundles.len() > MAX_BUNDLES {
            return Err(
                Error::too_large("bundles may name at most 100 bundles").in_field("bundles")
            );
        }
        for bundle in &self.bundles {
            Address::check_bundle(bundle)
                .map_err(|it| Error::invalid(format!("bundles: {it}")).in_field("bundles"))?;
        }
        if self.expires.is_some_and(|expires| expires <= Timestamp::now()) {
            return Err(Error::invalid_field("expires", "must be in the future"));
        }
        let sendable = |token: &Token| token.secret().bytes().all(|b| b.is_ascii_graphic());
        if !self.secret.as_ref().is_none_or(sendable) {
            return Err(Error::invalid("a token must be printable ASCII without spaces"));
        }
        Ok(())
    }
}

fn check_token_name(name: &str) -> Result<()> {
    if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()) || name.contains(char::is_control)
    {
        return Err(Error::invalid_field("name", "must be 1 to 128 printable characters"));
    }
    Ok(())
}

impl Admin {
    /// Creates a token, and its tenant if that is new. Only the secret's hash is stored.
    pub async fn create_token(&self, new: NewToken) -> Result<(Token, TokenRecord)> {
        new.check()?;
        let NewToken { tenant, name, scope, bundles, expires, secret } = new;
        let secret = secret.unwrap_or_else(|| Token::from_random_bytes(rand::random()));
        let scope = scope.unwrap_or(if tenant.is_some() { Scope::Read } else { Scope::Admin });
        let name = name.unwrap_or_else(|| format!("{scope}-{:08x}", rand::random::<u32>()));
        let rights = Rights { tenant, scope, bundles: Some(bundles).filter(|it| !it.is_empty()) };
        match tokens::create(&self.pool, &name, secret.hash(), &rights, expires).await? {
            Some(record) => Ok((secret, record)),
            None => Err(Error::conflict(format!(
                "a token with the name {name:?}, or the same secret, exists"
            ))),
        }
    }

    /// A page of the tokens of `tenant`, or of the operators, whose names come after `after`.
    pub async fn list_tokens(
        &self,
        tenant: Option<&TenantName>,
        after: Option<&str>,
    ) -> Result<Page<TokenRecord>> {
        let list = async |after, limit| tokens::list(&self.pool, tenant, after, limit).await;
        Page::fetch(after, list, |token| &token.name).await
    }

    /// Revokes a token of `tenant`, or of the operators.
    pub async fn revoke_token(&self, tenant: Option<&TenantName>, name: &str) -> Result<()> {
        check_token_name(name)?;
        if !tokens::revoke(&self.pool, tenant, name).await? {
            return Err(Error::not_found(format!("there is no token named {name:?}")));
        }
        Ok(())
    }

    /// What is known of `token`. It is forbidden if it is valid, but lacks `scope` in `tenant`.
    pub async fn token_status(
        &self,
        token: &Token,
        tenant: &TenantName,
        scope: Scope,
    ) -> Result<TokenStatus> {
        match self.authenticator.admit(Some(token), Some(tenant.clone()), scope).await {
            Ok(_) => Ok(TokenStatus::Valid),
            Err(error) if error.reason() != Reason::Unauthenticated => Err(error),
            Err(_) if tokens::was_issued(&self.pool, token.hash()).await? => Ok(TokenStatus::Ended),
            Err(_) => Ok(TokenStatus::Unknown),
        }
    }
}
