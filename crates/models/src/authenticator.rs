//! The head check that every request starts with.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_postgres::DedicatedConnection;
use commonplace_proto::{is_tenant_name, v1::Scope};
use commonplace_runtime::{BatchWork, Batcher, Error, Reason, Result, time::from_micros, traced};
use foldhash::{HashMap, HashMapExt};
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sqlx::{PgPool, Row, postgres::PgRow};

use crate::{Principal, RevisionId, Size, parse_scope};

const LIMIT: Duration = Duration::from_secs(4);
/// How long a stream goes on before its token is checked again.
const STREAM_RECHECK: Duration = Duration::from_secs(1);

const HEADS: &str = "
    SELECT token.tenant, token.name, token.scope, token.bundles,
           head.revision, head.documents, head.bytes,
           (extract(epoch FROM now()) * 1000000)::bigint, pg_is_in_recovery(), head.incarnation
    FROM unnest($1::bytea[], $2::text[]) WITH ORDINALITY AS asked (hash, tenant, place)
    LEFT JOIN LATERAL (
        SELECT * FROM tokens WHERE hash = asked.hash AND (expires IS NULL OR expires > now()) LIMIT 1
    ) token ON true
    LEFT JOIN LATERAL (
        SELECT * FROM tenants WHERE name = coalesce(nullif(token.tenant, ''), asked.tenant) LIMIT 1
    ) head ON true
    ORDER BY asked.place";

/// The stored form of a token.
pub fn token_hash(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

/// A tenant's head and the caller's rights, read by a query that began after the request arrived.
#[derive(Debug)]
pub struct Head {
    pub tenant: Arc<str>,
    pub principal: Principal,
    /// Tells the tenant from others that had its name. `None` if it does not exist yet.
    pub incarnation: Option<i64>,
    pub revision: RevisionId,
    pub size: Size,
    /// The database's clock, which all replicas share.
    pub now: Timestamp,
    /// When the query began. Whatever was the head at any later moment is fresh enough.
    pub(crate) asked: Instant,
}

impl Head {
    /// Refuses to go on with a tenant other than the one that the caller was admitted to.
    pub fn require_incarnation(&self, found: Option<i64>) -> Result<()> {
        if self.incarnation.is_none_or(|admitted| found == Some(admitted)) {
            return Ok(());
        }
        let reason =
            if self.principal.operator { Reason::Conflict } else { Reason::Unauthenticated };
        Err(Error::new(reason, "the tenant was deleted while this request waited"))
    }
}

/// Checks tokens and heads, in batches.
#[derive(Clone)]
pub struct Authenticator(Arc<Batcher<HeadCheck>>);

impl Authenticator {
    /// A gate with a connection of its own to `pool`'s database.
    pub fn new(pool: &PgPool) -> Self {
        Self(Batcher::new(HeadCheck(DedicatedConnection::beside(pool))))
    }

    /// Admits `token` to `tenant`, or to its own if that is empty, if it has at least `scope`.
    ///
    /// The check is queued at once, so checks that are made together share a query.
    pub fn admit(
        &self,
        token: &str,
        tenant: &str,
        scope: Scope,
    ) -> impl Future<Output = Result<Arc<Head>>> + use<> {
        let named = tenant.is_empty() || is_tenant_name(tenant);
        let check = named.then(|| self.ask(token_hash(token), tenant));
        async move {
            let head = check.ok_or_else(invalid_tenant)?.await?;
            if head.tenant.is_empty() {
                return Err(Error::invalid("tenant must be named when the token is an operator's"));
            }
            head.principal
                .require(scope)
                .map_err(|error| error.at_revision(head.revision.to_string()))?;
            Ok(head)
        }
    }

    /// Admits only an operator's token.
    pub async fn admit_operator(&self, token: &str) -> Result<()> {
        if self.ask(token_hash(token), "").await?.principal.operator {
            return Ok(());
        }
        Err(Error::new(Reason::Forbidden, "this needs an operator's token"))
    }

    /// Checks again that the caller of `head` has its token and its tenant, and gives the new head.
    pub async fn readmit(&self, head: &Head) -> Result<Arc<Head>> {
        let latest = self.ask(head.principal.hash, &head.tenant).await?;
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
            if head.asked.elapsed() >= STREAM_RECHECK {
                head = authenticator.readmit(&head).await?;
            }
            Ok(Some((message, (authenticator, head, messages))))
        })
    }

    fn ask(
        &self,
        token: [u8; 32],
        tenant: &str,
    ) -> impl Future<Output = Result<Arc<Head>>> + use<> {
        let answer = self.0.submit(Question { token, tenant: tenant.into() });
        traced("postgres head check", answer)
    }
}

/// The refusal of a malformed tenant name.
pub fn invalid_tenant() -> Error {
    Error::invalid(
        "tenant must be 1 to 64 of A-Z a-z 0-9 _ -, start with a letter or digit, \
         and not be the name of a route",
    )
}

#[derive(PartialEq, Eq, Hash)]
struct Question {
    token: [u8; 32],
    tenant: String,
}

struct HeadCheck(DedicatedConnection);

impl BatchWork for HeadCheck {
    type Item = Question;
    type Output = Arc<Head>;
    const NAME: &'static str = "head_check";
    const MAX_WEIGHT: usize = 1024;

    async fn run(&self, questions: Vec<Question>) -> Result<Vec<Result<Arc<Head>>>> {
        // A busy tenant asks the same question many times over.
        let (mut tokens, mut tenants) = (Vec::new(), Vec::new());
        let mut places = HashMap::new();
        for question in &questions {
            places.entry(question).or_insert_with(|| {
                tokens.push(question.token);
                tenants.push(question.tenant.as_str());
                tokens.len() - 1
            });
        }
        let asked = Instant::now();
        let rows = self.0.read(LIMIT, |connection| {
            Box::pin(sqlx::query(HEADS).bind(&tokens).bind(&tenants).fetch_all(connection))
        });
        let rows = rows.await?;
        let answered = rows.iter().zip(tokens).zip(tenants);
        let heads: Vec<_> =
            answered.map(|((row, token), tenant)| head(row, token, tenant, asked)).collect();
        Ok(questions.iter().map(|question| heads[places[question]].clone()).collect())
    }
}

fn head(row: &PgRow, token: [u8; 32], named: &str, asked: Instant) -> Result<Arc<Head>> {
    if row.get(8) {
        return Err(Error::unavailable("postgres is a standby, whose heads may be old"));
    }
    let Some(own) = row.get::<Option<&str>, _>(0) else {
        return Err(Error::new(Reason::Unauthenticated, "a valid bearer token is required"));
    };
    let operator = own.is_empty();
    if !operator && !named.is_empty() && named != own {
        return Err(Error::new(Reason::Forbidden, "the token belongs to another tenant"));
    }
    let scope = parse_scope(row.get(2)).unwrap_or(Scope::Read);
    let bundles: Vec<String> = row.get(3);
    // Release 0.1.0 made such tokens. Their makers meant them to see only those bundles.
    if scope == Scope::Read && !bundles.is_empty() {
        let message = "this read token names bundles, but reads cannot be confined to them: \
                       use a read token without bundles, or a tenant of its own";
        return Err(Error::new(Reason::Forbidden, message));
    }
    let count = |column| row.get::<Option<i64>, _>(column).unwrap_or(0);
    Ok(Arc::new(Head {
        tenant: if operator { named.into() } else { own.into() },
        principal: Principal { name: row.get(1), hash: token, scope, bundles, operator },
        incarnation: row.get(9),
        revision: row.get::<Option<[u8; 32]>, _>(4).map_or(RevisionId::ABSENT, RevisionId::from),
        size: Size::stored(count(5), count(6)),
        now: from_micros(row.get(7)),
        asked,
    }))
}
