//! Follows a tenant's log: head checks, tokens and replicas in memory.
//!
//! A request passes the [`Authenticator`], which checks its token and reads its tenant's [`Head`]. With
//! that, [`TenantModels`] gives a [`View`] of a [`Model`] that is at least as new, or of a past
//! revision. [`Events`] only let a replica catch up before it is asked to.

mod authenticator;
mod cache;
mod events;
mod follow;
mod model;
mod options;
mod past;
mod principal;
mod revision;
pub mod rows;
mod tenant_models;

pub use authenticator::{Authenticator, Head, invalid_tenant, token_hash};
pub use events::{CommitEvent, Events};
pub use follow::{LogPosition, ModelGuard};
pub use model::{Model, Size, Update};
pub use options::{ModelOptions, knowledge_pool};
pub use past::{Rewind, find_revision};
pub use principal::{Principal, parse_scope, scope_name};
pub use revision::RevisionId;
pub use tenant_models::{TenantModels, View};
