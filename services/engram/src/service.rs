//! The board as a gRPC service, behind its shared key.

use commonplace_proto::v1::{
    BatchCreateEngramsRequest, BatchCreateEngramsResponse, BatchGetEngramsRequest,
    BatchGetEngramsResponse, CreateEngramRequest, CreateEngramResponse, Engram, EngramAnswer,
    GetEngramRequest, GetEngramResponse, ListBacklinksRequest, ListBacklinksResponse,
    ListRecentRequest, ListRecentResponse, SearchEngramsRequest, SearchEngramsResponse,
    engram_answer::Outcome, engram_service_server::EngramService,
};
use commonplace_runtime::{
    Cost,
    grpc::{self, Reply, reply},
    offload,
};
use commonplace_types::{Error, Reason, Result, Token, TokenHash};
use tonic::Request;

use crate::board::Board;

const MAX_BATCH: usize = 256;

pub(crate) struct Service {
    board: Board,
    /// Hashed, so that the time a comparison takes says nothing of the key.
    key: Option<TokenHash>,
}

impl Service {
    pub(crate) fn new(board: Board, key: Option<Token>) -> Self {
        Self { board, key: key.map(|key| key.hash()) }
    }

    fn admit<T>(&self, request: Request<T>) -> Result<T> {
        if self.key.is_some() && self.key != grpc::token(&request).map(|token| token.hash()) {
            return Err(Error::new(Reason::Unauthenticated, "the engram key is missing or wrong"));
        }
        Ok(request.into_inner())
    }
}

#[tonic::async_trait]
impl EngramService for Service {
    async fn create_engram(
        &self,
        request: Request<CreateEngramRequest>,
    ) -> Reply<CreateEngramResponse> {
        reply(async {
            let engram = self.board.create(self.admit(request)?).await?;
            Ok(CreateEngramResponse { engram: Some(engram) })
        })
        .await
    }

    async fn get_engram(&self, request: Request<GetEngramRequest>) -> Reply<GetEngramResponse> {
        reply(async {
            let engram = self.board.get(&self.admit(request)?.id).await?;
            Ok(GetEngramResponse { engram: Some(engram) })
        })
        .await
    }

    async fn list_recent(&self, request: Request<ListRecentRequest>) -> Reply<ListRecentResponse> {
        reply(async {
            let page = self.board.recent(self.admit(request)?.paging).await?;
            Ok(ListRecentResponse { page: Some(page) })
        })
        .await
    }

    async fn search_engrams(
        &self,
        request: Request<SearchEngramsRequest>,
    ) -> Reply<SearchEngramsResponse> {
        reply(async {
            let SearchEngramsRequest { q, paging } = self.admit(request)?;
            let page = self.board.search(&q, paging).await?;
            Ok(SearchEngramsResponse { page: Some(page) })
        })
        .await
    }

    async fn list_backlinks(
        &self,
        request: Request<ListBacklinksRequest>,
    ) -> Reply<ListBacklinksResponse> {
        reply(async {
            let ListBacklinksRequest { id, paging } = self.admit(request)?;
            let page = self.board.backlinks(&id, paging).await?;
            Ok(ListBacklinksResponse { page: Some(page) })
        })
        .await
    }

    async fn batch_create_engrams(
        &self,
        request: Request<BatchCreateEngramsRequest>,
    ) -> Reply<BatchCreateEngramsResponse> {
        reply(async {
            let requests = bounded(self.admit(request)?.requests)?;
            let bytes = requests.iter().map(|request| request.content.len()).sum();
            let queue = || requests.into_iter().map(|request| self.board.create(request)).collect();
            let answers = answers(offload(Cost::text(bytes), queue)).await;
            Ok(BatchCreateEngramsResponse { answers })
        })
        .await
    }

    async fn batch_get_engrams(
        &self,
        request: Request<BatchGetEngramsRequest>,
    ) -> Reply<BatchGetEngramsResponse> {
        reply(async {
            let ids = bounded(self.admit(request)?.ids)?;
            let answers = answers(ids.iter().map(|id| self.board.get(id)).collect()).await;
            Ok(BatchGetEngramsResponse { answers })
        })
        .await
    }
}

fn bounded<T>(items: Vec<T>) -> Result<Vec<T>> {
    if items.len() > MAX_BATCH {
        return Err(Error::too_large(format!("a batch holds at most {MAX_BATCH} items")));
    }
    Ok(items)
}

async fn answers(queued: Vec<impl Future<Output = Result<Engram>>>) -> Vec<EngramAnswer> {
    let answer = |result| match result {
        Ok(engram) => Outcome::Engram(engram),
        Err(error) => Outcome::Failure(grpc::failure(error)),
    };
    let results = futures_util::future::join_all(queued).await;
    results.into_iter().map(|result| EngramAnswer { outcome: Some(answer(result)) }).collect()
}
