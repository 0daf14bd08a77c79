//! The holder of a token, and the calls made in its name. HTTP routes and MCP tools share them.

mod commits;
mod identity;
mod reads;
mod remember;
mod retrieval;

pub(crate) use identity::Caller;
pub(crate) use retrieval::{mode_field, retrieval};
