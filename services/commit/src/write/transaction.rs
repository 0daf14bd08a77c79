//! Transactions: writes, deletes, edits and moves under preconditions.

use std::{borrow::Cow, sync::Arc};

use commonplace_catalog::{Address, Catalog, Change, DocumentHash, Moves};
use commonplace_markdown::{Edit, apply_edits, nfc};
use commonplace_models::{Principal, rows::DOCUMENT_OVERHEAD};
use commonplace_proto::v1::{self, change, edit};
use commonplace_runtime::{Error, Result, offload};
use foldhash::HashSet;
use sqlx::PgConnection;

use super::{
    Outcome,
    draft::{CompiledText, Draft},
};
use crate::{limits, wire};

const EXISTS: &str = "concept already exists";
const MISSING: &str = "concept does not exist";
const CHANGED: &str = "concept changed since it was read";

pub(super) struct Transaction {
    steps: Vec<Step>,
    expected_revision: Option<String>,
    /// The text of its plain writes.
    bytes: usize,
}

#[derive(Clone)]
struct Step {
    address: Address,
    /// Compared as text, so that a hash of any other form is simply not the current one.
    replaces: Option<String>,
    operation: Operation,
}

#[derive(Clone)]
enum Operation {
    Write(CompiledText),
    Delete,
    Edit(Vec<Edit>),
    Move(Address),
}

impl Transaction {
    /// Checks all that can be checked without the tenant's state, then compiles what is written.
    pub(super) fn new(
        principal: &Principal,
        changes: Vec<v1::Change>,
        expected_revision: Option<String>,
    ) -> Result<Self> {
        let bytes = check_limits(&changes)?;
        let mut steps = Vec::with_capacity(changes.len());
        for (index, change) in changes.into_iter().enumerate() {
            let step = Step::new(index, change)?;
            step.addresses().try_for_each(|address| principal.require_bundle(address.bundle()))?;
            steps.push(step);
        }
        refuse_repeats(&steps, |address| address.as_str().into())?;
        Ok(Self { steps, expected_revision, bytes })
    }

    pub(super) fn first_address(&self) -> &Address {
        &self.steps[0].address
    }

    /// Whether all that it did is still there, given the `versions` that it left.
    pub(super) async fn still_holds(
        &self,
        versions: &[v1::Version],
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<bool> {
        for step in self.stored_steps(draft.catalog())?.iter() {
            let is_unchanged =
                |address| versions.contains(&wire::version(address, draft.hash(address)));
            if step.addresses().all(is_unchanged) {
                continue;
            }
            // Others may have appended since.
            let (Operation::Edit(edits), Some(_)) = (&step.operation, draft.hash(&step.address))
            else {
                return Ok(false);
            };
            let now = draft.texts(connection, &[&step.address]).await?.remove(0);
            let holds = || edits.iter().all(|edit| edit.is_appended_in(&now));
            if !offload(now.len() * edits.len(), holds) {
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
        refuse_repeats(&steps, |address| match catalog.slot(address) {
            Some(_) => address.as_str().into(),
            None => nfc(address.as_str()),
        })?;
        Ok(Cow::Owned(steps))
    }

    pub(super) fn cost(&self) -> usize {
        self.bytes + self.steps.len() * DOCUMENT_OVERHEAD
    }

    pub(super) async fn plan(
        &self,
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Outcome> {
        if let Some(expected) = &self.expected_revision {
            draft.expect_revision(expected)?;
        }
        let steps = self.stored_steps(draft.catalog())?;
        check_preconditions(&steps, draft)?;

        let (mut sources, mut removals, mut bytes) = (Vec::new(), Vec::new(), self.bytes);
        let mut moves = Moves::new();
        for (index, step) in steps.iter().enumerate() {
            match &step.operation {
                Operation::Write(source) => sources.push(source.clone()),
                Operation::Delete => removals.push(Change::Remove(step.address.clone())),
                Operation::Edit(edits) => {
                    let source = edit(index, &step.address, edits, draft, connection).await?;
                    bytes += source.text.len();
                    limits::transaction_text(bytes)?;
                    sources.push(source);
                }
                Operation::Move(to) => _ = moves.insert(step.address.clone(), to.clone()),
            }
        }
        offload(self.cost().max(bytes), || draft.write(sources, removals));

        // Last, so that links in the documents just written follow too, and together, so that a page
        // that links to all of them is rewritten once.
        if !moves.is_empty() {
            relocate(&moves, draft, connection).await?;
            limits::transaction_text(draft.written_bytes())?;
        }
        Ok(Outcome { documents: draft.touched_versions(), ..Outcome::default() })
    }
}

/// Refuses steps of which two name one document. `identity` is the same for two such addresses.
fn refuse_repeats(steps: &[Step], identity: impl Fn(&Address) -> Cow<'_, str>) -> Result<()> {
    let mut seen = HashSet::default();
    for (index, step) in steps.iter().enumerate() {
        if let Some(address) = step.addresses().find(|address| !seen.insert(identity(address))) {
            let message = format!("changes[{index}].path: {address} is already in this batch");
            return Err(Error::invalid(message));
        }
    }
    Ok(())
}

fn check_preconditions(steps: &[Step], draft: &Draft<'_>) -> Result<()> {
    let mut failures = Vec::new();
    for step in steps {
        let current = draft.hash(&step.address);
        failures.extend(step.failure(current).map(|why| (why, &step.address, current)));
        if let Operation::Move(to) = &step.operation {
            failures.extend(draft.hash(to).map(|taken| (EXISTS, to, Some(taken))));
        }
    }
    let Some((why, ..)) = failures.first() else { return Ok(()) };
    let conflicts = failures.iter().map(|&(_, address, hash)| wire::conflict(address, hash));
    let message = format!("{why}: re-read the concept and retry with its new hash");
    Err(Error::conflict(message).with_conflicts(conflicts.collect()))
}

/// Gives the bytes of text that are written.
fn check_limits(changes: &[v1::Change]) -> Result<usize> {
    if changes.is_empty() {
        return Err(Error::invalid("changes must hold at least one change"));
    }
    limits::changes(changes.len())?;
    let (mut bytes, mut edits) = (0, 0);
    for change in changes {
        match &change.operation {
            Some(change::Operation::Write(write)) => {
                limits::document(write.content.len())?;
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

impl Step {
    fn new(index: usize, change: v1::Change) -> Result<Self> {
        let invalid = |rule| Error::invalid(format!("changes[{index}].{rule}"));
        let address =
            wire::address(format_args!("changes[{index}]."), &change.bundle, &change.path)?;
        let operation = match change.operation.ok_or_else(|| invalid("operation is required"))? {
            change::Operation::Write(write) => {
                Operation::Write(CompiledText::compile(address.clone(), write.content))
            }
            change::Operation::Edit(v1::Edits { edits }) => {
                let edits: Option<Vec<_>> = edits.into_iter().map(edit_of).collect();
                let rule = "edits must hold at least one edit, each of a known kind";
                Operation::Edit(edits.filter(|it| !it.is_empty()).ok_or_else(|| invalid(rule))?)
            }
            _ if change.replaces.is_none() => {
                return Err(invalid("replaces is required: the document's current hash"));
            }
            change::Operation::Delete(_) => Operation::Delete,
            change::Operation::Move(to) => {
                let field = format_args!("changes[{index}].to.");
                Operation::Move(wire::address(field, &to.bundle, &to.path)?)
            }
        };
        Ok(Self { address, replaces: change.replaces, operation })
    }

    fn as_stored_in(&self, catalog: &Catalog) -> Self {
        let address = catalog.stored_address(&self.address);
        let operation = match &self.operation {
            Operation::Write(CompiledText { document, text }) if address != self.address => {
                let document = Arc::new(document.relocated(address.clone()));
                Operation::Write(CompiledText { document, text: Arc::clone(text) })
            }
            Operation::Move(to) => Operation::Move(catalog.stored_address(to)),
            other => other.clone(),
        };
        Self { address, replaces: self.replaces.clone(), operation }
    }

    fn addresses(&self) -> impl Iterator<Item = &Address> {
        let destination = match &self.operation {
            Operation::Move(to) => Some(to),
            _ => None,
        };
        [Some(&self.address), destination].into_iter().flatten()
    }

    /// Why its precondition fails on a document whose hash is `current`.
    fn failure(&self, current: Option<DocumentHash>) -> Option<&'static str> {
        let creates = self.replaces.is_none() && matches!(self.operation, Operation::Write(_));
        match (current, &self.replaces) {
            (Some(_), _) if creates => Some(EXISTS),
            (None, _) if !creates => Some(MISSING),
            (Some(current), Some(replaces)) if *replaces != current.to_string() => Some(CHANGED),
            _ => None,
        }
    }
}

fn edit_of(edit: v1::Edit) -> Option<Edit> {
    Some(match edit.kind? {
        edit::Kind::ReplaceText(v1::ReplaceText { old, new }) => Edit::Replace { old, new },
        edit::Kind::ReplaceSection(v1::ReplaceSection { section, content }) => {
            Edit::Section { section, content }
        }
        edit::Kind::Append(v1::Append { text, section }) => Edit::Append { text, section },
    })
}

async fn edit(
    index: usize,
    address: &Address,
    edits: &[Edit],
    draft: &mut Draft<'_>,
    connection: &mut PgConnection,
) -> Result<CompiledText> {
    let old: Arc<str> = draft.texts(connection, &[address]).await?.remove(0);
    let new = offload(old.len() * edits.len(), || apply_edits(&old, edits)).map_err(|miss| {
        let conflict = wire::conflict(address, draft.hash(address));
        Error::conflict(format!("changes[{index}].{miss}")).with_conflicts(vec![conflict])
    })?;
    limits::document(new.len())?;
    Ok(offload(new.len(), || CompiledText::compile(address.clone(), new)))
}

/// Moves documents, and rewrites the links that would otherwise break or lead elsewhere.
async fn relocate(
    moves: &Moves,
    draft: &mut Draft<'_>,
    connection: &mut PgConnection,
) -> Result<()> {
    let plan = offload(usize::MAX, || draft.plan_moves(moves));
    let plan = plan.ok_or_else(|| Error::internal("a move's preconditions no longer hold"))?;
    let affected: Vec<_> = plan.documents().collect();
    let documents = affected.iter().filter_map(|address| draft.catalog().document(address));
    let bytes = documents.map(|document| document.bytes() as usize).sum();
    limits::transaction_text(bytes)?;

    let texts = draft.texts(connection, &affected).await?;
    offload(bytes + affected.len() * DOCUMENT_OVERHEAD, || {
        let rewritten = affected.into_iter().zip(texts).map(|(address, text)| {
            let place = moves.get(address).unwrap_or(address);
            CompiledText::compile(place.clone(), plan.rewrite(address, &text))
        });
        draft.write(rewritten.collect(), moves.keys().cloned().map(Change::Remove).collect());
        draft.mark_moves(moves);
    });
    Ok(())
}
