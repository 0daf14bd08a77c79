//! Tells the client when its connection ends because a request's body was left unread.
//!
//! hyper closes such a connection without a word, and the client's next request would be lost on it.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, ready},
};

use axum::response::Response;
use bytes::Bytes;
use http::{HeaderValue, header::CONNECTION};
use hyper::body::{Body, Frame, Incoming, SizeHint};

/// Whether a connection's current request has body left to read.
#[derive(Clone, Default)]
pub(super) struct Unread(Arc<AtomicBool>);

/// A body that reports its end.
pub(super) struct Tracked {
    body: Incoming,
    unread: Unread,
}

impl Unread {
    /// Follows the body of a new request.
    pub(super) fn track(&self, body: Incoming) -> Tracked {
        self.0.store(!body.is_end_stream(), Ordering::Relaxed);
        Tracked { body, unread: self.clone() }
    }

    /// Adds `Connection: close` if the body was not read to its end.
    pub(super) fn announce(&self, mut response: Response) -> Response {
        if self.0.load(Ordering::Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

impl Body for Tracked {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        self.unread.0.store(frame.is_some() && !self.body.is_end_stream(), Ordering::Relaxed);
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
