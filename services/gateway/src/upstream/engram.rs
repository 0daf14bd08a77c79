//! A replica of the engram service, whose reads by id and writes travel in batches.

use std::{sync::Arc, time::Duration};

use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{
        BatchCreateEngramsRequest, BatchGetEngramsRequest, CreateEngramRequest, Engram,
        EngramAnswer, engram_answer::Outcome, engram_service_client::EngramServiceClient,
        engram_service_server,
    },
};
use commonplace_runtime::{BatchWork, Batcher};
use commonplace_types::{Error, Reason, Result, Token};
use commonplace_upstream::{Client, Connection, Effect, request};
use tonic::{Request, Response, Status, transport::Channel};

/// Longer than the service's own limits, so that a live one reports the outcome itself.
const READ_DEADLINE: Duration = Duration::from_secs(8);
const WRITE_DEADLINE: Duration = Duration::from_secs(15);

/// The ways to call one replica.
pub(crate) struct EngramClient {
    reads: Arc<Batcher<Reads>>,
    writes: Arc<Batcher<Writes>>,
}

impl Client for EngramClient {
    const NAME: &'static str = "engram";
    const SERVICE: &'static str = engram_service_server::SERVICE_NAME;
    /// The service's shared key.
    type Settings = Option<Token>;

    fn new(connection: &Arc<Connection>, key: &Option<Token>) -> Self {
        let keyed = || KeyedConnection { connection: Arc::clone(connection), key: key.clone() };
        Self { reads: Batcher::new(Reads(keyed())), writes: Batcher::new(Writes(keyed())) }
    }
}

impl EngramClient {
    pub(crate) async fn get(&self, id: String) -> Result<Engram> {
        self.reads.submit(id).await
    }

    pub(crate) async fn create(&self, engram: CreateEngramRequest) -> Result<Engram> {
        self.writes.submit(engram).await
    }

    /// Makes a read as a call of its own.
    pub(crate) async fn read<M, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        message: M,
        method: impl FnOnce(EngramServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<T> {
        self.reads.work().0.call(Effect::Read, message, method).await
    }
}

struct KeyedConnection {
    connection: Arc<Connection>,
    key: Option<Token>,
}

impl KeyedConnection {
    async fn call<M, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        effect: Effect,
        message: M,
        method: impl FnOnce(EngramServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<T> {
        let client = EngramServiceClient::new(self.connection.channel())
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let deadline = if effect == Effect::Read { READ_DEADLINE } else { WRITE_DEADLINE };
        let call = method(client, request(message, self.key.as_ref(), deadline));
        self.connection.send(effect, call).await.map_err(|error| match error.reason() {
            // The key is ours, so the public must not be told to authenticate.
            Reason::Unauthenticated => Error::unavailable("the service refuses our --engram-key"),
            _ => error,
        })
    }
}

struct Reads(KeyedConnection);

impl BatchWork for Reads {
    type Item = String;
    type Output = Engram;
    const NAME: &'static str = "gateway_engram_reads";
    const OVERLAPS: bool = true;

    async fn run(&self, ids: Vec<String>) -> Result<Vec<Result<Engram>>> {
        let batch = BatchGetEngramsRequest { ids };
        let call = self.0.call(Effect::Read, batch, |mut client, batch| async move {
            client.batch_get_engrams(batch).await
        });
        Ok(call.await?.answers.into_iter().map(open).collect())
    }
}

struct Writes(KeyedConnection);

impl BatchWork for Writes {
    type Item = CreateEngramRequest;
    type Output = Engram;
    const NAME: &'static str = "gateway_engram_writes";
    const MAX_WAITING: usize = 4096;

    fn weight(engram: &CreateEngramRequest) -> usize {
        1 + prost::Message::encoded_len(engram) / 4096
    }

    async fn run(&self, requests: Vec<CreateEngramRequest>) -> Result<Vec<Result<Engram>>> {
        let batch = BatchCreateEngramsRequest { requests };
        let call = self.0.call(Effect::Write, batch, |mut client, batch| async move {
            client.batch_create_engrams(batch).await
        });
        Ok(call.await?.answers.into_iter().map(open).collect())
    }
}

fn open(answer: EngramAnswer) -> Result<Engram> {
    match answer.outcome {
        Some(Outcome::Engram(engram)) => Ok(engram),
        Some(Outcome::Failure(failure)) => Err(failure.into()),
        None => Err(Error::internal("an answer had no outcome")),
    }
}
