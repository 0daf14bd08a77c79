//! Describes a private cluster, and starts it.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use commonplace_local::{Dependency, Port, new_secret};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::{
    Client, Cluster, Proxy, Replica, Scratch, Server, Service, eventually, replica::Settings,
    wait::blocking,
};

const RATES: [&str; 10] = [
    "WRITE",
    "SEARCH",
    "RECENT",
    "READ",
    "DOCS",
    "GLOBAL_WRITE",
    "GLOBAL_SEARCH",
    "GLOBAL_ALL",
    "TOKEN",
    "FAILED_AUTH",
];

/// Holds the database of every cluster that has no Postgres of its own.
static SHARED_POSTGRES: LazyLock<Arc<Server>> =
    LazyLock::new(|| Arc::new(Server::launch_blocking(Dependency::Postgres, Vec::new())));

/// Unless told otherwise: one replica of each service but `embed`, a Redis, a NATS and a database of their own,
/// no drain on SIGTERM, and rate limits too high to reach.
#[must_use]
pub struct Builder {
    binary: PathBuf,
    replicas: BTreeMap<Service, usize>,
    settings: Vec<(Option<Service>, String, String)>,
    default_limits: bool,
    own_postgres: bool,
    proxied: Vec<Dependency>,
    proxied_services: Vec<Service>,
}

impl Builder {
    pub(crate) fn new(binary: PathBuf) -> Self {
        Self {
            binary,
            replicas: Service::REQUIRED.map(|service| (service, 1)).into(),
            settings: Vec::new(),
            default_limits: false,
            own_postgres: false,
            proxied: Vec::new(),
            proxied_services: Vec::new(),
        }
    }

    /// Runs `count` replicas of `service`, which may be none.
    pub fn replicas(mut self, service: Service, count: usize) -> Self {
        self.replicas.insert(service, count);
        self
    }

    /// Runs one replica of the embed service, with the default model.
    pub fn with_embed(self) -> Self {
        self.replicas(Service::Embed, 1)
    }

    /// Runs no services but these.
    pub fn only(mut self, services: &[Service]) -> Self {
        self.replicas.retain(|service, _| services.contains(service));
        self
    }

    /// Sets an environment variable of every service.
    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.push((None, name.into(), value.to_string()));
        self
    }

    /// Sets an environment variable of one service.
    pub fn env_for(mut self, service: Service, name: &str, value: impl ToString) -> Self {
        self.settings.push((Some(service), name.into(), value.to_string()));
        self
    }

    /// Leaves the rate limits as the product ships them.
    pub fn default_limits(mut self) -> Self {
        self.default_limits = true;
        self
    }

    /// Starts a Postgres that the test may stop, freeze or kill.
    pub fn own_postgres(mut self) -> Self {
        self.own_postgres = true;
        self
    }

    /// Puts a [`Proxy`] between the services and `dependency`.
    pub fn proxied(mut self, dependency: Dependency) -> Self {
        self.proxied.push(dependency);
        self
    }

    /// Puts a [`Proxy`] between the gateways and each replica of `service`.
    pub fn proxied_service(mut self, service: Service) -> Self {
        self.proxied_services.push(service);
        self
    }

    /// Starts everything, and waits until it serves.
    pub async fn start(self) -> Cluster {
        let postgres = async {
            if self.own_postgres {
                return Arc::new(Server::launch(Dependency::Postgres, Vec::new()).await);
            }
            blocking(|| Arc::clone(&SHARED_POSTGRES)).await
        };
        let launch = async |dependency| Arc::new(Server::launch(dependency, Vec::new()).await);
        let (postgres, redis, nats) =
            tokio::join!(postgres, launch(Dependency::Redis), launch(Dependency::Nats));
        let database_url = create_database(&postgres).await;
        let servers = Dependency::ALL.into_iter().zip([postgres, redis, nats]).collect();

        let mut cluster = Cluster {
            replicas: Vec::new(),
            servers,
            proxies: HashMap::new(),
            replica_proxies: HashMap::new(),
            settings: Service::ALL.map(|service| (service, self.settings_of(service))).into(),
            binary: self.binary.clone(),
            database_url,
            own_postgres: self.own_postgres,
            nowhere: Port::claim().expect("a port is free"),
            dir: Scratch::default(),
        };
        self.connect_dependencies(&mut cluster);
        cluster.cli(&["migrate"]).await.ok();
        for service in Service::ALL {
            self.spawn_replicas(&mut cluster, service).await;
        }
        cluster
    }

    fn settings_of(&self, service: Service) -> Settings {
        let mut settings = Settings::from([("COMMONPLACE_DRAIN_SECONDS".into(), "0".into())]);
        if !self.default_limits {
            let unreachable = |rate| (format!("COMMONPLACE_RATE_{rate}"), "100000000".to_owned());
            settings.extend(RATES.map(unreachable));
        }
        let its = self.settings.iter().filter(|(of, ..)| of.is_none_or(|of| of == service));
        settings.extend(its.map(|(_, name, value)| (name.clone(), value.clone())));
        settings
    }

    fn connect_dependencies(&self, cluster: &mut Cluster) {
        cluster.set_default("COMMONPLACE_ENGRAM_KEY", &new_secret());
        for dependency in Dependency::ALL {
            let mut url = cluster.url_of(dependency).to_owned();
            if self.proxied.contains(&dependency) {
                let address = cluster.servers[&dependency].address();
                let proxy = Proxy::to(address);
                url = url.replace(&address.to_string(), &proxy.address().to_string());
                cluster.proxies.insert(dependency, proxy);
            }
            cluster.set_default(dependency.variable(), &url);
        }
    }

    async fn spawn_replicas(&self, cluster: &mut Cluster, service: Service) {
        let mut urls = Vec::new();
        for index in 0..self.replicas.get(&service).copied().unwrap_or(0) {
            let replica = cluster.extra(service);
            replica.spawn();
            let mut address = replica.address();
            if self.proxied_services.contains(&service) {
                let proxy = Proxy::to(address);
                address = proxy.address();
                cluster.replica_proxies.insert((service, index), proxy);
            }
            urls.push(format!("http://{address}"));
            cluster.replicas.push(replica);
        }
        for replica in cluster.replicas(service) {
            replica.listening().await;
            self.await_readiness(replica).await;
        }
        if urls.is_empty() {
            if service == Service::Embed {
                return;
            }
            urls.push(format!("http://{}", cluster.nowhere.address()));
        }
        let variable = format!("COMMONPLACE_{}_URL", service.name().to_uppercase());
        cluster.set_default(&variable, &urls.join(","));
    }

    /// Only a gateway in clear text, with every service behind it, is sure to become ready.
    async fn await_readiness(&self, replica: &Replica) {
        let complete =
            Service::REQUIRED.iter().all(|service| self.replicas.get(service) > Some(&0));
        let redirected = |name: &String| name.contains("_TLS_") || name.ends_with("_URL");
        if replica.service() == Service::Gateway
            && complete
            && !self.settings_of(Service::Gateway).keys().any(redirected)
        {
            let client = Client::new(replica.url());
            let ready = async || client.get("/readyz").await.status == 200;
            eventually("the gateway is ready", ready).await;
        }
    }
}

/// The URL of a new, empty database.
async fn create_database(postgres: &Server) -> String {
    let name = format!("test_{:x}", rand::random::<u64>());
    let mut connection = PgConnection::connect(postgres.url()).await.expect("Postgres answers");
    let create = sqlx::query(AssertSqlSafe(format!("CREATE DATABASE {name}")));
    create.execute(&mut connection).await.expect("a database can be created");
    let (server, _) = postgres.url().rsplit_once('/').expect("the URL names a database");
    format!("{server}/{name}")
}
