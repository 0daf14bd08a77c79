//! The JSON of Commonplace's HTTP API: its requests, its answers and its error codes.
//!
//! The gateway and the Rust client share these types, and the OpenAPI document and MCP's schemas are
//! generated from them. So a doc comment here is also what those show.

pub mod admin;
mod concepts;
mod documents;
pub mod engrams;
mod failure;
mod filter;
mod grep;
mod history;
mod import;
mod input;
mod remember;
mod retrieval;
mod search;
mod transaction;
mod unknown;

pub use concepts::{
    At, ById, GetInput, ManifestQuery, Outline, OutlineInput, Section, Slice, Snapshot,
};
pub use documents::{
    Diagnostic, Document, DocumentsQuery, ExportedDocument, Level, Receipt, Version,
};
pub use failure::{Code, Failure};
pub use filter::{FieldValue, Filter};
pub use grep::{GrepInput, Matches, MatchingLine};
pub use history::{
    ChangedPath, Commit, Diff, DiffQuery, Difference, History, HistoryEntry, HistoryQuery,
    Redacted, Redaction, Restoration, Reversion, Revision, WatchQuery,
};
pub use import::{ImportLine, ImportQuery, Imported, ImportedQuery};
pub use input::{NoTenant, parse, whole_number};
pub use remember::{Fact, Ids, Remembered};
pub use retrieval::{Mode, Retrieval};
pub use search::{Context, ContextInput, Hit, Hits, Passage, SearchInput};
pub use transaction::{Change, Destination, Edit, Operation, Transacted, Transaction};
pub use unknown::unknown_name;
