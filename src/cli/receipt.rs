//! Shows what the server says about a commit.

use commonplace_client::api::{Diagnostic, Level, Receipt};

use crate::terminal::note;

const MAX_WARNINGS_SHOWN: usize = 10;

/// The line that names the revision of a commit.
pub(super) fn revision_line(receipt: &Receipt) -> String {
    format!("revision {}\n", receipt.revision.as_deref().unwrap_or("-"))
}

/// In the form of a compiler's messages, which editors can jump to.
pub(super) fn diagnostic_line(
    Diagnostic { level, bundle, path, line, message }: &Diagnostic,
) -> String {
    let level = if *level == Level::Warn { "warn" } else { "info" };
    format!("{bundle}/{path}:{line}: {level}: {message}")
}

/// Shows the first warnings about the documents that the user just changed.
pub(super) fn note_warnings(receipt: &Receipt, was_changed: impl Fn(&Diagnostic) -> bool) {
    let mut warnings =
        receipt.diagnostics.iter().filter(|it| it.level == Level::Warn && was_changed(it));
    warnings.by_ref().take(MAX_WARNINGS_SHOWN).map(diagnostic_line).for_each(note);
    if warnings.next().is_some() {
        note("`commonplace diagnostics` lists the other warnings.");
    }
}
