//! The tools for a tenant's past: `history` and `restore`.

use commonplace_proto::v1::ListHistoryRequest;
use serde::Deserialize;
use serde_json::json;

use super::{bounds::clip, server::Told};
use crate::{
    caller::Caller,
    knowledge::{Restoration, Whole, timestamp},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    limit: Option<Whole>,
    before: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
}

/// Fewer fields than the HTTP route's, since a model pays for each.
pub(super) async fn history(caller: &Caller, input: History) -> Told {
    let History { limit, before, bundle, path } = input;
    let (tenant, limit) = (caller.tenant(), limit.map(Into::into));
    let page = caller.history(ListHistoryRequest { tenant, limit, before, bundle, path }).await?;
    let revisions = page.revisions.iter().map(|entry| {
        json!({
            "revision": entry.revision,
            "created": timestamp(entry.created),
            "author": entry.author,
            "message": entry.message.as_deref().map(|message| clip(message, 300)),
            "concepts": entry.concepts,
        })
    });
    Ok(json!({ "revisions": revisions.collect::<Vec<_>>(), "next": page.next }).to_string())
}

pub(super) async fn restore(caller: &Caller, input: Restoration, key: String) -> Told {
    let done = caller.restore(input.into_request(caller.tenant(), key)?).await?;
    let receipt = done.receipt.unwrap_or_default();
    Ok(format!("committed revision {}\n{} concepts\n", receipt.revision, receipt.concepts))
}
