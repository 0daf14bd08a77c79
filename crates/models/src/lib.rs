//! Tenants in memory.
//!
//! Given a request's head check, [`TenantModels`] gives a [`View`] of a [`Model`] that is at least as
//! new, or of a past revision. [`Events`] only let a replica catch up before it is asked to.

mod cache;
mod events;
mod follow;
mod guard;
mod model;
mod options;
mod past;
mod rewind;
mod state;
mod tenant_models;
mod warm_up;

pub use events::{CommitEvent, Events, NatsOptions};
pub use follow::load_uncached;
pub use guard::ModelGuard;
pub use model::{Model, Update, prepare_updates};
pub use options::ModelOptions;
pub use rewind::Rewind;
pub use state::View;
pub use tenant_models::TenantModels;
