//! HTTP as every route meets it: listeners, connections, bodies, responses and refusals.

mod accept;
mod body;
mod body_limit;
mod connection;
mod listeners;
mod observe;
mod refusal;
mod response;
mod tls;
mod unread;

pub(crate) use accept::prefers_json;
pub(crate) use body::{Buffered, next_data, read_body};
pub(crate) use body_limit::{BodyLimit, SMALL_BODY_BYTES};
pub(crate) use connection::Peer;
pub(crate) use listeners::{ListenOptions, Listeners};
pub(crate) use observe::observe;
pub(crate) use refusal::Refusal;
pub(crate) use response::{JSON, TEXT, json, respond, unlisted, within_budget};
