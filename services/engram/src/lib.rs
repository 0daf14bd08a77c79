//! The engram service: a public board of anonymous, immutable notes.

mod board;
mod id;
mod lists;
mod moderate;
mod new_engram;
mod options;
mod read;
mod search;
mod service;
mod upkeep;
mod words;
mod write;

use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::engram_service_server::{EngramServiceServer, SERVICE_NAME},
};
use commonplace_runtime::{Shutdown, grpc};
use commonplace_types::Token;
pub use moderate::Moderation;
pub use options::Options;
use tonic::service::Routes;
pub use words::Words;

use crate::{board::Board, service::Service};

/// Every statement is written for one plan, a walk along an index. These settings hold Postgres to
/// it whatever its statistics say, or if it has none.
const SESSION: &[(&str, &str)] = &[
    ("plan_cache_mode", "force_generic_plan"),
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("enable_sort", "off"),
    ("max_parallel_workers_per_gather", "0"),
    // A query that we have given up on must not run for long.
    ("statement_timeout", "5s"),
];

/// Serves the board over gRPC until `shutdown`.
pub async fn serve(options: Options, shutdown: Shutdown) -> anyhow::Result<()> {
    let key = options.engram_key.as_deref().and_then(Token::new);
    anyhow::ensure!(
        key.is_some() || options.listen.ip().to_canonical().is_loopback(),
        "callers of this service spend no rate budget, so to listen on {} it needs --engram-key",
        options.listen
    );
    // Two pools, so that slow searches cannot take the connections that writes need.
    let (reading, writing) = (options.database.pool(SESSION)?, options.database.pool(SESSION)?);
    tokio::select! {
        () = commonplace_postgres::await_schema(&writing) => {}
        () = shutdown.draining.cancelled() => return Ok(()),
    }
    tokio::spawn(commonplace_postgres::probe_forever(writing.clone()));
    let upkeep = tokio::spawn(upkeep::run(writing.clone()));

    let service = Service::new(Board::new(reading, writing, options.limits), key);
    let server = EngramServiceServer::new(service).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let routes = Routes::new(server);
    let served = grpc::serve(options.listen, &options.tls, routes, &[SERVICE_NAME], shutdown).await;
    upkeep.abort();
    served
}
