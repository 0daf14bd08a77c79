//! Requests to the gateway, repeated for as long as that is safe and likely to help.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use anyhow::Context;
use commonplace_catalog::Address;
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::{
    connection::Connection,
    doubt::{IdempotencyKey, InDoubt},
    failure::{Failure, Refusal},
    terminal::note,
};

/// How long an answer may take to begin, unless the request sets a timeout of its own.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long a request that keeps failing is repeated.
const RETRY_WINDOW: Duration = Duration::from_secs(15);

/// A connection to the gateway.
pub(crate) struct Api {
    connection: Connection,
    http: reqwest::Client,
    next_key: Mutex<Option<String>>,
    is_key_given: AtomicBool,
}

impl Api {
    pub(super) fn new(connection: Connection) -> anyhow::Result<Self> {
        let (next_key, is_key_given) = Default::default();
        Ok(Self { http: connection.http()?, connection, next_key, is_key_given })
    }

    /// Makes the next write one that the user can repeat: under their key, or else a new one.
    pub(super) fn key_next_write(&self, key: IdempotencyKey) {
        self.is_key_given.store(key.idempotency_key.is_some(), Relaxed);
        *self.next_key.lock() = Some(key.idempotency_key.unwrap_or_else(new_key));
    }

    /// Whether this command may be a repeat. If so it must not look up its own precondition: it
    /// would find what the first attempt left, and so make another request of it.
    pub(super) fn may_be_repeat(&self) -> bool {
        self.is_key_given.load(Relaxed)
    }

    /// A request for what follows `/v1/` and the tenant.
    pub(super) fn request(&self, method: Method, route: &[&str]) -> RequestBuilder {
        let mut segments = vec!["v1"];
        segments.extend(self.connection.tenant.as_deref());
        segments.extend(route);
        self.http.request(method, self.connection.url(&segments))
    }

    pub(super) fn get(&self, route: &str) -> RequestBuilder {
        self.request(Method::GET, &[route])
    }

    pub(super) fn post(&self, route: &str) -> RequestBuilder {
        self.request(Method::POST, &[route])
    }

    pub(super) fn get_source(&self, address: &Address) -> RequestBuilder {
        let mut route = vec!["source", address.bundle()];
        route.extend(address.path().split('/'));
        self.request(Method::GET, &route)
    }

    /// Sends a request that changes nothing. It is built anew for each attempt.
    pub(super) async fn read(
        &self,
        build: impl Fn() -> RequestBuilder,
    ) -> anyhow::Result<Response> {
        let response = with_retries(|| self.attempt(build())).await?;
        if let Some(count) = header(&response, "x-redacted") {
            note(format_args!("note: documents left out because they were redacted: {count}"));
        }
        Ok(response)
    }

    /// Sends a request that takes effect once, however many attempts it needs. Once an attempt may
    /// have landed, the error is [`InDoubt`], unless a later one shows that it did not.
    pub(super) async fn write(
        &self,
        build: impl Fn() -> RequestBuilder,
    ) -> anyhow::Result<Response> {
        let key = self.next_key.lock().take();
        let repeat_with = key.as_ref().map(|key| format!("--idempotency-key {key}"));
        let (key, in_doubt) = (key.unwrap_or_else(new_key), AtomicBool::new(false));
        let attempt = || async {
            let failure = match self.attempt(build().header("idempotency-key", &key)).await {
                Ok(response) => match read_whole(response).await {
                    Ok(response) => return Ok(response),
                    Err(failure) => failure,
                },
                Err(failure) => failure,
            };
            // This is said at once, since the user may not wait for the last attempt.
            if failure.may_have_landed()
                && !in_doubt.swap(true, Relaxed)
                && let Some(options) = &repeat_with
            {
                note(format_args!("note: the write may have landed; asking again with {options}"));
            }
            Err(failure)
        };
        with_retries(attempt).await.map_err(|failure| {
            if in_doubt.load(Relaxed) && !failure.proves_unwritten() {
                InDoubt { failure, repeat_with }.into()
            } else {
                failure.into()
            }
        })
    }

    async fn attempt(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let gateway = &self.connection.gateway;
        let request = request.build().map_err(|error| Failure::of_transport(gateway, error))?;
        let patience = request.timeout().copied().unwrap_or(PATIENCE);
        let response = timeout(patience, self.http.execute(request))
            .await
            .map_err(|_| Failure::late())?
            .map_err(|error| Failure::of_transport(gateway, error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(Failure::Refused(Refusal::read(response).await))
    }
}

fn new_key() -> String {
    ulid::Ulid::generate().to_string()
}

/// Repeats `attempt` while it fails in a way that may pass, and gives its last outcome.
async fn with_retries<F: Future<Output = Result<Response, Failure>>>(
    attempt: impl Fn() -> F,
) -> Result<Response, Failure> {
    let mut failure = match attempt().await {
        // A server that was never there is not worth waiting for.
        Err(failure) if !matches!(failure, Failure::Unreachable { .. }) => failure,
        outcome => return outcome,
    };
    let since = Instant::now();
    let mut pause = Duration::from_millis(100);
    loop {
        let wait = failure.retry_after().max(pause);
        if !failure.is_passing() || since.elapsed().saturating_add(wait) > RETRY_WINDOW {
            return Err(failure);
        }
        sleep(wait).await;
        pause *= 2;
        match attempt().await {
            Ok(response) => return Ok(response),
            Err(latest) => failure = latest,
        }
    }
}

/// `response` with its body in memory, so that a receipt that is cut short fails the attempt.
async fn read_whole(mut response: Response) -> Result<Response, Failure> {
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    let body = timeout(PATIENCE, response.bytes()).await.map_err(|_| Failure::late())?;
    let mut whole = http::Response::new(body.map_err(Failure::interrupted)?);
    (*whole.status_mut(), *whole.headers_mut()) = (status, headers);
    Ok(whole.into())
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The whole answer. Unlike `Response::text`, this keeps a BOM.
pub(super) async fn text(response: Response) -> anyhow::Result<String> {
    let bytes = response.bytes().await.map_err(Failure::interrupted)?;
    String::from_utf8(bytes.into()).context(NOT_OURS)
}

pub(super) async fn json<T: DeserializeOwned>(response: Response) -> anyhow::Result<T> {
    parse(text(response).await?.as_bytes())
}

pub(super) fn parse<'a, T: serde::Deserialize<'a>>(json: &'a [u8]) -> anyhow::Result<T> {
    serde_json::from_slice(json).context(NOT_OURS)
}

const NOT_OURS: &str = "the answer is not one that Commonplace gives: check --url";
