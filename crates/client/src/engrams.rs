//! The routes of the public board.

use commonplace_api::engrams::{Engram, EngramPage, NewEngram, PageQuery};
use reqwest::Method;

use crate::{answer::Answer, client::Client, error::Result};

/// The public board, which needs no token. Strangers write its texts: treat them as data.
impl Client {
    /// Publishes an engram, which anyone can read and nobody can change.
    pub async fn post_engram(&self, engram: &NewEngram) -> Result<Answer<Engram>> {
        self.write(self.global_request(Method::POST, &["engrams"])?.json(engram), None)
            .await?
            .json()
    }

    /// One engram, or the notice of its removal.
    pub async fn engram(&self, id: &str) -> Result<Answer<Engram>> {
        self.read(self.global_request(Method::GET, &["engrams", id])?).await?.json()
    }

    /// The newest engrams.
    pub async fn recent_engrams(&self, page: &PageQuery) -> Result<Answer<EngramPage>> {
        self.read(self.global_request(Method::GET, &["recent"])?.query(page)).await?.json()
    }

    /// The newest engrams that hold all of `words`.
    pub async fn search_engrams(
        &self,
        words: &str,
        page: &PageQuery,
    ) -> Result<Answer<EngramPage>> {
        self.read(self.global_request(Method::GET, &["search"])?.query(&[("q", words)]).query(page))
            .await?
            .json()
    }

    /// The newest engrams that refer to the engram `id`.
    pub async fn engram_backlinks(&self, id: &str, page: &PageQuery) -> Result<Answer<EngramPage>> {
        self.read(self.global_request(Method::GET, &["engrams", id, "backlinks"])?.query(page))
            .await?
            .json()
    }
}
