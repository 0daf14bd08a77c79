//! Which model embeds, and where it runs.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use super::{endpoint::Endpoint, hub};

/// The settings of the embedding model.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Embedding")]
pub struct EmbedderOptions {
    /// An ONNX model on Hugging Face as owner/name, or a folder with one; with an endpoint, its name there
    #[arg(long, env = "COMMONPLACE_EMBED_MODEL", value_name = "MODEL", default_value = hub::DEFAULT_MODEL)]
    pub embed_model: String,
    /// Send all text to this OpenAI-compatible API, such as http://gpu:8000/v1, and run no model here
    #[arg(long, env = "COMMONPLACE_EMBED_ENDPOINT", value_name = "URL", hide_env_values = true)]
    pub embed_endpoint: Option<String>,
    /// The endpoint's API key
    #[arg(long, env = "COMMONPLACE_EMBED_API_KEY", value_name = "KEY", hide_env_values = true)]
    #[arg(requires = "embed_endpoint")]
    pub embed_api_key: Option<String>,
    /// What the model expects before a question, such as "query: " for E5
    #[arg(long, env = "COMMONPLACE_EMBED_QUERY_PREFIX", value_name = "TEXT")]
    pub embed_query_prefix: Option<String>,
    /// What the model expects before a passage, such as "passage: " for E5
    #[arg(long, env = "COMMONPLACE_EMBED_PASSAGE_PREFIX", value_name = "TEXT")]
    pub embed_passage_prefix: Option<String>,
    /// How many passages to embed at once [default: half the cores]
    #[arg(long, env = "COMMONPLACE_EMBED_THREADS", value_name = "N")]
    pub embed_threads: Option<NonZero<usize>>,
}

impl EmbedderOptions {
    /// Downloads the model, or tries the endpoint once. It fails if the service could not start just now.
    pub async fn prepare(&self) -> anyhow::Result<()> {
        match self.endpoint()? {
            Some(endpoint) => {
                let answer = endpoint.embed(&["Is anyone there?".into()]).await;
                answer.map(drop).context("cannot use --embed-endpoint")
            }
            None => self.fetch_model().await.map(drop),
        }
    }

    pub(super) fn endpoint(&self) -> anyhow::Result<Option<Endpoint>> {
        let Some(url) = &self.embed_endpoint else { return Ok(None) };
        let model = &self.embed_model;
        ensure!(
            model != hub::DEFAULT_MODEL,
            "--embed-endpoint needs the model's name, as --embed-model"
        );
        Endpoint::new(url, model, self.embed_api_key.as_deref()).map(Some)
    }

    /// The folder with the model's files. A model on Hugging Face is downloaded, if it has not been yet.
    pub async fn fetch_model(&self) -> anyhow::Result<PathBuf> {
        let model = &self.embed_model;
        if hub::is_model_name(model) && !Path::new(model).is_dir() {
            return hub::fetch(model).await;
        }
        Ok(model.into())
    }
}
