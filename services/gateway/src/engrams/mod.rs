//! The engram API: the public board, open to anyone within the rate limits.

mod guards;
mod openapi;
mod operations;
mod options;
mod public;
mod routes;
mod shapes;

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};

pub(crate) use self::{
    guards::host,
    openapi::Api,
    operations::Board,
    options::EngramOptions,
    public::PublicRequest,
    shapes::{Include, NewEngram, Page, PageQuery, Record},
};
use crate::gateway::Gateway;

/// The routes, or none if the board is off.
pub(crate) fn router(gateway: &Gateway) -> Router<Arc<Gateway>> {
    if gateway.engram.is_none() {
        return Router::new();
    }
    Router::new()
        .route("/v1/engrams", post(routes::create))
        .route("/v1/engrams/{id}", get(routes::get))
        .route("/v1/engrams/{id}/backlinks", get(routes::backlinks))
        .route("/v1/recent", get(routes::recent))
        .route("/v1/search", get(routes::search))
}
