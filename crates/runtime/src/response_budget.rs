//! Bounds the memory of large gRPC answers, which a client that does not read would keep alive.

use std::sync::Arc;

use axum::{body::Body, response::Response};
use http_body_util::BodyExt;
use prost::Message;

use crate::{Capacity, Reservation, Result};

const BYTES: usize = 256 << 20;
/// Answers up to this size are bounded by the number of calls.
const SMALL_ANSWER: usize = 64 << 10;

/// The answers that a service has made and its clients have yet to take.
pub struct ResponseBudget(Capacity);

impl Default for ResponseBudget {
    fn default() -> Self {
        Self(Capacity::new("bytes of answers", BYTES))
    }
}

impl ResponseBudget {
    /// The answer to a read, or a refusal if there is no room for it.
    pub fn send<M: Message>(&self, message: M) -> Result<tonic::Response<M>> {
        let bytes = message.encoded_len();
        let mut response = tonic::Response::new(message);
        if bytes > SMALL_ANSWER {
            response.extensions_mut().insert(Arc::new(self.0.reserve(bytes)?));
        }
        Ok(response)
    }
}

/// Moves an answer's room from its head, which is sent at once, to the bytes of its body.
pub(crate) fn hold_until_sent(mut response: Response) -> Response {
    let Some(capacity) = response.extensions_mut().remove::<Arc<Reservation>>() else {
        return response;
    };
    response.map(|body| {
        Body::new(
            body.map_frame(move |frame| frame.map_data(|data| capacity.clone().keep_for(data))),
        )
    })
}
