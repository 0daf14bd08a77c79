//! A handler together with its declaration.

use std::{sync::Arc, time::Duration};

use axum::routing::MethodRouter;
use utoipa::openapi::{HttpMethod, RefOr, Schema, path::Operation};
use utoipa_axum::router::UtoipaMethodRouter;

use super::gzip::gzipped;
use crate::{gateway::Gateway, http::BodyLimit};

/// The limit of a route that sets no other. It fits 1,000 of the longest ids.
const USUAL_BODY: BodyLimit = BodyLimit { bytes: 4 << 20, deadline: Duration::from_secs(30) };
/// 16 MiB of text can take six times that once it is escaped.
pub(super) const TRANSACTION_BODY: BodyLimit =
    BodyLimit { bytes: 128 << 20, deadline: Duration::from_mins(5) };

/// One method of one path. Make it from `routes!(handler)`.
pub(crate) struct Route {
    /// As OpenAPI writes it.
    pub path: String,
    pub method: HttpMethod,
    pub operation: Operation,
    /// Those that `operation` refers to.
    pub schemas: Vec<(String, RefOr<Schema>)>,
    pub(super) handler: MethodRouter<Arc<Gateway>>,
    pub(super) body_limit: BodyLimit,
}

impl Route {
    /// Compresses its answers for the clients that accept that.
    pub(super) fn gzipped(self) -> Self {
        Self { handler: gzipped(self.handler), ..self }
    }

    pub(super) fn with_body_limit(self, body_limit: BodyLimit) -> Self {
        Self { body_limit, ..self }
    }
}

impl From<UtoipaMethodRouter<Arc<Gateway>>> for Route {
    fn from((schemas, paths, handler): UtoipaMethodRouter<Arc<Gateway>>) -> Self {
        let (path, item) = paths.paths.into_iter().next().expect("a handler declares a path");
        let methods = [
            (HttpMethod::Get, item.get),
            (HttpMethod::Put, item.put),
            (HttpMethod::Post, item.post),
            (HttpMethod::Delete, item.delete),
        ];
        let declared =
            methods.into_iter().find_map(|(method, operation)| Some((method, operation?)));
        let (method, operation) = declared.expect("a handler declares one of those methods");
        Self { path, method, operation, schemas, handler, body_limit: USUAL_BODY }
    }
}
