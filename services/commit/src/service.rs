//! The gRPC methods of the commit service. Each admits its caller, and hands the request on.

use std::sync::Arc;

use commonplace_catalog::Catalog;
use commonplace_models::TenantModels;
use commonplace_proto::{
    convert::{parse_revision, parse_tenant, revision_field},
    v1::{self, commit_service_server::CommitService, transact_answer},
};
use commonplace_runtime::{
    detached,
    grpc::{self, Reply, reply},
};
use commonplace_store::{Authenticator, Head};
use commonplace_types::{Result, Scope, Token};
use futures_util::{Stream, StreamExt, TryStreamExt, future::join_all, stream::BoxStream};
use prost::Message;
use tonic::{Request, Status, Streaming};

use crate::{
    limits,
    plan::{Outcome, Write},
    read::{self, Listings, ReadResources, Watchers},
    write::{self, Writers},
};

/// A transaction whose compiled documents take less is charged for its request alone.
const DENSE_BYTES: usize = 64 << 10;

pub(crate) struct CommitApi {
    pub(crate) reads: Arc<ReadResources>,
    pub(crate) authenticator: Authenticator,
    pub(crate) catalogs: Arc<TenantModels<Catalog>>,
    pub(crate) writers: Arc<Writers>,
    pub(crate) watchers: Arc<Watchers>,
    pub(crate) listings: Arc<Listings>,
}

type Messages<T> = BoxStream<'static, Result<T, Status>>;

impl CommitApi {
    /// `tenant` picks that field of the request.
    async fn admit<T>(
        &self,
        request: Request<T>,
        tenant: fn(&T) -> &str,
        scope: Scope,
    ) -> Result<(Arc<Head>, T)> {
        let tenant = parse_tenant(tenant(request.get_ref()))?;
        let head = self.authenticator.admit(grpc::token(&request).as_ref(), tenant, scope).await?;
        Ok((head, request.into_inner()))
    }

    /// Answers a request with `read`, in its tenant's turn and within its share of the answers' memory.
    async fn read_log<T, M: Message, F: Future<Output = Result<M>>>(
        &self,
        request: Request<T>,
        tenant: fn(&T) -> &str,
        read: impl FnOnce(Arc<Head>, T) -> F,
    ) -> Reply<M> {
        let answer = async {
            let (head, request) = self.admit(request, tenant, Scope::Read).await?;
            let _turn = self.reads.queries.take(&head.tenant).await?;
            self.reads.responses.respond(&head.tenant, read(Arc::clone(&head), request).await?)
        };
        answer.await.map_err(grpc::status)
    }

    /// Streams `messages` until they end, or the caller's token does.
    fn stream<T: Send + 'static>(
        &self,
        head: Arc<Head>,
        messages: impl Stream<Item = Result<T>> + Send + 'static,
    ) -> Messages<T> {
        self.authenticator.while_admitted(head, messages).map_err(grpc::status).boxed()
    }

    async fn commit_transaction(
        &self,
        token: Option<&Token>,
        request: v1::TransactRequest,
    ) -> Result<v1::TransactResponse> {
        let (tenant, all_conflicts) = (parse_tenant(&request.tenant)?, request.all_conflicts);
        let head = self.authenticator.admit(token, tenant, Scope::Write).await?;
        let (memory, request_bytes) = (&self.writers.memory, request.encoded_len());
        let mut _reservation = memory.for_request(&head.tenant, request_bytes)?;
        let write = Write::transact(head, request)?;
        // Documents that are dense with headings or links take more once they are compiled.
        if let compiled @ DENSE_BYTES.. = write.compiled_bytes() {
            drop(_reservation);
            _reservation = memory.for_request(&write.head.tenant, request_bytes + compiled)?;
        }
        let Outcome { receipt, documents, replayed, .. } =
            self.writers.commit(write, all_conflicts).await?;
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
    ) -> Reply<v1::AuthenticateResponse> {
        reply(async {
            let (head, _) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
            Ok(v1::AuthenticateResponse {
                tenant: head.tenant.to_string(),
                revision: revision_field(head.revision),
                scope: v1::Scope::from(head.principal.scope).into(),
                bundles: head.principal.bundles.clone().unwrap_or_default(),
            })
        })
        .await
    }

    async fn transact(&self, request: Request<v1::TransactRequest>) -> Reply<v1::TransactResponse> {
        let token = grpc::token(&request);
        reply(self.commit_transaction(token.as_ref(), request.into_inner())).await
    }

    async fn batch_transact(
        &self,
        request: Request<v1::BatchTransactRequest>,
    ) -> Reply<v1::BatchTransactResponse> {
        let (token, requests) = (grpc::token(&request), request.into_inner().requests);
        let answer = async |request| {
            let outcome = match self.commit_transaction(token.as_ref(), request).await {
                Ok(committed) => transact_answer::Outcome::Committed(committed),
                Err(error) => transact_answer::Outcome::Failure(grpc::failure(error)),
            };
            v1::TransactAnswer { outcome: Some(outcome) }
        };
        limits::batch(requests.len()).map_err(grpc::status)?;
        let answers = join_all(requests.into_iter().map(answer)).await;
        Ok(v1::BatchTransactResponse { answers }.into())
    }

    async fn delete_bundle(
        &self,
        request: Request<v1::DeleteBundleRequest>,
    ) -> Reply<v1::DeleteBundleResponse> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
            let outcome = self.writers.commit(Write::delete_bundle(head, request)?, false).await?;
            Ok(v1::DeleteBundleResponse { receipt: outcome.receipt })
        })
        .await
    }

    async fn restore(&self, request: Request<v1::RestoreRequest>) -> Reply<v1::RestoreResponse> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
            let outcome = self.writers.commit(Write::restore(head, request)?, false).await?;
            Ok(v1::RestoreResponse { receipt: outcome.receipt })
        })
        .await
    }

    async fn revert(&self, request: Request<v1::RevertRequest>) -> Reply<v1::RevertResponse> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
            let all_conflicts = request.all_conflicts;
            let Outcome { receipt, documents, .. } =
                self.writers.commit(Write::revert(head, request)?, all_conflicts).await?;
            Ok(v1::RevertResponse { receipt, documents })
        })
        .await
    }

    async fn remember(&self, request: Request<v1::RememberRequest>) -> Reply<v1::RememberResponse> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
            let Outcome { receipt, note, .. } =
                self.writers.commit(Write::remember(head, request)?, false).await?;
            Ok(v1::RememberResponse { receipt, note })
        })
        .await
    }

    async fn redact(&self, request: Request<v1::RedactRequest>) -> Reply<v1::RedactResponse> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Admin).await?;
            let Outcome { receipt, erased, documents, in_messages, .. } =
                self.writers.commit(Write::redact(head, request)?, false).await?;
            Ok(v1::RedactResponse { receipt, hashes: erased, kept: documents, in_messages })
        })
        .await
    }

    async fn import(
        &self,
        request: Request<Streaming<v1::ImportRequest>>,
    ) -> Reply<v1::ImportResponse> {
        let (authenticator, writers) = (self.authenticator.clone(), Arc::clone(&self.writers));
        let token = grpc::token(&request);
        reply(async {
            // Detached, so that it cleans up after a caller that goes away.
            let import = write::receive(authenticator, writers, token, request.into_inner());
            let Outcome { receipt, written, deleted, kept, .. } = detached(import).await?;
            Ok(v1::ImportResponse { receipt, written, deleted, kept })
        })
        .await
    }

    async fn list_imported(
        &self,
        request: Request<v1::ListImportedRequest>,
    ) -> Reply<Self::ListImportedStream> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
            let source = limits::import_source(&request.source)?.to_owned();
            Ok(self.stream(Arc::clone(&head), self.listings.imported(head, source)?))
        })
        .await
    }

    async fn sync(&self, request: Request<v1::SyncRequest>) -> Reply<Self::SyncStream> {
        reply(async {
            let (head, _) = self.admit(request, |it| &it.tenant, Scope::Write).await?;
            let messages = self.listings.sync(&head, &self.catalogs.present(&head).await?)?;
            Ok(self.stream(head, messages))
        })
        .await
    }

    async fn list_documents(
        &self,
        request: Request<v1::ListDocumentsRequest>,
    ) -> Reply<Self::ListDocumentsStream> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
            let view = self.catalogs.read(&head, parse_revision("at", &request.at)?).await?;
            let messages = self.listings.documents(Arc::clone(&head), view, request).await?;
            Ok(self.stream(head, messages))
        })
        .await
    }

    async fn read_document(
        &self,
        request: Request<v1::ReadDocumentRequest>,
    ) -> Reply<v1::ReadDocumentResponse> {
        let read =
            async |head: Arc<Head>, request| read::document(&self.reads.pool, &head, request).await;
        self.read_log(request, |it| &it.tenant, read).await
    }

    async fn list_history(
        &self,
        request: Request<v1::ListHistoryRequest>,
    ) -> Reply<v1::ListHistoryResponse> {
        let read =
            async |head: Arc<Head>, request| read::history(&self.reads.pool, &head, request).await;
        self.read_log(request, |it| &it.tenant, read).await
    }

    async fn diff(&self, request: Request<v1::DiffRequest>) -> Reply<v1::DiffResponse> {
        let read =
            async |head: Arc<Head>, request| read::diff(&self.reads.pool, &head, request).await;
        self.read_log(request, |it| &it.tenant, read).await
    }

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Reply<Self::WatchStream> {
        reply(async {
            let (head, request) = self.admit(request, |it| &it.tenant, Scope::Read).await?;
            let messages = self.watchers.watch(Arc::clone(&head), request.after.as_deref()).await?;
            Ok(self.stream(head, messages))
        })
        .await
    }
}
