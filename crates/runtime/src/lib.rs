//! What every Commonplace process needs: errors, batching, gRPC serving and telemetry.

mod batch;
mod call;
mod capacity;
pub mod connection_url;
mod error;
pub mod grpc;
pub mod metrics;
mod offload;
mod otlp;
mod per_key;
mod process;
mod readiness;
mod response_budget;
mod size;
mod telemetry;
pub mod time;
mod tls;

pub use batch::{BatchWork, Batcher};
pub use call::{Call, detached, traced};
pub use capacity::{Capacity, Reservation};
pub use commonplace_proto::v1::Reason;
pub use error::{Error, Result};
pub use offload::{is_heavy, offload, offload_beside};
pub use per_key::PerKey;
pub use process::{ProcessOptions, Shutdown};
pub use readiness::report_primary;
pub use response_budget::ResponseBudget;
pub use size::parse_size;
pub use tls::{TlsOptions, install_crypto};
