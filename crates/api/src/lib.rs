//! The JSON of Commonplace's HTTP API: its requests, its answers and its error codes.
//!
//! The gateway and the Rust client share these types, and the OpenAPI document and MCP's schemas are
//! generated from them. So a doc comment here is also what those show.

pub mod admin;
mod concepts;
mod documents;
pub mod engrams;
mod failure;
mod history;
mod import;
mod input;
mod retrieval;
mod search;
mod transaction;
mod unknown;

pub use concepts::{
    At, ById, GetInput, ManifestQuery, Outline, OutlineInput, Section, Slice, Snapshot,
};
pub use documents::{Diagnostic, Document, ExportedDocument, Level, Receipt, Version};
pub use failure::{Code, Failure};
pub use history::{
    Commit, Diff, DiffQuery, Difference, History, HistoryQuery, Redacted, Redaction, Restoration,
    Revision, WatchQuery,
};
pub use import::{ImportLine, ImportQuery, Imported, ImportedQuery};
pub use input::{NoTenant, parse, whole_number};
pub use retrieval::{Mode, Retrieval};
pub use search::{Context, ContextInput, Filter, Hit, Hits, Passage, SearchInput};
pub use transaction::{Change, Destination, Edit, Operation, Transacted, Transaction};
pub use unknown::unknown_name;
