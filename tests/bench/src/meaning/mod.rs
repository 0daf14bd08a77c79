//! The speed of search by meaning.

mod embedding;
mod hybrid;

use std::path::PathBuf;

use clap::Parser;
use commonplace_embed::EmbedderOptions;
use commonplace_markdown::Compiled;
use commonplace_passages::{Passage, passages};
pub(crate) use embedding::measure as embedding;
pub(crate) use hybrid::measure as hybrid;

/// The folder of the default model.
async fn model_folder() -> anyhow::Result<PathBuf> {
    #[derive(Parser)]
    struct Defaults {
        #[command(flatten)]
        embedder: EmbedderOptions,
    }
    Defaults::parse_from(["bench"]).embedder.fetch_model().await
}

/// What is embedded for a concept that has a title.
fn passage_texts(source: &str) -> impl Iterator<Item = String> + use<> {
    let compiled = Compiled::new("", source);
    passages(&compiled, &source[compiled.body_start()..])
        .into_iter()
        .map(|Passage { text, .. }| text)
}
