//! The tools that answer with TSV: `manifest` and `search`.

use commonplace_api::{Mode, whole_number};
use commonplace_proto::v1::{Filter, GetManifestRequest, SearchFormat, SearchRequest};
use commonplace_upstream::StartedStream;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, bracketed, clip_bytes, next_page},
    filter::Narrowing,
    instructions::HOW_TO_BEGIN,
    locate::nothing_note,
    recovery::erased,
    tool::ToolResult,
};
use crate::caller::{Caller, mode_field, retrieval};

/// The bytes of one line. A tenant's list of bundles, or a hub's links, can fill a page alone.
const MAX_LINE_BYTES: usize = 4000;

/// List all documents as TSV. If there are many, use search.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    bundle: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    offset: Option<i64>,
    revision: Option<String>,
}

pub(super) async fn manifest(caller: Caller, input: Manifest) -> ToolResult {
    let Manifest { bundle, offset, revision } = input;
    let scope = if bundle.is_some() { " in the same bundle" } else { ", or narrow it with bundle" };
    let message = GetManifestRequest {
        tenant: caller.tenant(),
        at: revision.unwrap_or_default(),
        bundle,
        ..Default::default()
    };
    let StartedStream { first, mut rest } = caller.manifest(message).await?;
    if first.redacted > 0 {
        // The rows have moved up, so the offset of an earlier page would skip some.
        return Err(erased().into());
    }
    let skip = offset.map_or(0, count);
    let mut page = Page::after(skip);
    page.read(&first.chunk);
    while !page.is_full
        && let Some(piece) = rest.next().await?
    {
        page.read(&piece.chunk);
    }
    if page.rows == 0 {
        return Ok(format!("# {HOW_TO_BEGIN}\n{}", page.text));
    }
    if !page.is_full {
        return Ok(page.text);
    }
    let (rows, left_out) = (page.rows, first.total_bytes.saturating_sub(page.bytes).div_ceil(1000));
    Ok(page.noted(&format!(
        "cut: the rows after the first {rows} ({left_out} kB) are left out. For more, call manifest \
         with {}{scope}; search is usually quicker.",
        next_page(rows, &first.revision)
    )))
}

/// Find documents or, with no query, list the newest. filter (also in context and grep) is like
/// 'tag:x since:7d author:ci owner:lee', with any frontmatter key.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    query: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    k: Option<i64>,
    bundle: Option<String>,
    #[schema(value_type = Option<String>)]
    filter: Option<Value>,
    mode: Option<Mode>,
    #[serde(default, deserialize_with = "whole_number")]
    offset: Option<i64>,
}

pub(super) async fn search(caller: Caller, input: Search) -> ToolResult {
    let Search { query, k, bundle, filter, mode, offset } = input;
    let Narrowing { bundle, filter } = Narrowing::new(bundle, filter)?;
    let found = caller.search(SearchRequest {
        tenant: caller.tenant(),
        q: query.unwrap_or_default(),
        k,
        bundle: bundle.clone(),
        filter: filter.or_else(|| Some(Filter::default())),
        format: SearchFormat::Table.into(),
        mode: mode_field(mode.or(Some(Mode::Hybrid))),
        dates: true,
        offset,
        ..Default::default()
    });
    let found = found.await?;
    let mut page = Page::after(0);
    page.read(found.table.as_bytes());
    let (rows, notes) = (page.rows, bracketed(retrieval(found.retrieval).notes(page.rows == 0)));
    let listed = offset.map_or(0, count) + rows;
    if let Some(total) = found.total.filter(|&total| listed < total as usize) {
        return Ok(page.noted(&format!(
            "cut after {listed} of {total}. For more, call again with offset {listed}."
        )));
    }
    if page.is_full {
        let cut = format!("cut after the best {rows} rows. Narrow the query or the bundle.");
        return Ok(notes + &page.noted(&cut));
    }
    if rows == 0 {
        let advice = "no hits. Try other words, drop bundle and filter, or look through manifest.";
        page.text += &nothing_note(&caller, bundle.as_deref(), advice).await?;
    }
    Ok(notes + &page.text)
}

/// The head of a table, and as many of its rows as fit.
#[derive(Default)]
struct Page {
    text: String,
    skip: usize,
    /// Rows and bytes of the table that were skipped or taken.
    rows: usize,
    bytes: u64,
    past_columns: bool,
    unfinished: Vec<u8>,
    is_full: bool,
}

impl Page {
    fn after(skip: usize) -> Self {
        Self { skip, ..Self::default() }
    }

    /// The text between two copies of `note`. The first is a comment, like the rest of the head,
    /// so that a program still finds the columns.
    fn noted(&self, note: &str) -> String {
        format!("# {note}\n{}[{note}]", self.text)
    }

    fn read(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.take_line();
            }
            if self.is_full {
                return;
            }
        }
    }

    fn take_line(&mut self) {
        if !self.past_columns || self.rows >= self.skip {
            let whole = String::from_utf8_lossy(&self.unfinished);
            let line = clip_bytes(whole.trim_end_matches('\n'), MAX_LINE_BYTES);
            if self.text.len() + line.len() >= PAGE_BYTES {
                self.is_full = true;
                return;
            }
            self.text.extend([&line, "\n"]);
        }
        self.rows += usize::from(self.past_columns);
        self.past_columns |= !self.unfinished.starts_with(b"#");
        self.bytes += self.unfinished.len() as u64;
        self.unfinished.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_join_to_the_table_wherever_its_chunks_end() {
        let head = "# tenant: t\n# bundles: b\nid\tbundle\n";
        let rows: String = (0..9000).map(|row| format!("釉薬-{row}\tb\n")).collect();
        let table = format!("{head}{rows}");
        for chunk_bytes in [1, 7, 4096, table.len()] {
            let (mut joined, mut skip, mut pages) = (String::new(), 0, 0);
            loop {
                let mut page = Page::after(skip);
                for chunk in table.as_bytes().chunks(chunk_bytes) {
                    if !page.is_full {
                        page.read(chunk);
                    }
                }
                joined += page.text.strip_prefix(head).unwrap();
                (skip, pages) = (page.rows, pages + 1);
                if !page.is_full {
                    break;
                }
            }
            assert_eq!((joined == rows, pages), (true, 4), "in chunks of {chunk_bytes}");
        }
    }
}
