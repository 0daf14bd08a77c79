//! What comes before and after every knowledge route: its tenant, its token and its refusals.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{MatchedPath, Request},
    handler::Handler,
    response::Response,
};
use commonplace_proto::{RESERVED_NAMES, is_tenant_name, v1::Scope};
use commonplace_runtime::{Error, Reason};
use futures_util::future::BoxFuture;
use http::request::Parts;
use percent_encoding::percent_decode_str;

use super::{
    declared,
    output::{Answer, refuse},
    revocation::revocable,
};
use crate::{caller::Caller, edge::Refusal, gateway::Gateway};

const TENANT_RULE: &str =
    "tenant must be 1 to 64 of A-Z a-z 0-9 _ -, starting with a letter or digit";

/// A route for callers with a token.
#[derive(Clone)]
pub(super) struct Guarded<R> {
    scope: Scope,
    route: R,
}

/// `route` as a handler. The services enforce `scope`; here it only decides which refusal a
/// malformed request gets.
pub(super) fn guarded<R>(scope: Scope, route: R) -> Guarded<R> {
    Guarded { scope, route }
}

impl<R, F> Handler<Caller, Arc<Gateway>> for Guarded<R>
where
    R: Fn(Caller, Parts, Body) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Answer> + Send,
{
    type Future = BoxFuture<'static, Response>;

    fn call(self, request: Request, gateway: Arc<Gateway>) -> Self::Future {
        Box::pin(async move {
            let (request, mut body) = request.into_parts();
            let tenant = named_tenant(&request);
            if is_verb(tenant.as_deref()) {
                return Refusal::no_route().json();
            }
            let malformed = tenant.as_deref().is_some_and(|name| !is_tenant_name(name));
            let caller = match Caller::admit(gateway, &request, tenant.unwrap_or_default()).await {
                Ok(caller) => caller,
                Err(refusal) => return refuse(refusal),
            };
            let outcome = if malformed {
                Err(Error::invalid(TENANT_RULE).into())
            } else if let Err(refusal) = declared::check(&caller, &request, &mut body).await {
                Err(refusal)
            } else {
                (self.route)(caller.clone(), request, body).await
            };
            match outcome {
                Ok(response) => revocable(caller, response),
                Err(refusal) => refuse(Box::pin(prefer_denial(&caller, self.scope, refusal)).await),
            }
        })
    }
}

/// A request that the gateway refused by itself still owes a 401 or 403 first.
async fn prefer_denial(caller: &Caller, scope: Scope, mut refusal: Refusal) -> Refusal {
    if caller.has_asked_a_service() || !refusal.status.is_client_error() {
        return refusal;
    }
    match caller.require(scope).await {
        Ok(grant) => refusal.failure.revision = grant.revision,
        Err(error) if matches!(error.reason(), Reason::Unauthenticated | Reason::Forbidden) => {
            return error.into();
        }
        Err(_) => {}
    }
    refusal
}

/// The answer to a method that a knowledge route lacks.
pub(super) async fn wrong_method(request: Parts) -> Response {
    if is_verb(named_tenant(&request).as_deref()) {
        return Refusal::no_route().json();
    }
    Refusal::wrong_method().text()
}

fn named_tenant(request: &Parts) -> Option<String> {
    let route = request.extensions.get::<MatchedPath>()?;
    let piece = route
        .as_str()
        .starts_with("/v1/{tenant}")
        .then(|| request.uri.path().split('/').nth(2))??;
    Some(percent_decode_str(piece).decode_utf8_lossy().into())
}

/// A verb in the tenant's place is that verb, followed by pieces that it does not take.
fn is_verb(tenant: Option<&str>) -> bool {
    tenant.is_some_and(|name| RESERVED_NAMES.contains(&name))
}
