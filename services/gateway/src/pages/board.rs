//! The pages that show engrams.

use askama::Template;
use axum::response::Response;
use commonplace_api::engrams::{Engram, EngramPage, Include, PageQuery, SearchQuery};

use super::{render::html, untrusted};
use crate::{
    board::PublicRequest,
    http::{Refusal, unlisted},
};

#[derive(Template)]
#[template(path = "recent.html")]
struct RecentPage {
    has_board: bool,
    list: List,
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    has_board: bool,
    q: String,
    /// `None` until something has been asked.
    list: Option<List>,
}

#[derive(Template)]
#[template(path = "engram.html")]
struct OneEngramPage {
    has_board: bool,
    record: Engram,
    backlinks: List,
}

/// A page of a list, and the size to keep on the next.
struct List {
    page: EngramPage,
    limit: Option<u32>,
}

pub(super) async fn recent(public: PublicRequest) -> Response {
    let page = async {
        let query = with_content(&public)?;
        let list = List { limit: query.limit, page: public.board()?.recent(query).await? };
        Ok(RecentPage { has_board: true, list })
    };
    unlisted(html(&public, page.await))
}

pub(super) async fn search(public: PublicRequest) -> Response {
    let page = async {
        let (SearchQuery { q }, query) = (public.query()?, with_content(&public)?);
        if q.is_empty() {
            public.spend_on_docs().await?;
            return Ok(SearchPage { has_board: true, q, list: None });
        }
        let list = List { limit: query.limit, page: public.board()?.search(&q, query).await? };
        Ok(SearchPage { has_board: true, q, list: Some(list) })
    };
    unlisted(html(&public, page.await))
}

pub(super) async fn engram(public: PublicRequest) -> Response {
    let page = async {
        let query = with_content(&public)?;
        let limit = query.limit;
        let (record, page) = public.board()?.get_with_backlinks(&public.engram_id(), query).await?;
        Ok(OneEngramPage { has_board: true, record, backlinks: List { page, limit } })
    };
    unlisted(html(&public, page.await))
}

fn with_content(public: &PublicRequest) -> Result<PageQuery, Refusal> {
    Ok(PageQuery { include: Some(Include::Content), ..public.query()? })
}

/// An RFC 3339 time in UTC, to the minute, for people.
fn minute(time: &str) -> String {
    format!("{} UTC", time.get(..16).unwrap_or(time).replace('T', " "))
}
