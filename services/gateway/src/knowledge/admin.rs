//! Provisioning, for operators: tenants and their tokens.

use std::time::Duration;

use axum::response::Response;
use commonplace_api::{Failure, admin as api};
use commonplace_proto::{convert::to_proto_time, v1};
use commonplace_types::{Error, Scope};
use commonplace_upstream::{Affinity, Effect};
use http::{HeaderValue, StatusCode, header::CACHE_CONTROL};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    convert::{committed, timestamp},
    extract::{Json, Path, Query},
    respond::{Answer, empty},
    route::Route,
};
use crate::{
    caller::Caller,
    http::{BodyLimit, JSON, SMALL_BODY_BYTES, json, respond},
};

/// A body of this size is read without checking its token first, which would need a tenant.
const NEW_TOKEN_BODY: BodyLimit =
    BodyLimit { bytes: SMALL_BODY_BYTES, deadline: Duration::from_secs(30) };

pub(super) fn routes() -> Vec<Route> {
    vec![
        routes!(list_tenants).into(),
        routes!(delete_tenant).into(),
        routes!(list_tokens).into(),
        Route::from(routes!(create_token)).with_body_limit(NEW_TOKEN_BODY),
        routes!(revoke_token).into(),
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TenantPath {
    tenant: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TokenPath {
    tenant: String,
    name: String,
}

/// List tenants, by name
#[utoipa::path(get, path = "/v1/admin/tenants", security(("token" = ["admin"])), params(api::PageQuery),
    responses((status = 200, description = "Up to 1,000 tenants", body = api::Tenants)))]
async fn list_tenants(caller: Caller, Query(query): Query<api::PageQuery>) -> Answer {
    let message = v1::ListTenantsRequest { after: query.after.unwrap_or_default() };
    let page = caller.commit_at(Affinity::Any, Effect::Read, message, async |client, request| {
        client.admin().list_tenants(request).await
    });
    let v1::ListTenantsResponse { tenants, next } = page.await?;
    let tenant = |v1::Tenant { name, revision, documents, bytes, history_bytes }| api::Tenant {
        name,
        revision: committed(revision),
        documents,
        bytes,
        history_bytes,
    };
    Ok(uncached_json(&api::Tenants { tenants: tenants.into_iter().map(tenant).collect(), next }))
}

/// Delete a tenant with its documents, history and tokens
#[utoipa::path(delete, path = "/v1/admin/tenants/{tenant}", security(("token" = ["admin"])),
    params(TenantPath), responses((status = 204, description = "Deleted")))]
async fn delete_tenant(caller: Caller, Path(TenantPath { tenant }): Path<TenantPath>) -> Answer {
    let message = v1::DeleteTenantRequest { tenant };
    let done = caller.commit_at(Affinity::Any, Effect::Write, message, async |client, request| {
        client.admin().delete_tenant(request).await
    });
    done.await?;
    Ok(empty(StatusCode::NO_CONTENT))
}

/// List a tenant's tokens, by name
#[utoipa::path(get, path = "/v1/admin/tenants/{tenant}/tokens", security(("token" = ["admin"])),
    params(TenantPath, api::PageQuery),
    responses((status = 200, description = "Up to 1,000 tokens, without their secrets", body = api::Tokens)))]
async fn list_tokens(
    caller: Caller,
    Path(path): Path<TenantPath>,
    Query(query): Query<api::PageQuery>,
) -> Answer {
    let message =
        v1::ListTokensRequest { tenant: path.tenant, after: query.after.unwrap_or_default() };
    let page = caller.commit_at(Affinity::Any, Effect::Read, message, async |client, request| {
        client.admin().list_tokens(request).await
    });
    let v1::ListTokensResponse { tokens, next } = page.await?;
    Ok(uncached_json(&api::Tokens { tokens: tokens.into_iter().map(token).collect(), next }))
}

/// Create a token, and its tenant if that is new
#[utoipa::path(post, path = "/v1/admin/tenants/{tenant}/tokens", security(("token" = ["admin"])),
    params(TenantPath), request_body = api::NewToken,
    responses(
        (status = 201, description = "Created", body = api::CreatedToken),
        (status = 409, description = "The tenant has a token of that name", body = Failure),
    ))]
async fn create_token(
    caller: Caller,
    Path(path): Path<TenantPath>,
    Json(input): Json<api::NewToken>,
) -> Answer {
    let expires = input.expires.map(|text| text.parse()).transpose().map_err(|_| {
        Error::invalid_field("expires", "must be an RFC 3339 time, such as 2031-03-04T00:00:00Z")
    })?;
    let message = v1::CreateTokenRequest {
        tenant: path.tenant,
        name: input.name,
        scope: v1::Scope::from(input.scope.unwrap_or(Scope::Read)).into(),
        bundles: input.bundles.unwrap_or_default(),
        expires: expires.map(to_proto_time),
    };
    let done = caller.commit_at(Affinity::Any, Effect::Write, message, async |client, request| {
        client.admin().create_token(request).await
    });
    let done = done.await?;
    let details = token(done.token.unwrap_or_default());
    let mut response = uncached_json(&api::CreatedToken { token: done.secret, details });
    *response.status_mut() = StatusCode::CREATED;
    Ok(response)
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/admin/tenants/{tenant}/tokens/{name}", security(("token" = ["admin"])),
    params(TokenPath), responses((status = 204, description = "Revoked")))]
async fn revoke_token(caller: Caller, Path(TokenPath { tenant, name }): Path<TokenPath>) -> Answer {
    let message = v1::RevokeTokenRequest { tenant, name };
    let done = caller.commit_at(Affinity::Any, Effect::Write, message, async |client, request| {
        client.admin().revoke_token(request).await
    });
    done.await?;
    Ok(empty(StatusCode::NO_CONTENT))
}

fn token(token: v1::Token) -> api::Token {
    let scope = token.scope().into();
    let v1::Token { tenant, name, bundles, created, expires, .. } = token;
    let (created, expires) = (timestamp(created).unwrap_or_default(), timestamp(expires));
    api::Token { tenant, name, scope, bundles, created, expires }
}

fn uncached_json(value: &impl Serialize) -> Response {
    let mut response = respond(JSON, json(0, value));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
