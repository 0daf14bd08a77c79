//! A tenant's revisions, and how two of them differ.

use axum::body::Body;
use commonplace_proto::v1::{self, DiffRequest, ListHistoryRequest};
use http::request::Parts;
use prost::Message;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    input,
    output::{self, Answer, made_from, timestamp},
};
use crate::{caller::Caller, upstream::Effect};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct HistoryQuery {
    /// 20 by default.
    #[param(minimum = 1, maximum = 100)]
    limit: Option<i64>,
    /// The `next` of the page before.
    before: Option<String>,
    /// With `path`: only the revisions that changed this document.
    bundle: Option<String>,
    path: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct History {
    /// Newest first.
    revisions: Vec<Revision>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// One entry of a tenant's log.
#[derive(Serialize, ToSchema)]
pub(super) struct Revision {
    revision: String,
    /// Null for the first.
    #[schema(required)]
    parent: Option<String>,
    snapshot: String,
    #[schema(format = DateTime)]
    created: String,
    concepts: u32,
    bundles: Vec<String>,
    /// The name of the token that made it.
    author: String,
    #[schema(required)]
    message: Option<String>,
}

impl From<v1::Revision> for Revision {
    fn from(entry: v1::Revision) -> Self {
        let created = timestamp(entry.created).unwrap_or_default();
        let v1::Revision { revision, parent, snapshot, concepts, bundles, author, message, .. } =
            entry;
        Self { revision, parent, snapshot, created, concepts, bundles, author, message }
    }
}

/// List revisions, newest first
#[utoipa::path(get, path = "/v1/history", params(HistoryQuery),
    responses((status = 200, description = "A page of revisions", body = History)))]
pub(super) async fn history(caller: Caller, request: Parts, _: Body) -> Answer {
    let HistoryQuery { limit, before, bundle, path } = input::query(&request)?;
    let message = ListHistoryRequest { tenant: caller.tenant(), limit, before, bundle, path };
    let page = caller.history(message).await?;
    let size = page.encoded_len();
    let revisions = page.revisions.into_iter().map(Into::into).collect();
    let response = output::json(&caller, size, &History { revisions, next: page.next })?;
    Ok(made_from(&page.revision, 0, response))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DiffQuery {
    from: String,
    /// The head by default.
    to: Option<String>,
    /// 100 by default. A page of large documents may hold fewer.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<i64>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Diff {
    changes: Vec<Difference>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// How one document differs. A hash is null where the document does not exist.
#[derive(Serialize, ToSchema)]
struct Difference {
    bundle: String,
    path: String,
    #[schema(required)]
    before: Option<String>,
    #[schema(required)]
    after: Option<String>,
    /// A unified diff; null if `redacted`.
    #[schema(required)]
    patch: Option<String>,
    /// The text of one side was erased.
    redacted: bool,
}

impl From<v1::Difference> for Difference {
    fn from(difference: v1::Difference) -> Self {
        let v1::Difference { bundle, path, before, after, patch, redacted } = difference;
        Self { bundle, path, before, after, patch, redacted }
    }
}

/// Compare two revisions
#[utoipa::path(get, path = "/v1/diff", params(DiffQuery),
    responses((status = 200, description = "A page of differences", body = Diff)))]
pub(super) async fn diff(caller: Caller, request: Parts, _: Body) -> Answer {
    let DiffQuery { from, to, limit, after } = input::query(&request)?;
    let message = DiffRequest { tenant: caller.tenant(), from, to, limit, after };
    let page = caller
        .commit(Effect::Read, message, async |client, request| client.commit().diff(request).await)
        .await?;
    let size = page.encoded_len();
    let redacted = page.changes.iter().map(|change| u32::from(change.redacted)).sum();
    let changes = page.changes.into_iter().map(Into::into).collect();
    let response = output::json(&caller, size, &Diff { changes, next: page.next })?;
    Ok(made_from(&page.revision, redacted, response))
}
