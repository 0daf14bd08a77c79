//! The gRPC face of provisioning.

use std::sync::Arc;

use commonplace_models::{Authenticator, CommitEvent, Events, RevisionId, Size};
use commonplace_proto::v1::{self, admin_service_server::AdminService};
use commonplace_runtime::{Error, detached, grpc::bearer, time::from_proto};
use sqlx::PgPool;
use tonic::{Request, Response, Status};

use super::{NewToken, create_token, delete_tenant, list_tenants, list_tokens, revoke_token};

pub(crate) struct AdminApi {
    pub(crate) pool: PgPool,
    pub(crate) authenticator: Arc<Authenticator>,
    pub(crate) events: Events,
}

type Answer<T> = Result<Response<T>, Status>;

impl AdminApi {
    async fn admit<T: Sync>(&self, request: Request<T>) -> Result<T, Error> {
        self.authenticator.admit_operator(bearer(&request)).await?;
        Ok(request.into_inner())
    }
}

#[tonic::async_trait]
impl AdminService for AdminApi {
    async fn list_tenants(
        &self,
        request: Request<v1::ListTenantsRequest>,
    ) -> Answer<v1::ListTenantsResponse> {
        let request = self.admit(request).await?;
        Ok(Response::new(list_tenants(&self.pool, &request.after).await?))
    }

    async fn delete_tenant(
        &self,
        request: Request<v1::DeleteTenantRequest>,
    ) -> Answer<v1::DeleteTenantResponse> {
        let tenant = self.admit(request).await?.tenant;
        let (pool, events) = (self.pool.clone(), self.events.clone());
        detached(async move {
            delete_tenant(&pool, &tenant).await?;
            let (revision, size) = (RevisionId::ABSENT, Size::default());
            events.announce(&CommitEvent { tenant, revision, size, traceparent: None });
            Ok(())
        })
        .await?;
        Ok(Response::new(v1::DeleteTenantResponse {}))
    }

    async fn create_token(
        &self,
        request: Request<v1::CreateTokenRequest>,
    ) -> Answer<v1::CreateTokenResponse> {
        let request = self.admit(request).await?;
        let out_of_range = || Error::invalid("expires is out of range");
        let new = NewToken {
            scope: request.scope(),
            expires: request
                .expires
                .map(|it| from_proto(it).ok_or_else(out_of_range))
                .transpose()?,
            tenant: Some(request.tenant),
            name: request.name,
            bundles: request.bundles,
            secret: None,
        };
        Ok(Response::new(create_token(&self.pool, new).await?))
    }

    async fn list_tokens(
        &self,
        request: Request<v1::ListTokensRequest>,
    ) -> Answer<v1::ListTokensResponse> {
        let request = self.admit(request).await?;
        Ok(Response::new(list_tokens(&self.pool, Some(&request.tenant), &request.after).await?))
    }

    async fn revoke_token(
        &self,
        request: Request<v1::RevokeTokenRequest>,
    ) -> Answer<v1::RevokeTokenResponse> {
        let request = self.admit(request).await?;
        revoke_token(&self.pool, Some(&request.tenant), &request.name).await?;
        Ok(Response::new(v1::RevokeTokenResponse {}))
    }
}
