//! Sends requests, and repeats them for as long as that is safe and likely to help.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use commonplace_types::TenantName;
use reqwest::{
    Body, Method, RequestBuilder, Response,
    header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue},
};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    answer::{WholeResponse, header},
    endpoint::Endpoint,
    error::{Error, Refusal, Result, root_cause},
};

/// How long an answer may take to begin, unless the request sets a timeout of its own.
const ANSWER_TIMEOUT: Duration = Duration::from_mins(2);
/// How long a request that keeps failing is repeated.
const RETRY_WINDOW: Duration = Duration::from_secs(15);

/// A connection to a gateway. Clones share it, and are cheap.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: reqwest::Client,
    pub(crate) endpoint: Endpoint,
    pub(crate) tenant: Option<TenantName>,
    idempotency_key: Option<String>,
    on_doubt: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Client {
    /// Connects on first use. The board needs no token, nor does the unix socket of `commonplace up`.
    ///
    /// If the process has not chosen a crypto provider for `rustls`, this chooses `ring`.
    pub fn new(endpoint: Endpoint, token: Option<&str>) -> Result<Self> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Refusals carry their code only if JSON is preferred.
        let mut headers = HeaderMap::from_iter([(
            ACCEPT,
            HeaderValue::from_static("application/json, */*;q=0.1"),
        )]);
        if let Some(token) = token {
            let mut bearer =
                HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
                    Error::Unsendable("the token holds characters that no token has".into())
                })?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let builder =
            endpoint.http_builder().user_agent(concat!("commonplace/", env!("CARGO_PKG_VERSION")));
        let http = builder
            .default_headers(headers)
            .build()
            .map_err(|error| Error::Unsendable(root_cause(error)))?;
        Ok(Self { http, endpoint, tenant: None, idempotency_key: None, on_doubt: Arc::new(|_| {}) })
    }

    /// Names the tenant, which an operator's token must.
    pub fn with_tenant(self, name: &str) -> Result<Self> {
        let tenant = name
            .parse()
            .map_err(|_| Error::Unsendable(format!("{name:?} cannot be a tenant's name")))?;
        Ok(Self { tenant: Some(tenant), ..self })
    }

    /// A client whose writes go under `key`. Use it for one write: the server takes any later one
    /// for a repeat.
    #[must_use]
    pub fn with_idempotency_key(&self, key: impl Into<String>) -> Self {
        Self { idempotency_key: Some(key.into()), ..self.clone() }
    }

    /// The key that [`Self::with_idempotency_key`] set.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.idempotency_key.as_deref()
    }

    /// A client that calls `notify` with a write's key as soon as its outcome is in doubt, before
    /// it retries. A program that may be stopped meanwhile can record the key there.
    #[must_use]
    pub fn on_doubt(&self, notify: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_doubt: Arc::new(notify), ..self.clone() }
    }

    /// Whether the gateway takes requests now. It asks once.
    pub async fn is_ready(&self) -> bool {
        let Ok(url) = self.endpoint.url(&["readyz"]) else { return false };
        self.attempt(self.http.get(url)).await.is_ok()
    }

    /// A request for what follows `/v1/` and the tenant.
    pub(crate) fn request(&self, method: Method, route: &[&str]) -> Result<RequestBuilder> {
        self.global_request(method, &[self.tenant.as_deref().as_slice(), route].concat())
    }

    /// A request for what follows `/v1/`, on a route that is no tenant's.
    pub(crate) fn global_request(&self, method: Method, route: &[&str]) -> Result<RequestBuilder> {
        Ok(self.http.request(method, self.endpoint.url(&[&["v1"], route].concat())?))
    }

    /// Sends a request that changes nothing, and gives its response as soon as it begins.
    pub(crate) async fn open(&self, request: RequestBuilder) -> Result<Response> {
        with_retries(|| async { self.attempt(copy(&request)?).await }).await
    }

    /// Sends a request that changes nothing.
    pub(crate) async fn read(&self, request: RequestBuilder) -> Result<WholeResponse> {
        with_retries(|| async { self.attempt_whole(copy(&request)?).await }).await
    }

    /// Sends a request that takes effect once, however many attempts it needs. `stream` makes
    /// the body of each, unless `request` has its own.
    pub(crate) async fn write(
        &self,
        request: RequestBuilder,
        stream: Option<&(dyn Fn() -> Body + Sync)>,
    ) -> Result<WholeResponse> {
        let key =
            self.idempotency_key.clone().unwrap_or_else(|| ulid::Ulid::generate().to_string());
        let in_doubt = AtomicBool::new(false);
        let outcome = with_retries(|| async {
            let mut request = copy(&request)?.header("idempotency-key", &key);
            if let Some(body) = stream {
                request = request.body(body());
            }
            let outcome = self.attempt_whole(request).await;
            if outcome.as_ref().is_err_and(Error::may_have_landed) && !in_doubt.swap(true, Relaxed)
            {
                (self.on_doubt)(&key);
            }
            outcome
        });
        match outcome.await {
            Err(last) if in_doubt.into_inner() && !last.proves_unwritten(stream.is_some()) => {
                Err(Error::InDoubt { idempotency_key: key, last: Box::new(last) })
            }
            outcome => outcome,
        }
    }

    /// One attempt, which fails if its answer is cut short.
    pub(crate) async fn attempt_whole(&self, request: RequestBuilder) -> Result<WholeResponse> {
        WholeResponse::read(self.attempt(request).await?).await
    }

    async fn attempt(&self, request: RequestBuilder) -> Result<Response> {
        let response = self.send(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = header(response.headers(), "retry-after").map(Duration::from_secs);
        let body = WholeResponse::read(response).await.map(|whole| whole.body).unwrap_or_default();
        Err(Error::Refused(Box::new(Refusal::new(
            status,
            retry_after,
            &String::from_utf8_lossy(&body),
        ))))
    }

    /// The response to one attempt, whatever its status.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let request = request.build().map_err(|error| Error::Unsendable(root_cause(error)))?;
        let limit = request.timeout().copied().unwrap_or(ANSWER_TIMEOUT);
        match timeout(limit, self.http.execute(request)).await.map_err(|_| Error::timed_out())? {
            Err(error) if error.is_connect() => Err(Error::Unreachable {
                endpoint: self.endpoint.to_string(),
                cause: root_cause(error),
            }),
            response => response.map_err(Error::interrupted),
        }
    }
}

fn copy(request: &RequestBuilder) -> Result<RequestBuilder> {
    request.try_clone().ok_or_else(|| Error::Unsendable("the request cannot be encoded".into()))
}

/// Repeats `attempt` while its failure is transient, and gives its last outcome.
async fn with_retries<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    let mut failure = match attempt().await {
        // A server that was never there is not worth waiting for.
        Err(failure) if !matches!(failure, Error::Unreachable { .. }) => failure,
        outcome => return outcome,
    };
    let since = Instant::now();
    let mut pause = Duration::from_millis(100);
    loop {
        let wait = failure
            .refusal()
            .and_then(|refusal| refusal.retry_after)
            .unwrap_or_default()
            .max(pause);
        if !failure.is_transient() || since.elapsed().saturating_add(wait) > RETRY_WINDOW {
            return Err(failure);
        }
        sleep(wait).await;
        pause *= 2;
        match attempt().await {
            Ok(answer) => return Ok(answer),
            Err(latest) => failure = latest,
        }
    }
}
