//! The commands that work straight on the database, one module for each.

pub(crate) mod database;
pub(crate) mod migrate;
pub(crate) mod moderate;
pub(crate) mod tenant;
pub(crate) mod token;
pub(crate) mod verify;
