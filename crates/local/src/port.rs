//! Free ports that stay free while their server is down.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket},
    ops::Range,
};

use anyhow::Context;

/// Below the ports that kernels give to outgoing connections.
const CANDIDATES: Range<u16> = 12_000..30_000;

/// A TCP port on loopback that no other `Port`, in any process, has until this one is dropped.
#[derive(Debug)]
pub struct Port {
    address: SocketAddr,
    /// The UDP port of the same number serves as the claim.
    _claim: UdpSocket,
}

impl Port {
    /// Claims a port on which nothing listens.
    pub fn claim() -> anyhow::Result<Self> {
        let attempt = |_| {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, rand::random_range(CANDIDATES)));
            let claim = UdpSocket::bind(address).ok()?;
            // A trial listener could linger in a child that another thread is forking.
            TcpStream::connect(address).is_err().then_some(Self { address, _claim: claim })
        };
        (0..1000).find_map(attempt).context("no port is free on 127.0.0.1")
    }

    /// Where to listen.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
