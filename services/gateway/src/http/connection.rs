//! One HTTP/1.1 connection, from its first byte to its close.

use std::{
    net::IpAddr,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use axum::{Router, response::Response};
use futures_util::TryFutureExt;
use http::{Extensions, Request, StatusCode, header::CONTENT_LENGTH};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{self, AsyncRead, AsyncWrite},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tower::Service;

use super::unread::Unread;

/// For a new connection's TLS handshake, and again for the head of its first request.
pub(super) const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// For each later head. It is longer than the minute for which proxies keep an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
const LINGER: Duration = Duration::from_secs(10);

/// Who is at the other end. Every request has one among its extensions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Peer {
    Tcp(IpAddr),
    /// The unix socket, which only the gateway's own user can open.
    Socket,
}

impl Peer {
    /// The peer of a request.
    pub(crate) fn of(extensions: &Extensions) -> Self {
        *extensions.get().expect("the connection marks every request")
    }
}

/// Marks a request on a connection past the limit, which is open only to be told so.
#[derive(Clone, Copy)]
pub(super) struct OverLimit;

/// An accepted connection.
pub(super) struct Connection {
    pub router: Router,
    pub peer: Peer,
    pub is_over_limit: bool,
    pub closing: CancellationToken,
}

impl Connection {
    /// Answers requests until either side closes.
    pub(super) async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let has_had_request = AtomicBool::new(false);
        let unread = Unread::default();
        let service = service_fn(|mut request: Request<Incoming>| {
            has_had_request.store(true, Ordering::Relaxed);
            request.extensions_mut().insert(self.peer);
            if self.is_over_limit {
                request.extensions_mut().insert(OverLimit);
            }
            let request = request.map(|body| unread.track(body));
            let response = self.router.clone().call(request).map_ok(without_false_length);
            response.map_ok(|response| unread.announce(response))
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_TIMEOUT)
            .keep_alive(!self.is_over_limit)
            .serve_connection(TokioIo::new(stream), service);

        let silent = async {
            sleep(FIRST_REQUEST_TIMEOUT).await;
            if has_had_request.load(Ordering::Relaxed) {
                std::future::pending().await
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = &mut connection => outcome,
            () = silent => return,
            () = self.closing.cancelled() => {
                std::pin::Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await
            }
        };
        // An answer that failed midway must reach the client as a broken connection, at once.
        if outcome.is_err_and(|error| !error.is_parse()) {
            return;
        }
        // Closing with unread bytes resets the connection, and the client, still sending a body
        // that was refused, would lose the refusal.
        let (mut stream, mut sink) = (connection.into_parts().io.into_inner(), io::sink());
        let rest = timeout(LINGER, io::copy(&mut stream, &mut sink));
        self.closing.run_until_cancelled(rest).await;
    }
}

/// The router gives a 304 the length of its empty body, and hyper sends that in answer to `HEAD`.
/// RFC 9110 allows only the length that a 200 would have had.
fn without_false_length(mut response: Response) -> Response {
    if response.status() == StatusCode::NOT_MODIFIED {
        response.headers_mut().remove(CONTENT_LENGTH);
    }
    response
}
