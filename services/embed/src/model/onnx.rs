//! A sentence embedding model in the ONNX format, run in this process.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, anyhow, bail, ensure};
use commonplace_passages::{ModelId, Vector};
use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};
use rten_tensor::{Layout, Tensor};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use super::{Embedding, familiarity};

pub(super) const TOKENIZER_FILE: &str = "tokenizer.json";
pub(super) const POOLING_FILE: &str = "1_Pooling/config.json";
/// The places where a model's folder may have its weights, best first.
pub(super) const WEIGHT_FILES: [&str; 4] =
    ["onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"];
/// The rest of a text is left out. Small models were trained on no more, and slow down beyond it.
const MAX_TOKENS: usize = 256;

/// A model and its tokenizer.
pub struct OnnxModel {
    model: Model,
    tokenizer: Tokenizer,
    encoding: EncodeOptions,
    inputs: Vec<(NodeId, Input)>,
    output: NodeId,
    /// Whether a text's vector is that of its first token, and not the mean of all.
    pools_first_token: bool,
    knows_only_english: bool,
    /// It depends on the files' contents, not on where they are.
    pub(super) id: ModelId,
}

#[derive(Clone, Copy)]
enum Input {
    TokenIds,
    AttentionMask,
    TokenTypes,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Pooling {
    pooling_mode_cls_token: bool,
}

impl OnnxModel {
    /// Loads the model in `folder`, which is laid out as on Hugging Face.
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        ensure!(folder.is_dir(), "it is neither a folder nor a name of the form owner/name");
        let read =
            |file| fs::read(folder.join(file)).with_context(|| format!("cannot read {file}"));
        let weights = WEIGHT_FILES.into_iter().find(|file| folder.join(file).exists());
        let weights =
            weights.with_context(|| format!("it has none of {}", WEIGHT_FILES.join(", ")))?;
        let vocabulary = read(TOKENIZER_FILE)?;
        let tokenizer = tokenizers::from_bytes(&vocabulary)
            .map_err(|error| anyhow!("{TOKENIZER_FILE} is not usable: {error}"))?;
        let mut pooling = Pooling::default();
        if folder.join(POOLING_FILE).exists() {
            pooling = serde_json::from_slice(&read(POOLING_FILE)?).context(POOLING_FILE)?;
        }
        let pools_first_token = pooling.pooling_mode_cls_token;
        let id = ModelId::of(&[&read(weights)?, &vocabulary, &[pools_first_token.into()]]);

        // Packing the weights once makes a short text four times as quick.
        let model =
            ModelOptions::with_all_ops().prepack_weights(true).load_file(folder.join(weights));
        let model = model.with_context(|| format!("{weights} is not usable"))?;
        let input = |&node: &NodeId| match model.node_info(node).and_then(|info| info.name()) {
            Some("input_ids") => Ok((node, Input::TokenIds)),
            Some("attention_mask") => Ok((node, Input::AttentionMask)),
            Some("token_type_ids") => Ok((node, Input::TokenTypes)),
            other => bail!("{weights} takes the unknown input {}", other.unwrap_or_default()),
        };
        let inputs = model.input_ids().iter().map(input).collect::<Result<_, _>>()?;
        let output = model.find_node("sentence_embedding").or(model.output_ids().first().copied());
        let output = output.with_context(|| format!("{weights} has no output"))?;
        let mut truncation = TruncationParams::default();
        truncation.max_length = MAX_TOKENS;
        let mut encoding = EncodeOptions::default();
        (encoding.padding, encoding.truncation) = (Override::Off, truncation.into());
        // A text that mentions `[SEP]` stays text.
        encoding.encode_special_tokens = true;
        let knows_only_english = familiarity::is_english(&tokenizer);
        Ok(Self {
            model,
            tokenizer,
            encoding,
            inputs,
            output,
            pools_first_token,
            knows_only_english,
            id,
        })
    }

    /// Embeds `text` on the threads of `pool`.
    ///
    /// Texts are never batched. A quantised model scales its activations over the whole batch, so a
    /// vector would depend on the texts beside it.
    pub fn embed(&self, text: &str, pool: &Arc<ThreadPool>) -> anyhow::Result<Embedding> {
        let encodings = self.tokenizer.encode(text, &self.encoding).wait();
        let encodings = encodings.map_err(|_| anyhow!("the tokenizer refused a text"))?;
        let ids = encodings.first().context("the tokenizer gave nothing")?.ids();
        let mut inputs = Vec::with_capacity(self.inputs.len());
        for &(node, input) in &self.inputs {
            let values = match input {
                Input::TokenIds => ids.iter().map(|id| id.cast_signed()).collect(),
                Input::AttentionMask => vec![1; ids.len()],
                Input::TokenTypes => vec![0; ids.len()],
            };
            inputs.push((node, Value::from_shape([1, ids.len()], values)?.into()));
        }
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(pool)));
        let [output] = self.model.run_n(inputs, [self.output], Some(options))?;
        let vector = Vector::quantize(&self.pool(output)?);
        let familiarity =
            if self.knows_only_english { familiarity::of(&self.tokenizer, ids) } else { 1.0 };
        Ok(Embedding { vector, tokens: ids.len(), familiarity })
    }

    /// One vector from those of the tokens, of which a model that pools by itself gives only one.
    /// Its length does not matter, so a sum does for a mean.
    fn pool(&self, output: Value) -> anyhow::Result<Vec<f32>> {
        let output: Tensor<f32> = output.try_into()?;
        let dimensions = output.shape().last().copied().filter(|&length| length > 0);
        let (dimensions, values) = (dimensions.context("the output is empty")?, output.into_data());
        let pooled_tokens = if self.pools_first_token { 1 } else { usize::MAX };
        let mut sum = vec![0.0; dimensions];
        for token in values.chunks_exact(dimensions).take(pooled_tokens) {
            sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
        }
        Ok(sum)
    }
}
