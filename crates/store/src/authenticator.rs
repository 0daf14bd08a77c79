//! The head check, which every request starts with: one query checks its token and reads its
//! tenant's head.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_postgres::DedicatedConnection;
use commonplace_runtime::{BatchWork, Batcher, PerKey};
use commonplace_types::{
    Error, Principal, Reason, Result, RevisionId, Scope, TenantName, Token, TokenHash,
};
use foldhash::{HashMap, HashMapExt};
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use sqlx::{PgPool, Row, postgres::PgRow};
use tokio::sync::Semaphore;

use crate::{
    row::{Columns, array},
    tenants::Size,
    tokens::{Rights, rights},
};

const TIME_LIMIT: Duration = Duration::from_secs(4);
/// How long a stream goes on before its token is checked again.
const STREAM_RECHECK: Duration = Duration::from_secs(1);
/// So many of one tenant's streams are checked again at a time. Thousands at once would fill the queue that all
/// requests share.
const MAX_RECHECKS: usize = 64;

/// One row for each pair of a token's hash and a named tenant, in order. A token that has a tenant
/// gets that one's head, whichever was named.
const HEADS: &str = "
    SELECT token.tenant, token.name, token.scope, token.bundles,
           head.incarnation, head.revision, head.documents, head.bytes,
           now(), pg_is_in_recovery() AS is_standby
    FROM unnest($1::bytea[], $2::text[]) WITH ORDINALITY AS asked (hash, tenant, place)
    LEFT JOIN LATERAL (
        SELECT * FROM tokens WHERE hash = asked.hash AND (expires IS NULL OR expires > now()) LIMIT 1
    ) token ON true
    LEFT JOIN LATERAL (
        SELECT * FROM tenants WHERE name = coalesce(nullif(token.tenant, ''), asked.tenant) LIMIT 1
    ) head ON true
    ORDER BY asked.place";

/// A tenant's head and the caller's rights, read by a query that began after the request arrived.
#[derive(Debug)]
pub struct Head {
    pub tenant: TenantName,
    pub principal: Principal,
    /// Tells the tenant from others that had its name. `None` if it does not exist yet.
    pub incarnation: Option<i64>,
    pub revision: RevisionId,
    pub size: Size,
    /// The database's clock, which all replicas share.
    pub now: Timestamp,
    /// When the query began. Whatever was the head at any later moment is fresh enough.
    pub checked_at: Instant,
}

impl Head {
    /// Refuses to go on if the tenant is now `found` to be another than the caller was admitted to.
    pub fn require_incarnation(&self, found: Option<i64>) -> Result<()> {
        if self.incarnation.is_none_or(|admitted| found == Some(admitted)) {
            return Ok(());
        }
        // A tenant's own token was deleted with it.
        let reason =
            if self.principal.is_operator() { Reason::Conflict } else { Reason::Unauthenticated };
        Err(Error::new(reason, "the tenant was deleted while this request waited"))
    }
}

/// Makes head checks, in batches.
#[derive(Clone)]
pub struct Authenticator {
    checks: Arc<Batcher<HeadChecks>>,
    rechecks_by_tenant: Arc<PerKey<Semaphore>>,
}

impl Authenticator {
    /// It opens a connection of its own to `pool`'s database.
    pub fn new(pool: &PgPool) -> Self {
        let checks = Batcher::new(HeadChecks(DedicatedConnection::beside(pool)));
        Self { checks, rechecks_by_tenant: Arc::default() }
    }

    /// Admits `token` to the named `tenant`, or else to its own, if it has at least `scope`.
    ///
    /// The check is queued before this returns, so checks that are made together share a query.
    pub fn admit(
        &self,
        token: Option<&Token>,
        tenant: Option<TenantName>,
        scope: Scope,
    ) -> impl Future<Output = Result<Arc<Head>>> + use<> {
        let check =
            token.map(|token| self.checks.submit(Credentials { token: token.hash(), tenant }));
        async move {
            let head = check.ok_or_else(no_valid_token)?.await?.ok_or_else(no_tenant_named)?;
            head.principal.scope.require(scope).map_err(|it| it.at_revision(head.revision))?;
            Ok(head)
        }
    }

    /// Admits only an operator's token.
    pub async fn admit_operator(&self, token: Option<&Token>) -> Result<()> {
        let token = token.ok_or_else(no_valid_token)?.hash();
        match self.checks.submit(Credentials { token, tenant: None }).await? {
            None => Ok(()),
            Some(_) => Err(Error::new(Reason::Forbidden, "this needs an operator's token")),
        }
    }

    /// Checks again that the caller of `head` has its token and its tenant, and gives the new head.
    pub async fn readmit(&self, head: &Head) -> Result<Arc<Head>> {
        let turns = self
            .rechecks_by_tenant
            .get_or_make(&head.tenant, || Semaphore::new(MAX_RECHECKS).into());
        let _turn = turns.acquire().await;
        let (token, tenant) = (head.principal.token, Some(head.tenant.clone()));
        let latest = self.checks.submit(Credentials { token, tenant }).await?;
        let latest = latest.ok_or_else(no_tenant_named)?;
        head.require_incarnation(latest.incarnation)?;
        Ok(latest)
    }

    /// Passes `messages` on for as long as the caller of `head` would still be admitted.
    pub fn while_admitted<T, S: Stream<Item = Result<T>>>(
        &self,
        head: Arc<Head>,
        messages: S,
    ) -> impl Stream<Item = Result<T>> + use<T, S> {
        let state = (self.clone(), head, Box::pin(messages));
        stream::try_unfold(state, async |(authenticator, mut head, mut messages)| {
            let Some(message) = messages.next().await.transpose()? else { return Ok(None) };
            if head.checked_at.elapsed() >= STREAM_RECHECK {
                head = authenticator.readmit(&head).await?;
            }
            Ok(Some((message, (authenticator, head, messages))))
        })
    }
}

fn no_valid_token() -> Error {
    Error::new(Reason::Unauthenticated, "a valid bearer token is required")
}

fn no_tenant_named() -> Error {
    Error::invalid_field("tenant", "must be named when the token is an operator's")
}

#[derive(PartialEq, Eq, Hash)]
struct Credentials {
    token: TokenHash,
    tenant: Option<TenantName>,
}

struct HeadChecks(DedicatedConnection);

impl BatchWork for HeadChecks {
    type Item = Credentials;
    /// `None` for an operator who named no tenant.
    type Output = Option<Arc<Head>>;
    const NAME: &'static str = "head_check";
    const MAX_WEIGHT: usize = 1024;

    async fn run(&self, checks: Vec<Credentials>) -> Result<Vec<Result<Self::Output>>> {
        // A busy tenant's requests have the same credentials, which are looked up once.
        let (mut distinct, mut indexes) = (Vec::new(), HashMap::new());
        for credentials in &checks {
            indexes.entry(credentials).or_insert_with(|| {
                distinct.push(credentials);
                distinct.len() - 1
            });
        }
        let tokens = array(&distinct, |it| it.token.0);
        let tenants = array(&distinct, |it| it.tenant.as_deref());

        let checked_at = Instant::now();
        let rows = self.0.read(TIME_LIMIT, |connection| {
            Box::pin(sqlx::query(HEADS).bind(&tokens).bind(&tenants).fetch_all(connection))
        });
        let rows = rows.await?;
        let heads: Vec<_> =
            rows.iter().zip(distinct).map(|(row, it)| head(row, it, checked_at)).collect();
        Ok(checks.iter().map(|credentials| heads[indexes[credentials]].clone()).collect())
    }
}

fn head(row: &PgRow, credentials: &Credentials, checked_at: Instant) -> Result<Option<Arc<Head>>> {
    if row.get("is_standby") {
        return Err(Error::unavailable("postgres is a standby, whose heads may be old"));
    }
    let name = row.get::<Option<String>, _>("name").ok_or_else(no_valid_token)?;
    let Rights { tenant, scope, bundles } = rights(row)?;
    let principal = Principal { tenant, name, token: credentials.token, scope, bundles };
    let Some(tenant) = tenant_for(&principal, credentials.tenant.as_ref())? else {
        return Ok(None);
    };
    Ok(Some(Arc::new(Head {
        tenant,
        principal,
        incarnation: row.get("incarnation"),
        revision: row.revision("revision").unwrap_or(RevisionId::ABSENT),
        size: Size::of(row),
        now: row.time("now"),
        checked_at,
    })))
}

/// The tenant that `principal` acts on, if its token or its request names one.
fn tenant_for(principal: &Principal, named: Option<&TenantName>) -> Result<Option<TenantName>> {
    if principal.tenant.as_ref().zip(named).is_some_and(|(own, named)| own != named) {
        return Err(Error::new(Reason::Forbidden, "the token belongs to another tenant"));
    }
    // Release 0.1.0 made such tokens. Their makers meant them to see only those bundles.
    if principal.scope == Scope::Read && principal.bundles.is_some() {
        let message = "this read token names bundles, but reads cannot be confined to them: \
                       use a read token without bundles, or a tenant of its own";
        return Err(Error::new(Reason::Forbidden, message));
    }
    Ok(principal.tenant.as_ref().or(named).cloned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_operator_reaches_a_tenant_that_is_not_its_own() {
        let name = |name: Option<&str>| name.map(|name| name.parse::<TenantName>().unwrap());
        for (own, named, reached) in [
            (Some("acme"), None, Ok(Some("acme"))),
            (Some("acme"), Some("acme"), Ok(Some("acme"))),
            (Some("acme"), Some("Acme"), Err(Reason::Forbidden)),
            (None, Some("acme"), Ok(Some("acme"))),
            (None, None, Ok(None)),
        ] {
            let principal = Principal {
                tenant: name(own),
                name: "agent".into(),
                token: TokenHash([0; 32]),
                scope: Scope::Admin,
                bundles: None,
            };
            let found = tenant_for(&principal, name(named).as_ref());
            assert_eq!(found.map_err(|error| error.reason()), reached.map(name));
        }
    }
}
