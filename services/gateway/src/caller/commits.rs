//! Calls to the commit service.

use std::time::Duration;

use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{
        AuthenticateRequest, AuthenticateResponse, DiffRequest, DiffResponse, ImportRequest,
        ImportResponse, ListHistoryRequest, ListHistoryResponse, ReadDocumentRequest,
        ReadDocumentResponse, RestoreRequest, RestoreResponse, RevertRequest, RevertResponse,
        TransactRequest, TransactResponse,
    },
};
use commonplace_types::{Error, Result, Scope};
use commonplace_upstream::{Affinity, Effect, request};
use futures_util::Stream;
use prost::Message;
use tonic::{Request, Response, Status};

use super::identity::Caller;
use crate::upstream::{COMMIT_DEADLINE, CommitClient};

const IMPORT_DEADLINE: Duration = Duration::from_hours(1);

impl Caller {
    /// What the token may do.
    pub(crate) async fn authenticate(&self) -> Result<AuthenticateResponse> {
        let message = AuthenticateRequest { tenant: self.tenant() };
        self.commit_at(Affinity::Any, Effect::Read, message, async |client, request| {
            client.commit().authenticate(request).await
        })
        .await
    }

    /// Refuses a token without `scope` now, so that no large body is read for a call that will fail.
    pub(crate) async fn require(&self, scope: Scope) -> Result<AuthenticateResponse> {
        let grant = self.authenticate().await?;
        Scope::from(grant.scope()).require(scope).map(|()| grant)
    }

    pub(crate) async fn transact(&self, message: TransactRequest) -> Result<TransactResponse> {
        let message = TransactRequest { client: self.client(), ..message };
        // Leave 64 bytes for the batch message that wraps the transaction.
        if message.encoded_len() > MAX_MESSAGE_BYTES - 64 {
            return Err(Error::too_large("a transaction may hold at most 16 MiB of text"));
        }
        let (pool, message) = (&self.gateway().commit, &message);
        let effect = Effect::of_write(&message.idempotency_key);
        let outcome = pool.call(self.affinity(pool, 1).await?, effect, |replica| async move {
            replica.client.transact(self.token(), effect, message.clone()).await
        });
        self.note_outcome(outcome.await)
    }

    /// Commits a transaction of one change, for a caller who sent no list of them.
    pub(crate) async fn transact_one(&self, message: TransactRequest) -> Result<TransactResponse> {
        self.transact(message).await.map_err(|error| error.rename_field("changes[0].", ""))
    }

    pub(crate) async fn restore(&self, message: RestoreRequest) -> Result<RestoreResponse> {
        let message = RestoreRequest { client: self.client(), ..message };
        let effect = Effect::of_write(&message.idempotency_key);
        self.commit(effect, message, async |client, request| client.commit().restore(request).await)
            .await
    }

    pub(crate) async fn revert(&self, message: RevertRequest) -> Result<RevertResponse> {
        let message = RevertRequest { client: self.client(), ..message };
        let effect = Effect::of_write(&message.idempotency_key);
        self.commit(effect, message, async |client, request| client.commit().revert(request).await)
            .await
    }

    pub(crate) async fn history(&self, message: ListHistoryRequest) -> Result<ListHistoryResponse> {
        self.commit(Effect::Read, message, async |client, request| {
            client.commit().list_history(request).await
        })
        .await
    }

    pub(crate) async fn diff(&self, message: DiffRequest) -> Result<DiffResponse> {
        self.commit(Effect::Read, message, async |client, request| {
            client.commit().diff(request).await
        })
        .await
    }

    pub(crate) async fn document(
        &self,
        message: ReadDocumentRequest,
    ) -> Result<ReadDocumentResponse> {
        self.commit(Effect::Read, message, async |client, request| {
            client.commit().read_document(request).await
        })
        .await
    }

    /// Streams `steps` to one replica. They are not kept, so there is no second try.
    pub(crate) async fn import(
        &self,
        steps: impl Stream<Item = ImportRequest> + Send + 'static,
    ) -> Result<ImportResponse> {
        let pool = &self.gateway().commit;
        let replica = pool.pick(self.affinity(pool, 1).await?)?;
        let request = request(steps, Some(self.token()), IMPORT_DEADLINE);
        self.note_outcome(
            replica.connection.send(Effect::Write, replica.client.commit().import(request)).await,
        )
    }

    /// Makes the call `rpc` on the tenant's own replica, where its writes can be grouped.
    pub(crate) async fn commit<M: Clone, T, F>(
        &self,
        effect: Effect,
        message: M,
        rpc: impl Fn(CommitClient, Request<M>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let affinity = self.affinity(&self.gateway().commit, 1).await?;
        self.commit_at(affinity, effect, message, rpc).await
    }

    /// Makes the call `rpc` on a replica that `affinity` prefers.
    pub(crate) async fn commit_at<M: Clone, T, F>(
        &self,
        affinity: Affinity,
        effect: Effect,
        message: M,
        rpc: impl Fn(CommitClient, Request<M>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let outcome = self.gateway().commit.call(affinity, effect, |replica| {
            let request = request(message.clone(), Some(self.token()), COMMIT_DEADLINE);
            let call = Box::pin(rpc(replica.client.clone(), request));
            async move { replica.connection.send(effect, call).await }
        });
        self.note_outcome(outcome.await)
    }
}
