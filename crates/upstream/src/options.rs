//! Where a service is, and the certificates for calling it.

use std::{path::PathBuf, str::FromStr};

use http::Uri;

/// TLS for the calls to other services.
#[derive(Clone, Debug, clap::Args)]
pub struct UpstreamTlsOptions {
    /// Trust this PEM authority for https services, in place of the system's
    #[arg(long, env = "COMMONPLACE_UPSTREAM_CA", value_name = "FILE")]
    pub upstream_ca: Option<PathBuf>,
    /// Present this PEM certificate chain to https services (mutual TLS)
    #[arg(long, env = "COMMONPLACE_UPSTREAM_CERT", value_name = "FILE", requires = "upstream_key")]
    pub upstream_cert: Option<PathBuf>,
    /// That certificate's PEM private key
    #[arg(long, env = "COMMONPLACE_UPSTREAM_KEY", value_name = "FILE", requires = "upstream_cert")]
    pub upstream_key: Option<PathBuf>,
}

/// A name or address behind which any number of replicas may stand.
#[derive(Clone, Debug, PartialEq)]
pub struct ServiceUrl {
    pub(crate) tls: bool,
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl FromStr for ServiceUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected http://host:port or https://host:port";
        let uri: Uri = text.trim().parse().map_err(|_| EXPECTED)?;
        let (Some(scheme @ ("http" | "https")), Some(host), "/") =
            (uri.scheme_str(), uri.host(), uri.path())
        else {
            return Err(EXPECTED);
        };
        // The parser skips credentials, a query, a fragment and a port that is no number.
        let port = uri.port().map(|port| format!(":{}", port.as_str())).unwrap_or_default();
        let understood = format!("{scheme}://{host}{port}");
        if !text.trim().trim_end_matches('/').eq_ignore_ascii_case(&understood) {
            return Err(EXPECTED);
        }
        let tls = scheme == "https";
        let port = uri.port_u16().unwrap_or(if tls { 443 } else { 80 });
        Ok(Self { tls, host: host.trim_matches(['[', ']']).into(), port })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_understood_whole_or_refused() {
        for (text, tls, host, port) in [
            (" http://commit:7001/", false, "commit", 7001),
            ("HTTPS://commit", true, "commit", 443),
            ("http://[::1]:7001", false, "::1", 7001),
        ] {
            assert_eq!(text.parse(), Ok(ServiceUrl { tls, host: host.into(), port }));
        }
        for rest in ["a:b@commit:1", "commit:1?tls=true", "commit:1#a", "commit:70001", "commit:x"]
        {
            assert!(format!("http://{rest}").parse::<ServiceUrl>().is_err(), "{rest}");
        }
    }
}
