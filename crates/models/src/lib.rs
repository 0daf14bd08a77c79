//! Follows a tenant's log: head checks, tokens and replicas in memory.
//!
//! A request passes the [`Gate`], which checks its token and reads its tenant's [`Head`]. With
//! that, [`Replicas`] gives a [`View`] of a [`Model`] that is at least as new, or of a past
//! revision. [`Events`] only let a replica catch up before it is asked to.

mod events;
mod follow;
mod gate;
mod grant;
mod model;
mod options;
mod past;
mod replicas;
mod residents;
mod revision;
pub mod rows;

pub use events::{Announcement, Events};
pub use follow::{Lease, Position};
pub use gate::{Gate, Head, invalid_tenant, token_hash};
pub use grant::{Grant, parse_scope, scope_name};
pub use model::{Model, Size, Update};
pub use options::{LedgerOptions, knowledge_pool};
pub use past::{Rewind, find_revision};
pub use replicas::{Replicas, View};
pub use revision::RevisionId;
