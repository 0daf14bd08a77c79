//! The tools for a tenant's past: `snapshot`, `history` and `restore`.

use commonplace_proto::v1::{ListHistoryRequest, ListHistoryResponse};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    bounds::{PAGE, clip, scale_down},
    repeats::Keys,
    server::ToolResult,
};
use crate::{
    caller::Caller,
    knowledge::{Restoration, Whole, timestamp},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Snapshot {
    #[serde(default)]
    revision: String,
}

pub(super) async fn snapshot(caller: &Caller, Snapshot { revision }: Snapshot) -> ToolResult {
    Ok(caller.snapshot(revision).await?.snapshot)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    limit: Option<Whole>,
    before: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
}

pub(super) async fn history(caller: &Caller, input: History) -> ToolResult {
    let History { limit, before, bundle, path } = input;
    let (tenant, limit) = (caller.tenant(), limit.map(Into::into));
    let mut request = ListHistoryRequest { tenant, limit, before, bundle, path };
    let mut note = None;
    loop {
        let page = caller.history(request.clone()).await?;
        let text = render(&page, note).to_string();
        if text.len() <= PAGE || page.revisions.len() == 1 {
            return Ok(text);
        }
        // Only the service can make the cursor of a shorter page.
        request.limit = Some(scale_down(page.revisions.len(), text.len(), PAGE).max(1) as i64);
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

pub(super) async fn restore(caller: &Caller, input: Restoration, keys: &Keys) -> ToolResult {
    let done = caller.restore(input.into_request(caller.tenant(), keys.for_commit())?).await?;
    let receipt = done.receipt.unwrap_or_default();
    Ok(format!("committed revision {}\n{} concepts\n", receipt.revision, receipt.concepts))
}
