//! Explaining why the server refused to choose between files and documents.

use std::{collections::HashSet, fmt};

use commonplace_client::api::Version;
use commonplace_types::nfc;

use super::plan::Plan;
use crate::terminal::counted;

#[derive(Debug, Default)]
pub(super) struct Conflicts {
    /// Both the file and the document differ from the base.
    changed_on_both_sides: Vec<String>,
    /// There is no base to tell which side is newer.
    never_imported: Vec<String>,
    /// The folder has no base at all, so it may be a stale copy or a stranger of the same name.
    is_first_import: bool,
}

impl Conflicts {
    pub(super) fn new(documents: &[Version], plan: &Plan) -> Self {
        let new = plan.changed.iter().filter(|it| it.is_new).map(|it| nfc(it.address.as_str()));
        let new: HashSet<_> = new.collect();
        let mut conflicts = Self { is_first_import: plan.is_first_import, ..Self::default() };
        for Version { bundle, path, hash } in documents {
            let address = format!("{bundle}/{path}");
            let list = if new.contains(&nfc(&address)) {
                &mut conflicts.never_imported
            } else {
                &mut conflicts.changed_on_both_sides
            };
            list.push(address + if hash.is_none() { " (deleted)" } else { "" });
        }
        conflicts
    }
}

impl fmt::Display for Conflicts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { changed_on_both_sides: changed, never_imported: new, is_first_import } = self;
        writeln!(
            f,
            "nothing was committed, because of {}.",
            counted(changed.len() + new.len(), "conflict")
        )?;
        for (heading, addresses) in [
            ("Changed on both sides since the last import:", changed),
            ("Never imported from this copy of the folder, and different on the server:", new),
        ] {
            if !addresses.is_empty() {
                writeln!(f, "{heading}\n  {}", addresses.join("\n  "))?;
            }
        }
        if *is_first_import {
            f.write_str(
                "If this is another folder of the same name, import it with --bundle NAME.\n\
                 If it continues earlier imports, as a checkout in CI does, give them all one \
                 --source NAME. Imports made by version 0.1 are --source default.\n",
            )?;
        }
        f.write_str(
            "To keep the server's side, copy it here with `commonplace read BUNDLE/PATH.md`, or \
             remove the file if it was deleted. To keep this folder's, import it with --force.",
        )
    }
}

impl std::error::Error for Conflicts {}
