//! The routes that read a tenant's knowledge.

use commonplace_api as api;
use commonplace_types::{Address, RevisionPrefix};
use reqwest::{Method, RequestBuilder, header::ACCEPT};
use serde::Serialize;

use crate::{
    answer::{Answer, header},
    client::Client,
    error::{Error, Result},
    lines::{Feed, Listing},
};

/// A document as it was written.
#[derive(Clone, Debug)]
pub struct Source {
    /// Give it as `replaces` to change this version.
    pub hash: String,
    /// Byte for byte, with its frontmatter.
    pub content: String,
}

/// Reads. Where one takes `at`, that is a past revision to read in place of the head.
impl Client {
    /// The table of all concepts, as TSV.
    pub async fn manifest(&self, query: &api::ManifestQuery) -> Result<Answer<String>> {
        self.read_text(self.get_route("manifest")?.query(query)).await
    }

    /// A digest that changes whenever the manifest or a body does.
    pub async fn snapshot(&self, at: Option<&str>) -> Result<Answer<api::Snapshot>> {
        self.read(self.get_route("snapshot")?.query(&[("at", at)])).await?.json()
    }

    /// The concepts that best match a query or, without one, those that pass a filter, newest first.
    pub async fn search(
        &self,
        input: &api::SearchInput,
        at: Option<&str>,
    ) -> Result<Answer<api::Hits>> {
        self.read(self.post_read("search", input, at)?).await?.json()
    }

    /// The same search, as the TSV that costs a model the fewest tokens.
    pub async fn search_table(
        &self,
        input: &api::SearchInput,
        at: Option<&str>,
    ) -> Result<Answer<String>> {
        let accept = "text/tab-separated-values, application/json;q=0.5";
        self.read_text(self.post_read("search", input, at)?.header(ACCEPT, accept)).await
    }

    /// The passages that best answer a question.
    pub async fn context(
        &self,
        input: &api::ContextInput,
        at: Option<&str>,
    ) -> Result<Answer<api::Context>> {
        self.read(self.post_read("context", input, at)?).await?.json()
    }

    /// A page of the lines that hold a text or match a regular expression.
    pub async fn grep(
        &self,
        input: &api::GrepInput,
        at: Option<&str>,
    ) -> Result<Answer<api::Matches>> {
        self.read(self.post_read("grep", input, at)?).await?.json()
    }

    /// The text of concepts, whole or in slices. An id that has none is left out.
    pub async fn get(
        &self,
        input: &api::GetInput,
        at: Option<&str>,
    ) -> Result<Answer<api::ById<api::Slice>>> {
        self.read(self.post_read("get", input, at)?).await?.json()
    }

    /// The sections, links and backlinks of concepts. An unknown id is left out.
    pub async fn outline(
        &self,
        input: &api::OutlineInput,
        at: Option<&str>,
    ) -> Result<Answer<api::ById<api::Outline>>> {
        self.read(self.post_read("outline", input, at)?).await?.json()
    }

    /// All documents, by bundle and path, without their text.
    pub async fn documents(&self, at: Option<&str>) -> Result<Answer<Vec<api::Document>>> {
        self.read(self.get_route("source")?.query(&[("at", at)])).await?.json()
    }

    /// One document as it was written.
    pub async fn source(&self, address: &Address, at: Option<&str>) -> Result<Answer<Source>> {
        let route: Vec<_> =
            ["source", address.bundle()].into_iter().chain(address.path().split('/')).collect();
        let response = self.read(self.request(Method::GET, &route)?.query(&[("at", at)])).await?;
        let etag: String = header(&response.headers, "etag")
            .ok_or_else(|| Error::Unreadable("it has no ETag".into()))?;
        // A proxy that compresses the answer makes the tag weak.
        let source = Source {
            hash: etag.trim_start_matches("W/").trim_matches('"').into(),
            content: response.text()?,
        };
        Ok(response.answer(source))
    }

    /// All documents with their text.
    pub async fn export(&self, at: Option<&str>) -> Result<Answer<Listing<api::ExportedDocument>>> {
        let answer =
            Listing::answer(self.open(self.get_route("export")?.query(&[("at", at)])).await?);
        answer.value.total().ok_or_else(|| Error::Unreadable("it is not an export".into()))?;
        Ok(answer)
    }

    /// The hash that each path had when a source last imported it.
    pub async fn imported(
        &self,
        query: &api::ImportedQuery,
    ) -> Result<Answer<Listing<api::Version>>> {
        Ok(Listing::answer(self.open(self.get_route("import")?.query(query)).await?))
    }

    /// The head with all its diagnostics. It commits nothing, but needs the write scope.
    pub async fn sync(&self) -> Result<Answer<api::Receipt>> {
        self.read(self.request(Method::POST, &["sync"])?).await?.json()
    }

    /// A page of revisions, newest first.
    pub async fn history(&self, query: &api::HistoryQuery) -> Result<Answer<api::History>> {
        self.read(self.get_route("history")?.query(query)).await?.json()
    }

    /// The revision that starts with `text`, if that is a few hex digits, and otherwise `text` itself.
    pub async fn full_revision(&self, text: &str) -> Result<String> {
        if !RevisionPrefix::is_short(text) {
            return Ok(text.into());
        }
        let query = api::HistoryQuery { revision: Some(text.into()), ..Default::default() };
        let mut ids =
            self.history(&query).await?.value.revisions.into_iter().map(|it| it.revision.revision);
        Ok(ids.find(|id| id.starts_with(&text.to_lowercase())).unwrap_or_else(|| text.into()))
    }

    /// A page of the differences between two revisions.
    pub async fn diff(&self, query: &api::DiffQuery) -> Result<Answer<api::Diff>> {
        self.read(self.get_route("diff")?.query(query)).await?.json()
    }

    /// Follows the tenant's commits.
    pub async fn watch(&self, query: &api::WatchQuery) -> Result<Feed> {
        Ok(Feed::new(self.open(self.get_route("watch")?.query(query)).await?, query.after.clone()))
    }

    fn get_route(&self, route: &str) -> Result<RequestBuilder> {
        self.request(Method::GET, &[route])
    }

    fn post_read(
        &self,
        route: &str,
        input: &impl Serialize,
        at: Option<&str>,
    ) -> Result<RequestBuilder> {
        Ok(self.request(Method::POST, &[route])?.query(&[("at", at)]).json(input))
    }

    async fn read_text(&self, request: RequestBuilder) -> Result<Answer<String>> {
        let response = self.read(request).await?;
        response.text().map(|text| response.answer(text))
    }
}
