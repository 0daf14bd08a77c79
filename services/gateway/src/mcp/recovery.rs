//! Turns a refusal into what a model should do next.

use commonplace_api::Code;
use commonplace_types::{Error, Reason};

use super::{bounds::some_of, tool::Tool};
use crate::http::Refusal;

/// The refusal for a later page of a revision that a redaction has since changed.
pub(super) fn erased() -> Error {
    Error::new(Reason::Redacted, "text of this revision was erased")
}

/// Whether `refusal` says that a tenant's document or bundle is not there.
pub(super) fn is_about_absence(tool: &Tool, refusal: &Refusal) -> bool {
    let is_missing = refusal.code() == Code::NotFound || are_all_absent(refusal);
    is_missing && !tool.name().starts_with("engram")
}

fn are_all_absent(refusal: &Refusal) -> bool {
    let conflicts = &refusal.failure.conflicts;
    !conflicts.is_empty() && conflicts.iter().all(|it| it.hash.is_none())
}

/// Why `tool` refused, followed by what to do next.
pub(super) fn explain(tool: &Tool, refusal: &Refusal) -> String {
    // A fault of ours may have come after the commit.
    let is_in_doubt = matches!(refusal.code(), Code::IndeterminateCommit | Code::Internal);
    if is_in_doubt && !tool.only_reads() {
        return format!("the write may or may not have landed\n{}", safe_repeat(tool.name()));
    }
    let mut text = format!("{}\n", refusal.message());
    // The services know a tool's `revision` as `at`.
    if refusal.failure.field.as_deref() == Some("at") && text.starts_with("at ") {
        text.replace_range(.."at".len(), "revision");
    }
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
    text + &advice(tool.name(), refusal)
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
        "remember" | "revert" => "Send exactly the same call again: it takes effect only once.",
        "engram_post" => "Send exactly the same call again: it is published only once.",
        _ => {
            "Send exactly the same call again: it cannot land twice. A conflict may then mean \
             that the first one landed, so read before you do more."
        }
    }
}

fn advice(tool: &str, refusal: &Refusal) -> String {
    let conflicts = &refusal.failure.conflicts;
    let all_absent = are_all_absent(refusal);
    let advice = match (refusal.code(), tool) {
        (Code::Conflict | Code::Redacted, "manifest" | "get" | "read" | "snapshot") => {
            "Start again from the first page, without offset and revision."
        }
        (Code::Conflict, "restore") => {
            "Call history, choose a revision from it, and pass its newest as expectedRevision."
        }
        (Code::Conflict, "revert" | "history") if conflicts.is_empty() => {
            "Nothing changed. Call history, and choose a revision from it."
        }
        (Code::Conflict, "revert") => {
            "Nothing changed. Read the document now and at an earlier revision, and mend it with edit."
        }
        (Code::Conflict, "remember") => "Nothing changed. Call read on that note, then edit.",
        (Code::Conflict, "move") => {
            "Nothing changed. Choose a path that is free, or delete what is there first."
        }
        (Code::Conflict, "edit") if all_absent => {
            "Nothing changed. Find the document with search, or pass create to start it."
        }
        (Code::Conflict, "write") if all_absent => "To create it, call write without replaces.",
        (Code::Conflict, _) if all_absent => {
            "Nothing changed. Find the document with search, and its bundle and path with read."
        }
        (Code::Conflict, "edit") => {
            "Nothing changed. Call read for the exact text and hash, then edit again."
        }
        (Code::Conflict, "transact") if conflicts.is_empty() => {
            "Nothing changed. Call history for the newest revision, read the documents, and try again."
        }
        (Code::Conflict, _) => {
            "Nothing changed. Call read, keep what others wrote, and pass its hash as replaces."
        }
        (Code::NotFound, "manifest") => "Call manifest without bundle: its head lists them.",
        (Code::NotFound, "write") => "To create a document, give its path as bundle/name.md.",
        (Code::NotFound, _) if tool.starts_with("engram") => "Find ids with engram_search.",
        (Code::NotFound, _) => "Find the id with search or manifest, and pass that.",
        (Code::Invalid, _) => "Correct the arguments and call again.",
        (Code::TooLarge, _) => "Do it in smaller parts.",
        (Code::Unauthenticated | Code::Forbidden, _) => {
            "Trying again will not help. Tell the user that the token does not allow this."
        }
        _ => match refusal.retry_after_seconds {
            Some(wait) => return format!("Nothing changed. Wait {wait} s, then call again."),
            None => "Try once more; if it fails again, tell the user.",
        },
    };
    advice.into()
}
