//! Search, for rows and for passages.

use axum::body::Body;
use commonplace_proto::v1::{self, GetContextRequest, Scope, SearchRequest};
use http::request::Parts;
use prost::Message;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    input::{self, At, Whole},
    output::{self, Answer, TSV, made_from},
};
use crate::{
    caller::Caller,
    edge::{answer, held},
};

/// Narrows a search before the best hits are chosen.
#[derive(Deserialize, ToSchema)]
struct Filter {
    kind: Option<String>,
    /// A concept must have all of these.
    tags: Option<Vec<String>>,
    status: Option<String>,
    /// A prefix of the path.
    path: Option<String>,
}

impl From<Filter> for v1::Filter {
    fn from(Filter { kind, tags, status, path }: Filter) -> Self {
        Self { kind, tags: tags.unwrap_or_default(), status, path }
    }
}

#[derive(Deserialize, ToSchema)]
struct SearchInput {
    /// Up to 8 KiB.
    #[schema(min_length = 1)]
    q: String,
    /// How many direct hits; 8 by default.
    #[schema(value_type = Option<i64>, minimum = 1, maximum = 1000)]
    k: Option<Whole>,
    /// Add the concepts that the hits link to; on by default.
    expand: Option<bool>,
    bundle: Option<String>,
    filter: Option<Filter>,
}

/// Find the manifest rows that best match a query
#[utoipa::path(post, path = "/v1/search", params(At), request_body = SearchInput,
    responses((status = 200, description = "Rows like the manifest's, with a last column `pos`",
        body = String, content_type = "text/tab-separated-values")))]
pub(super) async fn search(caller: Caller, request: Parts, body: Body) -> Answer {
    let input: SearchInput = input::json_body(&caller, Scope::Read, body).await?;
    let message = SearchRequest {
        tenant: caller.tenant(),
        at: input::at(&request)?,
        q: input.q,
        k: input.k.map(Into::into),
        expand: input.expand,
        bundle: input.bundle,
        filter: input.filter.map(Into::into),
    };
    let read = caller.search(message).await?;
    let table = held(&caller.gateway().bytes, read.table.into_bytes())?;
    Ok(made_from(&read.revision, read.redacted, answer(TSV, table)))
}

#[derive(Deserialize, ToSchema)]
struct ContextInput {
    /// Up to 8 KiB.
    #[schema(min_length = 1)]
    q: String,
    /// Characters of text in all; 4,000 by default.
    #[schema(value_type = Option<i64>, minimum = 100, maximum = 200_000)]
    budget: Option<Whole>,
    bundle: Option<String>,
    filter: Option<Filter>,
}

#[derive(Serialize, ToSchema)]
struct Context {
    snapshot: String,
    /// Best first.
    passages: Vec<Passage>,
}

/// A run of Markdown blocks. `start` and `end` are offsets in the body, whose length is `total`.
#[derive(Serialize, ToSchema)]
struct Passage {
    id: String,
    section: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    start: u32,
    end: u32,
    total: u32,
    text: String,
}

impl From<v1::Passage> for Passage {
    fn from(v1::Passage { id, section, status, start, end, total, text }: v1::Passage) -> Self {
        Self { id, section, status, start, end, total, text }
    }
}

/// Find the passages that best answer a question, within a budget
#[utoipa::path(post, path = "/v1/context", params(At), request_body = ContextInput,
    responses((status = 200, description = "The passages", body = Context)))]
pub(super) async fn context(caller: Caller, request: Parts, body: Body) -> Answer {
    let input: ContextInput = input::json_body(&caller, Scope::Read, body).await?;
    let message = GetContextRequest {
        tenant: caller.tenant(),
        at: input::at(&request)?,
        q: input.q,
        budget: input.budget.map(Into::into),
        bundle: input.bundle,
        filter: input.filter.map(Into::into),
    };
    let read = caller.context(message).await?;
    let size = read.encoded_len();
    let passages = read.passages.into_iter().map(Into::into).collect();
    let response = output::json(&caller, size, &Context { snapshot: read.snapshot, passages })?;
    Ok(made_from(&read.revision, read.redacted, response))
}
