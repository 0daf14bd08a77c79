//! The routes that commit.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use commonplace_api as api;
use commonplace_types::Address;
use futures_util::{Stream, StreamExt};
use reqwest::{Body, Method, header::CONTENT_TYPE};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    answer::Answer,
    client::Client,
    error::{Error, Result},
};

/// Enough for a whole tenant over a slow line.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(4 * 60 * 60);

/// Writes. Each makes one revision, or none.
impl Client {
    /// Stores a fact as a note of its own, unless it is known, and gives what is known near it.
    pub async fn remember(&self, fact: &api::Fact) -> Result<Answer<api::Remembered>> {
        self.post_write("remember", fact).await
    }

    /// Commits up to 1,000 changes.
    pub async fn transact(
        &self,
        transaction: &api::Transaction,
    ) -> Result<Answer<api::Transacted>> {
        self.post_write("transact", transaction).await
    }

    /// Deletes every document of a bundle.
    pub async fn delete_bundle(&self, bundle: &str) -> Result<Answer<()>> {
        Address::check_bundle(bundle).map_err(|error| Error::Unsendable(error.to_string()))?;
        Ok(self.write(self.request(Method::DELETE, &["bundles", bundle])?, None).await?.answer(()))
    }

    /// Publishes an older revision's documents again.
    pub async fn restore(&self, restoration: &api::Restoration) -> Result<Answer<api::Receipt>> {
        self.post_write("restore", restoration).await
    }

    /// Undoes one revision, and keeps what was changed after it.
    pub async fn revert(&self, reversion: &api::Reversion) -> Result<Answer<api::Transacted>> {
        self.post_write("revert", reversion).await
    }

    /// Erases the text of past versions for good. It needs the admin scope.
    pub async fn redact(&self, redaction: &api::Redaction) -> Result<Answer<api::Redacted>> {
        self.post_write("redact", redaction).await
    }

    /// Commits any number of files. `lines` is called for each attempt, and gives the whole body in chunks:
    /// a line of JSON for each [`api::ImportLine`], the last of which commits.
    pub async fn import<S>(
        &self,
        query: &api::ImportQuery,
        lines: impl Fn() -> S + Sync,
    ) -> Result<Answer<api::Imported>>
    where
        S: Stream<Item = Bytes> + Send + 'static,
    {
        let request = self.request(Method::POST, &["import"])?.query(query).timeout(IMPORT_TIMEOUT);
        let body = || Body::wrap_stream(lines().map(Ok::<_, Infallible>));
        self.write(request.header(CONTENT_TYPE, "application/x-ndjson"), Some(&body)).await?.json()
    }

    async fn post_write<T: DeserializeOwned>(
        &self,
        route: &str,
        input: &impl Serialize,
    ) -> Result<Answer<T>> {
        self.write(self.request(Method::POST, &[route])?.json(input), None).await?.json()
    }
}
