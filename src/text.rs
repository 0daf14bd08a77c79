//! Users' files, read as text.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8};

const MAX_DOCUMENT_BYTES: usize = 16 << 20;
const MAX_INPUT_BYTES: usize = 128 << 20;

/// A Markdown file as it is stored: UTF-8 unchanged, and UTF-16 with a BOM as UTF-8.
pub(crate) fn read_document(path: &Path) -> anyhow::Result<String> {
    const TOO_LARGE: &str = "it is larger than 16 MiB, the limit for a document";
    let file = File::open(path)?;
    let size = file.metadata()?.len() as usize;
    // UTF-16 can shrink by half, and loses its BOM.
    let limit = 2 * MAX_DOCUMENT_BYTES + 2;
    ensure!(size <= limit, TOO_LARGE);
    let mut bytes = Vec::with_capacity(size + 1);
    file.take(limit as u64 + 2).read_to_end(&mut bytes)?;
    let text = decode(bytes)?;
    ensure!(text.len() <= MAX_DOCUMENT_BYTES, TOO_LARGE);
    commonplace_markdown::check_markup(&text)?;
    Ok(text)
}

/// The text of a file that the user named, or of stdin without one or for `-`.
pub(crate) fn read_input(path: Option<&Path>) -> anyhow::Result<String> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => File::open(path)
            .map_err(Into::into)
            .and_then(read_bounded)
            .with_context(|| format!("cannot read {}", path.display())),
        None => read_bounded(io::stdin()).context("cannot read stdin"),
    }
}

fn read_bounded(source: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_INPUT_BYTES, "it is larger than 128 MiB, the limit for a request");
    decode(bytes)
}

fn decode(bytes: Vec<u8>) -> anyhow::Result<String> {
    match Encoding::for_bom(&bytes) {
        Some((encoding, bom)) if encoding != UTF_8 => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[bom..])
            .map(String::from)
            .context("it starts as UTF-16, but is damaged"),
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = 1 + memchr::memchr_iter(b'\n', valid).count();
            anyhow!("line {line} is not UTF-8; save the file as UTF-8")
        }),
    }
}
