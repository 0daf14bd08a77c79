//! Imports, which commit a folder of any size as one revision.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{documents::Receipt, input::NoTenant};

/// How an import treats what changed on the server.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    /// Overwrite documents that changed both in the folder and on the server.
    pub force: Option<bool>,
    /// Write every file sent, even where only the document changed or was deleted on the server.
    pub reset: Option<bool>,
    pub message: Option<String>,
    /// Whose last import the files are compared with, such as one copy of a folder.
    #[param(default = "default")]
    pub source: Option<String>,
}

/// Whose imports to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportedQuery {
    /// Whose imports, such as those of one copy of a folder.
    #[param(default = "default")]
    pub source: Option<String>,
}

/// One line of an import: `{bundle, path, content}`, `{bundle, path, delete: true}`, or last of all
/// `{commit: true}`. `Text` is `&str` for a sender and `String` for a receiver.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportLine<Text = String> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<bool>,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

/// A finished import. If nothing was written or deleted, it made no revision.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub written: u32,
    pub deleted: u32,
    /// Documents left as they are because they were changed on the server.
    pub kept: u32,
}
