//! HTTP as every route meets it: listeners, connections, bodies and refusals.

mod answer;
mod body;
mod connection;
mod listeners;
mod observe;
mod refusal;
mod tls;
mod unread;

pub(crate) use answer::{JSON, TEXT, answer, held, json, unlisted};
pub(crate) use body::{BodyLimit, Buffered, SMALL_BODY, next_data, read_body};
pub(crate) use connection::Peer;
pub(crate) use listeners::Listeners;
pub(crate) use observe::observe;
pub(crate) use refusal::Refusal;
