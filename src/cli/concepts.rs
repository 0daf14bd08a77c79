//! Reading compiled knowledge by id: `manifest`, `snapshot`, `get` and `outline`.

use anyhow::ensure;
use commonplace_client::{Client, api};

use super::{
    options::{At, Format, full_revision, note_redacted},
    run::Run,
};
use crate::terminal::{note, one_line, print};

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
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let query = api::ManifestQuery {
            bundle: self.bundle,
            since: full_revision(client, self.since.as_deref()).await?,
            at: self.at.revision(client).await?,
        };
        let manifest = client.manifest(&query).await?;
        note_redacted(&manifest);
        print(&manifest.value)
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

impl Run for Snapshot {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let answer = client.snapshot(self.at.revision(client).await?.as_deref()).await?;
        self.format.print(answer, |it| it.snapshot.clone()).map(drop)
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

/// `text` under a line with its title, and with its range if it is a part.
pub(super) fn framed(title: &str, (start, end, total): (u32, u32, u32), text: &str) -> String {
    let text = text.trim_suffix('\n');
    if start == 0 && end == total {
        return format!("@@ {title}\n{text}\n");
    }
    format!("@@ {title} [{start}..{end} of {total}]\n{text}\n")
}

impl Run for Get {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { ids, section, offset, limit, find, at, format } = self;
        let (offset, limit) = (offset.map(Into::into), limit.map(Into::into));
        let input = api::GetInput { ids, section, offset, limit, find };
        let answer = client.get(&input, at.revision(client).await?.as_deref()).await?;
        let api::GetInput { ids, section, find, .. } = input;
        let render = |slices: &api::ById<api::Slice>| match &ids[..] {
            [id] => slices.get(id).map(|slice| slice.text.clone()).unwrap_or_default(),
            _ => ids
                .iter()
                .filter_map(|id| {
                    slices.get(id).map(|it| framed(id, (it.start, it.end, it.total), &it.text))
                })
                .collect(),
        };
        let slices = format.print(answer, render)?;
        for (id, slice) in slices.iter().filter(|(_, slice)| !slice.superseded_by.is_empty()) {
            note(format_args!("note: {id} is superseded by {}", slice.superseded_by.join(", ")));
        }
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

fn render_outline(id: &str, outline: &api::Outline) -> String {
    let api::Outline { bundle, path, hash, title, tags, sections, links, backlinks } = outline;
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
    for api::Section { name, level, start, end, .. } in sections {
        text += &format!("{}{name} [{start}..{end}]\n", "  ".repeat((*level).clamp(1, 6) as usize));
    }
    text
}

impl Run for Outline {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { ids, at, format } = self;
        let input = api::OutlineInput { ids };
        let render = |outlines: &api::ById<_>| {
            outlines.iter().map(|(id, outline)| render_outline(id, outline)).collect()
        };
        ensure_found(
            &input.ids,
            &format.print(
                client.outline(&input, at.revision(client).await?.as_deref()).await?,
                render,
            )?,
        )
    }
}

fn ensure_found<T>(ids: &[String], found: &api::ById<T>) -> anyhow::Result<()> {
    let missing = missing(ids, found);
    ensure!(missing.is_empty(), "no concept {missing}: `commonplace search WORDS` finds ids");
    Ok(())
}

fn missing<T>(ids: &[String], found: &api::ById<T>) -> String {
    let missing = ids.iter().filter(|id| !found.contains_key(*id));
    missing.map(|id| format!("{id:?}")).collect::<Vec<_>>().join(" or ")
}
