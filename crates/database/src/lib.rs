//! The Postgres schema of Commonplace, its connections and its errors.

mod error;
mod migrate;
mod pool;

pub use error::{Query, classify};
pub use migrate::{await_schema, migrate};
pub use pool::{DatabaseOptions, Dedicated, probe_forever};
