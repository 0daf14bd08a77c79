//! The holder of a token, and the calls made in its name. HTTP routes and MCP tools share them.

mod commits;
mod identity;
mod reads;

pub(crate) use identity::Caller;
