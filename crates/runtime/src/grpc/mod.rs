//! What the gRPC services have in common.

mod response_budget;
mod server;
mod status;

use commonplace_types::Token;
pub use response_budget::{ResponseBudget, holding};
pub use server::serve;
pub use status::{Reply, error_in, failure, reply, status};

/// The bearer token in a call's metadata.
pub fn token<T>(request: &tonic::Request<T>) -> Option<Token> {
    Token::from_header(request.metadata().get("authorization")?.to_str().ok()?)
}
