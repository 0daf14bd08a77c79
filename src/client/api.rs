//! Requests to the gateway, repeated for as long as that is safe and likely to help.

use std::time::Duration;

use anyhow::Context;
use commonplace_catalog::Address;
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::{
    connection::Connection,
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
}

impl Api {
    pub(super) fn new(connection: Connection) -> anyhow::Result<Self> {
        Ok(Self { http: connection.http()?, connection })
    }

    /// The same gateway for the public routes, which are no tenant's and need no token.
    pub(super) fn anonymous(&self) -> anyhow::Result<Self> {
        Self::new(Connection { token: None, tenant: None, ..self.connection.clone() })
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
        let response = self.send(build).await?;
        if let Some(count) = header(&response, "x-redacted") {
            note(format_args!("note: documents left out because they were redacted: {count}"));
        }
        Ok(response)
    }

    /// Sends a request that takes effect once, however many attempts it needs.
    pub(super) async fn write(
        &self,
        build: impl Fn() -> RequestBuilder,
    ) -> anyhow::Result<Response> {
        let key = ulid::Ulid::generate().to_string();
        Ok(self.send(|| build().header("idempotency-key", &key)).await?)
    }

    async fn send(&self, build: impl Fn() -> RequestBuilder) -> Result<Response, Failure> {
        let mut failure = match self.attempt(build()).await {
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
            match self.attempt(build()).await {
                Ok(response) => return Ok(response),
                // This must not hide that an earlier attempt may have landed.
                Err(Failure::Unreachable { .. }) => {}
                Err(latest) => failure = latest,
            }
        }
    }

    async fn attempt(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let gateway = &self.connection.gateway;
        let request = request.build().map_err(|error| Failure::of_transport(gateway, error))?;
        let patience = request.timeout().copied().unwrap_or(PATIENCE);
        let response = timeout(patience, self.http.execute(request))
            .await
            .map_err(|_| Failure::Interrupted("the server did not answer in time".into()))?
            .map_err(|error| Failure::of_transport(gateway, error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(Failure::Refused(Refusal::read(response).await))
    }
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
