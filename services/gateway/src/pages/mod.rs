//! The pages for people, and the text files for crawlers. They have no scripts and set no cookies.

mod board;
mod manual;
mod untrusted;

use std::sync::Arc;

use askama::Template;
use axum::{Router, response::Response, routing::get};
use commonplace_runtime::Error;
use http::{
    HeaderValue,
    header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS},
};

use crate::{
    edge::{Refusal, answer, held},
    engrams::PublicRequest,
    gateway::Gateway,
};

const HTML: &str = "text/html; charset=utf-8";
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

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

/// A page that says why there is no other.
#[derive(Template)]
#[template(path = "refusal.html")]
struct RefusalPage<'r> {
    has_board: bool,
    refusal: &'r Refusal,
}

/// Renders `page`, or the refusal that came in its place.
fn html(public: &PublicRequest, page: Result<impl Template, Refusal>) -> Response {
    let body = page.and_then(|page| {
        let text = page.render().map_err(Error::internal)?;
        Ok(held(&public.gateway.public_bytes, text.into_bytes())?)
    });
    guarded(match body {
        Ok(body) => answer(HTML, body),
        Err(refusal) => {
            let page =
                RefusalPage { has_board: public.gateway.engram.is_some(), refusal: &refusal };
            refusal.with_body(HTML, page.to_string())
        }
    })
}

/// An asset spends no budget: it is as cheap as a refusal, and the page of a refusal needs it.
fn asset(media_type: &'static str, content: &'static str) -> Response {
    let mut response = guarded(answer(media_type, content));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("max-age=3600"));
    response
}

fn guarded(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    response
}
