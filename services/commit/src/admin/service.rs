//! [`Admin`] as a gRPC service, for callers with an operator's token.

use commonplace_proto::{
    convert::{from_proto_time, non_empty, revision_field, to_proto_time},
    v1::{self, admin_service_server::AdminService},
};
use commonplace_runtime::grpc::{self, Reply, reply};
use commonplace_store::{
    tenants::Tenant,
    tokens::{Rights, TokenRecord},
};
use commonplace_types::{Error, Result};
use tonic::Request;

use super::{operations::Admin, tokens::NewToken};

impl Admin {
    async fn admit<T>(&self, request: Request<T>) -> Result<T> {
        let token = grpc::token(&request);
        self.authenticator.admit_operator(token.as_ref()).await?;
        Ok(request.into_inner())
    }
}

#[tonic::async_trait]
impl AdminService for Admin {
    async fn list_tenants(
        &self,
        request: Request<v1::ListTenantsRequest>,
    ) -> Reply<v1::ListTenantsResponse> {
        reply(async {
            let page = self.list_tenants(non_empty(&self.admit(request).await?.after)).await?;
            let tenants = page.items.into_iter().map(tenant).collect();
            Ok(v1::ListTenantsResponse { tenants, next: page.next })
        })
        .await
    }

    async fn delete_tenant(
        &self,
        request: Request<v1::DeleteTenantRequest>,
    ) -> Reply<v1::DeleteTenantResponse> {
        reply(async {
            self.delete_tenant(self.admit(request).await?.tenant.parse()?).await?;
            Ok(v1::DeleteTenantResponse {})
        })
        .await
    }

    async fn create_token(
        &self,
        request: Request<v1::CreateTokenRequest>,
    ) -> Reply<v1::CreateTokenResponse> {
        reply(async {
            let request = self.admit(request).await?;
            let out_of_range = || Error::invalid_field("expires", "is out of range");
            let expires = request.expires.map(|it| from_proto_time(it).ok_or_else(out_of_range));
            let new = NewToken {
                scope: Some(request.scope().into()),
                expires: expires.transpose()?,
                tenant: Some(request.tenant.parse()?),
                name: request.name,
                bundles: request.bundles,
                secret: None,
            };
            let (secret, record) = self.create_token(new).await?;
            Ok(v1::CreateTokenResponse {
                secret: secret.secret().into(),
                token: Some(token(record)),
            })
        })
        .await
    }

    async fn list_tokens(
        &self,
        request: Request<v1::ListTokensRequest>,
    ) -> Reply<v1::ListTokensResponse> {
        reply(async {
            let v1::ListTokensRequest { tenant, after } = self.admit(request).await?;
            let page = self.list_tokens(Some(&tenant.parse()?), non_empty(&after)).await?;
            let tokens = page.items.into_iter().map(token).collect();
            Ok(v1::ListTokensResponse { tokens, next: page.next })
        })
        .await
    }

    async fn revoke_token(
        &self,
        request: Request<v1::RevokeTokenRequest>,
    ) -> Reply<v1::RevokeTokenResponse> {
        reply(async {
            let v1::RevokeTokenRequest { tenant, name } = self.admit(request).await?;
            self.revoke_token(Some(&tenant.parse()?), &name).await?;
            Ok(v1::RevokeTokenResponse {})
        })
        .await
    }
}

fn tenant(Tenant { name, head, history_bytes }: Tenant) -> v1::Tenant {
    let (documents, bytes) = (head.size.documents, head.size.bytes);
    v1::Tenant {
        name: name.to_string(),
        revision: revision_field(head.revision),
        documents,
        bytes,
        history_bytes,
    }
}

fn token(TokenRecord { name, rights, created, expires }: TokenRecord) -> v1::Token {
    let Rights { tenant, scope, bundles } = rights;
    v1::Token {
        tenant: tenant.map(|tenant| tenant.to_string()).unwrap_or_default(),
        name,
        scope: v1::Scope::from(scope).into(),
        bundles: bundles.unwrap_or_default(),
        created: Some(to_proto_time(created)),
        expires: expires.map(to_proto_time),
    }
}
