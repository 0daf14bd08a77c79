//! Turns a page into a response.

use askama::Template;
use axum::response::Response;
use commonplace_types::Error;
use http::{
    HeaderValue,
    header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS},
};

use crate::{
    board::PublicRequest,
    http::{Refusal, respond, within_budget},
};

const HTML: &str = "text/html; charset=utf-8";
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

/// A page that says why there is no other.
#[derive(Template)]
#[template(path = "refusal.html")]
struct RefusalPage<'r> {
    has_board: bool,
    refusal: &'r Refusal,
}

/// Renders `page`, or the refusal that came in its place.
pub(super) fn html(public: &PublicRequest, page: Result<impl Template, Refusal>) -> Response {
    let body = page.and_then(|page| {
        let text = page.render().map_err(Error::internal)?;
        Ok(within_budget(&public.gateway.public_bytes, text.into_bytes())?)
    });
    with_security_headers(match body {
        Ok(body) => respond(HTML, body),
        Err(refusal) => {
            let page =
                RefusalPage { has_board: public.gateway.engram.is_some(), refusal: &refusal };
            refusal.with_body(HTML, page.to_string())
        }
    })
}

/// An asset spends no budget: it is as cheap as a refusal, and the page of a refusal needs it.
pub(super) fn asset(media_type: &'static str, content: &'static str) -> Response {
    let mut response = with_security_headers(respond(media_type, content));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("max-age=3600"));
    response
}

/// Forbids scripts, frames and other origins, and keeps the address from other sites.
pub(super) fn with_security_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    response
}
