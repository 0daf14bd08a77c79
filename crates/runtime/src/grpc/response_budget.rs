//! Bounds the memory of large gRPC answers, which a client that does not read would keep alive.

use std::sync::Arc;

use axum::{body::Body, response::Response};
use bytes::Bytes;
use commonplace_types::Result;
use futures_util::{Stream, StreamExt};
use http_body_util::BodyExt;
use prost::Message;

use crate::{Capacity, PerKey, Reservation};

const BUDGET_BYTES: usize = 256 << 20;
/// Answers up to this size are bounded by the number of calls.
const SMALL_ANSWER_BYTES: usize = 64 << 10;

/// The answers that a service has made and its clients have yet to take.
pub struct ResponseBudget {
    bytes: Capacity,
    shared: PerKey<Reservation>,
}

impl Default for ResponseBudget {
    fn default() -> Self {
        Self { bytes: Capacity::new("bytes of answers", BUDGET_BYTES), shared: PerKey::default() }
    }
}

impl ResponseBudget {
    /// Answers `owner` with `message`, unless that is large and does not fit in its share.
    pub fn respond<M: Message>(&self, owner: &str, message: M) -> Result<tonic::Response<M>> {
        let reservation = self.reserve(owner, message.encoded_len())?;
        let mut response = tonic::Response::new(message);
        if let Some(reservation) = reservation {
            response.extensions_mut().insert(reservation);
        }
        Ok(response)
    }

    /// Takes `bytes` from the share of `owner` for a stream, unless they are too few to count. An answer that
    /// is larger than a whole share takes just that, so that it can be given at all.
    pub fn reserve(&self, owner: &str, bytes: usize) -> Result<Option<Arc<Reservation>>> {
        let reserve =
            || self.bytes.share_of(owner).reserve(bytes.min(BUDGET_BYTES / 2)).map(Arc::new);
        (bytes > SMALL_ANSWER_BYTES).then(reserve).transpose()
    }

    /// The same for `text`, which counts once however many streams share it. Keep `text` as long as the result.
    pub fn reserve_shared(&self, owner: &str, text: &Bytes) -> Result<Option<Arc<Reservation>>> {
        let (key, bytes) = (&format!("{:p}", text.as_ptr()), text.len());
        if let Some(reservation) = self.shared.get(key) {
            return Ok(Some(reservation));
        }
        Ok(self.reserve(owner, bytes)?.map(|new| self.shared.get_or_make(key, || new)))
    }
}

/// `messages`, with `held`, such as their reservation, kept until the stream is dropped.
pub fn holding<S: Stream, H>(held: H, messages: S) -> impl Stream<Item = S::Item> {
    messages.inspect(move |_| {
        let _held = &held;
    })
}

/// Keeps a response's reservation until its body has been sent. It starts in the response's
/// extensions, which are dropped as soon as the headers are sent.
pub(crate) fn hold_until_sent(mut response: Response) -> Response {
    let Some(reservation) = response.extensions_mut().remove::<Arc<Reservation>>() else {
        return response;
    };
    response.map(|body| {
        Body::new(
            body.map_frame(move |frame| frame.map_data(|data| reservation.clone().keep_for(data))),
        )
    })
}
