//! Commits writes. This is the I/O around [`plan`](crate::plan).
//!
//! A write queues for its tenant's `writer`. That takes all the waiting writes, has the `planner` try
//! each on one draft of the catalog, and stores the result in one statement.

mod memory;
mod planner;
mod upload;
mod writer;

pub(crate) use upload::receive;
pub(crate) use writer::Writers;
