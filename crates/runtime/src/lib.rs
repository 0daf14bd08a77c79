//! What every Commonplace process needs: batching, limits on what is in flight, gRPC serving and
//! telemetry.

mod batch;
mod capacity;
pub mod connection_url;
pub mod grpc;
mod offload;
mod per_key;
mod process;
mod readiness;
mod size;
mod telemetry;
mod tls;
mod turns;

pub use batch::{BatchWork, Batcher};
pub use capacity::{Capacity, Reservation};
pub use offload::{Cost, cores, offload, offload_beside};
pub use per_key::PerKey;
pub use process::{ProcessOptions, Shutdown};
pub use readiness::report_primary;
pub use size::parse_size;
pub use telemetry::{
    call::{Call, detached, traced},
    errors::log_cause,
    metrics,
};
pub use tls::{TlsOptions, install_crypto};
pub use turns::{Turn, Turns};
