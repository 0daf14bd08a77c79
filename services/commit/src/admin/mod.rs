//! What operators do to tenants and tokens, over gRPC or straight on the database.

mod prune;
mod service;
mod tenants;
mod tokens;
mod verify;

pub use prune::prune;
pub(crate) use service::AdminApi;
pub(crate) use tenants::create_tenant;
pub use tenants::{delete_tenant, list_tenants};
pub use tokens::{NewToken, create_token, list_tokens, revoke_token, was_issued};
pub use verify::{Verified, verify};
