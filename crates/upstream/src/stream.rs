//! A stream of answers from a service.

use commonplace_types::Result;
use tonic::{Response, Status, Streaming};

use crate::connection::stream_error;

/// A stream whose first message has come. Up to that point a failure can still be tried again, or
/// be given a status of its own.
pub struct StartedStream<M> {
    pub first: M,
    pub rest: RemainingStream<M>,
}

/// The messages after the first.
pub struct RemainingStream<M>(Option<Box<Streaming<M>>>);

impl<M> StartedStream<M> {
    /// Waits for the first message of `call`.
    pub async fn by(
        call: impl Future<Output = Result<Response<Streaming<M>>, Status>>,
    ) -> Result<Response<Self>, Status> {
        let mut rest = call.await?.into_inner();
        let first = rest.message().await?.ok_or_else(|| Status::aborted("an empty stream"))?;
        Ok(Response::new(Self { first, rest: RemainingStream(Some(Box::new(rest))) }))
    }

    /// A stream of one message.
    pub fn whole(first: M) -> Self {
        Self { first, rest: RemainingStream(None) }
    }
}

impl<M> RemainingStream<M> {
    /// The next message, or `None` if the service ended the stream as complete.
    pub async fn next(&mut self) -> Result<Option<M>> {
        let Some(stream) = &mut self.0 else { return Ok(None) };
        stream.message().await.map_err(stream_error)
    }
}
