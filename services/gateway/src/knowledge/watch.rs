//! The change feed, as server-sent events.

use std::{convert::Infallible, time::Duration};

use axum::body::Body;
use commonplace_api as api;
use commonplace_proto::v1::{WatchRequest, WatchResponse};
use commonplace_types::{Reason, Result};
use commonplace_upstream::{Effect, RemainingStream, StartedStream};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderValue};
use tokio::time::sleep;
use utoipa_axum::routes;

use super::{
    convert,
    extract::{Query, header},
    respond::{Answer, push_json, with_revision},
    route::Route,
};
use crate::{caller::Caller, http::respond};

/// Keeps replicas that end each stream at once from being asked in a tight loop.
const RESUME_AFTER: Duration = Duration::from_millis(100);

pub(super) fn routes() -> Vec<Route> {
    vec![routes!(watch).into()]
}

/// Follow commits as they happen, in order and without gaps
#[utoipa::path(get, path = "/v1/watch", security(("token" = ["read"])),
    params(api::WatchQuery, ("Last-Event-ID" = Option<String>, Header, nullable = false, description = "Takes the place of `after`")),
    responses(
        (status = 200, content_type = "text/event-stream",
            description = "An event for each commit: a history item with `changes` and `changeCount`"),
        (status = 409, description = "The revision is not in the history", body = api::Failure),
    ))]
async fn watch(caller: Caller, Query(query): Query<api::WatchQuery>, headers: HeaderMap) -> Answer {
    let after = header(&headers, "Last-Event-ID")?.filter(|id| !id.is_empty()).or(query.after);
    // `X-Revision` must name the head, which the feed's own cursor may be far behind.
    let head = caller.authenticate().await?.revision;
    let StartedStream { first, rest } = open(&caller, after).await?;

    let closing = caller.gateway().shutdown.closing.clone().cancelled_owned();
    let feed = Feed { caller, cursor: first.cursor.clone(), rest };
    let later = stream::unfold(feed, |mut feed| async move { Some((feed.next().await?, feed)) });
    let events = stream::iter([first]).chain(later).take_until(closing);
    let body = Body::from_stream(events.map(|message| Ok::<_, Infallible>(event(message))));

    let mut response = respond("text/event-stream", body);
    // Without this, nginx holds events back until its buffer is full.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    Ok(with_revision(&head, 0, response))
}

async fn open(caller: &Caller, after: Option<String>) -> Result<StartedStream<WatchResponse>> {
    let message = WatchRequest { tenant: caller.tenant(), after };
    let opened = caller.commit(Effect::Read, message, async |client, request| {
        StartedStream::by(client.commit().watch(request)).await
    });
    opened.await
}

/// A feed that outlives the replica that it began on.
struct Feed {
    caller: Caller,
    cursor: String,
    rest: RemainingStream<WatchResponse>,
}

impl Feed {
    /// `None` ends the events. The client reconnects with its last id, and learns why from the status.
    async fn next(&mut self) -> Option<WatchResponse> {
        let message = match self.rest.next().await {
            Ok(Some(message)) => message,
            Err(error) if error.reason() != Reason::Unavailable => return None,
            Ok(None) | Err(_) => {
                sleep(RESUME_AFTER).await;
                let resumed = open(&self.caller, Some(self.cursor.clone())).await.ok()?;
                self.rest = resumed.rest;
                resumed.first
            }
        };
        self.cursor.clone_from(&message.cursor);
        Some(message)
    }
}

/// A heartbeat has an id and no data: it dispatches nothing, but sets where a client resumes.
fn event(message: WatchResponse) -> Vec<u8> {
    let mut text = format!("id: {}\n", message.cursor).into_bytes();
    if let Some(revision) = message.commit {
        let changes = message.changes.into_iter().map(convert::version).collect();
        let commit = api::Commit {
            revision: convert::revision(revision),
            changes,
            change_count: message.change_count,
        };
        text.extend(b"data: ");
        push_json(&mut text, &commit);
        text.push(b'\n');
    }
    text.push(b'\n');
    text
}
