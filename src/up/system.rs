//! The processes of one `up`: the servers that it was not given, and the services.

use std::{path::Path, thread, time::Duration};

use anyhow::Context;
use commonplace_local::{Dependency, Port, Process, Server};
use tokio::{task::spawn_blocking, time::sleep};

use super::{
    credentials::Credentials,
    data::DataDir,
    embedding,
    options::Options,
    service::{Service, Settings},
};
use crate::terminal::note;

/// The services behind the gateway, and the variables that say where they are. The last is optional.
const BACKENDS: [(&str, &str); 4] = [
    ("commit", "COMMONPLACE_COMMIT_URL"),
    ("search", "COMMONPLACE_SEARCH_URL"),
    ("engram", "COMMONPLACE_ENGRAM_URL"),
    ("embed", "COMMONPLACE_EMBED_URL"),
];

pub(super) struct System {
    /// The gateway first, which is the order in which they stop.
    services: Vec<Service>,
    servers: Vec<Server>,
    _ports: Vec<Port>,
    url: String,
    token: String,
    connection: Settings,
}

impl System {
    /// Starts everything, and waits until the gateway is ready.
    pub(super) async fn start(options: Options, data: &DataDir) -> anyhow::Result<Self> {
        let embedding = embedding::settings(&options).await;
        let (given, dir) = (options.clone(), data.path().to_owned());
        let (servers, mut settings) = spawn_blocking(move || start_servers(&given, &dir)).await??;
        let credentials = Credentials::prepare(&settings[0].1, data).await?;
        settings.push(("COMMONPLACE_ENGRAM_KEY", credentials.engram_key));

        let backends = &BACKENDS[..BACKENDS.len() - usize::from(embedding.is_none())];
        let ports = backends.iter().map(|_| Port::claim()).collect::<Result<Vec<_>, _>>()?;
        let mut services = vec![Service::new("gateway", options.listen, data)?];
        for (&(name, variable), port) in backends.iter().zip(&ports) {
            settings.push((variable, format!("http://{}", port.address())));
            services.push(Service::new(name, port.address(), data)?);
        }
        for (offset, service) in (0..).zip(&mut services) {
            service.settings.clone_from(&settings);
            if let Some(mut address) = options.metrics_listen {
                address.set_port(address.port().saturating_add(offset));
                service.settings.push(("COMMONPLACE_METRICS_LISTEN", address.to_string()));
            }
        }
        services[0].make_gateway(&options, data, credentials.socket_token);
        if let Some((embed, its_own)) = services.last_mut().zip(embedding) {
            embed.settings.extend(its_own);
        }
        let mut services = spawn_blocking(move || {
            services.iter_mut().rev().try_for_each(Service::start).map(|()| services)
        })
        .await??;
        await_gateway(&mut services[0], data).await?;

        let scheme = if options.tls.tls_cert.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", services[0].address());
        let token = credentials.admin_token;
        let mut connection =
            vec![("COMMONPLACE_URL", url.clone()), ("COMMONPLACE_TOKEN", token.clone())];
        connection.extend(settings);
        Ok(Self { services, servers, _ports: ports, url, token, connection })
    }

    /// The gateway's URL.
    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// The admin token of the tenant `default`.
    pub(super) fn token(&self) -> &str {
        &self.token
    }

    /// All that a client, or another replica of any service, needs.
    pub(super) fn connection(&self) -> &Settings {
        &self.connection
    }

    /// Starts again whatever has died.
    pub(super) fn revive(&mut self) -> anyhow::Result<()> {
        for server in &mut self.servers {
            if has_died(server.process()) {
                server.start()?;
            }
        }
        for service in self.services.iter_mut().rev() {
            if has_died(service.process()) {
                service.start()?;
            }
        }
        Ok(())
    }

    /// Lets requests in flight finish, then shuts the servers down.
    pub(super) fn stop(mut self) {
        self.services.iter_mut().for_each(Service::stop);
        self.servers.iter_mut().for_each(Server::stop);
    }
}

/// There is no process if the last start failed before it made one.
fn has_died(process: Option<&mut Process>) -> bool {
    let Some(process) = process else { return true };
    let Some(status) = process.exit_status() else { return false };
    note(format_args!("{} ended ({status}), so it is started again", process.name()));
    true
}

/// The servers that were started, and the URLs of all three, Postgres's first.
fn start_servers(options: &Options, dir: &Path) -> anyhow::Result<(Vec<Server>, Settings)> {
    let start = |dependency| {
        // A shell that has loaded an earlier connection.env names our own server, at a dead port.
        let given = options.given_url(dependency);
        if let Some(url) = given.filter(|url| !Server::made_url(dependency, dir, url)) {
            return Ok((None, url.to_owned()));
        }
        let mut server = Server::prepare(dependency, dir)?;
        server.start()?;
        let url = server.url();
        anyhow::Ok((Some(server), url))
    };
    thread::scope(|scope| {
        let starting = Dependency::ALL.map(|dependency| scope.spawn(move || start(dependency)));
        let (mut servers, mut urls, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (dependency, thread) in Dependency::ALL.into_iter().zip(starting) {
            match thread.join().ok().context("starting a server panicked")? {
                Ok((server, url)) => {
                    servers.extend(server);
                    urls.push((dependency.variable(), url));
                }
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        // All are named, so that one round of installing is enough.
        anyhow::ensure!(failures.is_empty(), "{}", failures.join("\n\n"));
        Ok((servers, urls))
    })
}

async fn await_gateway(gateway: &mut Service, data: &DataDir) -> anyhow::Result<()> {
    let client = data.client(None)?;
    let process = gateway.process().context("the gateway was not started")?;
    for _ in 0..6000 {
        if client.is_ready().await {
            return Ok(());
        }
        if process.exit_status().is_some() {
            break;
        }
        sleep(Duration::from_millis(10)).await;
    }
    anyhow::bail!("the gateway did not become ready. {}", process.log_tail())
}
