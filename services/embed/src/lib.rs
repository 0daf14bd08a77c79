//! The embed service of Commonplace: the vectors of questions and passages.
//!
//! `service` embeds questions for the search service. `scheduler` follows the tenants' logs into a queue
//! in Postgres, from which each replica's `worker`s take documents and store their passages' vectors.

mod model;
mod scheduler;
mod service;
mod worker;

use std::{net::SocketAddr, sync::Arc};

use commonplace_models::{Events, NatsOptions};
use commonplace_postgres::DatabaseOptions;
use commonplace_proto::v1::embed_service_server::{EmbedServiceServer, SERVICE_NAME};
use commonplace_runtime::{Shutdown, TlsOptions, grpc};
use commonplace_store::Authenticator;
pub use model::{EmbedderOptions, OnnxModel};
use tonic::service::Routes;

use crate::{model::Embedder, scheduler::Scheduler, service::Queries};

const MAX_REQUEST_BYTES: usize = 64 << 10;

/// The settings of the embed service.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Serve gRPC on this address
    #[arg(long, env = "COMMONPLACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7704")]
    pub listen: SocketAddr,
    #[command(flatten)]
    pub embedder: EmbedderOptions,
    #[command(flatten)]
    pub nats: NatsOptions,
    #[command(flatten)]
    pub database: DatabaseOptions,
    #[command(flatten)]
    pub tls: TlsOptions,
}

/// Serves until `shutdown` closes, and the workers have stored what they were making.
pub async fn serve(options: Options, shutdown: Shutdown) -> anyhow::Result<()> {
    let events = Events::connect(&options.nats).await?;
    let pool = options.database.pool(commonplace_store::SESSION)?;
    let start = async {
        let embedder = Embedder::load(&options.embedder).await?;
        commonplace_postgres::await_schema(&pool).await;
        anyhow::Ok(Arc::new(embedder))
    };
    let Some(embedder) = shutdown.draining.run_until_cancelled(start).await.transpose()? else {
        return Ok(());
    };
    tokio::spawn(commonplace_postgres::probe_forever(pool.clone()));
    let scheduler = Scheduler::start(pool.clone(), &embedder, events.subscribe().await?);
    let workers = worker::start(&pool, &embedder, &scheduler, &shutdown);

    let queries = Queries::new(Authenticator::new(&pool), embedder, scheduler);
    let service = EmbedServiceServer::new(queries).max_decoding_message_size(MAX_REQUEST_BYTES);
    grpc::serve(options.listen, &options.tls, Routes::new(service), &[SERVICE_NAME], shutdown)
        .await?;
    workers.join_all().await;
    Ok(())
}
