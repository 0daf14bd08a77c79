//! A tenant's past: reading it, following it, restoring it and erasing it.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    documents::{Receipt, Version},
    input::NoTenant,
};

/// Which page of history to read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    /// 20 by default.
    #[param(minimum = 1, maximum = 100)]
    pub limit: Option<i64>,
    /// The `next` of the page before.
    pub before: Option<String>,
    /// Only the revisions that changed this bundle.
    pub bundle: Option<String>,
    /// With `bundle`: only those that changed this document, also under the paths that it was moved from.
    pub path: Option<String>,
    /// Only those from this time on: a time, a date, or a span back from now such as `7d`. It may also be a
    /// revision, or the start of one, and then gives those after it.
    pub since: Option<String>,
    /// Only those up to this time.
    pub until: Option<String>,
    /// Only those by the token, or through the client, with this name.
    pub author: Option<String>,
    /// Only the one revision that starts with these hex digits, of which there must be at least 4.
    pub revision: Option<String>,
}

/// A page of revisions.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct History {
    /// Newest first.
    pub revisions: Vec<HistoryEntry>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// One entry of a tenant's log.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub revision: String,
    /// Null for the first.
    #[schema(required)]
    pub parent: Option<String>,
    pub snapshot: String,
    #[schema(format = DateTime)]
    pub created: String,
    pub concepts: u32,
    /// The tenant's first 50.
    pub bundles: Vec<String>,
    /// How many bundles there are beyond `bundles`. Absent if none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub more_bundles: Option<u32>,
    /// The name of the token that made it, and then that of any MCP client in parentheses.
    pub author: String,
    #[schema(required)]
    pub message: Option<String>,
}

/// A revision, with what it changed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    #[serde(flatten)]
    pub revision: Revision,
    /// Up to 20 of its changes, to the bundle or document that was asked about. A diff has all.
    #[serde(default)]
    pub changes: Vec<ChangedPath>,
    /// How many documents it changed in all.
    #[serde(default)]
    pub change_count: u32,
}

/// What a revision did at one path. A hash is null where the document does not exist.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedPath {
    pub bundle: String,
    pub path: String,
    #[schema(required)]
    pub before: Option<String>,
    /// It equals `before` in a redaction.
    #[schema(required)]
    pub hash: Option<String>,
    /// The `bundle/path` from which the document was moved here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
}

impl HistoryEntry {
    /// Its changes in words, such as `edited studio/kiln.md`.
    pub fn describe_changes(&self) -> Vec<String> {
        let was_moved = |address: &String| {
            self.changes.iter().any(|it| it.moved_from.as_ref() == Some(address))
        };
        let describe = |ChangedPath { bundle, path, before, hash, moved_from }: &ChangedPath| {
            let address = format!("{bundle}/{path}");
            Some(match (moved_from, before, hash) {
                (Some(origin), ..) => format!("moved {origin} to {address}"),
                _ if before == hash => format!("redacted {address}"),
                (_, None, _) => format!("added {address}"),
                (.., None) if was_moved(&address) => return None,
                (.., None) => format!("deleted {address}"),
                _ => format!("edited {address}"),
            })
        };
        let more = (self.change_count as usize).saturating_sub(self.changes.len());
        self.changes
            .iter()
            .filter_map(describe)
            .chain((more > 0).then(|| format!("and {more} more")))
            .collect()
    }
}

/// The two revisions to compare. Either may be the older.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiffQuery {
    pub from: String,
    /// The head by default.
    pub to: Option<String>,
    /// 100 by default. A page of large documents may hold fewer.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<i64>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

/// A page of differences.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub changes: Vec<Difference>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// How one document differs. A hash is null where the document does not exist.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub bundle: String,
    pub path: String,
    #[schema(required)]
    pub before: Option<String>,
    #[schema(required)]
    pub after: Option<String>,
    /// A unified diff; null if `redacted`.
    #[schema(required)]
    pub patch: Option<String>,
    /// The text of one side was erased.
    pub redacted: bool,
}

/// Where the change feed starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WatchQuery {
    /// The last revision that the caller has seen, or `start` for the whole log. The head by default.
    pub after: Option<String>,
}

/// An event of the change feed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    #[serde(flatten)]
    pub revision: Revision,
    /// Up to 1,000 of the documents that it changed. A diff has the rest.
    pub changes: Vec<Version>,
    pub change_count: u32,
}

/// An older revision to publish again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restoration {
    pub revision: String,
    /// The newest revision in history.
    pub expected_revision: String,
    pub message: Option<String>,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

/// A revision to undo.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reversion {
    pub revision: String,
    /// With `path`: undo only its change to this document.
    pub bundle: Option<String>,
    #[schema(example = "tables/orders.md")]
    pub path: Option<String>,
    /// Commit only if this is the head.
    pub expected_revision: Option<String>,
    pub message: Option<String>,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

/// What to erase: give `bundle` and `path`, or else `containing`.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Redaction {
    pub bundle: Option<String>,
    #[schema(example = "tables/orders.md")]
    pub path: Option<String>,
    /// The version to erase; without it, all of the document's past versions.
    pub hash: Option<String>,
    /// Erases every past version, of any document, that holds this text.
    pub containing: Option<String>,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

/// A redaction, which is a revision of its own.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Redacted {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// The versions that are now erased.
    pub hashes: Vec<String>,
    /// The documents that kept a version from being erased, each with that version's hash.
    pub kept: Vec<Version>,
    /// The revisions whose message holds the text of `containing`. Only pruning removes those.
    pub in_messages: Vec<String>,
}
