//! The tools for a tenant's past: `snapshot`, `history`, `revert` and `restore`.

use commonplace_api::{Restoration, Reversion, Revision, whole_number};
use commonplace_proto::v1::{
    GetSnapshotRequest, ListHistoryRequest, ListHistoryResponse, RevertResponse, TransactResponse,
};
use commonplace_types::Result;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    bounds::{PAGE_BYTES, clip, scale_down},
    changed_lines::changed_lines,
    changes::describe_commit,
    locate::{Name, explain_nothing},
    repeats::KeySource,
    tool::ToolResult,
};
use crate::{
    caller::Caller,
    knowledge::convert::{history_entry, restoration, reversion},
};

/// Each of these costs a diff, so older revisions come without the lines that they changed.
const REVISIONS_WITH_LINES: usize = 20;

/// A digest that changes when any document does.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Snapshot {
    revision: Option<String>,
}

pub(super) async fn snapshot(caller: Caller, Snapshot { revision }: Snapshot) -> ToolResult {
    let message = GetSnapshotRequest { tenant: caller.tenant(), at: revision.unwrap_or_default() };
    Ok(caller.snapshot(message).await?.snapshot)
}

/// What changed, newest first, with revisions; of one document with path. since is like 2d, a date
/// or a revision.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    #[serde(default, deserialize_with = "whole_number")]
    limit: Option<i64>,
    before: Option<String>,
    id: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
    since: Option<String>,
    until: Option<String>,
    author: Option<String>,
}

pub(super) async fn history(caller: Caller, input: History) -> ToolResult {
    let History { limit, before, id, bundle, path, since, until, author } = input;
    let (bundle, path) = subject(&caller, Name { id, bundle, path }).await?;
    let tenant = caller.tenant();
    let mut request = ListHistoryRequest {
        tenant,
        limit,
        before,
        bundle,
        path,
        since,
        until,
        author,
        revision: None,
    };
    let mut note = None;
    loop {
        let page = caller.history(request.clone()).await?;
        if page.revisions.is_empty() {
            let cause =
                explain_nothing(&caller, request.bundle.as_deref()).await.unwrap_or_default();
            return Ok(
                render(&page, &[], cause.as_deref().map(|cause| ("note", cause))).to_string()
            );
        }
        let newest = page.revisions.iter().take(REVISIONS_WITH_LINES);
        let lines = join_all(newest.map(|revision| changed_lines(&caller, revision))).await;
        let text = render(&page, &lines, note).to_string();
        if text.len() <= PAGE_BYTES || page.revisions.len() == 1 {
            return Ok(text);
        }
        // Only the service can make the cursor of a shorter page.
        request.limit =
            Some(scale_down(page.revisions.len(), text.len(), PAGE_BYTES).max(1) as i64);
        note =
            Some(("cut", "fewer revisions than asked for, for size: pass next as before for more"));
    }
}

/// The fields `bundle` and `path` of a request that need not be about one document.
async fn subject(caller: &Caller, name: Name) -> Result<(Option<String>, Option<String>)> {
    if name.id.is_none() && name.path.is_none() {
        return Ok((name.bundle, None));
    }
    Ok(Some(name.of_any(caller).await?).unzip())
}

/// Fewer fields than the HTTP route's, since a model pays for each.
fn render(
    page: &ListHistoryResponse,
    lines: &[Option<String>],
    note: Option<(&str, &str)>,
) -> Value {
    let revisions = page.revisions.iter().cloned().map(history_entry).enumerate().map(|(place, entry)| {
        let Revision { revision, created, author, message, concepts, .. } = &entry.revision;
        let mut item = json!({
            "revision": revision,
            "created": created,
            "author": author,
            "message": message.as_deref().map(|message| clip(message, 300)),
            "concepts": concepts,
            "changes": entry.describe_changes().iter().map(|it| clip(it, 300)).collect::<Vec<_>>(),
        });
        if let Some(Some(lines)) = lines.get(place) {
            item["lines"] = lines.as_str().into();
        }
        item
    });
    let mut list = json!({ "revisions": revisions.collect::<Vec<_>>(), "next": page.next });
    if let Some((key, note)) = note {
        list[key] = note.into();
    }
    list
}

/// Undo one revision from history, or only its change to path. Later changes are kept.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Revert {
    revision: String,
    id: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
    message: Option<String>,
}

pub(super) async fn revert(caller: Caller, input: Revert, keys: KeySource) -> ToolResult {
    let Revert { revision, id, bundle, path, message } = input;
    let (bundle, path) = subject(&caller, Name { id, bundle, path }).await?;
    let input = Reversion { revision, bundle, path, message, ..Reversion::default() };
    let RevertResponse { receipt, documents } =
        caller.revert(reversion(input, caller.tenant(), keys.for_commit())).await?;
    if documents.is_empty() {
        return Ok("[nothing changed: that revision is already undone]".into());
    }
    let revision = receipt.as_ref().map(|receipt| receipt.revision.clone());
    let mut text = describe_commit(TransactResponse { receipt, documents, repeated: false });
    // It has landed, so a failure to read it back is no failure of the call.
    let logged = caller
        .history(ListHistoryRequest { tenant: caller.tenant(), revision, ..Default::default() })
        .await;
    if let Some(revision) = logged.ok().and_then(|mut page| page.revisions.pop()) {
        text.extend(changed_lines(&caller, &revision).await);
    }
    Ok(text)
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
