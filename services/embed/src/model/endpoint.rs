//! A model behind an OpenAI-compatible API. This is the only way that text leaves a deployment.

use std::time::Duration;

use commonplace_passages::Vector;
use commonplace_runtime::{
    connection_url::{self, Url},
    metrics::METRICS,
};
use commonplace_types::{Error, Result};
use reqwest::{Client, StatusCode, redirect::Policy};
use serde::Deserialize;
use serde_json::json;

use super::Embedding;

/// The most that common servers take in one request by default.
const BATCH_TEXTS: usize = 32;
const TIMEOUT: Duration = Duration::from_mins(1);
/// A text of no more bytes than this is not refused for its length.
const SHORT_TEXT_BYTES: usize = 128;
/// What servers answer to input that is longer than their model takes.
const TOO_LONG: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    model: String,
    api_key: Option<String>,
}

#[derive(Deserialize)]
struct Response {
    data: Vec<Item>,
    #[serde(default)]
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[derive(Deserialize)]
struct Usage {
    #[serde(default)]
    prompt_tokens: usize,
}

impl Endpoint {
    /// `base` is the API's URL, with or without `/embeddings`.
    pub(super) fn new(base: &str, model: &str, api_key: Option<&str>) -> anyhow::Result<Self> {
        let mut url =
            connection_url::parse("--embed-endpoint", base, &["http", "https"], &["api-version"])?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/embeddings").to_owned();
        url.set_path(&format!("{path}/embeddings"));
        // A redirect would send the text to a server that the operator did not name.
        let client = Client::builder().timeout(TIMEOUT).redirect(Policy::none()).build()?;
        Ok(Self { client, url, model: model.into(), api_key: api_key.map(Into::into) })
    }

    /// One embedding for each text, in order.
    pub(super) async fn embed(&self, texts: &[String]) -> Result<Vec<Embedding>> {
        let mut embeddings = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH_TEXTS) {
            let batch: Vec<_> = batch.iter().map(String::as_str).collect();
            let answer = self.embed_fitting(&batch).await;
            METRICS.set_dependency_up("embedding endpoint", answer.is_ok());
            embeddings.extend(answer?);
        }
        Ok(embeddings)
    }

    /// We cannot count this model's tokens. So a batch that is refused is halved, and then a single text
    /// is, or one long passage would hold up its document for ever.
    async fn embed_fitting(&self, texts: &[&str]) -> Result<Vec<Embedding>> {
        if let Some(embeddings) = self.request(texts).await? {
            return Ok(embeddings);
        }
        match texts {
            [text] if text.len() <= SHORT_TEXT_BYTES => {
                Err(failure("it refuses even a short text: check --embed-model"))
            }
            [text] => {
                Box::pin(self.embed_fitting(&[&text[..text.floor_char_boundary(text.len() / 2)]]))
                    .await
            }
            _ => {
                let (first, second) = texts.split_at(texts.len() / 2);
                let mut embeddings = Box::pin(self.embed_fitting(first)).await?;
                embeddings.extend(Box::pin(self.embed_fitting(second)).await?);
                Ok(embeddings)
            }
        }
    }

    /// `None` if the input may be too long. No error quotes the answer, which may quote the text.
    async fn request(&self, texts: &[&str]) -> Result<Option<Vec<Embedding>>> {
        let body = json!({"model": self.model, "input": texts, "encoding_format": "float"});
        let mut request = self.client.post(self.url.clone()).json(&body);
        if let Some(key) = &self.api_key {
            request = request.bearer_auth(key);
        }
        let unreachable = |error: reqwest::Error| failure(anyhow::Error::from(error.without_url()));
        let response = request.send().await.map_err(unreachable)?;
        match response.status() {
            status if TOO_LONG.contains(&status) => return Ok(None),
            status if !status.is_success() => {
                return Err(failure(format_args!("it answered {status}")));
            }
            _ => {}
        }
        let answer = response.json::<Response>().await.ok();
        let answer = answer.filter(|answer| answer.data.len() == texts.len());
        let Response { mut data, usage } =
            answer.ok_or_else(|| failure("its answer is not one embedding for each text"))?;
        data.sort_by_key(|item| item.index);
        let tokens = usage.map_or(0, |usage| usage.prompt_tokens / texts.len());
        let embedding = |item: Item| Embedding {
            vector: Vector::quantize(&item.embedding),
            tokens,
            familiarity: 1.0,
        };
        Ok(Some(data.into_iter().map(embedding).collect()))
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format_args!("the embedding endpoint failed: {cause:#}"))
}
