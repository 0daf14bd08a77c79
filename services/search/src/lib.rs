//! The search service of Commonplace: manifest, get, search and context.
//!
//! Each active tenant has a `SearchModel` in memory. Every call is a `Read`, which is a pure
//! function of that model. `reader` and `batch` decide when and where it runs, and `meaning` gets
//! a hybrid read its vectors beforehand.

mod batch;
mod cold;
mod criteria;
mod deltas;
mod effort;
mod manifests;
mod meaning;
mod model;
mod read;
mod reader;
mod service;
mod spare_catalog;
mod stored_text;

#[cfg(test)]
mod tests;

use std::{net::SocketAddr, sync::Arc};

use commonplace_models::{Events, ModelOptions, TenantModels};
use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::search_service_server::{SERVICE_NAME, SearchServiceServer},
};
use commonplace_runtime::{Shutdown, TlsOptions, grpc};
use meaning::{EmbedOptions, EmbedService};
use reader::Reader;
use service::SearchApi;
use tonic::service::Routes;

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
    pub embed: EmbedOptions,
    #[command(flatten)]
    pub tls: TlsOptions,
}

/// Serves until `shutdown` closes.
pub async fn serve(options: Options, shutdown: Shutdown) -> anyhow::Result<()> {
    let events = Events::connect(&options.models.nats).await?;
    let embed = EmbedService::find(&options.embed).await?;
    let pool = options.models.database.pool(commonplace_store::SESSION)?;
    let ready = commonplace_postgres::await_schema(&pool);
    if shutdown.draining.run_until_cancelled(ready).await.is_none() {
        return Ok(());
    }
    tokio::spawn(commonplace_postgres::probe_forever(pool.clone()));
    let models = TenantModels::start(pool.clone(), options.models.memory_budget);
    tokio::spawn(Arc::clone(&models).follow(events.subscribe().await?));
    if shutdown.draining.run_until_cancelled(models.warm_up(&events)).await.is_none() {
        return Ok(());
    }
    tokio::spawn(Arc::clone(&models).help_warm_ups(events));

    let service = SearchServiceServer::new(SearchApi(Reader::new(pool, models, embed)))
        .max_decoding_message_size(MAX_REQUEST_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    grpc::serve(options.listen, &options.tls, Routes::new(service), &[SERVICE_NAME], shutdown).await
}
