//! What a model is told of the server as a whole.

pub(super) const INSTRUCTIONS: &str = "Versioned Markdown knowledge. Ask context for an answer, or pick ids from \
    manifest or search and get them. A status of stale, draft or deprecated means: check before you rely on it.";
