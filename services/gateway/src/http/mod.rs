//! HTTP as every route meets it: listeners, connections, bodies, responses and refusals.

mod accept;
mod body;
mod connection;
mod listeners;
mod observe;
mod refusal;
mod response;
mod tls;
mod unread;

pub(crate) use accept::prefers_json;
pub(crate) use body::{BodyLimit, Buffered, SMALL_BODY, next_data, read_body};
pub(crate) use connection::Peer;
pub(crate) use listeners::{ListenOptions, Listeners};
pub(crate) use observe::observe;
pub(crate) use refusal::Refusal;
pub(crate) use response::{JSON, TEXT, json, respond, unlisted, within_budget};
