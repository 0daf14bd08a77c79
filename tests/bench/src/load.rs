//! A closed-loop HTTP/1.1 load generator. It shares the cores with what it measures, so it does as
//! little as it can, and the same for the product and for its baselines.

use std::{
    cell::RefCell,
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use commonplace_harness::Client;
use futures_util::future::try_join_all;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::report::Figure;

const WARM_UP: Duration = Duration::from_millis(500);

/// Where requests go, and the token that they carry.
#[derive(Clone)]
pub(crate) struct Target {
    address: SocketAddr,
    token: String,
}

impl Target {
    pub(crate) fn of(client: &Client) -> anyhow::Result<Self> {
        let address = client.url.trim_start_matches("http://").parse()?;
        Ok(Self { address, token: client.token.clone() })
    }

    /// A request's bytes. Each of `headers` ends with CRLF.
    pub(crate) fn request(&self, method: &str, path: &str, headers: &str, body: &str) -> Vec<u8> {
        let Self { address, token } = self;
        let mut head = format!("{method} {path} HTTP/1.1\r\nhost: {address}\r\n{headers}");
        if !token.is_empty() {
            head += &format!("authorization: Bearer {token}\r\n");
        }
        if !body.is_empty() {
            head += &format!("content-length: {}\r\n", body.len());
        }
        format!("{head}\r\n{body}").into_bytes()
    }

    pub(crate) fn get(&self, path: &str) -> Vec<u8> {
        self.request("GET", path, "", "")
    }

    pub(crate) fn post(&self, path: &str, json: &serde_json::Value) -> Vec<u8> {
        self.request("POST", path, "content-type: application/json\r\n", &json.to_string())
    }

    pub(crate) async fn connect(&self) -> anyhow::Result<Connection> {
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        let (etag, revision) = Default::default();
        Ok(Connection { stream, buffer: Vec::with_capacity(64 << 10), etag, revision })
    }
}

/// One keep-alive connection.
pub(crate) struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
    /// Of the last answer that had one.
    pub(crate) etag: String,
    /// The same.
    pub(crate) revision: String,
}

impl Connection {
    /// Gives the answer's body, with its framing if it is chunked. A status from 400 up is an error.
    pub(crate) async fn send(&mut self, request: &[u8]) -> anyhow::Result<&[u8]> {
        let (status, body) = self.exchange(request).await?;
        ensure!(status < 400, "answered {status}: {}", String::from_utf8_lossy(body));
        Ok(body)
    }

    /// Sends `request`, and gives the status of an answer whose body is left unread.
    pub(crate) async fn begin(&mut self, request: &[u8]) -> anyhow::Result<u16> {
        Ok(self.send_for_head(request).await?.0)
    }

    /// Reads and drops whatever comes, until the server hangs up.
    pub(crate) async fn drain(&mut self) {
        while self.read_more().await.is_ok() {
            self.buffer.clear();
        }
    }

    async fn send_for_head(
        &mut self,
        request: &[u8],
    ) -> anyhow::Result<(u16, usize, Option<usize>)> {
        self.stream.write_all(request).await?;
        self.buffer.clear();
        loop {
            self.read_more().await?;
            if let Some(head) = self.head()? {
                return Ok(head);
            }
        }
    }

    /// Like [`Self::send`], with any status.
    pub(crate) async fn exchange(&mut self, request: &[u8]) -> anyhow::Result<(u16, &[u8])> {
        let (status, start, length) = self.send_for_head(request).await?;
        while match length {
            Some(length) => self.buffer.len() < start + length,
            None => !self.buffer.ends_with(b"\r\n0\r\n\r\n"),
        } {
            self.read_more().await?;
        }
        Ok((status, &self.buffer[start..]))
    }

    async fn read_more(&mut self) -> anyhow::Result<()> {
        self.buffer.reserve(16 << 10);
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server hung up");
        Ok(())
    }

    /// The status, where the body starts, and its length unless it is chunked.
    fn head(&mut self) -> anyhow::Result<Option<(u16, usize, Option<usize>)>> {
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(start) = response.parse(&self.buffer)? else {
            return Ok(None);
        };
        let mut length = Some(0);
        for header in response.headers.iter() {
            if header.name.eq_ignore_ascii_case("content-length") {
                length = Some(str::from_utf8(header.value)?.parse()?);
            } else if header.name.eq_ignore_ascii_case("transfer-encoding") {
                length = None;
            } else if header.name.eq_ignore_ascii_case("etag") {
                str::from_utf8(header.value)?.clone_into(&mut self.etag);
            } else if header.name.eq_ignore_ascii_case("x-revision") {
                str::from_utf8(header.value)?.clone_into(&mut self.revision);
            }
        }
        Ok(Some((response.code.context("no status")?, start, length)))
    }
}

/// How hard and how long to press.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub(crate) connections: usize,
    pub(crate) duration: Duration,
}

impl Load {
    /// Sends `requests` round and round.
    pub(crate) async fn cycle(
        self,
        target: &Target,
        requests: &[Vec<u8>],
    ) -> anyhow::Result<Timings> {
        let exchange = async |connection: &mut Connection, _, number: usize| {
            connection.send(&requests[number % requests.len()]).await.map(drop)
        };
        self.run(target, exchange).await
    }

    /// Has each connection repeat `exchange`, which is told the connection's number and a running
    /// number of its own.
    pub(crate) async fn run(
        self,
        target: &Target,
        exchange: impl AsyncFn(&mut Connection, usize, usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<Timings> {
        let start = Instant::now() + WARM_UP;
        let (sent, timings) = (RefCell::new(0..), RefCell::new(Timings::default()));
        let press = async |index| {
            let mut connection = target.connect().await?;
            let mut began = Instant::now();
            while began < start + self.duration {
                let number = sent.borrow_mut().next().unwrap_or_default();
                exchange(&mut connection, index, number).await?;
                let ended = Instant::now();
                if began >= start {
                    timings.borrow_mut().each.push(ended - began);
                }
                began = ended;
            }
            anyhow::Ok(())
        };
        try_join_all((0..self.connections).map(press)).await?;
        Ok(Timings {
            elapsed: start.elapsed(),
            sent: sent.into_inner().start,
            ..timings.into_inner()
        })
    }
}

/// How long each of many operations took.
#[derive(Default)]
pub(crate) struct Timings {
    pub(crate) each: Vec<Duration>,
    pub(crate) elapsed: Duration,
    /// Those of the warm-up too.
    pub(crate) sent: usize,
}

impl Timings {
    /// Times `operation`, which is told its number, `count` times in a row.
    pub(crate) async fn of(
        count: usize,
        mut operation: impl AsyncFnMut(usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<Self> {
        let mut each = Vec::with_capacity(count);
        for number in 0..count {
            let began = Instant::now();
            operation(number).await?;
            each.push(began.elapsed());
        }
        Ok(Self { elapsed: each.iter().sum(), sent: count, each })
    }

    /// The time within which `percent` of them were done.
    pub(crate) fn percentile(&self, percent: usize) -> Duration {
        let mut each = self.each.clone();
        let place = (each.len() * percent / 100).min(each.len() - 1);
        *each.select_nth_unstable(place).1
    }

    /// Operations a second, with the median and the 99th percentile.
    pub(crate) fn rate(&self) -> Figure {
        let (p50, p99) = (Figure::time(self.percentile(50)), Figure::time(self.percentile(99)));
        let rate = Figure::rate(self.each.len() as f64 / self.elapsed.as_secs_f64());
        rate.with(format_args!("p50 {p50}, p99 {p99}"))
    }

    /// The median, with the 99th percentile if there are enough for one.
    pub(crate) fn latency(&self) -> Figure {
        let median = Figure::time(self.percentile(50));
        if self.each.len() < 100 {
            return median;
        }
        median.with(format_args!("p99 {}", Figure::time(self.percentile(99))))
    }
}
