//! The Postgres schema of Commonplace, its connections and its errors.

mod dedicated;
mod error;
mod migrate;
mod pool;
mod probe;
mod session;
mod time;
mod url;

pub use dedicated::DedicatedConnection;
pub use error::{TimeLimit, classify};
pub use migrate::{await_schema, migrate};
pub use pool::DatabaseOptions;
pub use probe::probe_forever;
pub use time::Time;
