//! Who is calling, and which replicas its calls should go to.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use commonplace_runtime::Capacity;
use commonplace_types::{Error, Reason, Result, TenantName, Token};
use commonplace_upstream::{Affinity, Client, Pool};
use http::{header::AUTHORIZATION, request::Parts};
use tokio::time::timeout;

use crate::{
    gateway::Gateway,
    http::{Peer, Refusal},
    limits::Source,
};

/// Reads do not need the commit service, so they do not wait long to learn their tenant from it.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

const MAX_CLIENT_BYTES: usize = 256;

/// The parts of a field's path that differ between gRPC and HTTP.
const HTTP_FIELD_NAMES: [(&str, &str); 6] = [
    (".write.content", ".content"),
    (".edit.edits", ".edits"),
    (".move.", ".to."),
    ("expected_revision", "expectedRevision"),
    ("idempotency_key", "Idempotency-Key"),
    ("files.files", "path"),
];

/// One request's token, as yet unchecked: only the services can tell whether it is valid.
#[derive(Clone)]
pub(crate) struct Caller(Arc<Identity>);

struct Identity {
    gateway: Arc<Gateway>,
    token: Token,
    /// The tenant that the request names, if any.
    tenant: Option<TenantName>,
    /// The program that the token is used through, if it gave its name.
    client: OnceLock<String>,
    source: Source,
    has_called_a_service: AtomicBool,
}

impl Caller {
    /// Takes the token from a request, and spends from its quota.
    pub(crate) async fn admit(
        gateway: &Arc<Gateway>,
        request: &Parts,
        tenant: Option<&str>,
    ) -> Result<Self, Refusal> {
        let peer = Peer::of(&request.extensions);
        let token = match request.headers.get(AUTHORIZATION) {
            Some(header) => header.to_str().ok().and_then(Token::from_header),
            None if peer == Peer::Socket => {
                gateway.options.listeners.socket_token.as_deref().and_then(Token::new)
            }
            None => None,
        };
        let source = gateway.limiter.source(peer, &request.headers);
        gateway.limiter.admit_token(source, token.as_ref()).await?;
        let Some(token) = token else {
            gateway.limiter.token_rejected(source, None);
            let message = "a token is required: send Authorization: Bearer <token>";
            return Err(Error::new(Reason::Unauthenticated, message).into());
        };
        let (gateway, tenant) = (Arc::clone(gateway), tenant.map(str::parse).transpose()?);
        let (client, has_called_a_service) = Default::default();
        Ok(Self(Arc::new(Identity {
            gateway,
            token,
            tenant,
            client,
            source,
            has_called_a_service,
        })))
    }

    pub(crate) fn gateway(&self) -> &Gateway {
        &self.0.gateway
    }

    /// Its token's share of the gateway's memory for bodies.
    pub(crate) fn bytes(&self) -> Capacity {
        self.gateway().bytes.share_of(self.token().secret())
    }

    pub(crate) fn token(&self) -> &Token {
        &self.0.token
    }

    /// The value for a gRPC request's field `tenant`.
    pub(crate) fn tenant(&self) -> String {
        self.0.tenant.as_deref().unwrap_or_default().into()
    }

    /// Names the program that commits are attributed to, unless it has been named.
    pub(crate) fn set_client(&self, name: &str) {
        self.0.client.get_or_init(|| name[..name.floor_char_boundary(MAX_CLIENT_BYTES)].into());
    }

    /// The value for a gRPC request's field `client`.
    pub(super) fn client(&self) -> String {
        self.0.client.get().cloned().unwrap_or_default()
    }

    pub(crate) fn source(&self) -> Source {
        self.0.source
    }

    /// Whether any service has had the chance to refuse the token.
    pub(crate) fn has_called_a_service(&self) -> bool {
        self.0.has_called_a_service.load(Ordering::Relaxed)
    }

    /// Asks whether the token is still valid. It prefers the commit service, since the search service
    /// loads the tenant in order to answer.
    pub(crate) async fn check_token(&self) -> Result<()> {
        if self.gateway().commit.is_live() {
            return self.authenticate().await.map(drop);
        }
        self.check_token_for_reads().await
    }

    /// The `spread` replicas of `pool` that this caller's tenant prefers.
    pub(super) async fn affinity(
        &self,
        pool: &Pool<impl Client>,
        spread: usize,
    ) -> Result<Affinity> {
        if !pool.has_choice() {
            return Ok(Affinity::Any);
        }
        if let Some(tenant) = &self.0.tenant {
            return Ok(Affinity::Tenant { key: Affinity::key(tenant.as_str()), spread });
        }
        let token_key = Affinity::key(self.token());
        let key = match self.gateway().affinities.0.get(&token_key) {
            Some(key) => key,
            None => Box::pin(self.look_up_tenant_key(token_key)).await?.unwrap_or(token_key),
        };
        Ok(Affinity::Tenant { key, spread })
    }

    /// `None` if the commit service cannot say now.
    async fn look_up_tenant_key(&self, token_key: u64) -> Result<Option<u64>> {
        if !self.gateway().commit.is_live() {
            return Ok(None);
        }
        match timeout(LOOKUP_TIMEOUT, self.authenticate()).await {
            Ok(Ok(rights)) => {
                let key = Affinity::key(rights.tenant.as_str());
                self.gateway().affinities.0.insert(token_key, key);
                Ok(Some(key))
            }
            Ok(Err(error)) if error.reason() == Reason::Unauthenticated => Err(error),
            _ => Ok(None),
        }
    }

    /// Every service's answer passes through here. This tells the limiter what it showed of the token,
    /// and gives a refusal's field the name that it has in HTTP.
    pub(super) fn note_outcome<T>(&self, outcome: Result<T>) -> Result<T> {
        self.0.has_called_a_service.store(true, Ordering::Relaxed);
        let limiter = &self.gateway().limiter;
        match outcome.as_ref().map_err(Error::reason) {
            Ok(_) | Err(Reason::Forbidden | Reason::NotFound | Reason::Conflict) => {
                limiter.token_accepted(self.token());
            }
            Err(Reason::Unauthenticated) => {
                limiter.token_rejected(self.source(), Some(self.token()))
            }
            Err(_) => {}
        }
        outcome.map_err(|error| {
            let Some(field) = error.field().map(String::from) else { return error };
            let rename = |field: String, (grpc, http): &(&str, &str)| field.replace(grpc, http);
            error.in_field(HTTP_FIELD_NAMES.iter().fold(field, rename))
        })
    }
}
