//! The commit service of Commonplace: transactions, source, history and tokens.
//!
//! It is the only writer of knowledge. `plan` decides what a write changes, `write` commits that,
//! `read` answers from a tenant's log, and [`admin`] has what operators do to tenants and tokens.

pub mod admin;
mod cleanup;
mod limits;
mod plan;
mod read;
mod service;
mod wire;
mod write;

use std::{net::SocketAddr, sync::Arc};

use commonplace_catalog::Catalog;
use commonplace_models::{Events, ModelOptions, TenantModels};
use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{admin_service_server as admin_server, commit_service_server as commit_server},
};
use commonplace_runtime::{
    Shutdown, TlsOptions, Turns,
    grpc::{self, ResponseBudget},
};
use commonplace_store::Authenticator;
use tonic::service::Routes;

use crate::{
    admin::Admin,
    read::{Listings, ReadResources, Watchers},
    service::CommitApi,
    write::Writers,
};

const MAX_WAITING_QUERIES: usize = 2048;

/// The settings of the commit service.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Serve gRPC on this address
    #[arg(long, env = "COMMONPLACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7701")]
    pub listen: SocketAddr,
    #[command(flatten)]
    pub models: ModelOptions,
    #[command(flatten)]
    pub tls: TlsOptions,
}

/// Runs the service until `shutdown`.
pub async fn serve(options: Options, shutdown: Shutdown) -> anyhow::Result<()> {
    let events = Events::connect(&options.models.nats).await?;
    let pool = options.models.database.pool(commonplace_store::SESSION)?;
    let ready = commonplace_postgres::await_schema(&pool);
    if shutdown.draining.run_until_cancelled(ready).await.is_none() {
        return Ok(());
    }

    let budget = options.models.memory_budget;
    let authenticator = Authenticator::new(&pool);
    let catalogs = TenantModels::<Catalog>::start(pool.clone(), budget);
    // Two connections are left to the writers.
    let running = (options.models.database.database_connections as usize).saturating_sub(2).max(1);
    let queries = Arc::new(Turns::new("reads of the log", running, MAX_WAITING_QUERIES));
    let responses = ResponseBudget::default();
    let reads =
        Arc::new(ReadResources { pool: pool.clone(), queries: Arc::clone(&queries), responses });
    let watchers = Watchers::new(Arc::clone(&reads), authenticator.clone(), shutdown.clone());
    tokio::spawn(Arc::clone(&watchers).follow(events.subscribe().await?));
    tokio::spawn(commonplace_postgres::probe_forever(pool.clone()));
    tokio::spawn(cleanup::run_forever(pool.clone()));

    let admin =
        admin_server::AdminServiceServer::new(Admin::new(pool.clone(), authenticator.clone()));
    let writers = Writers::new(pool, Arc::clone(&catalogs), events, queries, budget);
    let listings = Listings::new(Arc::clone(&reads));
    let commit = CommitApi { reads, authenticator, catalogs, writers, watchers, listings };
    let commit = commit_server::CommitServiceServer::new(commit)
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let routes = Routes::new(commit).add_service(admin);
    let names = [commit_server::SERVICE_NAME, admin_server::SERVICE_NAME];
    grpc::serve(options.listen, &options.tls, routes, &names, shutdown).await
}
