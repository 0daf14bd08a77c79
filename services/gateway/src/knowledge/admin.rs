//! Provisioning, for operators: tenants and their tokens.

use axum::body::Body;
use commonplace_proto::v1::{
    self, CreateTokenRequest, DeleteTenantRequest, ListTenantsRequest, ListTokensRequest,
    RevokeTokenRequest,
};
use commonplace_runtime::{Error, time};
use http::{HeaderValue, StatusCode, header::CACHE_CONTROL, request::Parts};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    input,
    output::{Answer, Coded, committed, empty, timestamp, written},
};
use crate::{
    caller::Caller,
    upstream::{Affinity, Effect},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TenantName {
    tenant: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TokenName {
    tenant: String,
    name: String,
}

#[derive(Serialize, ToSchema)]
struct Tenants {
    tenants: Vec<Tenant>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Tenant {
    name: String,
    /// Null until its first commit.
    #[schema(required)]
    revision: Option<String>,
    documents: u64,
    bytes: u64,
}

/// List tenants, by name
#[utoipa::path(get, path = "/v1/admin/tenants", operation_id = "list_tenants", params(Page),
    responses((status = 200, description = "Up to 1,000 tenants", body = Tenants)))]
pub(super) async fn tenants(caller: Caller, request: Parts, _: Body) -> Answer {
    let Page { after } = input::query(&request)?;
    let message = ListTenantsRequest { after: after.unwrap_or_default() };
    let page = caller.commit_at(Affinity::Any, Effect::Read, message, async |client, request| {
        client.admin().list_tenants(request).await
    });
    let page = page.await?;
    let tenants =
        page.tenants.into_iter().map(|v1::Tenant { name, revision, documents, bytes }| Tenant {
            name,
            revision: committed(&revision),
            documents,
            bytes,
        });
    Ok(unstored(&Tenants { tenants: tenants.collect(), next: page.next }))
}

/// Delete a tenant with its documents, history and tokens
#[utoipa::path(delete, path = "/v1/admin/tenants/{tenant}", params(TenantName),
    responses((status = 204, description = "Deleted")))]
pub(super) async fn delete_tenant(caller: Caller, mut request: Parts, _: Body) -> Answer {
    let TenantName { tenant } = input::path(&mut request).await?;
    let message = DeleteTenantRequest { tenant };
    let done = caller.commit_at(Affinity::Any, Effect::Write, message, async |client, request| {
        client.admin().delete_tenant(request).await
    });
    done.await?;
    Ok(empty(StatusCode::NO_CONTENT))
}

/// What a token may do. Each scope includes those before it.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Read,
    Write,
    Admin,
}

#[derive(Serialize, ToSchema)]
struct Token {
    tenant: String,
    /// The author of its commits.
    name: String,
    scope: Scope,
    /// If not empty, the only bundles that it may write to.
    bundles: Vec<String>,
    #[schema(format = DateTime)]
    created: String,
    #[schema(required, format = DateTime)]
    expires: Option<String>,
}

impl From<v1::Token> for Token {
    fn from(token: v1::Token) -> Self {
        let scope = match token.scope() {
            v1::Scope::Read | v1::Scope::Unspecified => Scope::Read,
            v1::Scope::Write => Scope::Write,
            v1::Scope::Admin => Scope::Admin,
        };
        let v1::Token { tenant, name, bundles, created, expires, .. } = token;
        let created = timestamp(created).unwrap_or_default();
        Self { tenant, name, scope, bundles, created, expires: timestamp(expires) }
    }
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<Token>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// List a tenant's tokens, by name
#[utoipa::path(get, path = "/v1/admin/tenants/{tenant}/tokens", operation_id = "list_tokens",
    params(TenantName, Page),
    responses((status = 200, description = "Up to 1,000 tokens, without their secrets", body = Tokens)))]
pub(super) async fn tokens(caller: Caller, mut request: Parts, _: Body) -> Answer {
    let TenantName { tenant } = input::path(&mut request).await?;
    let Page { after } = input::query(&request)?;
    let message = ListTokensRequest { tenant, after: after.unwrap_or_default() };
    let page = caller.commit_at(Affinity::Any, Effect::Read, message, async |client, request| {
        client.admin().list_tokens(request).await
    });
    let page = page.await?;
    let tokens = page.tokens.into_iter().map(Into::into).collect();
    Ok(unstored(&Tokens { tokens, next: page.next }))
}

#[derive(Deserialize, ToSchema)]
struct NewToken {
    /// Unique in the tenant. Made up if absent.
    name: Option<String>,
    /// `read` by default.
    scope: Option<Scope>,
    /// Confine its writes to these bundles. It still reads all of them, so the `read` scope
    /// refuses this.
    bundles: Option<Vec<String>>,
    #[schema(format = DateTime)]
    expires: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct CreatedToken {
    /// The secret, which is shown only here.
    token: String,
    #[serde(flatten)]
    details: Token,
}

/// Create a token, and its tenant if that is new
#[utoipa::path(post, path = "/v1/admin/tenants/{tenant}/tokens", params(TenantName),
    request_body = NewToken,
    responses(
        (status = 201, description = "Created", body = CreatedToken),
        (status = 409, description = "The tenant has a token of that name", body = Coded),
    ))]
pub(super) async fn create_token(caller: Caller, mut request: Parts, body: Body) -> Answer {
    let TenantName { tenant } = input::path(&mut request).await?;
    let input: NewToken = input::parse(&input::small_body(&caller, body).await?)?;
    let scope = match input.scope.unwrap_or(Scope::Read) {
        Scope::Read => v1::Scope::Read,
        Scope::Write => v1::Scope::Write,
        Scope::Admin => v1::Scope::Admin,
    };
    let expires = input.expires.map(|text| text.parse()).transpose().map_err(|_| {
        Error::invalid("expires must be an RFC 3339 time, such as 2031-03-04T00:00:00Z")
    })?;
    let message = CreateTokenRequest {
        tenant,
        name: input.name,
        scope: scope.into(),
        bundles: input.bundles.unwrap_or_default(),
        expires: expires.map(time::to_proto),
    };
    let done = caller.commit_at(Affinity::Any, Effect::Write, message, async |client, request| {
        client.admin().create_token(request).await
    });
    let done = done.await?;
    let details = done.token.unwrap_or_default().into();
    let mut response = unstored(&CreatedToken { token: done.secret, details });
    *response.status_mut() = StatusCode::CREATED;
    Ok(response)
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/admin/tenants/{tenant}/tokens/{name}", params(TokenName),
    responses((status = 204, description = "Revoked")))]
pub(super) async fn revoke_token(caller: Caller, mut request: Parts, _: Body) -> Answer {
    let TokenName { tenant, name } = input::path(&mut request).await?;
    let message = RevokeTokenRequest { tenant, name };
    let done = caller.commit_at(Affinity::Any, Effect::Write, message, async |client, request| {
        client.admin().revoke_token(request).await
    });
    done.await?;
    Ok(empty(StatusCode::NO_CONTENT))
}

fn unstored(value: &impl Serialize) -> axum::response::Response {
    let mut response = written(value);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
