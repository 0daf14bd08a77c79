//! How the commands with database access find the database.

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PathBufValueParser, StringValueParser};
use commonplace_commit::admin::{Admin, Tenant};
use commonplace_postgres::DatabaseOptions;

use crate::{
    environment::{Given, WithSource},
    settings::{chosen_url, default_data_dir, local_setting},
};

const URL: &str = "COMMONPLACE_DATABASE_URL";
const DATA: &str = "COMMONPLACE_DATA";

#[derive(clap::Args)]
#[command(next_help_heading = "Database")]
pub(crate) struct Database {
    /// Postgres, as postgres://user:password@host/database [default: the local server's]
    #[arg(long, env = URL, value_name = "URL", hide_env_values = true)]
    #[arg(value_parser = WithSource(StringValueParser::new()))]
    database_url: Option<Given<String>>,
    /// The data directory of the local server, as given to `up`
    #[arg(long, env = DATA, value_name = "DIR")]
    #[arg(value_parser = WithSource(PathBufValueParser::new()))]
    data: Option<Given<PathBuf>>,
}

impl Database {
    pub(crate) fn at(url: &str) -> Self {
        Self { database_url: Some(Given { value: url.into(), is_typed: true }), data: None }
    }

    pub(crate) fn options(self) -> anyhow::Result<DatabaseOptions> {
        let database_url = match chosen_url(self.database_url.as_ref(), self.data.as_ref()) {
            Some(url) => url.into(),
            None => {
                let dir = self.data.map_or_else(default_data_dir, |dir| Ok(dir.value))?;
                local_setting(&dir, URL).context("no --database-url was given")?
            }
        };
        Ok(DatabaseOptions { database_url, database_connections: 2 })
    }

    pub(crate) async fn connect(self) -> anyhow::Result<Admin> {
        Admin::connect(&self.options()?).await
    }
}

pub(crate) async fn all_tenants(admin: &Admin) -> anyhow::Result<Vec<Tenant>> {
    let (mut tenants, mut after) = (Vec::new(), None);
    loop {
        let page = admin.list_tenants(after.as_deref()).await?;
        tenants.extend(page.items);
        after = page.next;
        if after.is_none() {
            return Ok(tenants);
        }
    }
}
