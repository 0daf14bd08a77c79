//! Holds a request to what its route declares in the OpenAPI document, so that a filter or a
//! precondition that the route would not read is refused instead of dropped.

use std::{mem, sync::LazyLock};

use axum::{
    body::{Body, HttpBody},
    extract::MatchedPath,
};
use commonplace_runtime::{Error, Result};
use foldhash::HashMap;
use http::{Method, header::IF_MATCH, request::Parts};
use serde::Deserialize;
use utoipa::openapi::{
    RefOr,
    path::{Operation, ParameterIn},
};

use super::{input, unknown::unknown_name};
use crate::{caller::Caller, edge::Refusal, openapi};

/// By the router's name for each path.
static ROUTES: LazyLock<HashMap<String, Vec<Declared>>> = LazyLock::new(|| {
    let routes = openapi::private_routes().paths.paths.into_iter().map(|(path, item)| {
        let operations = [
            (Method::GET, item.get.clone()),
            (Method::HEAD, item.get),
            (Method::PUT, item.put),
            (Method::POST, item.post),
            (Method::DELETE, item.delete),
        ];
        let declared =
            operations.into_iter().filter_map(|(method, it)| Some(Declared::new(method, &it?)));
        (path.replace("{path}", "{*path}"), declared.collect())
    });
    routes.collect()
});

/// What one method of one route takes.
struct Declared {
    method: Method,
    query: Vec<String>,
    takes_if_match: bool,
    takes_body: bool,
}

/// Refuses what the route of `request` does not take. It reads `body` only if the route will not.
pub(super) async fn check(
    caller: &Caller,
    request: &Parts,
    body: &mut Body,
) -> Result<(), Refusal> {
    let route = request.extensions.get::<MatchedPath>().and_then(|path| ROUTES.get(path.as_str()));
    let declared = route.into_iter().flatten().find(|it| it.method == request.method);
    let declared =
        declared.ok_or_else(|| Error::internal("a route is not in the OpenAPI document"))?;
    if request.uri.query().is_some() {
        declared.check_query(request)?;
    }
    if !declared.takes_if_match
        && !request.method.is_safe()
        && request.headers.contains_key(IF_MATCH)
    {
        let message =
            "this route takes no If-Match: use transact, with replaces or expectedRevision";
        return Err(Error::invalid(message).into());
    }
    if !declared.takes_body && !body.is_end_stream() {
        check_blank(&Box::pin(input::small_body(caller, mem::take(body))).await?)?;
    }
    Ok(())
}

impl Declared {
    fn new(method: Method, operation: &Operation) -> Self {
        let parameters = || {
            operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
                RefOr::T(parameter) => Some(parameter),
                RefOr::Ref(_) => None,
            })
        };
        let query = parameters().filter(|it| it.parameter_in == ParameterIn::Query);
        Self {
            method,
            query: query.map(|it| it.name.clone()).collect(),
            takes_if_match: parameters().any(|it| IF_MATCH == it.name.as_str()),
            takes_body: operation.request_body.is_some(),
        }
    }

    fn check_query(&self, request: &Parts) -> Result<()> {
        let given: Vec<(String, String)> = input::query(request)?;
        for (index, (name, _)) in given.iter().enumerate() {
            if !self.query.contains(name) {
                let known: Vec<_> = self.query.iter().map(String::as_str).collect();
                return Err(unknown_name("query parameter", name, &known));
            }
            if given[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(Error::invalid(format!("the query parameter {name:?} is repeated")));
            }
        }
        Ok(())
    }
}

/// Many clients send `{}` or `null` when they have nothing to say.
fn check_blank(body: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct NoKeys {}

    match body.trim_ascii() {
        b"" | b"null" => Ok(()),
        [b'{', ..] => input::parse::<NoKeys>(body).map(drop),
        _ => Err(Error::invalid("this route takes no body")),
    }
}
