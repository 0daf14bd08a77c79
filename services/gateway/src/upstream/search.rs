//! A replica of the search service, whose quick reads travel in batches.

use std::{sync::Arc, time::Duration};

use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{
        BatchAnswer, BatchRead, BatchRequest, Deferred, batch_answer::Outcome,
        search_service_client::SearchServiceClient, search_service_server,
    },
};
use commonplace_runtime::{BatchWork, Batcher, Capacity, PerKey};
use commonplace_types::{Error, Result, Token};
use commonplace_upstream::{Client, Connection, Effect, request};
use prost::Message;
use tonic::{Response, Status, transport::Channel};

const BATCH_DEADLINE: Duration = Duration::from_secs(15);
/// A longer request is not a quick one.
const MAX_BATCHED_BYTES: usize = 4 << 10;
const MAX_UNBATCHED_READS_PER_TOKEN: usize = 512;

/// The ways to read from one replica.
pub(crate) struct SearchClient {
    reads: Arc<Batcher<Reads>>,
    /// By token, so that one caller's flood of slow reads cannot crowd out another's.
    alone: PerKey<Capacity>,
}

impl Client for SearchClient {
    const NAME: &'static str = "search";
    const SERVICE: &'static str = search_service_server::SERVICE_NAME;
    type Settings = ();

    fn new(connection: &Arc<Connection>, (): &()) -> Self {
        Self {
            reads: Batcher::new(Reads { connection: Arc::clone(connection) }),
            alone: PerKey::default(),
        }
    }
}

impl SearchClient {
    /// Makes a read as a call of its own, unless `token` has too many of those in flight.
    pub(crate) async fn alone<T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        token: &Token,
        call: impl FnOnce(SearchServiceClient<Channel>) -> F,
    ) -> Result<T> {
        let capacity = self.alone.get_or_make(token.secret(), || {
            Capacity::new("slow reads", MAX_UNBATCHED_READS_PER_TOKEN).into()
        });
        let _reservation = capacity.reserve(1)?;
        let reads = self.reads.work();
        reads.connection.send(Effect::Read, call(reads.client())).await
    }

    /// Answers `read` as part of a batch, unless that defers it.
    pub(crate) async fn batched(&self, read: BatchRead) -> Result<Outcome> {
        if read.encoded_len() > MAX_BATCHED_BYTES {
            return Ok(Outcome::Deferred(Deferred::default()));
        }
        self.reads.submit(read).await
    }
}

struct Reads {
    connection: Arc<Connection>,
}

impl Reads {
    fn client(&self) -> SearchServiceClient<Channel> {
        SearchServiceClient::new(self.connection.channel())
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

impl BatchWork for Reads {
    type Item = BatchRead;
    type Output = Outcome;
    const NAME: &'static str = "gateway_reads";
    const OVERLAPS: bool = true;

    async fn run(&self, reads: Vec<BatchRead>) -> Result<Vec<Result<Outcome>>> {
        let batch = request(BatchRequest { reads }, None, BATCH_DEADLINE);
        let answers = self.connection.send(Effect::Read, self.client().batch(batch)).await?.answers;
        let open = |answer: BatchAnswer| match answer.outcome {
            Some(Outcome::Failure(failure)) => Err(Error::from(failure)),
            outcome => Ok(outcome.unwrap_or(Outcome::Deferred(Deferred::default()))),
        };
        Ok(answers.into_iter().map(open).collect())
    }
}
