//! The tools for a tenant's past: `snapshot`, `history` and `restore`.

use commonplace_api::{Restoration, whole_number};
use commonplace_proto::v1::{GetSnapshotRequest, ListHistoryRequest, ListHistoryResponse};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    bounds::{PAGE_BYTES, clip, scale_down},
    repeats::KeySource,
    tool::ToolResult,
};
use crate::{
    caller::Caller,
    knowledge::convert::{restoration, timestamp},
};

/// A digest of every document's body and frontmatter values. While it is the same, so are they.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Snapshot {
    /// Default: the newest
    revision: Option<String>,
}

pub(super) async fn snapshot(caller: Caller, Snapshot { revision }: Snapshot) -> ToolResult {
    let message = GetSnapshotRequest { tenant: caller.tenant(), at: revision.unwrap_or_default() };
    Ok(caller.snapshot(message).await?.snapshot)
}

/// List revisions, newest first. With bundle and path, only those that changed that document.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    /// 1 to 100, default 20
    #[serde(default, deserialize_with = "whole_number")]
    limit: Option<i64>,
    /// Cursor from the page before
    before: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
}

pub(super) async fn history(caller: Caller, input: History) -> ToolResult {
    let History { limit, before, bundle, path } = input;
    let mut request = ListHistoryRequest { tenant: caller.tenant(), limit, before, bundle, path };
    let mut note = None;
    loop {
        let page = caller.history(request.clone()).await?;
        let text = render(&page, note).to_string();
        if text.len() <= PAGE_BYTES || page.revisions.len() == 1 {
            return Ok(text);
        }
        // Only the service can make the cursor of a shorter page.
        request.limit =
            Some(scale_down(page.revisions.len(), text.len(), PAGE_BYTES).max(1) as i64);
        note = Some("fewer revisions than asked for, for size: pass next as before for more");
    }
}

/// Fewer fields than the HTTP route's, since a model pays for each.
fn render(page: &ListHistoryResponse, cut: Option<&str>) -> Value {
    let revisions = page.revisions.iter().map(|entry| {
        json!({
            "revision": entry.revision,
            "created": timestamp(entry.created),
            "author": entry.author,
            "message": entry.message.as_deref().map(|message| clip(message, 300)),
            "concepts": entry.concepts,
        })
    });
    let mut list = json!({ "revisions": revisions.collect::<Vec<_>>(), "next": page.next });
    if let Some(cut) = cut {
        list["cut"] = cut.into();
    }
    list
}

/// Put ALL documents back as they were at a revision, as a new commit.
#[derive(Deserialize, ToSchema)]
#[serde(transparent)]
pub(super) struct Restore(Restoration);

pub(super) async fn restore(
    caller: Caller,
    Restore(input): Restore,
    keys: KeySource,
) -> ToolResult {
    let done = caller.restore(restoration(input, caller.tenant(), keys.for_commit())).await?;
    let receipt = done.receipt.unwrap_or_default();
    Ok(format!("committed revision {}\n{} concepts\n", receipt.revision, receipt.concepts))
}
