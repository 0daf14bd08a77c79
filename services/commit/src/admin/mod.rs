//! What operators do to tenants and tokens. The gRPC service and the command line both go through
//! [`Admin`], so they behave alike.

mod operations;
mod service;
mod tokens;
mod verify;

pub use commonplace_store::{tenants::Tenant, tokens::TokenRecord};
pub use operations::{Admin, Page};
pub use tokens::{NewToken, TokenStatus};
pub use verify::Verified;
