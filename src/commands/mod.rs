//! One module for each command.

mod database;
pub(crate) mod mcp;
pub(crate) mod migrate;
pub(crate) mod moderate;
pub(crate) mod serve;
pub(crate) mod tenant;
pub(crate) mod token;
pub(crate) mod up;
pub(crate) mod verify;
