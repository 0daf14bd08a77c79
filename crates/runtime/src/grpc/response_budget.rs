//! Bounds the memory of large gRPC answers, which a client that does not read would keep alive.

use std::sync::Arc;

use axum::{body::Body, response::Response};
use commonplace_types::Result;
use http_body_util::BodyExt;
use prost::Message;

use super::status::{Reply, status};
use crate::{Capacity, Reservation};

const BUDGET_BYTES: usize = 256 << 20;
/// Answers up to this size are bounded by the number of calls.
const SMALL_ANSWER_BYTES: usize = 64 << 10;

/// The answers that a service has made and its clients have yet to take.
pub struct ResponseBudget(Capacity);

impl Default for ResponseBudget {
    fn default() -> Self {
        Self(Capacity::new("bytes of answers", BUDGET_BYTES))
    }
}

impl ResponseBudget {
    /// Like [`reply`](super::reply), but refuses a large message that the budget cannot hold.
    pub async fn reply<M: Message>(&self, body: impl Future<Output = Result<M>>) -> Reply<M> {
        let mut response = tonic::Response::new(body.await.map_err(status)?);
        let bytes = response.get_ref().encoded_len();
        if bytes > SMALL_ANSWER_BYTES {
            response.extensions_mut().insert(Arc::new(self.0.reserve(bytes).map_err(status)?));
        }
        Ok(response)
    }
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
