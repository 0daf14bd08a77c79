//! The frontmatter that answers a question which its document's body does not.

use commonplace_catalog::Concept;
use commonplace_index::PassageScorer;

/// The section that a passage of frontmatter is said to be in.
pub(super) const SECTION: &str = "frontmatter";

/// Keys that `remember` writes, and that answer no question. Nor does a topic that only repeats the title.
const NOTE_KEYS: [&str; 2] = ["created", "supersedes"];

/// Lines of `key: value`: those with a word of the question that `body` lacks, or all of them if
/// there is no body. If they `are_nearest` in meaning, the description is among them, or else all.
pub(super) fn telling_fields(
    concept: Concept<'_>,
    body: &str,
    scorer: &PassageScorer<'_>,
    are_nearest: bool,
) -> String {
    let fields = concept.compiled();
    let has_body = !body.trim().is_empty();
    let description = [("description", fields.description())];
    let mut lines = String::new();
    for (key, value) in description.into_iter().chain(fields.other_fields()) {
        let is_nearest = are_nearest && (key == "description" || fields.description().is_empty());
        let is_bookkeeping =
            fields.fact().is_some() && (NOTE_KEYS.contains(&key) || value == fields.title());
        if !value.is_empty()
            && !is_bookkeeping
            && (!has_body || is_nearest || scorer.adds_to_body(value))
        {
            lines.extend([key, if key.is_empty() { "" } else { ": " }, value, "\n"]);
        }
    }
    if lines.is_empty() && !has_body {
        lines.extend(["title: ", fields.title()]);
    }
    lines
}
