//! gRPC clients that carry a token.

use commonplace_proto::{
    MAX_MESSAGE_BYTES, MAX_TRAILER_BYTES,
    v1::{commit_service_client::CommitServiceClient, search_service_client::SearchServiceClient},
};
use tonic::{
    Request, Status,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Channel, Endpoint},
};

/// A connection that any generated client's `new` takes.
pub type Grpc = InterceptedService<Channel, Bearer>;

/// Puts a token on every call, unless it is empty.
#[derive(Clone)]
pub struct Bearer(String);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if !self.0.is_empty() {
            let value = format!("Bearer {}", self.0).parse().expect("the token fits a header");
            request.metadata_mut().insert("authorization", value);
        }
        Ok(request)
    }
}

impl crate::Replica {
    /// A connection to this replica, opened on first use.
    pub fn grpc(&self, token: &str) -> Grpc {
        let endpoint = Endpoint::from_shared(self.url()).expect("the URL is valid");
        let channel = endpoint.http2_max_header_list_size(MAX_TRAILER_BYTES).connect_lazy();
        InterceptedService::new(channel, Bearer(token.into()))
    }

    /// A client of a commit replica.
    pub fn commit_client(&self, token: &str) -> CommitServiceClient<Grpc> {
        CommitServiceClient::new(self.grpc(token)).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// A client of a search replica.
    pub fn search_client(&self, token: &str) -> SearchServiceClient<Grpc> {
        SearchServiceClient::new(self.grpc(token)).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}
