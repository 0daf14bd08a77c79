//! Whom a request counts against.

use std::{
    net::{IpAddr, SocketAddr},
    str::FromStr,
};

use http::HeaderMap;
use ipnet::IpNet;

use crate::http::Peer;

/// An IPv4 address, an IPv6 /64, or the unix socket. It has no `Debug`, to keep it out of logs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Source(pub(super) u128);

/// The peers whose `X-Forwarded-For` is believed.
#[derive(Clone, Default)]
pub(super) struct Proxies(Vec<IpNet>);

impl Proxies {
    pub(super) fn source(&self, peer: Peer, headers: &HeaderMap) -> Source {
        let Peer::Tcp(peer) = peer else { return Source(1) };
        Source(match self.client(peer, headers) {
            IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
            IpAddr::V6(address) => address.to_bits() & (u128::MAX << 64),
        })
    }

    /// Each proxy appends its own peer, so the header is true from the right, up to and including
    /// the first address that is not a proxy's.
    fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let is_proxy = |address: IpAddr| self.0.iter().any(|range| range.contains(&address));
        if !is_proxy(peer) {
            return peer;
        }
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let hops = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
        let mut client = peer;
        for hop in hops.map_while(address) {
            client = hop;
            if !is_proxy(hop) {
                break;
            }
        }
        client
    }
}

/// Some proxies add the port, or brackets without one.
fn address(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let bare = hop.strip_circumfix('[', ']').unwrap_or(hop);
    let address = bare.parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip()));
    Some(address.ok()?.to_canonical())
}

impl FromStr for Proxies {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let range = |text: &str| {
            let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            range.map_err(|_| format!("{text} is not an address or a range such as 10.0.0.0/8"))
        };
        let ranges = list.split([',', ' ']).filter(|text| !text.is_empty());
        ranges.map(range).collect::<Result<_, _>>().map(Self)
    }
}
