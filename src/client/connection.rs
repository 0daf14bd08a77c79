//! Where the gateway is, and which token may go there.

use std::{
    env, fs, io,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use clap::builder::{PathBufValueParser, StringValueParser};
use commonplace_proto::is_tenant_name;
use reqwest::{
    Url,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
    redirect::Policy,
};

use crate::environment::{Given, WithSource};

const URL: &str = "COMMONPLACE_URL";
const TOKEN: &str = "COMMONPLACE_TOKEN";
const TENANT: &str = "COMMONPLACE_TENANT";
const DATA: &str = "COMMONPLACE_DATA";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionOptions {
    /// The gateway: http://HOST:PORT, https://HOST or unix:PATH [default: the local server]
    #[arg(long, env = URL, hide_env_values = true, global = true)]
    #[arg(value_parser = WithSource(StringValueParser::new()))]
    url: Option<Given<String>>,
    /// The token to present [default: the local server's, sent only there]
    #[arg(long, env = TOKEN, hide_env_values = true, global = true, allow_hyphen_values = true)]
    #[arg(value_parser = WithSource(StringValueParser::new()))]
    token: Option<Given<String>>,
    /// The tenant, needed only with an operator's token or on the socket
    #[arg(long, env = TENANT, global = true)]
    #[arg(value_parser = WithSource(StringValueParser::new()))]
    tenant: Option<Given<String>>,
    /// The data directory of the local server, as given to `up`
    #[arg(long, env = DATA, value_name = "DIR", global = true)]
    #[arg(value_parser = WithSource(PathBufValueParser::new()))]
    data: Option<Given<PathBuf>>,
}

/// A gateway, and who to be there.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) gateway: Gateway,
    pub(crate) token: Option<String>,
    pub(crate) tenant: Option<String>,
}

/// A gateway's address.
#[derive(Clone, PartialEq)]
pub(crate) struct Gateway {
    base: Url,
    socket: Option<PathBuf>,
}

/// Where `up` keeps its data unless told otherwise.
pub(crate) fn default_data_dir() -> anyhow::Result<PathBuf> {
    let platform = dirs::data_local_dir().context("there is no home directory: pass --data DIR")?;
    Ok(platform.join("commonplace"))
}

impl ConnectionOptions {
    /// Completes the options from the data directory's `connection.env`. A token that was given is
    /// either used or refused: the local one, which is an admin's, never takes its place.
    pub(crate) fn resolve(self) -> anyhow::Result<Connection> {
        let tenant = self.tenant().map(|name| name.value.clone());
        if let Some(name) = &tenant {
            ensure!(is_tenant_name(name), "{name:?} cannot be a tenant's name: check --tenant");
        }
        let (gateway, local_token) = self.server()?;
        let Some(token) = self.token else {
            return Ok(Connection { gateway, token: local_token, tenant });
        };
        ensure!(
            !token.value.trim().is_empty(),
            "the token is empty: give one, or leave out --token and unset {TOKEN}"
        );
        // A token and a URL that were exported together belong together.
        if !token.is_typed
            && let Some(exported) = env::var(URL).ok().filter(|url| !url.is_empty())
        {
            ensure!(
                Gateway::parse(&exported).is_ok_and(|meant| meant == gateway),
                "{TOKEN} is for the server in {URL}, so it is not sent to {gateway}: \
                 unset {TOKEN} to go without it, or {URL} to send it there"
            );
        }
        Ok(Connection { gateway, token: Some(token.value), tenant })
    }

    /// The connection for the public routes, which are no tenant's and need no token.
    pub(super) fn resolve_anonymous(self) -> anyhow::Result<Connection> {
        Ok(Connection { gateway: self.server()?.0, token: None, tenant: None })
    }

    /// Refuses a tenant that only the environment names, for a command that cannot be undone.
    pub(super) fn ensure_tenant_is_typed(&self) -> anyhow::Result<()> {
        ensure!(
            self.tenant().is_none_or(|name| name.is_typed),
            "nothing was changed: this cannot be undone, so pass --tenant, or unset {TENANT}"
        );
        Ok(())
    }

    fn tenant(&self) -> Option<&Given<String>> {
        self.tenant.as_ref().filter(|name| !name.value.is_empty())
    }

    /// The chosen gateway, and the data directory's token if it is that gateway's.
    fn server(&self) -> anyhow::Result<(Gateway, Option<String>)> {
        let dir = self.data.clone().map_or_else(default_data_dir, |dir| Ok(dir.value));
        let local = dir.and_then(|dir| read_local(&dir));
        let url = self.url.as_ref().filter(|url| url.is_typed || !url.value.is_empty());
        let Some(url) = chosen_url(url, self.data.as_ref()) else { return local };
        let gateway = Gateway::parse(url)?;
        Ok(local.ok().filter(|(local, _)| *local == gateway).unwrap_or((gateway, None)))
    }
}

/// The URL to use, or `None` for the data directory's. The command line beats the environment, and
/// where both come from the same place, the URL beats the directory.
pub(crate) fn chosen_url<'a>(
    url: Option<&'a Given<String>>,
    data: Option<&Given<PathBuf>>,
) -> Option<&'a str> {
    let data_is_typed = data.is_some_and(|dir| dir.is_typed);
    Some(&url.filter(|url| url.is_typed || !data_is_typed)?.value)
}

/// The address and token that `up` left in `dir`.
fn read_local(dir: &Path) -> anyhow::Result<(Gateway, Option<String>)> {
    Ok((Gateway::parse(&local_setting(dir, URL)?)?, local_setting(dir, TOKEN).ok()))
}

/// One of the settings that `up` left in `dir`.
pub(crate) fn local_setting(dir: &Path, name: &str) -> anyhow::Result<String> {
    let file = dir.join("connection.env");
    let text = match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(
            "there is no {}: start a server with `commonplace up`, \
             or name one by its URL, or with --data",
            file.display()
        ),
        text => text.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    value.map(str::to_owned).with_context(|| format!("{} does not set {name}", file.display()))
}

impl Gateway {
    pub(crate) fn parse(url: &str) -> anyhow::Result<Self> {
        if let Some(path) = url.strip_prefix("unix://").or(url.strip_prefix("unix:")) {
            return Ok(Self { base: Url::parse("http://localhost")?, socket: Some(path.into()) });
        }
        match Url::parse(url) {
            Ok(base) if matches!(base.scheme(), "http" | "https") => {
                Ok(Self { base, socket: None })
            }
            _ => bail!("--url must be http://HOST:PORT, https://HOST or unix:PATH, not {url:?}"),
        }
    }

    fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }
}

impl std::fmt::Display for Gateway {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.socket {
            Some(path) => write!(f, "unix:{}", path.display()),
            None => f.write_str(&self.base.origin().ascii_serialization()),
        }
    }
}

impl Connection {
    /// A client that presents the token, and lets neither a redirect nor, on this machine, a
    /// proxy take it elsewhere.
    pub(crate) fn http(&self) -> anyhow::Result<reqwest::Client> {
        let mut headers = HeaderMap::new();
        if let Some(token) = &self.token {
            let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
                .context("the token holds characters that no token has")?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let mut client = reqwest::Client::builder()
            .user_agent(concat!("commonplace/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if self.gateway.is_loopback() {
            client = client.no_proxy();
        }
        if self.gateway.base.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            client = client.tls_certs_only([]);
        }
        if let Some(path) = &self.gateway.socket {
            client = client.unix_socket(path.as_path());
        }
        Ok(client.build()?)
    }

    /// The gateway's URL followed by these segments, each escaped.
    pub(crate) fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.gateway.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}
