//! Keeps a pool up to date: which replicas exist, by DNS, and which of them answer.

use std::{
    net::SocketAddr,
    sync::{Arc, Weak},
    time::Duration,
};

use commonplace_runtime::metrics::METRICS;
use futures_util::future::join_all;
use tokio::{
    net::lookup_host,
    time::{sleep, timeout},
};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::{
    connection::{Connection, Health},
    connector::Connector,
    options::ServiceUrl,
    pool::{Client, Pool, Replica},
};

const RESOLVE_EVERY: Duration = Duration::from_secs(1);
/// Well within the time for which a replica drains before it closes.
const PROBE_EVERY: Duration = Duration::from_millis(500);
const PROBE_EVERY_WHILE_AWAY: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(2);

impl<C: Client> Pool<C> {
    /// A pool that follows `urls` for as long as it lives.
    pub fn start(connector: &Connector, urls: &[ServiceUrl], settings: C::Settings) -> Arc<Self> {
        let pool = Arc::new(Self { replicas: Default::default() });
        let discovery = Discovery::new(connector.clone(), urls, settings);
        tokio::spawn(discovery.follow(Arc::downgrade(&pool)));
        tokio::spawn(probe(Arc::downgrade(&pool)));
        pool
    }
}

/// The names of a service, and the addresses that each last had.
struct Discovery<C: Client> {
    connector: Connector,
    names: Vec<(ServiceUrl, Vec<SocketAddr>)>,
    settings: C::Settings,
}

impl<C: Client> Discovery<C> {
    fn new(connector: Connector, urls: &[ServiceUrl], settings: C::Settings) -> Self {
        let names = urls.iter().map(|url| (url.clone(), Vec::new())).collect();
        Self { connector, names, settings }
    }

    /// Updates the replicas of `pool` until it is dropped.
    async fn follow(mut self, pool: Weak<Pool<C>>) {
        loop {
            join_all(self.names.iter_mut().map(|(url, addresses)| resolve(url, addresses))).await;
            let Some(pool) = pool.upgrade() else { return };
            self.update(&pool);
            drop(pool);
            sleep(RESOLVE_EVERY).await;
        }
    }

    fn update(&self, pool: &Pool<C>) {
        let mut replicas = pool.replicas.read().clone();
        let is_named = |address| self.names.iter().any(|(_, named)| named.contains(&address));
        replicas.retain(|replica| is_named(replica.address));
        for (url, addresses) in &self.names {
            for &address in addresses {
                if replicas.iter().any(|replica| replica.address == address) {
                    continue;
                }
                match self.connector.channel(url, address) {
                    Ok(channel) => {
                        let connection = Arc::new(Connection::new(channel));
                        let client = C::new(&connection, &self.settings);
                        replicas.push(Arc::new(Replica { connection, client, address }));
                    }
                    Err(error) => tracing::warn!(service = C::NAME, %error, "unusable replica"),
                }
            }
        }
        *pool.replicas.write() = replicas;
    }
}

/// A failed lookup keeps the old addresses: DNS being away says nothing about the replicas.
async fn resolve(url: &ServiceUrl, addresses: &mut Vec<SocketAddr>) {
    if let Ok(Ok(found)) = timeout(TIMEOUT, lookup_host((url.host.as_str(), url.port))).await {
        *addresses = found.collect();
    }
}

/// Asks every replica of `pool` for its health, until the pool is dropped.
async fn probe<C: Client>(pool: Weak<Pool<C>>) {
    while let Some(pool) = pool.upgrade() {
        let replicas = pool.replicas.read().clone();
        join_all(replicas.iter().map(|replica| probe_one(&pool, &replica.connection))).await;
        let live = pool.is_live();
        METRICS.set_dependency_up(C::NAME, live);
        drop(pool);
        sleep(if live { PROBE_EVERY } else { PROBE_EVERY_WHILE_AWAY }).await;
    }
}

async fn probe_one<C: Client>(pool: &Pool<C>, connection: &Connection) {
    let mut client = HealthClient::new(connection.channel());
    let check = client.check(HealthCheckRequest { service: C::SERVICE.into() });
    let health = match timeout(TIMEOUT, check).await {
        Ok(Ok(answer)) if answer.get_ref().status() == ServingStatus::Serving => Health::Serving,
        Ok(_) => Health::Away,
        Err(_) => {
            // With nowhere else to go, calls do better to wait for a replica that is only slow.
            connection.set_health(Health::Away);
            if pool.is_live() { Health::Hung } else { Health::Away }
        }
    };
    connection.set_health(health);
}
