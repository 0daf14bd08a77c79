//! The gRPC face of the commit service: admits each call, and hands it on.

use std::sync::Arc;

use commonplace_catalog::Catalog;
use commonplace_models::{Authenticator, Head, TenantModels};
use commonplace_proto::v1::{
    self, Scope, commit_service_server::CommitService, transact_answer::Outcome,
};
use commonplace_runtime::{Error, ResponseBudget, detached, grpc::bearer};
use futures_util::{Stream, StreamExt, TryStreamExt, future::join_all, stream::BoxStream};
use sqlx::PgPool;
use tonic::{Request, Response, Status, Streaming};

use crate::{
    limits,
    read::{self, Watchers},
    write::{self, Write, Writers},
};

pub(crate) struct CommitApi {
    pub(crate) pool: PgPool,
    pub(crate) authenticator: Arc<Authenticator>,
    pub(crate) catalogs: Arc<TenantModels<Catalog>>,
    pub(crate) writers: Arc<Writers>,
    pub(crate) watchers: Arc<Watchers>,
    pub(crate) responses: ResponseBudget,
}

type Answer<T> = Result<Response<T>, Status>;
type Messages<T> = BoxStream<'static, Result<T, Status>>;

impl CommitApi {
    async fn admit<T>(
        &self,
        request: Request<T>,
        tenant: fn(&T) -> &str,
        scope: Scope,
    ) -> Result<(Arc<Head>, T), Error> {
        let head =
            self.authenticator.admit(bearer(&request), tenant(request.get_ref()), scope).await?;
        Ok((head, request.into_inner()))
    }

    /// Streams `messages` until they end, or the caller's token does.
    fn streamed<T: Send + 'static>(
        &self,
        head: Arc<Head>,
        messages: impl Stream<Item = Result<T, Error>> + Send + 'static,
    ) -> Answer<Messages<T>> {
        Ok(Response::new(
            self.authenticator.while_admitted(head, messages).map_err(Status::from).boxed(),
        ))
    }

    async fn commit(
        &self,
        token: &str,
        request: v1::TransactRequest,
    ) -> Result<v1::TransactResponse, Error> {
        let _held = self.writers.reserve(prost::Message::encoded_len(&request))?;
        let head = self.authenticator.admit(token, &request.tenant, Scope::Write).await?;
        let outcome = self.writers.commit(Write::transact(head, request)?).await?;
        let write::Outcome { receipt, documents, replayed, .. } = outcome;
        Ok(v1::TransactResponse { receipt, documents, repeated: replayed })
    }
}

#[tonic::async_trait]
impl CommitService for CommitApi {
    type ListImportedStream = Messages<v1::ListImportedResponse>;
    type SyncStream = Messages<v1::SyncResponse>;
    type ListDocumentsStream = Messages<v1::ListDocumentsResponse>;
    type WatchStream = Messages<v1::WatchResponse>;

    async fn authenticate(
        &self,
        request: Request<v1::AuthenticateRequest>,
    ) -> Answer<v1::AuthenticateResponse> {
        let (head, _) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
        Ok(Response::new(v1::AuthenticateResponse {
            tenant: head.tenant.to_string(),
            revision: head.revision.to_string(),
            scope: head.principal.scope.into(),
            bundles: head.principal.bundles.clone(),
        }))
    }

    async fn transact(
        &self,
        request: Request<v1::TransactRequest>,
    ) -> Answer<v1::TransactResponse> {
        let token = bearer(&request).to_owned();
        Ok(Response::new(self.commit(&token, request.into_inner()).await?))
    }

    async fn batch_transact(
        &self,
        request: Request<v1::BatchTransactRequest>,
    ) -> Answer<v1::BatchTransactResponse> {
        let (token, requests) = (bearer(&request).to_owned(), request.into_inner().requests);
        limits::batch(requests.len())?;
        let answer = async |request| {
            let outcome = match self.commit(&token, request).await {
                Ok(committed) => Outcome::Committed(committed),
                Err(error) => Outcome::Failure(error.report()),
            };
            v1::TransactAnswer { outcome: Some(outcome) }
        };
        let answers = join_all(requests.into_iter().map(answer)).await;
        Ok(Response::new(v1::BatchTransactResponse { answers }))
    }

    async fn delete_bundle(
        &self,
        request: Request<v1::DeleteBundleRequest>,
    ) -> Answer<v1::DeleteBundleResponse> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
        let outcome = self.writers.commit(Write::delete_bundle(head, request)?).await?;
        Ok(Response::new(v1::DeleteBundleResponse { receipt: outcome.receipt }))
    }

    async fn restore(&self, request: Request<v1::RestoreRequest>) -> Answer<v1::RestoreResponse> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
        let outcome = self.writers.commit(Write::restore(head, request)?).await?;
        Ok(Response::new(v1::RestoreResponse { receipt: outcome.receipt }))
    }

    async fn redact(&self, request: Request<v1::RedactRequest>) -> Answer<v1::RedactResponse> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Admin).await?;
        let outcome = self.writers.commit(Write::redact(head, request)?).await?;
        let write::Outcome { receipt, erased: hashes, documents: kept, in_messages, .. } = outcome;
        Ok(Response::new(v1::RedactResponse { receipt, hashes, kept, in_messages }))
    }

    async fn import(
        &self,
        request: Request<Streaming<v1::ImportRequest>>,
    ) -> Answer<v1::ImportResponse> {
        let token = bearer(&request).to_owned();
        let (authenticator, writers) = (Arc::clone(&self.authenticator), Arc::clone(&self.writers));
        // Detached, so that it cleans up after a caller that goes away.
        let outcome =
            detached(write::receive(authenticator, writers, token, request.into_inner())).await?;
        let write::Outcome { receipt, written, deleted, kept, .. } = outcome;
        Ok(Response::new(v1::ImportResponse { receipt, written, deleted, kept }))
    }

    async fn list_imported(
        &self,
        request: Request<v1::ListImportedRequest>,
    ) -> Answer<Self::ListImportedStream> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
        let source = limits::import_source(&request.source)?.to_owned();
        self.streamed(Arc::clone(&head), read::imported(self.pool.clone(), head, source))
    }

    async fn sync(&self, request: Request<v1::SyncRequest>) -> Answer<Self::SyncStream> {
        let (head, _) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
        let messages = read::sync(&self.catalogs.read(&head, "").await?);
        self.streamed(head, messages)
    }

    async fn list_documents(
        &self,
        request: Request<v1::ListDocumentsRequest>,
    ) -> Answer<Self::ListDocumentsStream> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
        let view = self.catalogs.read(&head, &request.at).await?;
        let messages =
            read::documents(self.pool.clone(), Arc::clone(&head), view, request.include_content);
        self.streamed(head, messages)
    }

    async fn read_document(
        &self,
        request: Request<v1::ReadDocumentRequest>,
    ) -> Answer<v1::ReadDocumentResponse> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
        Ok(self.responses.send(read::document(&self.pool, &head, request).await?)?)
    }

    async fn list_history(
        &self,
        request: Request<v1::ListHistoryRequest>,
    ) -> Answer<v1::ListHistoryResponse> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
        Ok(self.responses.send(read::history(&self.pool, &head, request).await?)?)
    }

    async fn diff(&self, request: Request<v1::DiffRequest>) -> Answer<v1::DiffResponse> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
        Ok(self.responses.send(read::diff(&self.pool, &head, request).await?)?)
    }

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Answer<Self::WatchStream> {
        let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
        let messages = self.watchers.watch(Arc::clone(&head), request.after.as_deref()).await?;
        self.streamed(head, messages)
    }
}
