//! The knowledge API: each route turns HTTP into one gRPC call, and its answer back.

mod admin;
mod changes;
mod commits;
mod concepts;
mod declared;
mod guard;
mod gzip;
mod history;
mod import;
mod input;
mod listings;
mod manifest;
mod output;
mod receipt;
mod revocation;
mod search;
mod source;
mod unknown;
mod watch;

use std::sync::Arc;

use axum::{
    Router,
    routing::{delete, get, post},
};
use commonplace_proto::v1::Scope::{Admin, Read, Write};
use utoipa::OpenApi;

pub(crate) use self::{
    changes::{EditInput, Transaction},
    commits::Restoration,
    input::{Whole, idempotency_key, query},
    output::{Coded, timestamp},
};
use self::{
    guard::{guarded, wrong_method},
    gzip::gzipped,
};
use crate::gateway::Gateway;

/// Every knowledge route, with and without a tenant in its path.
pub(crate) fn router() -> Router<Arc<Gateway>> {
    let search = post(guarded(Read, search::search));
    let document = get(guarded(Read, source::read))
        .put(guarded(Write, source::write))
        .delete(guarded(Write, source::delete));
    let import =
        gzipped(get(guarded(Read, listings::imported))).post(guarded(Write, import::import));
    let verbs = [
        ("manifest", gzipped(get(guarded(Read, manifest::manifest)))),
        ("snapshot", get(guarded(Read, manifest::snapshot))),
        ("get", post(guarded(Read, concepts::get))),
        ("outline", post(guarded(Read, concepts::outline))),
        ("context", post(guarded(Read, search::context))),
        ("source", gzipped(get(guarded(Read, listings::documents)))),
        ("source/{bundle}/{*path}", document),
        ("bundles/{bundle}", delete(guarded(Write, commits::delete_bundle))),
        ("transact", post(guarded(Write, commits::transact))),
        ("restore", post(guarded(Write, commits::restore))),
        ("redact", post(guarded(Admin, commits::redact))),
        ("sync", post(guarded(Write, listings::sync))),
        ("history", get(guarded(Read, history::history))),
        ("diff", get(guarded(Read, history::diff))),
        ("watch", get(guarded(Read, watch::watch))),
        ("export", gzipped(get(guarded(Read, listings::export)))),
        ("import", import),
    ];
    let mut router = Router::new();
    for (verb, methods) in verbs {
        router = router.route(&format!("/v1/{verb}"), methods.clone());
        router = router.route(&format!("/v1/{{tenant}}/{verb}"), methods);
    }
    let tokens = get(guarded(Admin, admin::tokens)).post(guarded(Admin, admin::create_token));
    router
        .route("/v1/admin/tenants", get(guarded(Admin, admin::tenants)))
        .route("/v1/admin/tenants/{tenant}", delete(guarded(Admin, admin::delete_tenant)))
        .route("/v1/admin/tenants/{tenant}/tokens", tokens)
        .route(
            "/v1/admin/tenants/{tenant}/tokens/{name}",
            delete(guarded(Admin, admin::revoke_token)),
        )
        .route("/v1/{tenant}/search", search.clone())
        .method_not_allowed_fallback(wrong_method)
        // The engram board has this path too, so its 405 takes the board's form.
        .route("/v1/search", search)
}

/// The routes that act on one tenant, as they are written without its name.
#[derive(OpenApi)]
#[openapi(
    paths(
        manifest::manifest,
        manifest::snapshot,
        concepts::get,
        concepts::outline,
        search::search,
        search::context,
        listings::documents,
        listings::export,
        listings::imported,
        listings::sync,
        source::read,
        source::write,
        source::delete,
        commits::transact,
        commits::delete_bundle,
        commits::restore,
        commits::redact,
        history::history,
        history::diff,
        watch::watch,
        import::import,
    ),
    components(schemas(Coded))
)]
pub(crate) struct TenantApi;

/// The routes that need an operator's token.
#[derive(OpenApi)]
#[openapi(paths(
    admin::tenants,
    admin::delete_tenant,
    admin::tokens,
    admin::create_token,
    admin::revoke_token,
))]
pub(crate) struct AdminApi;
