//! Runs private Postgres, Redis and NATS servers on one machine.
//!
//! Everything here blocks. No process started through this crate outlives the one that started it,
//! however that one ends.

mod account;
mod dependency;
mod files;
mod packages;
mod port;
mod postgres;
mod process;
mod program;
mod server;

pub use dependency::Dependency;
pub use files::{create_private_dir, lasting_secret, new_secret, write_private};
pub use port::Port;
pub use process::Process;
pub use rustix::process::Signal;
pub use server::Server;
