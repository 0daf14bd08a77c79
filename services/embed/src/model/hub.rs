//! Downloads a model from Hugging Face into the user's cache, once.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, StatusCode};
use sha2::{Digest, Sha256};

use super::onnx::{POOLING_FILE, TOKENIZER_FILE, WEIGHT_FILES};

/// all-MiniLM-L6-v2 by the Sentence Transformers project, quantised to int8. Its licence is Apache 2.0.
pub(super) const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";
/// The default model's files, each with its SHA-256.
const PINNED_FILES: [(&str, &str); 2] = [
    (TOKENIZER_FILE, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    (WEIGHT_FILES[0], "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_mins(1);

/// Whether `text` has the form `owner/name`.
pub(super) fn is_model_name(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    text.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

/// The folder that holds the files of `model`.
pub(super) async fn fetch(model: &str) -> anyhow::Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no home folder: set XDG_CACHE_HOME")?;
    let folder = cache.join("commonplace/models").join(model);
    let repository = Repository { model, folder: &folder };
    let fetched = match model {
        DEFAULT_MODEL => repository.fetch_pinned().await,
        _ => repository.fetch_any().await,
    };
    fetched.with_context(|| format!("cannot download the model {model}"))?;
    Ok(folder)
}

struct Repository<'a> {
    model: &'a str,
    folder: &'a Path,
}

impl Repository<'_> {
    async fn fetch_pinned(&self) -> anyhow::Result<()> {
        for (file, hash) in PINNED_FILES {
            let is_pinned = |bytes: &[u8]| hex::encode(Sha256::digest(bytes)) == hash;
            if !fs::read(self.folder.join(file)).is_ok_and(|bytes| is_pinned(&bytes)) {
                let bytes =
                    self.download(file).await?.with_context(|| format!("it has no {file}"))?;
                ensure!(is_pinned(&bytes), "{file} does not have the SHA-256 {hash}");
                self.save(file, &bytes)?;
            }
        }
        Ok(())
    }

    /// The weights come last, so a folder that has them is complete.
    async fn fetch_any(&self) -> anyhow::Result<()> {
        if WEIGHT_FILES.iter().any(|file| self.folder.join(file).exists()) {
            return Ok(());
        }
        ensure!(self.fetch_file(TOKENIZER_FILE).await?, "it has no {TOKENIZER_FILE}");
        self.fetch_file(POOLING_FILE).await?;
        for file in WEIGHT_FILES {
            if self.fetch_file(file).await? {
                return Ok(());
            }
        }
        anyhow::bail!("it has none of {}", WEIGHT_FILES.join(", "))
    }

    /// Gives whether the repository has `file`.
    async fn fetch_file(&self, file: &str) -> anyhow::Result<bool> {
        let Some(bytes) = self.download(file).await? else { return Ok(false) };
        self.save(file, &bytes).map(|()| true)
    }

    async fn download(&self, file: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let url = format!("{}/{}/resolve/main/{file}", hub.trim_end_matches('/'), self.model);
        let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT);
        let response = client.build()?.get(url).send().await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let mut response = response.error_for_status()?;
        let style =
            ProgressStyle::with_template("Downloading {msg} {bar:30} {bytes}/{total_bytes}")?;
        let bar = response.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
        let bar = bar.with_style(style).with_message(format!("{}/{file}", self.model));
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            bar.inc(chunk.len() as u64);
        }
        Ok(Some(bytes))
    }

    /// Writes atomically, since several processes may fetch the same model.
    fn save(&self, file: &str, bytes: &[u8]) -> anyhow::Result<()> {
        let path = self.folder.join(file);
        let save = || {
            let parent = path.parent().unwrap_or(self.folder);
            fs::create_dir_all(parent)?;
            let mut temporary = tempfile::NamedTempFile::new_in(parent)?;
            temporary.write_all(bytes)?;
            temporary.as_file().sync_all()?;
            anyhow::Ok(temporary.persist(&path).map(drop)?)
        };
        save().with_context(|| format!("cannot write {}", path.display()))
    }
}
