//! What the server says about a commit.

use std::fmt;

use serde::Deserialize;

use super::{
    failure::Version,
    terminal::{counted, note},
};

const MAX_WARNINGS_SHOWN: usize = 10;

#[derive(Deserialize)]
pub(super) struct Receipt {
    pub(super) revision: Option<String>,
    pub(super) concepts: usize,
    pub(super) bundles: Vec<String>,
    #[serde(default)]
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The documents that a transaction changed.
    #[serde(default)]
    pub(super) documents: Vec<Version>,
}

#[derive(Deserialize)]
pub(super) struct Diagnostic {
    level: String,
    pub(super) bundle: String,
    pub(super) path: String,
    line: u32,
    message: String,
}

impl Diagnostic {
    pub(super) fn is_warning(&self) -> bool {
        self.level == "warn"
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { level, bundle, path, line, message } = self;
        write!(f, "{bundle}/{path}:{line}: {level}: {message}")
    }
}

impl Receipt {
    /// The revision, then each changed document with its new hash.
    pub(super) fn render(&self) -> String {
        let mut text = format!("revision {}\n", self.revision.as_deref().unwrap_or("-"));
        for Version { bundle, path, hash } in &self.documents {
            text += &format!("{}  {bundle}/{path}\n", hash.as_deref().unwrap_or("deleted"));
        }
        text
    }

    /// The size of the tenant.
    pub(super) fn totals(&self) -> String {
        format!(
            "{} in {}",
            counted(self.concepts, "concept"),
            counted(self.bundles.len(), "bundle")
        )
    }

    /// Shows the first warnings about the documents that the user just changed.
    pub(super) fn warn(&self, changed: impl Fn(&Diagnostic) -> bool) {
        let mut warnings = self.diagnostics.iter().filter(|it| it.is_warning() && changed(it));
        warnings.by_ref().take(MAX_WARNINGS_SHOWN).for_each(note);
        if warnings.next().is_some() {
            note("`commonplace diagnostics` lists the other warnings.");
        }
    }
}
