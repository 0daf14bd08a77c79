//! A replica of the commit service, to which one caller's transactions travel in batches.

use std::{sync::Arc, time::Duration};

use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{
        BatchTransactRequest, TransactAnswer, TransactRequest, TransactResponse,
        admin_service_client::AdminServiceClient, commit_service_client::CommitServiceClient,
        commit_service_server, transact_answer::Outcome,
    },
};
use commonplace_runtime::{BatchWork, Batcher, PerKey};
use commonplace_types::{Error, Result, Token};
use commonplace_upstream::{Client, Connection, Effect, request};
use prost::Message;
use tonic::transport::Channel;

/// Long enough to load the largest tenant on a cold replica, and then to restore all of it.
pub(crate) const COMMIT_DEADLINE: Duration = Duration::from_mins(5);

/// The two gRPC services that a commit replica serves.
#[derive(Clone)]
pub(crate) struct CommitClient {
    connection: Arc<Connection>,
    /// A batch is for one tenant, whose writes queue together anyway, so it holds up no other.
    transactions: Arc<PerKey<Batcher<Transactions>>>,
}

impl Client for CommitClient {
    const NAME: &'static str = "commit";
    const SERVICE: &'static str = commit_service_server::SERVICE_NAME;
    type Settings = ();

    fn new(connection: &Arc<Connection>, (): &()) -> Self {
        Self { connection: Arc::clone(connection), transactions: Arc::default() }
    }
}

impl CommitClient {
    pub(crate) fn commit(&self) -> CommitServiceClient<Channel> {
        CommitServiceClient::new(self.connection.channel())
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    pub(crate) fn admin(&self) -> AdminServiceClient<Channel> {
        AdminServiceClient::new(self.connection.channel())
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Commits `message` along with the others of the same token, tenant and `effect`.
    pub(crate) async fn transact(
        &self,
        token: &Token,
        effect: Effect,
        message: TransactRequest,
    ) -> Result<TransactResponse> {
        let key = format!("{effect:?} {} {}", message.tenant, token.secret());
        let work = || Transactions { client: self.clone(), token: token.clone(), effect };
        let batcher = self.transactions.get_or_make(&key, || Batcher::new(work()));
        batcher.submit(message).await
    }
}

struct Transactions {
    client: CommitClient,
    token: Token,
    effect: Effect,
}

impl BatchWork for Transactions {
    type Item = TransactRequest;
    type Output = TransactResponse;
    const NAME: &'static str = "gateway_transactions";
    /// In units of 4 KiB, this is as much text as the service commits at once.
    const MAX_WEIGHT: usize = 128;
    const MAX_WAITING: usize = 2048;

    fn weight(message: &TransactRequest) -> usize {
        message.encoded_len().div_ceil(4096).max(1)
    }

    async fn run(&self, requests: Vec<TransactRequest>) -> Result<Vec<Result<TransactResponse>>> {
        let batch = request(BatchTransactRequest { requests }, Some(&self.token), COMMIT_DEADLINE);
        let mut commit = self.client.commit();
        let answers =
            self.client.connection.send(self.effect, commit.batch_transact(batch)).await?;
        let open = |answer: TransactAnswer| match answer.outcome {
            Some(Outcome::Committed(committed)) => Ok(committed),
            Some(Outcome::Failure(failure)) => Err(failure.into()),
            None => Err(Error::internal("an answer had no outcome")),
        };
        Ok(answers.answers.into_iter().map(open).collect())
    }
}
