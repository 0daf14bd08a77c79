//! The commit service of Commonplace: transactions, source, history and tokens.
//!
//! It is the only writer of knowledge. `write` turns requests into entries of a tenant's log,
//! `read` answers from that log, and [`admin`] has what operators do to tenants and tokens.

pub mod admin;
mod chain;
mod garbage;
mod limits;
mod read;
mod service;
mod texts;
mod wire;
mod write;

use std::{net::SocketAddr, sync::Arc};

use commonplace_catalog::Catalog;
use commonplace_models::{Authenticator, Events, ModelOptions, TenantModels, knowledge_pool};
use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{admin_service_server as admin_server, commit_service_server as commit_server},
};
use commonplace_runtime::{ResponseBudget, Shutdown, TlsOptions, grpc};
use tonic::service::Routes;

use crate::{admin::AdminApi, read::Watchers, service::CommitApi, write::Writers};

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
    let pool = knowledge_pool(&options.models.database)?;
    let events = Events::connect(&options.models).await?;
    let ready = commonplace_postgres::await_schema(&pool);
    if shutdown.draining.run_until_cancelled(ready).await.is_none() {
        return Ok(());
    }

    let budget = options.models.memory_budget;
    let authenticator = Arc::new(Authenticator::new(&pool));
    let catalogs = TenantModels::<Catalog>::new(pool.clone(), budget);
    let watchers = Watchers::new(pool.clone(), Arc::clone(&authenticator), shutdown.clone());
    tokio::spawn(Arc::clone(&watchers).follow(events.subscribe().await?));
    tokio::spawn(commonplace_postgres::probe_forever(pool.clone()));
    tokio::spawn(garbage::sweep_forever(pool.clone()));

    let admin = AdminApi {
        pool: pool.clone(),
        authenticator: Arc::clone(&authenticator),
        events: events.clone(),
    };
    let writers = Writers::new(pool.clone(), Arc::clone(&catalogs), events, budget);
    let service = CommitApi {
        pool,
        authenticator,
        catalogs,
        writers,
        watchers,
        responses: ResponseBudget::default(),
    };
    let service = commit_server::CommitServiceServer::new(service)
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let routes = Routes::new(service).add_service(admin_server::AdminServiceServer::new(admin));
    let names = [commit_server::SERVICE_NAME, admin_server::SERVICE_NAME];
    grpc::serve(options.listen, &options.tls, routes, &names, shutdown).await
}
