//! The embedding model, whether it runs in this process or behind an endpoint.

mod endpoint;
mod familiarity;
mod hub;
mod onnx;
mod options;
mod threads;

use std::{num::NonZero, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use commonplace_passages::{ModelId, Vector};
use commonplace_runtime::{log_cause, metrics::METRICS};
use commonplace_types::{Error, Reason, Result};
use endpoint::Endpoint;
use futures_util::future::try_join_all;
pub use onnx::OnnxModel;
pub use options::EmbedderOptions;
use threads::Threads;
use tokio::{task::spawn_blocking, time::sleep};

/// Questions, each with a passage on another subject. They show where a model's scale of cosines begins.
const UNRELATED: [(&str, &str); 6] = [
    ("how do I renew my passport", "The compiler infers the type of a closure from its first use."),
    ("best soil for tomatoes", "Quarterly revenue rose, and the board approved a dividend."),
    ("why does the build fail", "The orchestra opened the evening with a slow waltz."),
    ("when is the dentist appointment", "Glaciers carve deep valleys over thousands of years."),
    ("who won the chess tournament", "Whisk the eggs with the sugar, then fold in the flour."),
    ("what does the lease say about pets", "A packet that exceeds the link's size is fragmented."),
];
/// That start is rounded to this, so that replicas on different processors agree on it.
const COSINE_STEP: f32 = 0.05;
const ENDPOINT_RETRY_INTERVAL: Duration = Duration::from_secs(2);

/// What a text is embedded for, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Queries,
    Edits,
    Bulk,
}

impl Lane {
    fn name(self) -> &'static str {
        match self {
            Self::Queries => "queries",
            Self::Edits => "edits",
            Self::Bulk => "bulk",
        }
    }
}

/// What a model made of one text.
pub struct Embedding {
    pub vector: Vector,
    /// How many tokens the model read.
    pub tokens: usize,
    /// From 0 to 1: how well the model knows the text's words.
    pub familiarity: f32,
}

/// The model of this replica.
pub(crate) struct Embedder {
    pub(crate) id: ModelId,
    /// As the operator gave it.
    pub(crate) name: String,
    /// The cosine of texts that have nothing to do with each other.
    pub(crate) unrelated_cosine: f32,
    dimensions: usize,
    backend: Backend,
    query_prefix: String,
    passage_prefix: String,
}

enum Backend {
    Local(Threads),
    Endpoint(Endpoint),
}

impl Embedder {
    /// Loads the model and tries it. It waits for an endpoint that does not answer.
    pub(crate) async fn load(options: &EmbedderOptions) -> anyhow::Result<Self> {
        let name = options.embed_model.clone();
        let (backend, origin) = Backend::open(options).await?;
        let query_prefix = options.embed_query_prefix.clone().unwrap_or_default();
        let passage_prefix = options.embed_passage_prefix.clone().unwrap_or_default();

        let pair = |(query, passage)| {
            [format!("{query_prefix}{query}"), format!("{passage_prefix}{passage}")]
        };
        let probes = loop {
            match backend.embed(Lane::Queries, UNRELATED.into_iter().flat_map(pair).collect()).await
            {
                Err(error) if error.reason() == Reason::Unavailable => log_cause(&error),
                probes => break probes.with_context(|| format!("cannot run the model {name}"))?,
            }
            sleep(ENDPOINT_RETRY_INTERVAL).await;
        };
        let dimensions = probes[0].vector.as_bytes().len();
        ensure!(dimensions > 0, "the model {name} gives empty vectors");
        let cosines = probes.as_chunks().0.iter().map(|[a, b]| a.vector.cosine(&b.vector));
        let mean = cosines.sum::<f32>() / UNRELATED.len() as f32;
        ensure!(
            mean < 1.0 - COSINE_STEP,
            "the model {name} gives all texts nearly the same vector"
        );
        let unrelated_cosine = (mean.max(0.0) / COSINE_STEP).round() * COSINE_STEP;

        let sizes = [origin.0, dimensions as i64].map(i64::to_le_bytes);
        let id = ModelId::of(&[sizes.as_flattened(), passage_prefix.as_bytes()]);
        tracing::info!(
            model = name,
            id = id.0,
            dimensions,
            unrelated_cosine,
            "the model is loaded"
        );
        Ok(Self { id, name, unrelated_cosine, dimensions, backend, query_prefix, passage_prefix })
    }

    pub(crate) async fn query(&self, text: &str) -> Result<Embedding> {
        let embeddings = self.embed(Lane::Queries, &self.query_prefix, &[text]).await?;
        embeddings.into_iter().next().ok_or_else(|| Error::internal("the model gave no vector"))
    }

    /// One vector for each text, in order.
    pub(crate) async fn passages(&self, lane: Lane, texts: &[&str]) -> Result<Vec<Vector>> {
        let embeddings = self.embed(lane, &self.passage_prefix, texts).await?;
        Ok(embeddings.into_iter().map(|embedding| embedding.vector).collect())
    }

    async fn embed(&self, lane: Lane, prefix: &str, texts: &[&str]) -> Result<Vec<Embedding>> {
        let texts = texts.iter().map(|text| [prefix, text].concat()).collect();
        let embeddings = self.backend.embed(lane, texts).await?;
        if embeddings.iter().any(|it| it.vector.as_bytes().len() != self.dimensions) {
            return Err(Error::internal(
                "the vectors have changed in length: restart this service",
            ));
        }
        METRICS
            .embedded_texts
            .get_or_create(&[("lane", lane.name())])
            .inc_by(embeddings.len() as u64);
        METRICS.embedded_tokens.inc_by(embeddings.iter().map(|it| it.tokens as u64).sum());
        Ok(embeddings)
    }
}

impl Backend {
    /// Also gives an id of the model itself, apart from how it is used.
    async fn open(options: &EmbedderOptions) -> anyhow::Result<(Self, ModelId)> {
        let name = &options.embed_model;
        if let Some(endpoint) = options.endpoint()? {
            return Ok((Self::Endpoint(endpoint), ModelId::of(&[name.as_bytes()])));
        }
        let folder = options.fetch_model().await?;
        let model = spawn_blocking(move || OnnxModel::load(&folder)).await?;
        let model = Arc::new(model.with_context(|| format!("cannot load the model {name}"))?);
        let cores = commonplace_runtime::cores();
        let for_passages = options.embed_threads.map_or(cores.div_ceil(2), NonZero::get);
        Ok((Self::Local(Threads::start(&model, cores, for_passages)), model.id))
    }

    async fn embed(&self, lane: Lane, texts: Vec<String>) -> Result<Vec<Embedding>> {
        match self {
            Self::Local(threads) => {
                try_join_all(texts.into_iter().map(|text| threads.embed(lane, text))).await
            }
            Self::Endpoint(endpoint) => endpoint.embed(&texts).await,
        }
    }
}
