//! Starts real Commonplace clusters for tests and benchmarks: processes of the real binary, on the
//! same private servers that `commonplace up` runs.
//!
//! Whatever goes wrong here panics, which fails the test. Nothing is tied to the runtime that made
//! it but clients and pools, and nothing outlives the process, even if that is killed.

mod authority;
mod builder;
mod cli;
mod cluster;
mod feed;
mod grpc;
mod http;
mod knowledge;
mod proxy;
mod replica;
mod scratch;
mod server;
mod signals;
mod wait;

pub use authority::{Authority, Identity};
pub use builder::Builder;
pub use cli::{Cli, Ran, binary};
pub use cluster::Cluster;
pub use commonplace_local::{Dependency, Port, Process, Signal};
pub use feed::Feed;
pub use grpc::{Bearer, Grpc};
pub use http::{Client, Reply, Request};
pub use knowledge::{change, create, without_stamps};
pub use proxy::Proxy;
pub use replica::{Replica, Service};
pub use scratch::Scratch;
pub use server::Server;
pub use signals::{children, is_running, send};
pub use wait::{eventually, eventually_some};
