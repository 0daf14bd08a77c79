//! All the SQL on the knowledge tables, as functions over named rows.
//!
//! Every function takes the tenant that it acts on, and has a time limit. One that takes a
//! connection, and not a pool, may be part of a transaction. The schema is in
//! `commonplace-postgres`.

pub mod append;
mod authenticator;
mod chain;
pub mod changes;
pub mod documents;
pub mod embedding;
pub mod find_revisions;
pub mod history;
pub mod idempotency;
pub mod imports;
pub mod load;
mod pool;
pub mod redaction;
mod row;
pub mod staging;
pub mod tenants;
pub mod texts;
pub mod tokens;
pub mod verify;

pub use authenticator::{Authenticator, Head};
pub use chain::{DocumentChange, revision_id};
pub use pool::{SESSION, acquire, begin, commit, rollback};
pub use sqlx::{PgConnection, PgPool};
pub use tenants::{LogPosition, Size};
