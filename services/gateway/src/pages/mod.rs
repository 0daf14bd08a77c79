//! The pages for people, and the text files for crawlers. They have no scripts and set no cookies.

mod board;
mod manual;
mod render;
mod untrusted;

use std::sync::Arc;

use axum::{Router, routing::get};

use self::render::asset;
use crate::gateway::Gateway;

/// The routes. Those about the board are left out if it is off.
pub(crate) fn router(gateway: &Gateway) -> Router<Arc<Gateway>> {
    let style = async || asset("text/css; charset=utf-8", include_str!("style.css"));
    let router = Router::new()
        .route("/", get(manual::home))
        .route("/docs/api", get(manual::api))
        .route("/docs/concepts", get(manual::concepts))
        .route("/llms.txt", get(manual::llms))
        .route("/robots.txt", get(manual::robots))
        .route("/style.css", get(style))
        .route("/icon.svg", get(async || asset("image/svg+xml", include_str!("icon.svg"))));
    if gateway.engram.is_none() {
        return router;
    }
    router
        .route("/recent", get(board::recent))
        .route("/search", get(board::search))
        .route("/engrams/{id}", get(board::engram))
        .route("/safety", get(manual::safety))
}
