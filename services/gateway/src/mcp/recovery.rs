//! Turns a refusal into what a model should do next.

use commonplace_runtime::{Error, Reason};
use rmcp::model::Tool;

use super::{bounds::some_of, tools::only_reads};
use crate::edge::Refusal;

/// The refusal for a later page of a revision that a redaction has since changed.
pub(super) fn erased() -> Error {
    Error::new(Reason::Redacted, "text of this revision was erased")
}

/// Why `tool` refused, followed by the way on.
pub(super) fn explain(tool: &Tool, refusal: &Refusal) -> String {
    // A fault of ours may have come after the commit.
    let is_in_doubt = matches!(refusal.reason(), Reason::IndeterminateCommit | Reason::Internal);
    if is_in_doubt && !only_reads(tool) {
        return format!("the write may or may not have landed\n{}", safe_repeat(&tool.name));
    }
    let mut message = refusal.message();
    if tool.name != "transact" {
        // These tools send one change, and their caller wrote no list of them.
        message = message.strip_prefix("changes[0].").unwrap_or(message);
    }
    // The services know a tool's `revision` as `at`.
    let mut text = match message.strip_prefix("at must ") {
        Some(rule) => format!("revision must {rule}\n"),
        None => format!("{message}\n"),
    };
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
    text + &advice(&tool.name, refusal)
}

/// How to repeat a write whose outcome is unknown, so that it lands once however long the wait.
fn safe_repeat(tool: &str) -> &'static str {
    match tool {
        "edit" => {
            "Call read. Only if the change is missing, edit again with that hash as replaces."
        }
        "transact" => {
            "Call history, then read the documents. Only if the changes are missing, send them \
             again with the newest revision as expectedRevision."
        }
        "engram_post" => "Send exactly the same call again: it is published only once.",
        _ => {
            "Send exactly the same call again: it cannot land twice. A conflict may then mean \
             that the first one landed, so read before you do more."
        }
    }
}

fn advice(tool: &str, refusal: &Refusal) -> String {
    let conflicts = &refusal.failure.conflicts;
    let all_absent = !conflicts.is_empty() && conflicts.iter().all(|it| it.hash.is_none());
    let advice = match (refusal.reason(), tool) {
        (Reason::Conflict | Reason::Redacted, "manifest" | "get" | "read" | "snapshot") => {
            "Start again from the first page, without offset and revision."
        }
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
        (Reason::NotFound, "manifest") => "Call manifest without bundle: its head lists them.",
        (Reason::NotFound, _) if tool.starts_with("engram") => "Find ids with engram_search.",
        (Reason::NotFound, _) => "Find the id with search or manifest, and pass that.",
        (Reason::Invalid, _) => "Correct the arguments and call again.",
        (Reason::TooLarge, _) => "Do it in smaller parts.",
        (Reason::Unauthenticated | Reason::Forbidden, _) => {
            "Trying again will not help. Tell the user that the token does not allow this."
        }
        _ => match refusal.retry_after_seconds {
            Some(wait) => return format!("Nothing changed. Wait {wait} s, then call again."),
            None => "Try once more; if it fails again, tell the user.",
        },
    };
    advice.into()
}
