//! Every route of the gateway.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::StatusCode,
    middleware,
    routing::{get, post},
};

use crate::{board, gateway::Gateway, http, knowledge, mcp, openapi, pages};

/// The routes, behind the checks that all requests share.
pub(crate) fn router(gateway: Arc<Gateway>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/openapi.json", get(openapi::serve))
        .route("/mcp", post(mcp::serve))
        .merge(knowledge::router(&gateway))
        .merge(board::router(&gateway))
        .merge(pages::router(&gateway))
        .fallback(async || http::Refusal::no_route().json())
        .method_not_allowed_fallback(async || http::Refusal::wrong_method().json())
        .layer(middleware::from_fn_with_state(gateway.shutdown.draining.clone(), http::observe))
        .with_state(gateway)
}

async fn readiness(State(gateway): State<Arc<Gateway>>) -> (StatusCode, &'static str) {
    if gateway.is_ready() {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
    }
}
