//! Logs, traces and metrics.

pub(crate) mod call;
pub(crate) mod errors;
pub mod metrics;
pub(crate) mod otlp;
pub(crate) mod setup;
