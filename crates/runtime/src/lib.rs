//! What every Commonplace process needs: errors, batching, gRPC serving and telemetry.

mod batch;
mod call;
pub mod connection_url;
mod error;
pub mod grpc;
mod heavy;
pub mod metrics;
mod otlp;
mod outbox;
mod per_key;
mod process;
mod readiness;
mod room;
mod size;
mod telemetry;
pub mod time;
mod tls;

pub use batch::{BatchWork, Batcher};
pub use call::{Call, detached, traced};
pub use commonplace_proto::v1::Reason;
pub use error::{Error, Result};
pub use heavy::{heavy, heavy_beside, is_heavy};
pub use outbox::Outbox;
pub use per_key::PerKey;
pub use process::{ProcessOptions, Shutdown};
pub use readiness::report_primary;
pub use room::{Reservation, Room};
pub use size::parse_size;
pub use tls::{TlsOptions, install_crypto};
