//! Reading compiled knowledge by id: `manifest`, `snapshot`, `get` and `outline`.

use std::collections::HashMap;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::json;

use super::{
    Run,
    api::{self, Api},
    options::{At, Format},
    terminal::{note, one_line, print},
};

/// Print the table of all concepts, as TSV
#[derive(clap::Args)]
pub(crate) struct Manifest {
    /// Keep only this bundle's rows
    #[arg(long, value_name = "NAME")]
    bundle: Option<String>,
    /// Print only the rows that differ from this revision's, and the ids that are gone
    #[arg(long, value_name = "REVISION")]
    since: Option<String>,
    #[command(flatten)]
    at: At,
}

impl Run for Manifest {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let query = [("bundle", &self.bundle), ("since", &self.since)];
        let response = api.read(|| api.get("manifest").query(&query).query(&self.at)).await?;
        print(&api::text(response).await?)
    }
}

/// Print the digest that changes whenever the manifest or a body does
#[derive(clap::Args)]
pub(crate) struct Snapshot {
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    format: Format,
}

#[derive(Deserialize)]
struct Digest {
    snapshot: String,
}

impl Run for Snapshot {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let response = api.read(|| api.get("snapshot").query(&self.at)).await?;
        self.format.print(response, |digest: &Digest| digest.snapshot.clone()).await.map(drop)
    }
}

/// Print the bodies of concepts, whole or in part
///
/// Offsets count characters. Of several concepts, each is headed by `@@ ID`.
#[derive(clap::Args)]
pub(crate) struct Get {
    /// Ids from the manifest, or BUNDLE/PATH.md
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Print only this section, with its subsections
    #[arg(long, value_name = "NAME")]
    section: Option<String>,
    /// Start here, such as at the `pos` of a search hit
    #[arg(long, value_name = "N")]
    offset: Option<u32>,
    /// Print at most this many characters of each
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Print what surrounds the first occurrence of this text, ignoring case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    find: Option<String>,
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    format: Format,
}

/// A part of a body.
#[derive(Deserialize)]
pub(super) struct Slice {
    text: String,
    start: u32,
    end: u32,
    total: u32,
}

impl Slice {
    /// The text under a line that says what it is.
    pub(super) fn framed(&self, title: &str) -> String {
        let Self { text, start, end, total } = self;
        let text = text.strip_suffix('\n').unwrap_or(text);
        // Frontmatter has no range in the body.
        if *start == 0 && (end == total || *end == 0) {
            return format!("@@ {title}\n{text}\n");
        }
        format!("@@ {title} [{start}..{end} of {total}]\n{text}\n")
    }
}

impl Run for Get {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { ids, section, offset, limit, find, at, format } = self;
        let body = json!({
            "ids": ids, "section": section, "offset": offset, "limit": limit, "find": find,
        });
        let response = api.read(|| api.post("get").query(&at).json(&body)).await?;
        let render = |slices: &HashMap<String, Slice>| match &ids[..] {
            [id] => slices.get(id).map(|slice| slice.text.clone()).unwrap_or_default(),
            _ => ids.iter().filter_map(|id| Some(slices.get(id)?.framed(id))).collect(),
        };
        let slices = format.print(response, render).await?;
        if let Some(section) = section {
            let missing = missing(&ids, &slices);
            ensure!(
                missing.is_empty(),
                "no concept {missing} with a section {section:?}: \
                 `commonplace outline ID` lists a concept's sections"
            );
        }
        ensure_found(&ids, &slices)?;
        if let Some(find) = find.filter(|_| slices.values().all(|slice| slice.text.is_empty())) {
            note(format_args!("{find:?} does not occur."));
        }
        Ok(())
    }
}

/// Print the sections, links and backlinks of concepts
#[derive(clap::Args)]
pub(crate) struct Outline {
    /// Ids from the manifest, or BUNDLE/PATH.md
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    format: Format,
}

#[derive(Deserialize)]
struct Shape {
    bundle: String,
    path: String,
    hash: String,
    title: String,
    tags: Vec<String>,
    sections: Vec<Section>,
    links: Vec<String>,
    backlinks: Vec<String>,
}

#[derive(Deserialize)]
struct Section {
    name: String,
    level: usize,
    start: u32,
    end: u32,
}

impl Shape {
    fn render(&self, id: &str) -> String {
        let Self { bundle, path, hash, title, tags, sections, links, backlinks } = self;
        let title = one_line(title);
        let mut text = format!("@@ {id}\ntitle: {title}\nsource: {bundle}/{path}\nhash: {hash}\n");
        for (label, items) in [("tags", tags), ("links", links), ("backlinks", backlinks)] {
            if !items.is_empty() {
                text += &format!("{label}: {}\n", items.join(" "));
            }
        }
        if !sections.is_empty() {
            text += "sections:\n";
        }
        for Section { name, level, start, end } in sections {
            text += &format!("{}{name} [{start}..{end}]\n", "  ".repeat((*level).clamp(1, 6)));
        }
        text
    }
}

impl Run for Outline {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { ids, at, format } = self;
        let body = json!({ "ids": ids });
        let response = api.read(|| api.post("outline").query(&at).json(&body)).await?;
        let render = |shapes: &HashMap<String, Shape>| {
            ids.iter().filter_map(|id| Some(shapes.get(id)?.render(id))).collect()
        };
        ensure_found(&ids, &format.print(response, render).await?)
    }
}

fn ensure_found<T>(ids: &[String], found: &HashMap<String, T>) -> anyhow::Result<()> {
    let missing = missing(ids, found);
    ensure!(missing.is_empty(), "no concept {missing}: `commonplace search WORDS` finds ids");
    Ok(())
}

fn missing<T>(ids: &[String], found: &HashMap<String, T>) -> String {
    let missing = ids.iter().filter(|id| !found.contains_key(*id));
    missing.map(|id| format!("{id:?}")).collect::<Vec<_>>().join(" or ")
}
