//! The board as a gRPC service, behind its shared key.

use commonplace_proto::v1::{
    BatchCreateEngramsRequest, BatchCreateEngramsResponse, BatchGetEngramsRequest,
    BatchGetEngramsResponse, CreateEngramRequest, CreateEngramResponse, Engram, EngramAnswer,
    GetEngramRequest, GetEngramResponse, ListBacklinksRequest, ListBacklinksResponse,
    ListRecentRequest, ListRecentResponse, SearchEngramsRequest, SearchEngramsResponse,
    engram_answer::Outcome, engram_service_server::EngramService,
};
use commonplace_runtime::{Error, Reason, Result, grpc, offload};
use sha2::{Digest, Sha256};
use tonic::{Request, Response, Status};

use crate::board::Board;

const MAX_BATCH: usize = 256;

type Reply<T> = Result<Response<T>, Status>;

pub(crate) struct Service {
    board: Board,
    /// Hashed, so that the time a comparison takes says nothing of the key.
    key: Option<[u8; 32]>,
}

impl Service {
    pub(crate) fn new(board: Board, key: Option<&str>) -> Self {
        Self { board, key: key.map(|key| Sha256::digest(key).into()) }
    }

    fn admit<T>(&self, request: Request<T>) -> Result<T> {
        if self.key.is_some_and(|key| Sha256::digest(grpc::bearer(&request)) != key) {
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
        let engram = self.board.create(self.admit(request)?).await?;
        Ok(Response::new(CreateEngramResponse { engram: Some(engram) }))
    }

    async fn get_engram(&self, request: Request<GetEngramRequest>) -> Reply<GetEngramResponse> {
        let engram = self.board.get(&self.admit(request)?.id).await?;
        Ok(Response::new(GetEngramResponse { engram: Some(engram) }))
    }

    async fn list_recent(&self, request: Request<ListRecentRequest>) -> Reply<ListRecentResponse> {
        let page = self.board.recent(self.admit(request)?.paging).await?;
        Ok(Response::new(ListRecentResponse { page: Some(page) }))
    }

    async fn search_engrams(
        &self,
        request: Request<SearchEngramsRequest>,
    ) -> Reply<SearchEngramsResponse> {
        let SearchEngramsRequest { q, paging } = self.admit(request)?;
        let page = self.board.search(&q, paging).await?;
        Ok(Response::new(SearchEngramsResponse { page: Some(page) }))
    }

    async fn list_backlinks(
        &self,
        request: Request<ListBacklinksRequest>,
    ) -> Reply<ListBacklinksResponse> {
        let ListBacklinksRequest { id, paging } = self.admit(request)?;
        let page = self.board.backlinks(&id, paging).await?;
        Ok(Response::new(ListBacklinksResponse { page: Some(page) }))
    }

    async fn batch_create_engrams(
        &self,
        request: Request<BatchCreateEngramsRequest>,
    ) -> Reply<BatchCreateEngramsResponse> {
        let requests = bounded(self.admit(request)?.requests)?;
        let bytes = requests.iter().map(|request| request.content.len()).sum();
        let queue = || requests.into_iter().map(|request| self.board.create(request)).collect();
        let answers = answers(offload(bytes, queue)).await;
        Ok(Response::new(BatchCreateEngramsResponse { answers }))
    }

    async fn batch_get_engrams(
        &self,
        request: Request<BatchGetEngramsRequest>,
    ) -> Reply<BatchGetEngramsResponse> {
        let ids = bounded(self.admit(request)?.ids)?;
        let answers = answers(ids.iter().map(|id| self.board.get(id)).collect()).await;
        Ok(Response::new(BatchGetEngramsResponse { answers }))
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
        Err(error) => Outcome::Failure(Error::report(error)),
    };
    let results = futures_util::future::join_all(queued).await;
    results.into_iter().map(|result| EngramAnswer { outcome: Some(answer(result)) }).collect()
}
