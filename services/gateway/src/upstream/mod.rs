//! Calls to the services: finding their replicas, choosing one, and trying again where that is safe.

mod batching;
mod commit;
mod connection;
mod connector;
mod discovery;
mod engram;
mod options;
mod pool;
mod search;
mod stream;

use batching::batched;
pub(crate) use commit::{COMMIT_DEADLINE, CommitClient};
pub(crate) use connection::{Connection, Effect, request};
pub(crate) use connector::Connector;
pub(crate) use engram::EngramClient;
pub(crate) use options::UpstreamOptions;
pub(crate) use pool::{Affinity, Client, Pool, Replica};
pub(crate) use search::SearchClient;
pub(crate) use stream::{RemainingStream, StartedStream};
