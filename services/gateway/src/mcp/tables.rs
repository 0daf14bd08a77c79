//! The tools that answer with TSV: `manifest` and `search`.

use commonplace_api::{Mode, whole_number};
use commonplace_proto::v1::{GetManifestRequest, Hit, SearchFormat, SearchRequest, SearchScope};
use commonplace_types::table::{Row, SearchHeader, write_header};
use commonplace_upstream::StartedStream;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, bracketed, clip_bytes, next_page},
    recovery::erased,
    tool::ToolResult,
};
use crate::caller::{Caller, mode_field, retrieval};

/// The bytes of one line. A tenant's list of bundles, or a hub's links, can fill a page alone.
const MAX_LINE_BYTES: usize = 4000;

/// List all concepts as TSV: id, bundle, kind, status, grain, summary, links. Read it once, then
/// get what you need. For a large store, use search.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    bundle: Option<String>,
    /// Rows to skip
    #[serde(default, deserialize_with = "whole_number")]
    offset: Option<i64>,
    /// Only when a note gives one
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

/// Find concepts by keywords. Gives manifest rows, best first, then rows they link to. Pass a row's
/// pos as offset to get, with limit 2000, to read the best part.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    query: String,
    /// Hits, default 8
    #[serde(default, deserialize_with = "whole_number")]
    k: Option<i64>,
    bundle: Option<String>,
    /// Default hybrid: by meaning too
    mode: Option<Mode>,
}

pub(super) async fn search(
    caller: Caller,
    Search { query, k, bundle, mode }: Search,
) -> ToolResult {
    let mode = mode_field(mode.or(Some(Mode::Hybrid)));
    let mut message =
        SearchRequest { tenant: caller.tenant(), q: query, k, bundle, mode, ..Default::default() };
    message.set_format(SearchFormat::Hits);
    let found = caller.search(message).await?;
    // During an upgrade, a replica of 0.1.0 answers with the table in place of hits.
    let text = found.scope.map_or(found.table, |scope| table(&scope, &found.hits));
    let mut page = Page::after(0);
    page.read(text.as_bytes());
    let (rows, notes) = (page.rows, bracketed(retrieval(found.retrieval).notes(page.rows == 0)));
    if page.is_full {
        let cut = format!("cut after the best {rows} rows. Narrow the query or the bundle.");
        return Ok(notes + &page.noted(&cut));
    }
    if rows == 0 {
        page.text += "[no hits. Try other words, drop bundle, or look through manifest.]";
    }
    Ok(notes + &page.text)
}

/// The table that HTTP gives for the same search.
fn table(scope: &SearchScope, hits: &[Hit]) -> String {
    let mut text = String::new();
    write_header(&mut text, &scope.tenant, scope.bundles.iter().map(String::as_str));
    let linked = hits.iter().filter(|hit| hit.linked).count();
    let (bundle, query) = (scope.bundle.as_deref(), &scope.query);
    SearchHeader { bundle, query, direct: hits.len() - linked, linked }.write(&mut text);
    for hit in hits {
        let (id, bundle, links) = (&hit.id, &hit.bundle, hit.links.iter().map(String::as_str));
        let (kind, status, grain, summary) = (hit.kind(), hit.status(), hit.grain(), hit.summary());
        Row { id, bundle, kind, status, grain, summary, links }.write_as_hit(&mut text, hit.pos);
    }
    text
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
