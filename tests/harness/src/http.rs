//! An HTTP client with terse calls.

use std::{path::PathBuf, pin::Pin};

use bytes::Bytes;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::Value;

use crate::{Cli, wait::PATIENCE};

/// A caller of one gateway, with or without a token. Clones share connections, which belong to the
/// runtime that opened them.
#[derive(Clone)]
pub struct Client {
    /// The gateway, as `http://host:port`.
    pub url: String,
    /// Empty for an anonymous caller.
    pub token: String,
    /// Empty unless the token belongs to a tenant.
    pub tenant: String,
    /// The program that its commands run, if not the one under test.
    pub(crate) binary: Option<PathBuf>,
    http: reqwest::Client,
}

impl Client {
    /// An anonymous caller of `url`.
    pub fn new(url: impl Into<String>) -> Self {
        Self::configured(url, |builder| builder)
    }

    /// The same, with other settings such as a unix socket, a source address or a certificate.
    pub fn configured(
        url: impl Into<String>,
        configure: impl FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder,
    ) -> Self {
        commonplace_runtime::install_crypto();
        let builder = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .read_timeout(5 * PATIENCE);
        let http = configure(builder).build().expect("the client's settings are valid");
        Self { url: url.into(), token: String::new(), tenant: String::new(), binary: None, http }
    }

    /// The same caller with another token.
    pub fn with_token(&self, token: impl Into<String>) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// The same caller at another gateway.
    pub fn at(&self, url: impl Into<String>) -> Self {
        Self { url: url.into(), ..self.clone() }
    }

    /// A request for `path`, such as `/v1/manifest?bundle=sales`.
    pub fn request(&self, method: Method, path: &str) -> Request {
        let request = self.http.request(method, format!("{}{path}", self.url));
        Request(if self.token.is_empty() { request } else { request.bearer_auth(&self.token) })
    }

    /// A GET.
    pub fn get(&self, path: &str) -> Request {
        self.request(Method::GET, path)
    }

    /// A POST of JSON.
    pub fn post(&self, path: &str, json: Value) -> Request {
        self.request(Method::POST, path).with(|request| request.json(&json))
    }

    /// A PUT.
    pub fn put(&self, path: &str, body: impl Into<reqwest::Body>) -> Request {
        self.request(Method::PUT, path).body(body)
    }

    /// A DELETE.
    pub fn delete(&self, path: &str) -> Request {
        self.request(Method::DELETE, path)
    }

    /// Creates or replaces the document `bundle/path`, and asserts that this succeeds.
    pub async fn write(&self, document: &str, text: &str) -> Reply {
        let path = format!("/v1/source/{document}");
        let current = self.get(&path).await;
        let put = self.put(&path, text.to_owned());
        let put = match current.status {
            200 => put.header("if-match", current.header("etag")),
            _ => put.header("if-none-match", "*"),
        };
        put.await.ok()
    }

    /// A client command of the program, with this caller's URL and token.
    pub fn cli(&self, arguments: &[&str]) -> Cli {
        Cli::of(&self.binary.clone().unwrap_or_else(crate::binary), arguments)
            .env("COMMONPLACE_URL", &self.url)
            .env("COMMONPLACE_TOKEN", &self.token)
    }
}

/// A request about to be sent. Await it for the whole [`Reply`].
#[must_use]
pub struct Request(RequestBuilder);

impl Request {
    /// Adds a header.
    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        Self(self.0.header(name, value.as_ref()))
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        Self(self.0.body(body))
    }

    /// Changes anything else, such as the query or the timeout.
    pub fn with(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self(change(self.0))
    }

    /// Sends it, for a caller that expects the connection may fail.
    pub async fn attempt(self) -> reqwest::Result<Reply> {
        let mut response = self.0.send().await?;
        let (status, headers) =
            (response.status().as_u16(), std::mem::take(response.headers_mut()));
        Ok(Reply { status, headers, body: response.bytes().await? })
    }

    /// Sends it and leaves the body unread.
    pub async fn stream(self) -> reqwest::Response {
        self.attempt_stream().await.expect("the server answers")
    }

    pub(crate) async fn attempt_stream(self) -> reqwest::Result<reqwest::Response> {
        self.0.send().await
    }
}

impl IntoFuture for Request {
    type Output = Reply;
    type IntoFuture = Pin<Box<dyn Future<Output = Reply> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.attempt().await.expect("the server answers") })
    }
}

/// A whole response.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    /// Asserts the status.
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{:.2000}", String::from_utf8_lossy(&self.body));
        self
    }

    /// Asserts a status of 2xx.
    #[track_caller]
    pub fn ok(self) -> Self {
        let status = if self.status / 100 == 2 { self.status } else { 200 };
        self.expect(status)
    }

    /// The body as text.
    #[track_caller]
    pub fn text(&self) -> String {
        String::from_utf8(self.body.to_vec()).expect("the body is UTF-8")
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(json) => json,
            Err(error) => panic!("{error} in a {} of {:.2000}", self.status, self.text()),
        }
    }

    /// A header that must be there.
    #[track_caller]
    pub fn header(&self, name: &str) -> String {
        match self.headers.get(name) {
            Some(value) => String::from_utf8_lossy(value.as_bytes()).into_owned(),
            None => panic!("no {name} in a {} with {:?}", self.status, self.headers),
        }
    }
}
