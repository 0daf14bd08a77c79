//! Accepts connections on TCP and the unix socket, up to a bound.

use std::{
    fs, io,
    net::SocketAddr,
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use axum::Router;
use commonplace_runtime::{Capacity, Shutdown, TlsOptions};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream, UnixListener, UnixSocket, UnixStream},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

use super::{
    connection::{Connection, FIRST_REQUEST_TIMEOUT, Peer},
    tls,
};

const LISTEN_BACKLOG: u32 = 4096;
/// Connections past the limit that are kept just long enough to answer 503.
const MAX_OVERFLOW_CONNECTIONS: usize = 256;
/// On macOS the hard limit on files is unlimited, but a soft limit above this may be refused.
const MACOS_OPEN_MAX: u64 = 10_240;

/// Where the gateway listens.
#[derive(Clone, clap::Args)]
pub struct ListenOptions {
    /// Serve HTTP on this address
    #[arg(long, env = "COMMONPLACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7777")]
    pub listen: SocketAddr,
    /// Also serve this unix socket, which only this user can open
    #[arg(long, env = "COMMONPLACE_SOCKET", value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// The token for requests on the unix socket that bring none
    #[arg(long, env = "COMMONPLACE_SOCKET_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub socket_token: Option<String>,
    /// A proxy in front ends TLS, so clear text may be served beyond loopback
    #[arg(long, env = "COMMONPLACE_BEHIND_TLS_PROXY", value_parser = clap::builder::BoolishValueParser::new())]
    pub behind_tls_proxy: bool,
    /// Open connections; further ones are answered with 503
    #[arg(long, env = "COMMONPLACE_MAX_CONNECTIONS", value_name = "N", default_value_t = 10_000)]
    pub max_connections: u32,
}

/// The sockets that the gateway serves.
pub(crate) struct Listeners {
    tcp: TcpListener,
    tls: Option<TlsAcceptor>,
    unix: Option<PrivateSocket>,
    connections: Capacity,
}

enum Stream {
    Tcp(TcpStream),
    Unix(UnixStream),
}

impl Listeners {
    /// Opens the sockets that `options` name.
    pub(crate) async fn bind(options: &ListenOptions, tls: &TlsOptions) -> anyhow::Result<Self> {
        let address = options.listen;
        let tls = tls::acceptor(tls)?;
        ensure!(
            address.ip().to_canonical().is_loopback() || tls.is_some() || options.behind_tls_proxy,
            "tokens would travel in clear text on {address}: give --tls-cert and --tls-key, \
             or --behind-tls-proxy if a proxy in front ends TLS"
        );
        // The usual soft limit of 1,024 files is below the bound on connections.
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let current = maximum.or(current.map(|files| files.max(MACOS_OPEN_MAX)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });

        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        let tcp = socket.bind(address).and_then(|()| socket.listen(LISTEN_BACKLOG));
        let tcp = tcp.with_context(|| format!("cannot listen on {address}"))?;
        let unix = match &options.socket {
            Some(path) => Some(
                PrivateSocket::bind(path)
                    .await
                    .with_context(|| format!("cannot listen on {}", path.display()))?,
            ),
            None => None,
        };
        tracing::info!(port = tcp.local_addr()?.port(), "serving");
        let connections = Capacity::new("connections", options.max_connections as usize);
        Ok(Self { tcp, tls, unix, connections })
    }

    /// Serves `router` until `shutdown` closes and every connection has ended.
    pub(crate) async fn serve(self, router: Router, shutdown: Shutdown) {
        let overflow = Capacity::new("connections to refuse", MAX_OVERFLOW_CONNECTIONS);
        let open = TaskTracker::new();
        while let Some(accepted) = shutdown.closing.run_until_cancelled(self.accept()).await {
            let Ok((stream, peer)) = accepted else {
                // File descriptors have probably run out, so an instant retry would spin.
                sleep(Duration::from_millis(20)).await;
                continue;
            };
            let reservation = self.connections.reserve(1);
            let is_over_limit = reservation.is_err();
            let Ok(reservation) = reservation.or_else(|_| overflow.reserve(1)) else { continue };
            let closing = shutdown.closing.child_token();
            let connection = Connection { router: router.clone(), peer, is_over_limit, closing };
            let tls = self.tls.clone();
            open.spawn(async move {
                match (stream, tls) {
                    (Stream::Unix(stream), _) => connection.serve(stream).await,
                    (Stream::Tcp(stream), None) => connection.serve(stream).await,
                    (Stream::Tcp(stream), Some(tls)) => {
                        if let Ok(Ok(stream)) =
                            timeout(FIRST_REQUEST_TIMEOUT, tls.accept(stream)).await
                        {
                            Box::pin(connection.serve(stream)).await;
                        }
                    }
                }
                drop(reservation);
            });
        }
        drop(self);
        open.close();
        open.wait().await;
    }

    async fn accept(&self) -> io::Result<(Stream, Peer)> {
        let unix = async { Some(self.unix.as_ref()?.listener.accept().await) };
        tokio::select! {
            Some(accepted) = unix => Ok((Stream::Unix(accepted?.0), Peer::Socket)),
            accepted = self.tcp.accept() => {
                let (stream, address) = accepted?;
                stream.set_nodelay(true)?;
                // A client that stops reading would otherwise hold its answer's memory for ever.
                #[cfg(target_os = "linux")]
                socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(Duration::from_mins(2)))?;
                // Keep the send queue short: the kernel sends it even after a token is revoked.
                #[cfg(target_os = "linux")]
                socket2::SockRef::from(&stream).set_tcp_notsent_lowat(128 << 10)?;
                Ok((Stream::Tcp(stream), Peer::Tcp(address.ip().to_canonical())))
            }
        }
    }
}

/// A unix socket of mode 0600. Dropping it removes its file.
struct PrivateSocket {
    listener: UnixListener,
    path: PathBuf,
}

impl PrivateSocket {
    async fn bind(path: &Path) -> anyhow::Result<Self> {
        if let Ok(existing) = fs::symlink_metadata(path) {
            ensure!(existing.file_type().is_socket(), "it exists and is not a socket");
            ensure!(UnixStream::connect(path).await.is_err(), "another process is serving it");
            fs::remove_file(path)?;
        }
        let socket = UnixSocket::new_stream()?;
        socket.bind(path)?;
        // No one can connect before `listen`, so the mode is never too wide while it matters.
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        Ok(Self { listener: socket.listen(LISTEN_BACKLOG)?, path: path.into() })
    }
}

impl Drop for PrivateSocket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
