//! The gateway's clients of the three services behind it.

mod affinity_cache;
mod commit;
mod engram;
mod options;
mod search;

pub(crate) use affinity_cache::AffinityCache;
pub(crate) use commit::{COMMIT_DEADLINE, CommitClient};
pub(crate) use engram::EngramClient;
pub(crate) use options::UpstreamOptions;
pub(crate) use search::SearchClient;
