//! The lines that a small revision changed, so that a model need not read two versions to find out.

use commonplace_proto::v1::{DiffRequest, Difference, Revision};

use super::bounds::clip;
use crate::caller::Caller;

const MAX_DOCUMENTS: u32 = 3;
const MAX_CHARACTERS: usize = 240;

/// The start of the lines that `revision` removed and added, each after its `-` or `+`. `None` if it changed many
/// documents or no line, or its parent is gone.
pub(super) async fn changed_lines(caller: &Caller, revision: &Revision) -> Option<String> {
    let is_small = revision.change_count <= MAX_DOCUMENTS;
    let is_move = revision.changes.iter().any(|change| change.moved_from.is_some());
    let from = revision.parent.clone().filter(|_| is_small && !is_move)?;
    let message = DiffRequest {
        tenant: caller.tenant(),
        from,
        to: Some(revision.revision.clone()),
        ..Default::default()
    };
    let page = caller.diff(message).await.ok()?;
    let is_listed = |it: &&Difference| {
        revision.changes.iter().any(|own| own.bundle == it.bundle && own.path == it.path)
    };
    let lines = page.changes.iter().filter(is_listed).flat_map(lines_of);
    let lines: Vec<_> = lines.take(MAX_CHARACTERS).map(|line| clip(line, MAX_CHARACTERS)).collect();
    (!lines.is_empty()).then(|| clip(&lines.join("\n"), MAX_CHARACTERS).into())
}

fn lines_of(difference: &Difference) -> impl Iterator<Item = &str> {
    // A patch opens with the names of its two sides.
    let changed = difference.patch().lines().skip(2).filter(|line| line.starts_with(['+', '-']));
    let mut lines = changed.filter(|line| !line[1..].trim().is_empty()).peekable();
    // Of a whole document that came or went, the text says more than the frontmatter.
    let is_fence = |line: &&str| line[1..].trim() == "---";
    if (difference.before.is_none() || difference.after.is_none())
        && lines.next_if(is_fence).is_some()
    {
        lines.find(is_fence);
    }
    lines
}
