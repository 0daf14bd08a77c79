//! The holder of a token, and the calls made in its name. HTTP routes and MCP tools share them.

mod affinity;
mod commits;
mod reads;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use commonplace_runtime::{Error, Reason, Result, grpc::bearer_token};
use http::{header::AUTHORIZATION, request::Parts};

pub(crate) use self::affinity::AffinityCache;
use crate::{
    edge::{Peer, Refusal},
    gateway::Gateway,
    limits::Source,
};

/// One request's token, as yet unchecked: only the services can tell whether it is valid.
#[derive(Clone)]
pub(crate) struct Caller(Arc<Identity>);

struct Identity {
    gateway: Arc<Gateway>,
    token: String,
    /// Empty unless the request names one.
    tenant: String,
    source: Source,
    asked_a_service: AtomicBool,
}

impl Caller {
    /// Takes the token from a request and spends from its quota.
    pub(crate) async fn admit(
        gateway: Arc<Gateway>,
        request: &Parts,
        tenant: String,
    ) -> Result<Self, Refusal> {
        let peer = Peer::of(&request.extensions);
        let token = match request.headers.get(AUTHORIZATION) {
            Some(header) => header.to_str().ok().and_then(bearer_token),
            None if peer == Peer::Socket => gateway.options.socket_token.as_deref(),
            None => None,
        };
        let token = token.unwrap_or_default().to_owned();
        let source = gateway.limiter.source(peer, &request.headers);
        gateway.limiter.admit_token(source, &token).await?;
        if token.is_empty() {
            gateway.limiter.saw_token(source, &token, false);
            let message = "a token is required: send Authorization: Bearer <token>";
            return Err(Error::new(Reason::Unauthenticated, message).into());
        }
        let asked_a_service = AtomicBool::new(false);
        Ok(Self(Arc::new(Identity { gateway, token, tenant, source, asked_a_service })))
    }

    pub(crate) fn gateway(&self) -> &Gateway {
        &self.0.gateway
    }

    /// The value for a message's `tenant` field.
    pub(crate) fn tenant(&self) -> String {
        self.0.tenant.clone()
    }

    pub(crate) fn source(&self) -> Source {
        self.0.source
    }

    /// Whether any service has had the chance to refuse the token.
    pub(crate) fn has_asked_a_service(&self) -> bool {
        self.0.asked_a_service.load(Ordering::Relaxed)
    }

    /// Asks whether the token still holds. The search service can tell too, but loads the tenant.
    pub(crate) async fn check_token(&self) -> Result<()> {
        if self.gateway().commit.is_live() {
            return self.authenticate().await.map(drop);
        }
        self.snapshot(String::new()).await.map(drop)
    }

    /// Tells the limiter what a service's answer showed of the token.
    fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        self.0.asked_a_service.store(true, Ordering::Relaxed);
        let valid = match outcome.as_ref().map_err(Error::reason) {
            Ok(_) | Err(Reason::Forbidden | Reason::NotFound | Reason::Conflict) => true,
            Err(Reason::Unauthenticated) => false,
            Err(_) => return outcome,
        };
        self.gateway().limiter.saw_token(self.0.source, &self.0.token, valid);
        outcome
    }
}
