//! Where the gateway is, and which token may go there.

use std::{
    env,
    ffi::OsStr,
    fs, io,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use commonplace_proto::is_tenant_name;
use reqwest::{
    Url,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
    redirect::Policy,
};

const URL: &str = "COMMONPLACE_URL";
const TOKEN: &str = "COMMONPLACE_TOKEN";
const DATA: &str = "COMMONPLACE_DATA";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct ConnectionOptions {
    /// The gateway: http://HOST:PORT, https://HOST or unix:PATH [default: the local server]
    #[arg(long, env = URL, hide_env_values = true, global = true)]
    url: Option<String>,
    /// The token to present [default: the local server's, sent only there]
    #[arg(long, env = TOKEN, hide_env_values = true, global = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// The tenant, needed only with an operator's token or on the socket
    #[arg(long, env = "COMMONPLACE_TENANT", global = true)]
    tenant: Option<String>,
    /// The data directory of the local server, as given to `up`
    #[arg(long, env = DATA, value_name = "DIR", global = true)]
    data: Option<PathBuf>,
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
    /// Completes the options from the data directory's `connection.env`.
    pub(crate) fn resolve(self) -> anyhow::Result<Connection> {
        // A typed `--data` chooses a server, so it beats another one exported in the shell.
        let chosen = self.data.as_ref().is_some_and(|dir| !is_exported(DATA, dir));
        let given = |name, value: Option<String>| {
            value.filter(|value| !(value.is_empty() || chosen && is_exported(name, value)))
        };
        let (url, token) = (given(URL, self.url), given(TOKEN, self.token));
        let tenant = self.tenant.filter(|name| !name.is_empty());
        if let Some(name) = &tenant {
            ensure!(is_tenant_name(name), "{name:?} cannot be a tenant's name: check --tenant");
        }

        let local = self.data.map_or_else(default_data_dir, Ok).and_then(|dir| read_local(&dir));
        let (gateway, local_token) = match url {
            None => local?,
            Some(url) => {
                let gateway = Gateway::parse(&url)?;
                let same = local.ok().filter(|(local, _)| *local == gateway);
                same.unwrap_or((gateway, None))
            }
        };
        Ok(Connection { gateway, token: token.or(local_token), tenant })
    }
}

pub(crate) fn is_exported(name: &str, value: impl AsRef<OsStr>) -> bool {
    env::var_os(name).is_some_and(|exported| exported == value.as_ref())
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
