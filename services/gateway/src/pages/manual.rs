//! The pages that explain the service.

use askama::Template;
use axum::response::Response;
use http::request::Parts;

use super::render::{html, with_security_headers};
use crate::{
    board::{PublicRequest, host},
    http::{TEXT, respond},
};

#[derive(Template)]
#[template(path = "home.html")]
struct Home {
    has_board: bool,
    origin: String,
}

#[derive(Template)]
#[template(path = "api.html")]
struct Api {
    has_board: bool,
    origin: String,
}

#[derive(Template)]
#[template(path = "concepts.html")]
struct Concepts {
    has_board: bool,
}

#[derive(Template)]
#[template(path = "safety.html")]
struct Safety {
    has_board: bool,
}

#[derive(Template)]
#[template(path = "llms.txt")]
struct Llms {
    has_board: bool,
}

/// Pages of engrams stay open to crawlers, which can only obey a `noindex` that they may fetch.
const ROBOTS: &str = "User-agent: *\nDisallow: /search\nDisallow: /mcp\n";

pub(super) async fn home(public: PublicRequest, head: Parts) -> Response {
    page(&public, Home { has_board: has_board(&public), origin: origin(&public, &head) }).await
}

pub(super) async fn api(public: PublicRequest, head: Parts) -> Response {
    page(&public, Api { has_board: has_board(&public), origin: origin(&public, &head) }).await
}

pub(super) async fn concepts(public: PublicRequest) -> Response {
    page(&public, Concepts { has_board: has_board(&public) }).await
}

pub(super) async fn safety(public: PublicRequest) -> Response {
    page(&public, Safety { has_board: true }).await
}

pub(super) async fn llms(public: PublicRequest) -> Response {
    text(&public, Llms { has_board: has_board(&public) }.to_string()).await
}

pub(super) async fn robots(public: PublicRequest) -> Response {
    text(&public, ROBOTS.to_owned()).await
}

async fn page(public: &PublicRequest, page: impl Template) -> Response {
    html(public, public.spend_on_docs().await.map(|()| page))
}

async fn text(public: &PublicRequest, text: String) -> Response {
    let paid = public.spend_on_docs().await;
    with_security_headers(paid.map_or_else(|refusal| refusal.json(), |()| respond(TEXT, text)))
}

fn has_board(public: &PublicRequest) -> bool {
    public.gateway.engram.is_some()
}

/// The address to put in examples.
fn origin(public: &PublicRequest, head: &Parts) -> String {
    let options = &public.gateway.options;
    if let Some(url) = &options.board.public_url {
        return url.as_str().to_owned();
    }
    let is_secure = options.tls.tls_cert.is_some() || options.listeners.behind_tls_proxy;
    format!("{}://{}", if is_secure { "https" } else { "http" }, host(head))
}
