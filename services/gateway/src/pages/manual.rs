//! The pages that explain the service.

use askama::Template;
use axum::response::Response;
use http::request::Parts;

use super::{guarded, html};
use crate::{
    edge::{TEXT, answer},
    engrams::{Visit, host},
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

pub(super) async fn home(visit: Visit, head: Parts) -> Response {
    page(&visit, Home { has_board: has_board(&visit), origin: origin(&visit, &head) }).await
}

pub(super) async fn api(visit: Visit, head: Parts) -> Response {
    page(&visit, Api { has_board: has_board(&visit), origin: origin(&visit, &head) }).await
}

pub(super) async fn concepts(visit: Visit) -> Response {
    page(&visit, Concepts { has_board: has_board(&visit) }).await
}

pub(super) async fn safety(visit: Visit) -> Response {
    page(&visit, Safety { has_board: true }).await
}

pub(super) async fn llms(visit: Visit) -> Response {
    text(&visit, Llms { has_board: has_board(&visit) }.to_string()).await
}

pub(super) async fn robots(visit: Visit) -> Response {
    text(&visit, ROBOTS.to_owned()).await
}

async fn page(visit: &Visit, page: impl Template) -> Response {
    html(visit, visit.spend_on_docs().await.map(|()| page))
}

async fn text(visit: &Visit, text: String) -> Response {
    let paid = visit.spend_on_docs().await;
    guarded(paid.map_or_else(|refusal| refusal.json(), |()| answer(TEXT, text)))
}

fn has_board(visit: &Visit) -> bool {
    visit.gateway.engram.is_some()
}

/// The address to put in examples.
fn origin(visit: &Visit, head: &Parts) -> String {
    let options = &visit.gateway.options;
    if let Some(url) = &options.board.public_url {
        return url.as_str().to_owned();
    }
    let is_secure = options.tls.tls_cert.is_some() || options.behind_tls_proxy;
    format!("{}://{}", if is_secure { "https" } else { "http" }, host(head))
}
