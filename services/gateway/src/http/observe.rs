//! The one layer around every route: limits on the head, the request's identity, its metrics.

use std::{borrow::Cow, sync::LazyLock};

use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};
use commonplace_api::Code;
use commonplace_runtime::Call;
use commonplace_types::Error;
use http::{HeaderName, HeaderValue, StatusCode, header::CONNECTION};
use tokio_util::sync::CancellationToken;

use super::{connection::OverLimit, refusal::Refusal, response::unlisted};

const MAX_QUERY_BYTES: usize = 5120;
const MAX_HEADER_BYTES: usize = 16 << 10;
const X_REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Serves `request` as a [`Call`].
pub(crate) async fn observe(
    State(draining): State<CancellationToken>,
    request: Request,
    next: Next,
) -> Response {
    let traceparent = request.headers().get("traceparent").and_then(|value| value.to_str().ok());
    let call = Call::begin(None, traceparent);
    let route = request.extensions().get::<MatchedPath>();
    let route = route.map_or(Cow::Borrowed("unknown"), |route| route.as_str().to_owned().into());

    let mut response = match check(&request) {
        Ok(()) => call.scope(next.run(request)).await,
        Err(refusal) => refusal.json(),
    };

    let status = response.status();
    if status >= StatusCode::BAD_REQUEST {
        response = unlisted(response);
    }
    let headers = response.headers_mut();
    if let Ok(id) = HeaderValue::from_str(call.request_id()) {
        headers.insert(X_REQUEST_ID, id);
    }
    // Clients move to another replica now, rather than find this connection closed later.
    if draining.is_cancelled() {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    call.finish(route, label(status), status.is_server_error());
    response
}

fn check(request: &Request) -> Result<(), Refusal> {
    if request.uri().query().is_some_and(|query| query.len() > MAX_QUERY_BYTES) {
        let message = format!("the query string is over the limit of {MAX_QUERY_BYTES} bytes");
        return Err(Refusal::new(Code::UriTooLong, message));
    }
    let lines = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
    if lines.sum::<usize>() > MAX_HEADER_BYTES {
        let message = "the headers are over the limit of 16 KiB";
        return Err(Refusal::new(Code::HeadersTooLarge, message));
    }
    // A busy gateway is still alive, and must be able to say so.
    if request.extensions().get::<OverLimit>().is_some()
        && !matches!(request.uri().path(), "/healthz" | "/readyz")
    {
        return Err(Error::overloaded("too many connections: retry shortly").into());
    }
    Ok(())
}

/// A status's digits, with the lifetime that metrics need.
fn label(status: StatusCode) -> &'static str {
    static LABELS: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..1000).map(|code| code.to_string()).collect());
    &LABELS[usize::from(status.as_u16())]
}
