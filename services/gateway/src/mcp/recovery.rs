//! Turns a refusal into what a model should do next.

use commonplace_platform::Reason;

use super::bounds::some_of;
use crate::edge::Refusal;

/// Why `tool` refused, followed by the way on.
pub(super) fn explain(tool: &str, refusal: &Refusal) -> String {
    let mut text = format!("{}\n", refusal.message());
    let state = refusal.failure.conflicts.iter().map(|conflict| {
        let state = conflict
            .hash
            .as_ref()
            .map_or("does not exist".into(), |hash| format!("has hash {hash}"));
        format!("{}/{} {state}", conflict.bundle, conflict.path)
    });
    let state: Vec<_> = state.collect();
    if !state.is_empty() {
        text += &format!("Now: {}.\n", some_of(&state));
    }
    text + &advice(tool, refusal)
}

fn advice(tool: &str, refusal: &Refusal) -> String {
    let conflicts = &refusal.failure.conflicts;
    let all_absent = !conflicts.is_empty() && conflicts.iter().all(|it| it.hash.is_none());
    let advice = match (refusal.reason(), tool) {
        (Reason::Conflict, "restore") => {
            "Call history, choose a revision from it, and pass its newest as expectedRevision."
        }
        (Reason::Conflict, "write") if all_absent => "To create it, call write without replaces.",
        (Reason::Conflict, _) if all_absent => {
            "Nothing changed. Find the document with search, and its bundle and path with read."
        }
        (Reason::Conflict, "edit") => {
            "Nothing changed. Call read for the exact text and hash, then edit again."
        }
        (Reason::Conflict, "transact") if conflicts.is_empty() => {
            "Nothing changed. Call history for the newest revision, read the documents, and try again."
        }
        (Reason::Conflict, _) => {
            "Nothing changed. Call read, keep what others wrote, and pass its hash as replaces."
        }
        (Reason::NotFound, "manifest") => {
            "Call manifest without bundle: its second line lists them."
        }
        (Reason::NotFound, _) if tool.starts_with("engram") => "Find ids with engram_search.",
        (Reason::NotFound, _) => "Find the id with search or manifest, and pass that.",
        (Reason::Invalid, _) => "Correct the arguments and call again.",
        (Reason::TooLarge, _) => "Do it in smaller parts.",
        (Reason::Unauthenticated | Reason::Forbidden, _) => {
            "Trying again will not help. Tell the user that the token does not allow this."
        }
        (Reason::IndeterminateCommit, _) => "Read to see whether it landed before you repeat it.",
        _ => match refusal.retry_after_seconds {
            Some(wait) => return format!("Nothing changed. Wait {wait} s, then call again."),
            None => "Try once more; if it fails again, tell the user.",
        },
    };
    advice.into()
}
