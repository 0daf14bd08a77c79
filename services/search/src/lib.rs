//! The search service of Commonplace: manifest, get, search and context.
//!
//! Each active tenant has a `SearchModel` in memory, which the ledger keeps fresh. Every call is a
//! `Read`, a pure function of a model; `service` and `batch` decide when and where it runs.

mod batch;
mod body;
mod effort;
mod manifests;
mod model;
mod read;
mod service;

#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::Arc;

use commonplace_models::{Authenticator, Events, ModelOptions, TenantModels, knowledge_pool};
use commonplace_proto::MAX_MESSAGE_BYTES;
use commonplace_proto::v1::search_service_server::{SERVICE_NAME, SearchServiceServer};
use commonplace_runtime::{Shutdown, TlsOptions, grpc};
use tonic::service::Routes;

use model::SearchModel;
use service::SearchApi;

/// A request is decoded before its token is checked, so this is no more than real ones need.
const MAX_REQUEST_BYTES: usize = 16 << 20;

/// The settings of the search service.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Serve gRPC on this address
    #[arg(long, env = "COMMONPLACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7702")]
    pub listen: SocketAddr,
    #[command(flatten)]
    pub models: ModelOptions,
    #[command(flatten)]
    pub tls: TlsOptions,
}

/// Serves until `shutdown` closes.
pub async fn serve(options: Options, shutdown: Shutdown) -> anyhow::Result<()> {
    let pool = knowledge_pool(&options.models.database)?;
    let ready = commonplace_postgres::await_schema(&pool);
    if shutdown.draining.run_until_cancelled(ready).await.is_none() {
        return Ok(());
    }
    tokio::spawn(commonplace_postgres::probe_forever(pool.clone()));
    let authenticator = Authenticator::new(&pool);
    let models = TenantModels::new(pool, options.models.memory_budget);
    let events = Events::connect(&options.models).await?;
    tokio::spawn(Arc::clone(&models).follow(events.subscribe().await?));

    let service = SearchServiceServer::new(SearchApi::new(authenticator, models))
        .max_decoding_message_size(MAX_REQUEST_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    grpc::serve(options.listen, &options.tls, Routes::new(service), &[SERVICE_NAME], shutdown).await
}
