//! Calls to the services: finding their replicas, choosing one, and trying again where that is safe.

mod affinity;
mod commit;
mod connection;
mod connector;
mod discovery;
mod engram;
mod options;
mod pool;
mod search;
mod stream;

pub(crate) use affinity::{Affinity, AffinityCache};
pub(crate) use commit::{COMMIT_DEADLINE, CommitClient};
pub(crate) use connection::{Effect, request};
pub(crate) use connector::Connector;
pub(crate) use engram::EngramClient;
pub(crate) use options::UpstreamOptions;
pub(crate) use pool::{Client, Pool};
pub(crate) use search::SearchClient;
pub(crate) use stream::{RemainingStream, StartedStream};
