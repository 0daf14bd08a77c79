//! Transactions: writes, deletes, edits and moves under preconditions.

use std::borrow::Cow;

use commonplace_catalog::{Catalog, Change, Moves};
use commonplace_markdown::{Edit, apply_edits, headings_for};
use commonplace_proto::v1::{self, change};
use commonplace_runtime::Cost;
use commonplace_types::{Address, Error, Principal, Result, nfc};

use super::{
    draft::{Draft, Stop},
    outcome::Outcome,
    step::{Operation, Step, check_preconditions, refuse_duplicates},
    texts::CompiledText,
};
use crate::{limits, wire};

pub(crate) struct Transaction {
    /// At least one.
    steps: Vec<Step>,
    expected_revision: Option<String>,
    /// The length of the texts that it writes whole.
    written_bytes: usize,
}

impl Transaction {
    /// Checks all that can be checked without the tenant's state, then compiles what is written.
    pub(super) fn new(
        principal: &Principal,
        changes: Vec<v1::Change>,
        expected_revision: Option<String>,
    ) -> Result<Self> {
        let written_bytes = check_limits(&changes)?;
        let mut steps = Vec::with_capacity(changes.len());
        for (index, change) in changes.into_iter().enumerate() {
            let step =
                Step::new(change).map_err(|it| it.within(format_args!("changes[{index}]")))?;
            step.addresses().try_for_each(|address| principal.require_bundle(address.bundle()))?;
            steps.push(step);
        }
        refuse_duplicates(&steps, |address| address.as_str().into())?;
        Ok(Self { steps, expected_revision, written_bytes })
    }

    pub(super) fn first_address(&self) -> &Address {
        &self.steps[0].address
    }

    /// What it costs, as far as the request shows.
    pub(super) fn cost(&self) -> Cost {
        Cost::text(self.written_bytes) + Cost::documents(self.steps.len())
    }

    pub(super) fn compiled_bytes(&self) -> usize {
        let bytes = |step: &Step| match &step.operation {
            Operation::Write(written) => written.document.heap_bytes(),
            _ => 0,
        };
        self.steps.iter().map(bytes).sum()
    }

    /// What planning it on `catalog` costs. Each edit reads its document, and a move may rewrite any.
    pub(crate) fn cost_in(&self, catalog: &Catalog) -> Cost {
        let more = self.steps.iter().map(|step| match &step.operation {
            Operation::Edit(edits) => {
                let bytes = document_bytes(catalog, &catalog.stored_address(&step.address));
                Cost::text(bytes * edits.len() + edits.iter().map(new_text_bytes).sum::<usize>())
            }
            Operation::Move(_) => Cost::UNBOUNDED,
            Operation::Write(_) | Operation::Delete => Cost::default(),
        });
        self.cost() + more.sum()
    }

    /// Makes its changes in the open revision of `draft`.
    pub(crate) fn plan(&self, draft: &mut Draft<'_>) -> Result<Outcome, Stop> {
        if let Some(expected) = &self.expected_revision {
            draft.expect_revision(expected)?;
        }
        let steps = self.stored_steps(draft.catalog())?;
        check_preconditions(&steps, draft)?;

        let (mut puts, mut removals, mut moves) = (Vec::new(), Vec::new(), Moves::new());
        let (mut read_bytes, mut written_bytes) = (0, self.written_bytes);
        for (index, step) in steps.iter().enumerate() {
            match &step.operation {
                Operation::Write(compiled) => puts.push(compiled.clone()),
                Operation::Delete => removals.push(Change::Remove(step.address.clone())),
                Operation::Edit(edits) => {
                    let is_new = draft.hash(&step.address).is_none();
                    let old = if is_new {
                        Some(headings_for(edits).into())
                    } else {
                        draft.text(&step.address)
                    };
                    let Some(old) = old else {
                        return Err(texts_to_edit(draft, &steps[index..], read_bytes));
                    };
                    let new = edit(draft, index, &step.address, &old, edits)?;
                    (read_bytes, written_bytes) =
                        (read_bytes + old.len(), written_bytes + new.len());
                    limits::transaction_text(written_bytes)?;
                    puts.push(draft.texts.compile_edited(&step.address, new));
                }
                Operation::Move(to) => _ = moves.insert(step.address.clone(), to.clone()),
            }
        }
        draft.write(puts, removals);

        // Moves come last, so that links in the documents just written follow too. They are made
        // together, so that a page that links to all of them is rewritten once.
        if !moves.is_empty() {
            move_documents(draft, &moves)?;
        }
        Ok(Outcome { documents: draft.touched_versions(), ..Outcome::default() })
    }

    /// Whether all that it did is still there, given the `versions` that it left.
    pub(crate) fn is_still_applied(
        &self,
        draft: &Draft<'_>,
        versions: &[v1::Version],
    ) -> Result<bool, Stop> {
        let is_unchanged =
            |address| versions.contains(&wire::version(address, draft.hash(address)));
        let steps = self.stored_steps(draft.catalog())?;
        let mut read_bytes = 0;
        for (index, step) in steps.iter().enumerate() {
            if step.addresses().all(is_unchanged) {
                continue;
            }
            // An append still counts if others have appended after it.
            let (Operation::Edit(edits), Some(_)) = (&step.operation, draft.hash(&step.address))
            else {
                return Ok(false);
            };
            let Some(text) = draft.text(&step.address) else {
                return Err(texts_to_edit(draft, &steps[index..], read_bytes));
            };
            read_bytes += text.len();
            if !edits.iter().all(|edit| edit.is_appended_in(&text)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The steps, with each address in the Unicode normal form that its document is stored under.
    fn stored_steps(&self, catalog: &Catalog) -> Result<Cow<'_, [Step]>> {
        if self.steps.iter().flat_map(Step::addresses).all(|address| address.as_str().is_ascii()) {
            return Ok(Cow::Borrowed(&self.steps));
        }
        let steps: Vec<_> = self.steps.iter().map(|step| step.as_stored_in(catalog)).collect();
        refuse_duplicates(&steps, |address| match catalog.slot(address) {
            Some(_) => address.as_str().into(),
            None => nfc(address.as_str()),
        })?;
        Ok(Cow::Owned(steps))
    }
}

/// Gives the bytes of text that are written whole.
fn check_limits(changes: &[v1::Change]) -> Result<usize> {
    if changes.is_empty() {
        return Err(Error::invalid_field("changes", "must hold at least one change"));
    }
    limits::changes(changes.len())?;
    let (mut bytes, mut edits) = (0, 0);
    for (index, change) in changes.iter().enumerate() {
        match &change.operation {
            Some(change::Operation::Write(write)) => {
                limits::document(&write.content)
                    .map_err(|it| it.in_field(format!("changes[{index}].write.content")))?;
                bytes += write.content.len();
            }
            Some(change::Operation::Edit(edit)) => edits += edit.edits.len(),
            _ => {}
        }
    }
    limits::edits(edits)?;
    limits::transaction_text(bytes)?;
    Ok(bytes)
}

fn document_bytes(catalog: &Catalog, address: &Address) -> usize {
    catalog.document(address).map_or(0, |document| document.bytes() as usize)
}

fn new_text_bytes(edit: &Edit) -> usize {
    match edit {
        Edit::Replace { new: text, .. }
        | Edit::Section { content: text, .. }
        | Edit::Append { text, .. } => text.len(),
    }
}

/// Asks for the text of the first of `steps`, and of further ones that edit.
///
/// It asks for little more than a transaction may result in, since the rest is likely to be refused.
/// Past that, it asks for as much again as has been read, so that planning starts over only a few times.
fn texts_to_edit(draft: &Draft<'_>, steps: &[Step], read_bytes: usize) -> Stop {
    let mut bytes = 0;
    let editing = steps.iter().filter(|step| matches!(step.operation, Operation::Edit(_)));
    draft.needs_texts(editing.map(|step| &step.address).take_while(|address| {
        let has_room = bytes <= limits::TEXT_BYTES.max(read_bytes);
        bytes += document_bytes(draft.catalog(), address);
        has_room
    }))
}

/// The text that the `edits` of change number `index` make of `old`.
fn edit(
    draft: &Draft<'_>,
    index: usize,
    address: &Address,
    old: &str,
    edits: &[Edit],
) -> Result<String> {
    let new = apply_edits(old, edits).map_err(|miss| {
        Error::conflict(miss.to_string())
            .in_field(format!("edit.edits[{}]", miss.index))
            .within(format_args!("changes[{index}]"))
            .with_conflicts(vec![wire::conflict(address, draft.hash(address))])
    })?;
    limits::document(&new).map_err(|it| it.in_field(format!("changes[{index}]")))?;
    Ok(new)
}

/// Moves documents, and rewrites the links that would otherwise break or lead elsewhere.
fn move_documents(draft: &mut Draft<'_>, moves: &Moves) -> Result<(), Stop> {
    let plan = draft.plan_moves(moves);
    let plan = plan.ok_or_else(|| Error::internal("a move's preconditions no longer hold"))?;
    limits::moved_text(plan.documents().map(|it| document_bytes(draft.catalog(), it)).sum())?;
    let texts: Option<Vec<_>> = plan.documents().map(|address| draft.text(address)).collect();
    let texts = texts.ok_or_else(|| draft.needs_texts(plan.documents()))?;

    let (mut rewritten, mut bytes) = (Vec::new(), 0);
    for (address, text) in plan.documents().zip(texts) {
        let text = plan.rewrite(address, &text);
        bytes += text.len();
        limits::moved_text(bytes).and(limits::document_bytes(text.len()))?;
        rewritten.push(CompiledText::compile(moves.get(address).unwrap_or(address).clone(), text));
    }
    draft.write(rewritten, moves.keys().cloned().map(Change::Remove).collect());
    draft.mark_moves(moves);
    Ok(())
}
