//! Calls to another service: finding its replicas, choosing one, and trying again where that is safe.

mod affinity;
mod connection;
mod connector;
mod discovery;
mod options;
mod pool;
mod stream;

pub use affinity::Affinity;
pub use connection::{Connection, Effect, request};
pub use connector::Connector;
pub use options::{ServiceUrl, UpstreamTlsOptions};
pub use pool::{Client, Pool, Replica};
pub use stream::{RemainingStream, StartedStream};
