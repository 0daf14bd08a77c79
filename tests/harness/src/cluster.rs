//! A running cluster, and the ways into it.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use commonplace_local::{Dependency, Port};
use sqlx::{PgPool, postgres::PgPoolOptions};
use tokio::sync::OnceCell;

use crate::{Builder, Cli, Client, Proxy, Replica, Scratch, Server, Service, replica::Settings};

/// Services and the servers that they use. Dropping it ends them all.
pub struct Cluster {
    pub(crate) replicas: Vec<Replica>,
    pub(crate) servers: HashMap<Dependency, Arc<Server>>,
    pub(crate) proxies: HashMap<Dependency, Proxy>,
    pub(crate) replica_proxies: HashMap<(Service, usize), Proxy>,
    pub(crate) settings: BTreeMap<Service, Settings>,
    pub(crate) binary: PathBuf,
    pub(crate) database_url: String,
    pub(crate) own_postgres: bool,
    /// Where the gateway looks for a service that has no replica.
    pub(crate) nowhere: Port,
    pub(crate) dir: Scratch,
}

impl Cluster {
    /// The default cluster, for tests that keep to tenants of their own and break nothing.
    pub async fn shared() -> &'static Self {
        static SHARED: OnceCell<Cluster> = OnceCell::const_new();
        SHARED.get_or_init(|| Self::builder().start()).await
    }

    /// Describes a private cluster of the [`crate::binary`] under test.
    pub fn builder() -> Builder {
        Builder::new(crate::binary())
    }

    /// Describes a private cluster of another build.
    pub fn builder_of(binary: impl Into<PathBuf>) -> Builder {
        Builder::new(binary.into())
    }

    /// A caller of the first gateway with no token.
    pub fn anonymous(&self) -> Client {
        let gateway = self.replicas(Service::Gateway).next();
        let address = gateway.map_or(self.nowhere.address(), Replica::address);
        let mut client = Client::new(format!("http://{address}"));
        client.binary = Some(self.binary.clone());
        client
    }

    /// The admin of a new tenant.
    pub async fn tenant(&self) -> Client {
        self.caller(&format!("t{:x}", rand::random::<u64>()), &["--scope", "admin"]).await
    }

    /// A caller with a new token of `tenant`, made with these options of `token create`.
    pub async fn caller(&self, tenant: &str, options: &[&str]) -> Client {
        let mut client = self.with_new_token(&[&["--tenant", tenant], options].concat()).await;
        client.tenant = tenant.into();
        client
    }

    /// A caller with a new operator token.
    pub async fn operator(&self) -> Client {
        self.with_new_token(&["--operator"]).await
    }

    async fn with_new_token(&self, options: &[&str]) -> Client {
        let token = self.cli(&[&["token", "create"], options].concat()).await.ok();
        self.anonymous().with_token(token.trim())
    }

    /// A command of the program, with direct access to the database.
    pub fn cli(&self, arguments: &[&str]) -> Cli {
        Cli::of(&self.binary, arguments).env(Dependency::Postgres.variable(), &self.database_url)
    }

    /// A small pool on the cluster's database, past any proxy.
    pub fn sql(&self) -> PgPool {
        let pool = PgPoolOptions::new().max_connections(4).acquire_timeout(crate::wait::PATIENCE);
        pool.connect_lazy(&self.database_url).expect("the URL is valid")
    }

    /// Waits until some statement on the cluster's database is waiting for a lock.
    pub async fn await_lock_wait(&self) {
        const WAITS: &str = "SELECT EXISTS (SELECT FROM pg_stat_activity
                             WHERE datname = current_database() AND wait_event_type = 'Lock')";
        let sql = self.sql();
        let waits = async || sqlx::query_scalar(WAITS).fetch_one(&sql).await.expect("it answers");
        crate::eventually("a statement waits for a lock", waits).await;
    }

    /// The replicas of `service`.
    pub fn replicas(&self, service: Service) -> impl Iterator<Item = &Replica> {
        self.replicas.iter().filter(move |replica| replica.service() == service)
    }

    /// One replica of `service`, counted from zero.
    #[track_caller]
    pub fn replica(&self, service: Service, index: usize) -> &Replica {
        self.replicas(service).nth(index).expect("the cluster has that replica")
    }

    /// A further replica, set up as the others are but not yet started. No gateway knows of it.
    pub fn extra(&self, service: Service) -> Replica {
        Replica::new(service, &self.binary, self.dir.path(), self.settings[&service].clone())
    }

    /// A server to stop, freeze or kill.
    #[track_caller]
    pub fn server(&self, dependency: Dependency) -> &Server {
        let shared = dependency == Dependency::Postgres && !self.own_postgres;
        assert!(!shared, "other tests use this Postgres: build the cluster with `own_postgres`");
        &self.servers[&dependency]
    }

    /// The URL of `dependency`, past any proxy.
    pub fn url_of(&self, dependency: Dependency) -> &str {
        match dependency {
            Dependency::Postgres => &self.database_url,
            _ => self.servers[&dependency].url(),
        }
    }

    /// A program that came with Postgres, such as `pg_dump` or `pgbench`.
    pub fn postgres_tool(&self, name: &str, arguments: &[&str]) -> Cli {
        let mut command = self.servers[&Dependency::Postgres].tool(name);
        command.args(arguments);
        command.into()
    }

    /// The proxy asked for with [`Builder::proxied`].
    pub fn proxy(&self, dependency: Dependency) -> &Proxy {
        &self.proxies[&dependency]
    }

    /// A proxy asked for with [`Builder::proxied_service`].
    pub fn replica_proxy(&self, service: Service, index: usize) -> &Proxy {
        &self.replica_proxies[&(service, index)]
    }

    /// The secret that gRPC calls to the engram service need.
    pub fn engram_key(&self) -> &str {
        &self.settings[&Service::Engram]["COMMONPLACE_ENGRAM_KEY"]
    }

    /// A folder that lasts as long as the cluster.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Sets a variable for every service that was not given a value of its own.
    pub(crate) fn set_default(&mut self, name: &str, value: &str) {
        for settings in self.settings.values_mut() {
            settings.entry(name.into()).or_insert_with(|| value.into());
        }
    }
}
