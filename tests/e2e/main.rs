//! End-to-end tests over real processes.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod api;
mod client;
mod cluster;
mod commands;
mod engrams;
mod faults;
mod formats;
mod grpc_page;
mod kubernetes;
mod limits;
mod log;
mod mcp;
mod meaning;
mod memory;
mod python;
mod reads;
mod servers;
mod settings_page;
mod telemetry;
mod tls;
mod up;
