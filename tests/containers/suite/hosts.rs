//! Containers on a network of their own, which find each other by DNS.

use std::time::Duration;

use testcontainers::{
    ContainerAsync, ContainerRequest, GenericImage, ImageExt,
    bollard::models::PortBinding,
    core::{NetworkAttachment, WaitFor},
    runners::AsyncRunner,
};

use crate::engine::{docker, eventually, image, run};

const DATABASE: &str = "postgres://commonplace:test@postgres/commonplace";
const SETTINGS: [(&str, &str); 11] = [
    ("COMMONPLACE_LISTEN", "0.0.0.0:7777"),
    ("COMMONPLACE_BEHIND_TLS_PROXY", "true"),
    ("COMMONPLACE_DATABASE_URL", DATABASE),
    ("COMMONPLACE_REDIS_URL", "redis://default:test@redis"),
    ("COMMONPLACE_NATS_URL", "nats://commonplace:test@nats:4222"),
    ("COMMONPLACE_COMMIT_URL", "http://commit:7777"),
    ("COMMONPLACE_SEARCH_URL", "http://search:7777"),
    ("COMMONPLACE_ENGRAM_URL", "http://engram:7777"),
    ("COMMONPLACE_ENGRAM_KEY", "a-key-that-lasts-for-one-test-only"),
    ("COMMONPLACE_REPLICAS_PER_TENANT", "3"),
    ("COMMONPLACE_LOG", "debug"),
];

pub type Host = ContainerAsync<GenericImage>;

/// A network with Postgres, Redis and NATS, and a migrated database.
pub struct Network {
    name: String,
    _servers: [Host; 3],
}

impl Network {
    pub async fn start() -> Self {
        let name = format!("commonplace-test-{}", std::process::id());
        let postgres = host(&name, "POSTGRES_IMAGE", "postgres")
            .with_env_var("POSTGRES_USER", "commonplace")
            .with_env_var("POSTGRES_PASSWORD", "test");
        let redis =
            host(&name, "REDIS_IMAGE", "redis").with_cmd(["redis-server", "--requirepass", "test"]);
        let nats =
            host(&name, "NATS_IMAGE", "nats").with_cmd(["--user", "commonplace", "--pass", "test"]);
        let _servers = [postgres.start().await, redis.start().await, nats.start().await];
        let network = Self { name, _servers: _servers.map(Result::unwrap) };

        let migrated = async || network.command(&["migrate"]).output().unwrap().status.success();
        eventually("the database is migrated", migrated).await;
        network
    }

    /// A command of the program, in a container that ends with it.
    pub fn command(&self, arguments: &[&str]) -> std::process::Command {
        let database = format!("--env=COMMONPLACE_DATABASE_URL={DATABASE}");
        let image = image("COMMONPLACE_IMAGE");
        let mut command = docker(&["run", "--rm", "--network", &self.name, &database, &image]);
        command.args(arguments);
        command
    }

    /// One more host behind the name `service`.
    pub async fn add(&self, service: &str) -> Host {
        let replica = host(&self.name, "COMMONPLACE_IMAGE", service)
            .with_cmd(["serve", service])
            .with_readonly_rootfs(true)
            .with_cap_drop("ALL")
            .with_ready_conditions(vec![WaitFor::message_on_stderr("\"serving\"")]);
        let set = |replica: ContainerRequest<_>, (name, value)| replica.with_env_var(name, value);
        SETTINGS.into_iter().fold(replica, set).start().await.unwrap()
    }

    /// Pulls the host's cable: its peers get no answer and no reset.
    pub fn cut_off(&self, host: &Host) {
        run(&mut docker(&["network", "disconnect", &self.name, host.id()]));
    }

    pub fn reconnect(&self, host: &Host, service: &str) {
        run(&mut docker(&["network", "connect", "--alias", service, &self.name, host.id()]));
    }
}

/// Only the gateway's port is published, and only on loopback.
fn host(network: &str, image_variable: &str, alias: &str) -> ContainerRequest<GenericImage> {
    let image = image(image_variable);
    let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.unwrap_or((&image, "latest"));
    let is_gateway = alias == "gateway";
    GenericImage::new(name, tag)
        .with_network(NetworkAttachment::new(network).with_alias(alias))
        .with_startup_timeout(Duration::from_secs(180))
        .with_host_config_modifier(move |config| {
            let loopback = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: None };
            config.publish_all_ports = Some(false);
            config.port_bindings =
                is_gateway.then(|| [("7777/tcp".into(), Some(vec![loopback]))].into());
        })
}
