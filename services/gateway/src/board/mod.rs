//! The engram API: the public board, open to anyone within the rate limits.

mod convert;
mod openapi;
mod operations;
mod public;
mod routes;
mod write_checks;

use std::sync::Arc;

use axum::Router;

pub(crate) use self::{
    operations::Board, public::PublicRequest, routes::routes, write_checks::host,
};
use crate::gateway::Gateway;

/// The board's routes, or an empty router if the board is off (`gateway.engram` is `None`).
pub(crate) fn router(gateway: &Gateway) -> Router<Arc<Gateway>> {
    if gateway.engram.is_some() { routes().into() } else { Router::new() }
}
