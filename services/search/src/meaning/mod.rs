//! What a hybrid read needs besides the model: its question's vector, and the tenant's.

mod client;
mod load;
mod vectors;

use std::sync::Arc;

pub(crate) use client::{EmbedOptions, EmbedService, QueryVector};
use commonplace_runtime::metrics::METRICS;
pub(crate) use vectors::{TenantVectors, VectorsByModel};

/// Whether a read goes by meaning as well as by words.
pub(crate) enum Meaning {
    /// That was not asked for, or there is no embed service.
    Unused,
    /// It cannot just now, and says so.
    Unavailable,
    Ready(QueryVector, Arc<TenantVectors>),
}

impl Meaning {
    /// Counts the read as degraded.
    pub(crate) fn unavailable() -> Self {
        METRICS.degraded_reads.inc();
        Self::Unavailable
    }
}
