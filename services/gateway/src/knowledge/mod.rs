//! The routes that take a token. Each turns HTTP into one gRPC call, and its answer back.
//!
//! A route is declared once, by the `utoipa::path` on its handler: its method, path, scope and
//! parameters. The router, the `guard`'s checks and the OpenAPI document are all made from that.

mod admin;
mod commits;
mod concepts;
pub(crate) mod convert;
mod extract;
mod grep;
mod guard;
mod gzip;
mod history;
mod import;
mod listings;
mod manifest;
mod mount;
mod preconditions;
mod respond;
mod revocation;
mod route;
mod search;
mod source;
mod watch;

use std::sync::Arc;

use axum::Router;

pub(crate) use self::{
    extract::{IdempotencyKey, parse_query},
    mount::with_tenant,
    route::Route,
};
use crate::gateway::Gateway;

/// Every route, in the form that names no tenant.
pub(crate) fn routes() -> impl Iterator<Item = Route> {
    let modules = [
        admin::routes,
        commits::routes,
        concepts::routes,
        grep::routes,
        history::routes,
        import::routes,
        listings::routes,
        manifest::routes,
        search::routes,
        source::routes,
        watch::routes,
    ];
    modules.into_iter().flat_map(|routes| routes())
}

/// Serves every route, with and without a tenant in its path.
pub(crate) fn router(gateway: &Arc<Gateway>) -> Router<Arc<Gateway>> {
    mount::router(gateway, routes().collect())
}
