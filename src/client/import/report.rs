//! Telling the user what an import did.

use std::{collections::BTreeSet, path::Path};

use anyhow::ensure;
use indicatif::HumanCount;
use serde::Deserialize;

use super::{folder::LeftOut, layout::Layout, plan::Plan, upload::Upload};
use crate::client::{
    receipt::Receipt,
    terminal::{counted, note, print_line},
};

const MAX_BUNDLES_NAMED: usize = 8;

/// The server's answer to an import.
#[derive(Deserialize)]
pub(super) struct Outcome {
    #[serde(flatten)]
    receipt: Receipt,
    written: u64,
    deleted: u64,
    kept: usize,
}

pub(super) struct Report {
    heading: String,
    pub(super) left_out: BTreeSet<LeftOut>,
    /// What stays on the server although the folder does not have it.
    leftovers: Option<String>,
    /// Absent if there was nothing to send.
    outcome: Option<Outcome>,
}

impl Report {
    pub(super) fn new(root: &Path, plan: &Plan, prune: bool) -> Self {
        let files = counted(plan.files, "file");
        let heading = format!("Took {} as {}: {files}.", root.display(), plan.layout);
        let left_out = plan.left_out.iter().cloned().collect();
        Self { heading, left_out, leftovers: leftovers(plan, prune), outcome: None }
    }

    pub(super) fn finish(&mut self, upload: &Upload, mut outcome: Outcome) {
        self.left_out.append(&mut upload.unreadable.lock());
        let sent = &upload.plan.changed;
        outcome.receipt.diagnostics.retain(|it| {
            sent.iter().any(|address| address.path() == it.path && address.bundle() == it.bundle)
        });
        self.outcome = Some(outcome);
    }

    /// Prints everything.
    pub(super) fn print(&self) -> anyhow::Result<()> {
        self.left_out.iter().for_each(name);
        print_line(&self.heading)?;
        match &self.outcome {
            Some(_) => self.print_outcome()?,
            None => print_line("Nothing changed since the last import, so no revision was made.")?,
        }
        self.leftovers.iter().for_each(note);
        Ok(())
    }

    /// Prints only what is new since an earlier import of the same folder.
    pub(super) fn print_since(&self, earlier: &Self) -> anyhow::Result<()> {
        self.left_out.difference(&earlier.left_out).for_each(name);
        self.print_outcome()
    }

    fn print_outcome(&self) -> anyhow::Result<()> {
        let Some(Outcome { receipt, written, deleted, kept }) = &self.outcome else {
            return Ok(());
        };
        receipt.warn(|_| true);
        match &receipt.revision {
            Some(revision) if written + deleted > 0 => print_line(&format!(
                "Committed revision {revision}: {} written, {} deleted.\nThe tenant holds {}.",
                HumanCount(*written),
                HumanCount(*deleted),
                receipt.totals()
            ))?,
            _ => print_line("Nothing changed since the last import, so no revision was made.")?,
        }
        if *kept > 0 {
            print_line(&format!("Kept {} changed through the API.", counted(*kept, "document")))?;
        }
        Ok(())
    }

    pub(super) fn ensure_complete(&self) -> anyhow::Result<()> {
        let faults = self.left_out.iter().filter(|it| it.is_fault).count();
        let files = counted(faults, "file");
        ensure!(faults == 0, "{files} could not be imported, as listed above; the rest was");
        Ok(())
    }
}

fn name(LeftOut { name, cause, is_fault }: &LeftOut) {
    let verdict = if *is_fault { "cannot import" } else { "skipped" };
    note(format_args!("{verdict} {}: {cause}", name.replace('\n', "\\n")));
}

fn leftovers(plan: &Plan, prune: bool) -> Option<String> {
    if !prune {
        let gone = counted(plan.gone.len(), "imported document");
        return (!plan.gone.is_empty())
            .then(|| format!("note: no file is left for {gone}; --prune deletes such documents"));
    }
    if plan.other_bundles.is_empty() || !matches!(plan.layout, Layout::Bundles) {
        return None;
    }
    let mut names: Vec<&str> = plan.other_bundles.iter().map(String::as_str).collect();
    if names.len() > MAX_BUNDLES_NAMED {
        names.splice(MAX_BUNDLES_NAMED.., ["…"]);
    }
    Some(format!(
        "note: bundles without a folder here may come from elsewhere, and were not pruned: {}\n\
         To prune one, leave an empty folder of its name, \
         or use `commonplace delete NAME --whole-bundle`.",
        names.join(", ")
    ))
}
