//! Ends a long answer when its token does.
//!
//! The services check the token while they stream, but by then megabytes may be waiting in the
//! gateway for a slow reader.

use std::time::Duration;

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    response::Response,
};
use bytes::Bytes;
use commonplace_types::Reason;
use futures_util::{TryStreamExt, stream};
use http::header::CONTENT_LENGTH;
use tokio::time::{Instant, timeout};

use crate::caller::Caller;

const PIECE_BYTES: usize = 64 << 10;
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// How long a check may hold the answer up.
const TIMEOUT: Duration = Duration::from_secs(2);

/// `response`, whose connection breaks if it is still being read when the caller's token ends.
pub(super) fn until_revoked(caller: Caller, mut response: Response) -> Response {
    match response.body().size_hint().exact() {
        Some(length) if length <= PIECE_BYTES as u64 => return response,
        Some(length) => _ = response.headers_mut().insert(CONTENT_LENGTH, length.into()),
        None => {}
    }
    response.map(|body| {
        let (chunks, checked) = (body.into_data_stream(), Instant::now());
        let pieces = Pieces { caller, chunks, unsent: Bytes::new(), checked };
        Body::from_stream(stream::try_unfold(pieces, Pieces::next))
    })
}

struct Pieces {
    caller: Caller,
    chunks: BodyDataStream,
    unsent: Bytes,
    checked: Instant,
}

impl Pieces {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, axum::Error> {
        while self.unsent.is_empty() {
            let Some(chunk) = self.chunks.try_next().await? else { return Ok(None) };
            self.unsent = chunk;
        }
        if self.checked.elapsed() >= CHECK_INTERVAL {
            // An outage is no revocation, so only a refusal ends an answer that was admitted.
            if let Ok(Err(error)) = timeout(TIMEOUT, Box::pin(self.caller.check_token())).await
                && matches!(error.reason(), Reason::Unauthenticated | Reason::Forbidden)
            {
                return Err(axum::Error::new(error));
            }
            self.checked = Instant::now();
        }
        // Taking the rest, and not splitting it off, gives the chunk's memory back when it is sent.
        let piece = match self.unsent.len() {
            ..=PIECE_BYTES => std::mem::take(&mut self.unsent),
            _ => self.unsent.split_to(PIECE_BYTES),
        };
        Ok(Some((piece, self)))
    }
}
