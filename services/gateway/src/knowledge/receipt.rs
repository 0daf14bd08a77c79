//! What a write answers.

use commonplace_proto::v1;
use serde::Serialize;
use utoipa::ToSchema;

use super::output::committed;

/// A tenant's state at one revision.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Receipt {
    /// Null until the tenant's first commit.
    #[schema(required)]
    revision: Option<String>,
    snapshot: String,
    concepts: u32,
    bundles: Vec<String>,
    /// How many diagnostics the tenant has in all.
    diagnostic_count: u32,
    /// Warnings first. A write lists at most 100, those of its own documents first.
    // Last, so that `sync` can stream them.
    diagnostics: Vec<Diagnostic>,
}

impl From<v1::Receipt> for Receipt {
    fn from(receipt: v1::Receipt) -> Self {
        Self {
            revision: committed(&receipt.revision),
            snapshot: receipt.snapshot,
            concepts: receipt.concepts,
            bundles: receipt.bundles,
            diagnostic_count: receipt.diagnostic_count,
            diagnostics: receipt.diagnostics.into_iter().map(Into::into).collect(),
        }
    }
}

impl Receipt {
    /// The value of `X-Revision`.
    pub(super) fn revision(&self) -> &str {
        self.revision.as_deref().unwrap_or_default()
    }
}

/// Trouble in a document. It never blocks a commit.
#[derive(Serialize, ToSchema)]
pub(super) struct Diagnostic {
    /// `warn` or `info`.
    level: &'static str,
    bundle: String,
    path: String,
    line: u32,
    message: String,
}

impl From<v1::Diagnostic> for Diagnostic {
    fn from(diagnostic: v1::Diagnostic) -> Self {
        let level = if diagnostic.level() == v1::Level::Info { "info" } else { "warn" };
        let v1::Diagnostic { bundle, path, line, message, .. } = diagnostic;
        Self { level, bundle, path, line, message }
    }
}

/// A document's place and hash.
#[derive(Serialize, ToSchema)]
pub(super) struct Version {
    bundle: String,
    path: String,
    /// Null where the document does not exist.
    #[schema(required)]
    hash: Option<String>,
}

impl From<v1::Version> for Version {
    fn from(v1::Version { bundle, path, hash }: v1::Version) -> Self {
        Self { bundle, path, hash }
    }
}

impl From<v1::Conflict> for Version {
    fn from(v1::Conflict { bundle, path, hash }: v1::Conflict) -> Self {
        Self { bundle, path, hash }
    }
}
