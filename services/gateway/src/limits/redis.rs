//! The connection to Redis, which no request waits on once it has failed.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, ensure};
use commonplace_runtime::{connection_url, metrics::METRICS};
use parking_lot::Mutex;
use redis::{
    AsyncConnectionConfig, Client, ConnectionInfo, RedisResult, TlsCertificates,
    aio::MultiplexedConnection, io::tcp::TcpSettings,
};
use tokio::time::{sleep, timeout};

use super::options::LimitOptions;

const RECONNECT_EVERY: Duration = Duration::from_millis(250);
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Redis {
    /// `None` if no Redis was named, which is the same as one that is always away.
    client: Option<Client>,
    timeout: Duration,
    /// The key for hashing IP addresses. An unkeyed hash could be reversed by trying them all.
    secret: [u8; 32],
    connection: Mutex<Option<MultiplexedConnection>>,
    away: AtomicBool,
}

impl Redis {
    /// Connects on first use. Gateways share their buckets if they have the same `secret`.
    pub(super) fn new(options: &LimitOptions, secret: &str) -> anyhow::Result<Arc<Self>> {
        let client = options.redis_url.as_deref().map(|url| client(url, options)).transpose()?;
        ensure!(
            client.is_none() || !secret.trim().is_empty(),
            "--redis-url needs --engram-key, even with --engrams off: it keys the hashes that hide \
             callers' addresses from Redis. Give every gateway the same long random secret"
        );
        if client.is_none() {
            tracing::warn!("without --redis-url, this gateway's rate limits are its own");
        }
        Ok(Arc::new(Self {
            away: client.is_none().into(),
            client,
            timeout: Duration::from_millis(options.redis_timeout_ms.get()),
            secret: blake3::derive_key("commonplace rate limit keys", secret.as_bytes()),
            connection: Mutex::default(),
        }))
    }

    pub(super) fn is_away(&self) -> bool {
        self.away.load(Ordering::Relaxed)
    }

    /// The name of a key, which does not reveal its owner. All have one hash tag, as a script's must.
    pub(super) fn key(&self, kind: &str, owner: u128) -> String {
        let hash = blake3::keyed_hash(&self.secret, &owner.to_be_bytes()).to_hex();
        format!("{{commonplace}}:{kind}:{}", &hash[..24])
    }

    /// The answer to `command`, or `None` if Redis is away. A failure marks it so until it answers.
    pub(super) async fn ask<T, F: Future<Output = RedisResult<T>>>(
        self: &Arc<Self>,
        command: impl Fn(MultiplexedConnection) -> F,
    ) -> Option<T> {
        let client = self.client.as_ref().filter(|_| !self.is_away())?;
        let attempts = async {
            let open = self.connection.lock().clone();
            if let Some(connection) = open {
                match command(connection).await {
                    // It may only have been closed for idling.
                    Err(error) if error.is_io_error() => {}
                    outcome => return outcome,
                }
            }
            command(self.connect(client).await?).await
        };
        let cause = match timeout(self.timeout, attempts).await {
            Ok(Ok(answer)) => {
                METRICS.set_dependency_up("redis", true);
                return Some(answer);
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "no answer in time".to_owned(),
        };
        if !self.away.swap(true, Ordering::Relaxed) {
            tracing::warn!(cause, "Redis is away, so this gateway limits by itself");
            METRICS.set_dependency_up("redis", false);
            tokio::spawn(Self::reconnect(Arc::downgrade(self), client.clone()));
        }
        None
    }

    async fn connect(&self, client: &Client) -> RedisResult<MultiplexedConnection> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        *self.connection.lock() = Some(connection.clone());
        Ok(connection)
    }

    async fn reconnect(this: Weak<Self>, client: Client) {
        while let Some(redis) = this.upgrade() {
            // Probe with a write: a loading, full or read-only Redis still accepts connections.
            let probe = async {
                let mut script = redis::cmd("EVAL");
                script.arg("return redis.call('SET', KEYS[1], '', 'PX', 1)");
                script.arg(1).arg(redis.key("probe", 0));
                script.exec_async(&mut redis.connect(&client).await?).await
            };
            if let Ok(Ok(())) = timeout(RECONNECT_TIMEOUT, probe).await {
                tracing::info!("Redis is back");
                redis.away.store(false, Ordering::Relaxed);
                METRICS.set_dependency_up("redis", true);
                return;
            }
            sleep(RECONNECT_EVERY).await;
        }
    }
}

fn client(url: &str, options: &LimitOptions) -> anyhow::Result<Client> {
    let info = parse_url(url)?;
    let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let Some(path) = &options.redis_ca else { return Ok(Client::open(info)?) };
    let authority =
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let certificates = TlsCertificates { client_tls: None, root_cert: Some(authority) };
    Client::build_with_tls(info, certificates).context("cannot use --redis-ca with --redis-url")
}

fn parse_url(text: &str) -> anyhow::Result<ConnectionInfo> {
    const TCP: [&str; 4] = ["redis", "rediss", "valkey", "valkeys"];
    const UNIX: [&str; 3] = ["unix", "redis+unix", "valkey+unix"];
    let url = if UNIX.iter().any(|scheme| text.starts_with(scheme)) {
        connection_url::parse("--redis-url", text, &UNIX, &["db", "user", "pass", "protocol"])?
    } else {
        connection_url::parse("--redis-url", text, &TCP, &["protocol"])?
    };
    ensure!(
        url.username().is_empty() || url.password().is_some(),
        "--redis-url has a user but no password: write user:password@host, or :password@host"
    );
    // The cause is left out, as it may quote a value.
    text.parse().ok().context("--redis-url has no usable host, database number or protocol")
}
