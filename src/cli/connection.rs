//! Where the gateway is, and which token may go there.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, ensure};
use clap::builder::{PathBufValueParser, StringValueParser};
use commonplace_client::{Client, Endpoint};
use commonplace_types::TenantName;

use crate::{
    environment::{Given, WithSource},
    settings::{chosen_url, default_data_dir, local_setting},
};

const URL: &str = "COMMONPLACE_URL";
const TOKEN: &str = "COMMONPLACE_TOKEN";
const TENANT: &str = "COMMONPLACE_TENANT";
const DATA: &str = "COMMONPLACE_DATA";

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

/// A gateway, and the token that may go there.
#[derive(PartialEq)]
pub(super) struct Target {
    gateway: Endpoint,
    token: Option<String>,
}

impl ConnectionOptions {
    /// A client for the options, which are completed from the data directory's `connection.env`.
    pub(super) fn connect(&self) -> anyhow::Result<Client> {
        self.connect_to(&self.target()?)
    }

    /// What the options and `connection.env` name just now.
    pub(super) fn target(&self) -> anyhow::Result<Target> {
        let (gateway, local_token) = self.server()?;
        let token = self.given_token(&gateway)?.map(str::to_owned).or(local_token);
        Ok(Target { gateway, token })
    }

    pub(super) fn connect_to(&self, target: &Target) -> anyhow::Result<Client> {
        let client = Client::new(target.gateway.clone(), target.token.as_deref())?;
        match self.tenant() {
            Some(name) => {
                client.with_tenant(&name.value).map_err(|error| anyhow!("{error}: check --tenant"))
            }
            None => Ok(client),
        }
    }

    /// The data directory whose server is the target, or `None` if a URL names the target.
    pub(super) fn local_dir(&self) -> anyhow::Result<Option<PathBuf>> {
        self.chosen_url().is_none().then(|| self.data_dir()).transpose()
    }

    /// Whether no token or tenant was given, so that requests act as the local server's admin.
    pub(super) fn uses_local_token(&self) -> bool {
        self.token.is_none() && self.tenant().is_none()
    }

    /// Refuses what would be wrong wherever the server turns out to be.
    pub(super) fn check_without_server(&self) -> anyhow::Result<()> {
        self.token.as_ref().map(ensure_not_empty).transpose()?;
        if let Some(Given { value: name, .. }) = self.tenant() {
            let is_valid = name.parse::<TenantName>().is_ok();
            ensure!(is_valid, "{name:?} cannot be a tenant's name: check --tenant");
        }
        Ok(())
    }

    /// A token that was given is either used or refused. The local one, which is an admin's, never
    /// takes its place.
    fn given_token(&self, gateway: &Endpoint) -> anyhow::Result<Option<&str>> {
        let Some(token) = &self.token else { return Ok(None) };
        ensure_not_empty(token)?;
        // A token and a URL that were exported together belong together.
        if !token.is_typed
            && let Some(exported) = env::var(URL).ok().filter(|url| !url.is_empty())
        {
            ensure!(
                parse_url(&exported).is_ok_and(|meant| meant == *gateway),
                "{TOKEN} is for the server in {URL}, so it is not sent to {gateway}: \
                 unset {TOKEN} to go without it, or {URL} to send it there"
            );
        }
        Ok(Some(&token.value))
    }

    /// A client for the public routes, which are no tenant's and need no token.
    pub(super) fn connect_anonymously(&self) -> anyhow::Result<Client> {
        Ok(Client::new(self.server()?.0, None)?)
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
    fn server(&self) -> anyhow::Result<(Endpoint, Option<String>)> {
        let local = self.data_dir().and_then(|dir| read_local(&dir));
        let Some(url) = self.chosen_url() else { return local };
        let gateway = parse_url(url)?;
        Ok(local.ok().filter(|(local, _)| *local == gateway).unwrap_or((gateway, None)))
    }

    fn chosen_url(&self) -> Option<&str> {
        let url = self.url.as_ref().filter(|url| url.is_typed || !url.value.is_empty());
        chosen_url(url, self.data.as_ref())
    }

    fn data_dir(&self) -> anyhow::Result<PathBuf> {
        self.data.clone().map_or_else(default_data_dir, |dir| Ok(dir.value))
    }
}

fn ensure_not_empty(token: &Given<String>) -> anyhow::Result<()> {
    ensure!(
        !token.value.trim().is_empty(),
        "the token is empty: give one, or leave out --token and unset {TOKEN}"
    );
    Ok(())
}

/// The address and token that `up` left in `dir`.
fn read_local(dir: &Path) -> anyhow::Result<(Endpoint, Option<String>)> {
    Ok((parse_url(&local_setting(dir, URL)?)?, local_setting(dir, TOKEN).ok()))
}

fn parse_url(url: &str) -> anyhow::Result<Endpoint> {
    url.parse().map_err(|_| {
        anyhow!("--url must be http://HOST:PORT, https://HOST or unix:PATH, not {url:?}")
    })
}
