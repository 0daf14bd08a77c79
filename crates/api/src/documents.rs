//! Documents, and the receipt that a write gives.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// A document's place and hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub bundle: String,
    pub path: String,
    /// Null where the document does not exist.
    #[schema(required)]
    pub hash: Option<String>,
}

/// Which documents to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DocumentsQuery {
    /// Only those of this bundle.
    pub bundle: Option<String>,
    /// Read this revision in place of the head.
    pub at: Option<String>,
}

/// A stored Markdown file.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Document {
    pub bundle: String,
    pub path: String,
    pub bytes: u64,
    pub hash: String,
    /// Absent for a navigation file, which is no concept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// When the document was last changed. Absent if that revision was pruned and is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(format = DateTime)]
    pub updated: Option<String>,
    /// Who changed it then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

/// A document with its text, byte for byte.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExportedDocument {
    pub bundle: String,
    pub path: String,
    pub hash: String,
    pub content: String,
}

/// A tenant's state at one revision.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// Null until the tenant's first commit.
    #[schema(required)]
    pub revision: Option<String>,
    pub snapshot: String,
    pub concepts: u32,
    /// The tenant's first 50, or all of them from `sync`.
    pub bundles: Vec<String>,
    /// How many bundles there are beyond `bundles`. Absent if none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub more_bundles: Option<u32>,
    /// How many diagnostics the tenant has in all.
    pub diagnostic_count: u32,
    /// Warnings first. A write lists at most 100, those of its own documents first.
    // This must stay the last field, so that `sync` can stream it.
    pub diagnostics: Vec<Diagnostic>,
}

/// Trouble in a document. It never blocks a commit.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diagnostic {
    #[schema(inline)]
    pub level: Level,
    pub bundle: String,
    pub path: String,
    pub line: u32,
    pub message: String,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Something is probably not as its author meant.
    Warn,
    /// Something is only worth knowing, such as a missing `type`.
    // A level that a later release adds must not make a receipt unreadable.
    #[serde(other)]
    Info,
}
