//! How the commands with database access find the database.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::{PathBufValueParser, StringValueParser};
use commonplace_commit::admin::list_tenants;
use commonplace_postgres::DatabaseOptions;
use commonplace_proto::v1::Tenant;
use sqlx::PgPool;

use crate::{
    client::{chosen_url, default_data_dir, local_setting},
    environment::{Given, WithSource},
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

    pub(crate) async fn connect(self) -> anyhow::Result<PgPool> {
        self.options()?.connect(&[]).await
    }

    /// Connects, and brings the schema up to date if the database can hold it.
    pub(crate) async fn migrate(self) -> anyhow::Result<PgPool> {
        let pool = self.connect().await?;
        let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&pool).await?;
        ensure!(
            encoding == "UTF8",
            "the database is encoded in {encoding}, and Commonplace needs UTF-8. Make one with: \
             CREATE DATABASE name TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'"
        );
        commonplace_postgres::migrate(&pool).await?;
        Ok(pool)
    }
}

pub(crate) async fn all_tenants(pool: &PgPool) -> anyhow::Result<Vec<Tenant>> {
    let (mut tenants, mut next) = (Vec::new(), Some(String::new()));
    while let Some(after) = next {
        let page = list_tenants(pool, &after).await?;
        tenants.extend(page.tenants);
        next = page.next;
    }
    Ok(tenants)
}
