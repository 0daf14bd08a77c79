//! What comes before and after every handler: the token, the route's declaration, and refusals.

use std::{borrow::Cow, mem, sync::Arc};

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use commonplace_api::{self as api};
use commonplace_types::{Error, RESERVED_NAMES, Reason, Result, Scope};
use http::{Uri, header::IF_MATCH, request::Parts};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use utoipa::openapi::{RefOr, path::ParameterIn};

use super::{
    convert::committed,
    extract::{Admission, parse_json, parse_query},
    respond::refuse,
    revocation::until_revoked,
    route::Route,
};
use crate::{
    caller::Caller,
    gateway::Gateway,
    http::{BodyLimit, Refusal, SMALL_BODY_BYTES, prefers_json, read_body},
};

/// What one route declares. A filter or a precondition beyond that is refused, and not dropped.
pub(super) struct Guard {
    gateway: Arc<Gateway>,
    names_tenant: bool,
    /// The services enforce it. Here it decides only which refusal a malformed request gets.
    scope: Scope,
    query_parameters: Vec<String>,
    takes_if_match: bool,
    takes_body: bool,
    body_limit: BodyLimit,
}

/// A handler's refusal travels in the extensions of an empty response, for [`guard`] to write.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status(), axum::Extension(self)).into_response()
    }
}

/// The middleware around each route.
pub(super) async fn guard(
    State(route): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut request, mut body) = request.into_parts();
    let tenant = route.names_tenant.then(|| tenant_in(&request.uri));
    // This is no tenant but the start of a route, followed by segments that it does not take.
    if tenant.as_deref().is_some_and(|word| RESERVED_NAMES.contains(&word)) {
        return Refusal::no_route().json();
    }
    let as_json = prefers_json(&request.headers, "text/plain");
    let caller = match Caller::admit(&route.gateway, &request, tenant.as_deref()).await {
        Ok(caller) => caller,
        Err(refusal) => return refuse(&refusal, as_json),
    };

    let handled = async {
        route.check(&request, &mut body).await?;
        let (scope, body_limit, body_memory) = (route.scope, route.body_limit, Mutex::default());
        let admission =
            Arc::new(Admission { caller: caller.clone(), scope, body_limit, body_memory });
        request.extensions.insert(Arc::clone(&admission));
        let mut response = next.run(Request::from_parts(request, body)).await;
        response.extensions_mut().remove::<Refusal>().map_or(Ok(response), Err)
    };
    match handled.await {
        Ok(response) => until_revoked(caller, response),
        Err(refusal) => {
            refuse(&Box::pin(prefer_denial(&caller, route.scope, refusal)).await, as_json)
        }
    }
}

/// The segment that follows `/v1/`.
pub(super) fn tenant_in(uri: &Uri) -> Cow<'_, str> {
    percent_decode_str(uri.path().split('/').nth(2).unwrap_or_default()).decode_utf8_lossy()
}

/// A bad token gets its 401 or 403 even if the gateway has found fault with the request first.
async fn prefer_denial(caller: &Caller, scope: Scope, mut refusal: Refusal) -> Refusal {
    if caller.has_called_a_service() || !refusal.status().is_client_error() {
        return refusal;
    }
    match caller.require(scope).await {
        Ok(rights) => refusal.revision = committed(rights.revision),
        Err(error) if matches!(error.reason(), Reason::Unauthenticated | Reason::Forbidden) => {
            return error.into();
        }
        Err(_) => {}
    }
    refusal
}

impl Guard {
    pub(super) fn new(gateway: Arc<Gateway>, route: &Route, names_tenant: bool) -> Self {
        let operation = &route.operation;
        let parameters = || {
            operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
                RefOr::T(parameter) => Some(parameter),
                RefOr::Ref(_) => None,
            })
        };
        let in_query = parameters().filter(|it| it.parameter_in == ParameterIn::Query);
        let security = serde_json::json!(operation.security);
        let scope = security[0]["token"][0].as_str().and_then(|scope| scope.parse().ok());
        Self {
            gateway,
            names_tenant,
            scope: scope.expect(r#"a route declares `security(("token" = [its scope]))`"#),
            query_parameters: in_query.map(|it| it.name.clone()).collect(),
            takes_if_match: parameters().any(|it| IF_MATCH == it.name.as_str()),
            takes_body: operation.request_body.is_some(),
            body_limit: route.body_limit,
        }
    }

    /// Refuses what the route does not take. It reads `body` only if the handler will not.
    async fn check(&self, request: &Parts, body: &mut Body) -> Result<(), Refusal> {
        if request.uri.query().is_some() {
            self.check_query(&request.uri)?;
        }
        if !self.takes_if_match
            && !request.method.is_safe()
            && request.headers.contains_key(IF_MATCH)
        {
            let message =
                "this route takes no If-Match: use transact, with replaces or expectedRevision";
            return Err(Error::invalid(message).in_field("If-Match").into());
        }
        if !self.takes_body && !body.is_end_stream() {
            let limit = BodyLimit { bytes: SMALL_BODY_BYTES, ..self.body_limit };
            check_blank(&Box::pin(read_body(mem::take(body), limit, &self.gateway.bytes)).await?)?;
        }
        Ok(())
    }

    fn check_query(&self, uri: &Uri) -> Result<()> {
        let given: Vec<(String, String)> = parse_query(uri)?;
        for (index, (name, _)) in given.iter().enumerate() {
            if !self.query_parameters.contains(name) {
                let known: Vec<_> = self.query_parameters.iter().map(String::as_str).collect();
                return Err(api::unknown_name("query parameter", name, &known));
            }
            if given[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(Error::invalid(format!("the query parameter {name:?} is repeated"))
                    .in_field(name));
            }
        }
        Ok(())
    }
}

/// Many clients send `{}` or `null` when they have nothing to say.
fn check_blank(body: &[u8]) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct NoKeys {}

    match body.trim_ascii() {
        b"" | b"null" => Ok(()),
        [b'{', ..] => parse_json::<NoKeys>(body).map(drop),
        _ => Err(Error::invalid("this route takes no body")),
    }
}
