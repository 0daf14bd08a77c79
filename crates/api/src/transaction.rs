//! Transactions: changes that commit together or not at all.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    documents::{Receipt, Version},
    input::{NoTenant, capped, optional_capped},
};

/// Changes that commit together or not at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transaction {
    /// A document may appear once. The resulting text may add up to 16 MiB.
    #[serde(deserialize_with = "capped")]
    #[schema(min_items = 1, max_items = 1000)]
    pub changes: Vec<Change>,
    /// Commit only if this is the head.
    pub expected_revision: Option<String>,
    pub message: Option<String>,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

/// A change to one document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    #[schema(inline)]
    pub operation: Operation,
    pub bundle: String,
    /// Ends in `.md` or another Markdown extension.
    #[schema(example = "tables/orders.md")]
    pub path: String,
    /// The hash that the document must have. `delete` and `move` need it; a `write` without it
    /// asserts that the document is new.
    pub replaces: Option<String>,
    /// For `write`.
    pub content: Option<String>,
    /// For `edit`; applied in order.
    #[serde(default, deserialize_with = "optional_capped")]
    pub edits: Option<Vec<Edit>>,
    /// For `edit`: if the document does not exist, start it with a heading for each section that the edits name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create: Option<bool>,
    /// For `move`.
    pub to: Option<Destination>,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

/// What a change does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Write,
    Delete,
    Edit,
    Move,
}

/// Where a document moves to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Destination {
    pub bundle: String,
    pub path: String,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

/// One of `{old, new}`, `{section, content}` and `{append, section?}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Edit {
    /// Text that occurs exactly once.
    pub old: Option<String>,
    pub new: Option<String>,
    pub section: Option<String>,
    /// Replaces what is under the heading of `section`.
    pub content: Option<String>,
    /// Goes at the end of `section`, or of the document.
    pub append: Option<String>,
}

/// A committed transaction, or an undone revision.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Transacted {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// The documents that it named or undid, and those whose links a move rewrote, with their new hashes.
    pub documents: Vec<Version>,
}

impl Transaction {
    /// A transaction without a message, and with no precondition but those of its changes.
    pub fn new(changes: Vec<Change>) -> Self {
        Self { changes, ..Self::default() }
    }
}

impl Change {
    fn new(operation: Operation, bundle: &str, path: &str) -> Self {
        let (replaces, content, edits, create, to, tenant) = Default::default();
        let (bundle, path) = (bundle.into(), path.into());
        Self { operation, bundle, path, replaces, content, edits, create, to, tenant }
    }

    /// Creates a document or, with [`Self::replacing`], replaces one.
    pub fn write(bundle: &str, path: &str, content: impl Into<String>) -> Self {
        Self { content: Some(content.into()), ..Self::new(Operation::Write, bundle, path) }
    }

    /// Changes parts of a document, one after another.
    pub fn edit(bundle: &str, path: &str, edits: Vec<Edit>) -> Self {
        Self { edits: Some(edits), ..Self::new(Operation::Edit, bundle, path) }
    }

    /// Deletes a document. It needs [`Self::replacing`].
    pub fn delete(bundle: &str, path: &str) -> Self {
        Self::new(Operation::Delete, bundle, path)
    }

    /// Moves a document, and rewrites the links to it and from it. It needs [`Self::replacing`].
    pub fn move_to(bundle: &str, path: &str, to_bundle: &str, to_path: &str) -> Self {
        let to = Destination { bundle: to_bundle.into(), path: to_path.into(), tenant: NoTenant };
        Self { to: Some(to), ..Self::new(Operation::Move, bundle, path) }
    }

    /// The same edit, which starts its document if there is none.
    pub fn or_create(self) -> Self {
        Self { create: Some(true), ..self }
    }

    /// The same change, on the condition that the document has this hash.
    pub fn replacing(self, hash: impl Into<String>) -> Self {
        Self { replaces: Some(hash.into()), ..self }
    }
}

impl Edit {
    /// Replaces text that occurs exactly once.
    pub fn replace(old: impl Into<String>, new: impl Into<String>) -> Self {
        Self { old: Some(old.into()), new: Some(new.into()), ..Self::default() }
    }

    /// Replaces what is under a heading.
    pub fn section(section: impl Into<String>, content: impl Into<String>) -> Self {
        Self { section: Some(section.into()), content: Some(content.into()), ..Self::default() }
    }

    /// Adds text at the end of the document.
    pub fn append(text: impl Into<String>) -> Self {
        Self { append: Some(text.into()), ..Self::default() }
    }
}
