//! A TCP proxy that a test can cut and restore.

use std::{net::SocketAddr, sync::Arc};

use commonplace_local::Port;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::watch,
};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Forwards connections to one address, on a thread of its own.
pub struct Proxy {
    port: Port,
    link: Arc<Link>,
    _stop: DropGuard,
}

struct Link {
    target: Mutex<SocketAddr>,
    /// Cancelled while the link is cut; each connection keeps the token of its time.
    cut: Mutex<CancellationToken>,
    requests_pass: watch::Sender<bool>,
    replies_pass: watch::Sender<bool>,
}

impl Proxy {
    /// Starts forwarding to `target`.
    pub fn to(target: SocketAddr) -> Self {
        let port = Port::claim().expect("a port is free");
        let listener = std::net::TcpListener::bind(port.address()).expect("the port is free");
        listener.set_nonblocking(true).expect("a socket can be non-blocking");
        let link = Arc::new(Link {
            target: Mutex::new(target),
            cut: Mutex::default(),
            requests_pass: watch::Sender::new(true),
            replies_pass: watch::Sender::new(true),
        });
        let stop = CancellationToken::new();
        let serving = stop.clone().run_until_cancelled_owned(accept(listener, link.clone()));
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.expect("a runtime starts").block_on(serving);
        });
        Self { port, link, _stop: stop.drop_guard() }
    }

    /// Where to connect.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// Sends new connections to `target`, as a change of DNS does. Open ones stay where they are.
    pub fn redirect(&self, target: SocketAddr) {
        *self.link.target.lock() = target;
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.link.cut.lock().cancel();
    }

    /// Holds all bytes back while connections stay open, as a silent network does.
    pub fn stall(&self) {
        self.link.requests_pass.send_replace(false);
        self.stall_replies();
    }

    /// Lets requests through but holds replies back. Followed by [`Self::cut`], it loses them.
    pub fn stall_replies(&self) {
        self.link.replies_pass.send_replace(false);
    }

    /// Undoes a cut or a stall.
    pub fn restore(&self) {
        let mut cut = self.link.cut.lock();
        if cut.is_cancelled() {
            *cut = CancellationToken::new();
        }
        self.link.requests_pass.send_replace(true);
        self.link.replies_pass.send_replace(true);
    }
}

async fn accept(listener: std::net::TcpListener, link: Arc<Link>) {
    let listener = TcpListener::from_std(listener).expect("the listener is non-blocking");
    loop {
        let Ok((client, _)) = listener.accept().await else { continue };
        let (cut, link) = (link.cut.lock().clone(), Arc::clone(&link));
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = cut.cancelled() => {}
                _ = forward(client, &link) => {}
            }
        });
    }
}

async fn forward(mut client: TcpStream, link: &Link) -> std::io::Result<()> {
    let target = *link.target.lock();
    let mut server = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    tokio::try_join!(
        pump(from_client, to_server, link.requests_pass.subscribe()),
        pump(from_server, to_client, link.replies_pass.subscribe()),
    )?;
    Ok(())
}

async fn pump(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut passes: watch::Receiver<bool>,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = from.read(&mut buffer).await?;
        let _ = passes.wait_for(|passes| *passes).await;
        if length == 0 {
            return to.shutdown().await;
        }
        to.write_all(&buffer[..length]).await?;
    }
}
