//! Where a gateway is.

use std::{fmt, net::IpAddr, path::PathBuf, str::FromStr, time::Duration};

use reqwest::{ClientBuilder, Url, redirect::Policy};

use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A gateway's address. Parse it from `http://HOST:PORT`, `https://HOST` or `unix:PATH`.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    base: Url,
    socket: Option<PathBuf>,
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let socket = url.strip_prefix("unix://").or(url.strip_prefix("unix:"));
        match Url::parse(if socket.is_some() { "http://localhost" } else { url }) {
            Ok(base) if matches!(base.scheme(), "http" | "https") => {
                Ok(Self { base, socket: socket.map(Into::into) })
            }
            _ => Err(Error::Unsendable(format!(
                "url must be http://HOST:PORT, https://HOST or unix:PATH, not {url:?}"
            ))),
        }
    }
}

/// It shows no password that the URL may hold.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.socket {
            Some(path) => write!(f, "unix:{}", path.display()),
            None => f.write_str(&self.base.origin().ascii_serialization()),
        }
    }
}

impl Endpoint {
    /// The settings that reach it. Neither a redirect nor, for this machine, a proxy can take a token
    /// elsewhere.
    pub(crate) fn http_builder(&self) -> ClientBuilder {
        let mut builder =
            reqwest::Client::builder().redirect(Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        if self.is_loopback() {
            builder = builder.no_proxy();
        }
        if self.base.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        match &self.socket {
            Some(path) => builder.unix_socket(path.as_path()),
            None => builder,
        }
    }

    /// The gateway's URL followed by these segments, each escaped.
    pub(crate) fn url(&self, segments: &[&str]) -> Result<Url, Error> {
        // A URL drops these segments and characters, so the request would reach something else.
        let is_dropped =
            |it: &&&str| matches!(**it, "" | "." | "..") || it.contains(char::is_control);
        if let Some(segment) = segments.iter().find(is_dropped) {
            return Err(Error::Unsendable(format!("{segment:?} cannot be part of a URL")));
        }
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        Ok(url)
    }

    fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }
}
