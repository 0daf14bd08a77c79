//! Opens channels to replicas.

use std::{net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, ensure};
use commonplace_proto::MAX_TRAILER_BYTES;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};

use crate::options::{ServiceUrl, UpstreamTlsOptions};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// The settings that all channels share.
#[derive(Clone)]
pub struct Connector {
    tls: ClientTlsConfig,
}

impl Connector {
    /// Reads the certificates that `options` name, for calls to `urls`.
    pub fn new<'a>(
        options: &UpstreamTlsOptions,
        urls: impl Iterator<Item = &'a ServiceUrl> + Clone,
    ) -> anyhow::Result<Self> {
        ensure!(
            urls.clone().any(|url| url.tls)
                || (options.upstream_ca.is_none() && options.upstream_cert.is_none()),
            "--upstream-ca and --upstream-cert would have no effect: no service's URL is https://"
        );
        let mut tls = ClientTlsConfig::new().timeout(CONNECT_TIMEOUT);
        tls = match &options.upstream_ca {
            Some(authority) => tls.ca_certificate(Certificate::from_pem(read(authority)?)),
            None => tls.with_native_roots(),
        };
        if let (Some(cert), Some(key)) = (&options.upstream_cert, &options.upstream_key) {
            tls = tls.identity(Identity::from_pem(read(cert)?, read(key)?));
        }
        let connector = Self { tls };
        // Unusable TLS settings should stop the start, not each replica as it is found.
        for url in urls {
            let endpoint = connector.endpoint(url, ([127, 0, 0, 1], url.port).into());
            endpoint.with_context(|| format!("cannot set up TLS to {}", url.host))?;
        }
        Ok(connector)
    }

    /// A channel to the one replica of `url` at `address`. It connects when it is first used, and
    /// again after a failure.
    pub(crate) fn channel(&self, url: &ServiceUrl, address: SocketAddr) -> anyhow::Result<Channel> {
        Ok(self.endpoint(url, address)?.connect_lazy())
    }

    fn endpoint(&self, url: &ServiceUrl, address: SocketAddr) -> anyhow::Result<Endpoint> {
        let scheme = if url.tls { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{address}"))?
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_nodelay(true)
            .http2_keep_alive_interval(Duration::from_secs(2))
            .keep_alive_timeout(Duration::from_secs(8))
            .http2_max_header_list_size(MAX_TRAILER_BYTES)
            .max_frame_size(256 << 10)
            // A stream whose HTTP client has stopped reading keeps its window full. The connection's
            // is the largest there is, so that such streams do not block the others.
            .initial_stream_window_size(256 << 10)
            .initial_connection_window_size(i32::MAX.unsigned_abs());
        if !url.tls {
            return Ok(endpoint);
        }
        Ok(endpoint.tls_config(self.tls.clone().domain_name(&url.host))?)
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
