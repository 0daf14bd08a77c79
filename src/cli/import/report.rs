//! Telling the user what an import did.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    path::Path,
};

use anyhow::ensure;
use commonplace_client::api::Imported;
use commonplace_types::nfc;
use indicatif::HumanCount;

use super::{
    folder::{LeftOut, Skipped},
    plan::Plan,
    upload::Upload,
};
use crate::{
    cli::receipt::note_warnings,
    terminal::{counted, note, print_line},
};

const MAX_BUNDLES_NAMED: usize = 8;
const MAX_EXTENSIONS_NAMED: usize = 5;

pub(super) struct Report {
    heading: String,
    pub(super) left_out: BTreeSet<LeftOut>,
    /// How many documents stay on the server although their files are gone.
    unpruned: usize,
    /// What `--prune` passed over, and why.
    spared: Option<String>,
    /// Absent if there was nothing to send.
    outcome: Option<Imported>,
}

impl Report {
    pub(super) fn new(root: &Path, plan: &Plan, prune: bool) -> Self {
        let files = counted(plan.files, "file");
        let (root, skipped) = (root.display(), skipped(&plan.skipped));
        let heading = format!("Took {root} as {}: {files}.{skipped}", plan.layout);
        let left_out = plan.left_out.iter().cloned().collect();
        let spared = spared(plan).filter(|_| prune);
        Self { heading, left_out, unpruned: plan.gone.len(), spared, outcome: None }
    }

    pub(super) fn finish(&mut self, upload: &Upload, mut outcome: Imported) {
        self.left_out.append(&mut upload.unreadable.lock());
        self.unpruned = *upload.unpruned.lock();
        let diagnostics = &mut outcome.receipt.diagnostics;
        if !diagnostics.is_empty() {
            // The server may spell an address in another Unicode normal form.
            let sent = upload.plan.changed.iter().map(|it| nfc(it.address.as_str()));
            let sent: HashSet<_> = sent.collect();
            diagnostics.retain(|it| sent.contains(&nfc(&format!("{}/{}", it.bundle, it.path))));
        }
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
        if self.unpruned > 0 {
            let gone = counted(self.unpruned, "imported document");
            note(format_args!("note: no file is left for {gone}; --prune deletes such documents"));
        }
        self.spared.iter().for_each(note);
        Ok(())
    }

    /// Prints only what is new since an earlier import of the same folder.
    pub(super) fn print_since(&self, earlier: &Self) -> anyhow::Result<()> {
        self.left_out.difference(&earlier.left_out).for_each(name);
        self.print_outcome()
    }

    fn print_outcome(&self) -> anyhow::Result<()> {
        let Some(Imported { receipt, written, deleted, kept }) = &self.outcome else {
            return Ok(());
        };
        note_warnings(receipt, |_| true);
        match &receipt.revision {
            Some(revision) if written + deleted > 0 => print_line(&format!(
                "Committed revision {revision}: {} written, {} deleted.\nThe tenant holds {} in {}.",
                HumanCount((*written).into()),
                HumanCount((*deleted).into()),
                counted(receipt.concepts as usize, "concept"),
                counted(
                    receipt.bundles.len() + receipt.more_bundles.unwrap_or(0) as usize,
                    "bundle"
                )
            ))?,
            _ => print_line("Nothing changed since the last import, so no revision was made.")?,
        }
        if *kept > 0 {
            print_line(&format!(
                "Kept {} changed on the server.",
                counted(*kept as usize, "document")
            ))?;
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

/// A line for each kind of thing that was skipped, each after a line break.
fn skipped(Skipped { extensions, ignored }: &Skipped) -> String {
    let mut lines = String::new();
    if !extensions.is_empty() {
        let mut counts: Vec<_> = extensions.iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let counts = counts.into_iter().map(|(extension, &count)| match extension.as_str() {
            "" => format!("{} without extension", HumanCount(count as u64)),
            _ => format!("{} .{}", HumanCount(count as u64), extension.escape_debug()),
        });
        let files = counted(extensions.values().sum(), "other file");
        lines += &format!("\nSkipped {files}: {}.", first_few(counts, MAX_EXTENSIONS_NAMED));
    }
    if *ignored > 0 {
        lines += &format!("\nSkipped {} that git ignores.", counted(*ignored, "path"));
    }
    lines
}

fn spared(plan: &Plan) -> Option<String> {
    if plan.is_first_import {
        let why = "note: this copy of the folder was never imported before, so nothing is pruned. \
                   Fresh checkouts can continue each other's imports with --source NAME.";
        return Some(why.into());
    }
    let names = first_few(plan.spared_bundles.iter().cloned(), MAX_BUNDLES_NAMED);
    (!names.is_empty()).then(|| {
        format!(
            "note: bundles without a folder here may come from elsewhere, and were not pruned: \
             {names}\nTo prune one, leave an empty folder of its name, \
             or use `commonplace delete NAME --whole-bundle`."
        )
    })
}

fn first_few(items: impl Iterator<Item = String>, limit: usize) -> String {
    let mut items: Vec<_> = items.take(limit + 1).collect();
    if let Some(one_too_many) = items.get_mut(limit) {
        *one_too_many = "…".into();
    }
    items.join(", ")
}
