//! Where the gateway is, and which token may go there.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, ensure};
use clap::builder::{PathBufValueParser, StringValueParser};
use commonplace_client::{Client, Endpoint};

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

impl ConnectionOptions {
    /// A client for the options, which are completed from the data directory's `connection.env`.
    pub(super) fn connect(&self) -> anyhow::Result<Client> {
        let (gateway, local_token) = self.server()?;
        let token = self.given_token(&gateway)?.or(local_token.as_deref());
        let client = Client::new(gateway, token)?;
        match self.tenant() {
            Some(name) => {
                client.with_tenant(&name.value).map_err(|error| anyhow!("{error}: check --tenant"))
            }
            None => Ok(client),
        }
    }

    /// A token that was given is either used or refused. The local one, which is an admin's, never
    /// takes its place.
    fn given_token(&self, gateway: &Endpoint) -> anyhow::Result<Option<&str>> {
        let Some(token) = &self.token else { return Ok(None) };
        ensure!(
            !token.value.trim().is_empty(),
            "the token is empty: give one, or leave out --token and unset {TOKEN}"
        );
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
        let dir = self.data.clone().map_or_else(default_data_dir, |dir| Ok(dir.value));
        let local = dir.and_then(|dir| read_local(&dir));
        let url = self.url.as_ref().filter(|url| url.is_typed || !url.value.is_empty());
        let Some(url) = chosen_url(url, self.data.as_ref()) else { return local };
        let gateway = parse_url(url)?;
        Ok(local.ok().filter(|(local, _)| *local == gateway).unwrap_or((gateway, None)))
    }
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
