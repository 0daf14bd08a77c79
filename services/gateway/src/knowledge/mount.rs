//! Decides at which paths each route is served.

use std::{collections::BTreeSet, sync::Arc};

use axum::{Router, extract::MatchedPath, middleware::from_fn_with_state, response::Response};
use commonplace_types::RESERVED_NAMES;
use http::{HeaderMap, Uri};

use super::{
    guard::{Guard, guard, tenant_in},
    respond::refuse,
    route::Route,
};
use crate::{
    gateway::Gateway,
    http::{Refusal, prefers_json},
};

/// The board has this path too, with another method.
const SHARED_WITH_BOARD: &str = "/v1/search";

/// `path` with `tenant` after `/v1`, unless it is an operator's route, which has no such form.
pub(crate) fn with_tenant(path: &str, tenant: &str) -> Option<String> {
    let rest = path.strip_prefix("/v1/").filter(|rest| !rest.starts_with("admin/"))?;
    Some(format!("/v1/{tenant}/{rest}"))
}

/// Where a route is served.
struct Mount {
    /// Its place in the list of routes.
    route: usize,
    /// As axum writes it.
    path: String,
    names_tenant: bool,
}

/// Serves each of `paths` as it is, and with a tenant.
///
/// A tenant may have been given a name before a route came to start with that word. The route
/// `/v1/notes/{id}` would then take `/v1/notes/manifest` from the tenant `notes`. So for such a word
/// all routes are mounted once more, with it as the tenant, since the router prefers fixed segments.
fn mounts(paths: &[&str]) -> Vec<Mount> {
    let first_words =
        paths.iter().filter_map(|path| Some(path.strip_prefix("/v1/")?.split_once('/')?.0));
    let at_risk: BTreeSet<_> = first_words.filter(|word| !RESERVED_NAMES.contains(word)).collect();
    let mut mounts = Vec::new();
    for (route, path) in paths.iter().enumerate() {
        // A document's path may hold slashes.
        let path = path.replace("{path}", "{*path}");
        let named =
            at_risk.iter().chain(&["{tenant}"]).filter_map(|tenant| with_tenant(&path, tenant));
        mounts.extend(named.map(|path| Mount { route, path, names_tenant: true }));
        mounts.push(Mount { route, path, names_tenant: false });
    }
    mounts
}

pub(super) fn router(gateway: &Arc<Gateway>, routes: Vec<Route>) -> Router<Arc<Gateway>> {
    let paths: Vec<_> = routes.iter().map(|route| route.path.as_str()).collect();
    let mut router = Router::new();
    for Mount { route, path, names_tenant } in mounts(&paths) {
        let checks = Arc::new(Guard::new(Arc::clone(gateway), &routes[route], names_tenant));
        let handler = routes[route].handler.clone().route_layer(from_fn_with_state(checks, guard));
        router = router.route(&path, handler);
    }
    router.method_not_allowed_fallback(wrong_method)
}

async fn wrong_method(path: MatchedPath, uri: Uri, headers: HeaderMap) -> Response {
    if path.as_str().starts_with("/v1/{tenant}") && RESERVED_NAMES.contains(&&*tenant_in(&uri)) {
        return Refusal::no_route().json();
    }
    let refusal = Refusal::wrong_method();
    if path.as_str() == SHARED_WITH_BOARD {
        refusal.json()
    } else {
        refuse(&refusal, prefers_json(&headers, "text/plain"))
    }
}

#[cfg(test)]
mod tests {
    use axum::{body::Body, routing::get};
    use http::Request;
    use http_body_util::BodyExt;
    use tower::ServiceExt;

    use super::*;

    #[tokio::test]
    async fn a_new_route_takes_no_path_from_a_tenant_that_has_its_name() {
        let paths = [
            "/v1/manifest",
            "/v1/bundles/{bundle}",
            "/v1/grep",
            "/v1/notes/{id}",
            "/v1/notes/{id}/accept",
        ];
        let mut router = Router::new();
        for Mount { route, path, names_tenant } in mounts(&paths) {
            router = router.route(&path, get(format!("{} {names_tenant}", paths[route])));
        }
        for (uri, served) in [
            ("/v1/grep", "/v1/grep false"),
            ("/v1/grep/manifest", "/v1/manifest true"),
            ("/v1/grep/grep", "/v1/grep true"),
            ("/v1/notes/7", "/v1/notes/{id} false"),
            ("/v1/notes/7/accept", "/v1/notes/{id}/accept false"),
            ("/v1/notes/manifest", "/v1/manifest true"),
            ("/v1/notes/bundles/accept", "/v1/bundles/{bundle} true"),
            ("/v1/notes/notes/7", "/v1/notes/{id} true"),
        ] {
            let response = router.clone().oneshot(Request::get(uri).body(Body::empty()).unwrap());
            assert_eq!(
                response.await.unwrap().collect().await.unwrap().to_bytes(),
                served,
                "{uri}"
            );
        }
    }
}
