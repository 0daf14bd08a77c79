//! The routes for operators.

use commonplace_api::admin::{CreatedToken, NewToken, PageQuery, Tenants, Tokens};
use reqwest::{Method, RequestBuilder};

use crate::{answer::Answer, client::Client, error::Result};

/// Provisioning, with an operator's token. These changes have no idempotency key, so each is sent
/// only once. After a lost connection or a status of 500 or more, list to see whether it landed.
impl Client {
    /// A page of tenants, by name.
    pub async fn tenants(&self, page: &PageQuery) -> Result<Answer<Tenants>> {
        self.read(self.admin_request(Method::GET, &[])?.query(page)).await?.json()
    }

    /// Deletes a tenant with its documents, history and tokens.
    pub async fn delete_tenant(&self, tenant: &str) -> Result<()> {
        self.attempt_whole(self.admin_request(Method::DELETE, &[tenant])?).await.map(drop)
    }

    /// A page of a tenant's tokens, by name, without their secrets.
    pub async fn tokens(&self, tenant: &str, page: &PageQuery) -> Result<Answer<Tokens>> {
        self.read(self.admin_request(Method::GET, &[tenant, "tokens"])?.query(page)).await?.json()
    }

    /// Creates a token, and its tenant if that is new.
    pub async fn create_token(
        &self,
        tenant: &str,
        token: &NewToken,
    ) -> Result<Answer<CreatedToken>> {
        self.attempt_whole(self.admin_request(Method::POST, &[tenant, "tokens"])?.json(token))
            .await?
            .json()
    }

    /// Revokes a tenant's token.
    pub async fn revoke_token(&self, tenant: &str, name: &str) -> Result<()> {
        self.attempt_whole(self.admin_request(Method::DELETE, &[tenant, "tokens", name])?)
            .await
            .map(drop)
    }

    /// A request for what follows `/v1/admin/tenants`.
    fn admin_request(&self, method: Method, route: &[&str]) -> Result<RequestBuilder> {
        self.global_request(method, &[&["admin", "tenants"], route].concat())
    }
}
