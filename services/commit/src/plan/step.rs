//! One change of a transaction, and its precondition.

use std::{borrow::Cow, sync::Arc};

use commonplace_catalog::Catalog;
use commonplace_markdown::Edit;
use commonplace_proto::v1::{self, change, edit};
use commonplace_types::{Address, DocumentHash, Error, Result};
use foldhash::HashSet;

use super::{draft::Draft, texts::CompiledText};
use crate::wire;

const ALREADY_EXISTS_MESSAGE: &str = "concept already exists";
const NOT_FOUND_MESSAGE: &str = "concept does not exist";
const STALE_HASH_MESSAGE: &str = "concept changed since it was read";

#[derive(Clone)]
pub(super) struct Step {
    pub(super) address: Address,
    /// The hash that the document must have. It is not parsed, so a malformed one is a conflict.
    replaces: Option<String>,
    /// It is an edit that starts its document if there is none.
    may_create: bool,
    pub(super) operation: Operation,
}

#[derive(Clone)]
pub(super) enum Operation {
    Write(CompiledText),
    Delete,
    Edit(Vec<Edit>),
    Move(Address),
}

impl Step {
    /// Checks and compiles `change`. An error names its field without the `changes[i].` prefix.
    pub(super) fn new(change: v1::Change) -> Result<Self> {
        let address = Address::new(&change.bundle, &change.path)?;
        let Some(operation) = change.operation else {
            return Err(Error::invalid_field("operation", "is required"));
        };
        let may_create =
            matches!(operation, change::Operation::Edit(v1::Edits { create: true, .. }));
        let operation = match operation {
            change::Operation::Write(write) => {
                Operation::Write(CompiledText::compile(address.clone(), write.content))
            }
            change::Operation::Edit(v1::Edits { edits, .. }) => {
                let edits: Option<Vec<_>> = edits.into_iter().map(edit_from_proto).collect();
                let Some(edits) = edits.filter(|edits| !edits.is_empty()) else {
                    let message = "edits must hold at least one edit, each of a known kind";
                    return Err(Error::invalid(message).in_field("edit.edits"));
                };
                Operation::Edit(edits)
            }
            _ if change.replaces.is_none() => {
                let rule = "is required: the document's current hash";
                return Err(Error::invalid_field("replaces", rule));
            }
            change::Operation::Delete(_) => Operation::Delete,
            change::Operation::Move(to) => {
                Operation::Move(Address::new(&to.bundle, &to.path).map_err(|invalid| {
                    let field = format!("move.{}", invalid.field);
                    Error::invalid(format!("to.{invalid}")).in_field(field)
                })?)
            }
        };
        Ok(Self { address, replaces: change.replaces, may_create, operation })
    }

    /// The same step, with each address in the Unicode normal form that its document has.
    pub(super) fn as_stored_in(&self, catalog: &Catalog) -> Self {
        let address = catalog.stored_address(&self.address);
        let operation = match &self.operation {
            Operation::Write(CompiledText { document, text }) if address != self.address => {
                let document = Arc::new(document.relocated(address.clone()));
                Operation::Write(CompiledText { document, text: Arc::clone(text) })
            }
            Operation::Move(to) => Operation::Move(catalog.stored_address(to)),
            other => other.clone(),
        };
        Self { address, replaces: self.replaces.clone(), may_create: self.may_create, operation }
    }

    /// The address of the step's document and, for a move, the destination.
    pub(super) fn addresses(&self) -> impl Iterator<Item = &Address> {
        let destination = match &self.operation {
            Operation::Move(to) => Some(to),
            _ => None,
        };
        [Some(&self.address), destination].into_iter().flatten()
    }

    /// Why its precondition fails on a document whose hash is `current`.
    fn precondition_failure(&self, current: Option<DocumentHash>) -> Option<&'static str> {
        let creates = self.replaces.is_none() && matches!(self.operation, Operation::Write(_));
        match (current, &self.replaces) {
            (Some(_), _) if creates => Some(ALREADY_EXISTS_MESSAGE),
            (None, None) if self.may_create => None,
            (None, _) if !creates => Some(NOT_FOUND_MESSAGE),
            (Some(current), Some(replaces)) if *replaces != current.to_string() => {
                Some(STALE_HASH_MESSAGE)
            }
            _ => None,
        }
    }
}

fn edit_from_proto(edit: v1::Edit) -> Option<Edit> {
    Some(match edit.kind? {
        edit::Kind::ReplaceText(v1::ReplaceText { old, new }) => Edit::Replace { old, new },
        edit::Kind::ReplaceSection(v1::ReplaceSection { section, content }) => {
            Edit::Section { section, content }
        }
        edit::Kind::Append(v1::Append { text, section }) => Edit::Append { text, section },
    })
}

/// Fails if two steps name one document, that is, if their addresses have the same `identity`.
pub(super) fn refuse_duplicates(
    steps: &[Step],
    identity: impl Fn(&Address) -> Cow<'_, str>,
) -> Result<()> {
    let mut seen = HashSet::default();
    for (index, step) in steps.iter().enumerate() {
        if let Some(address) = step.addresses().find(|address| !seen.insert(identity(address))) {
            let message = format!("changes[{index}].path: {address} is already in this batch");
            return Err(Error::invalid(message).in_field(format!("changes[{index}].path")));
        }
    }
    Ok(())
}

/// Fails with a conflict that lists every document whose precondition does not hold.
pub(super) fn check_preconditions(steps: &[Step], draft: &Draft<'_>) -> Result<()> {
    let mut failures = Vec::new();
    for step in steps {
        let current = draft.hash(&step.address);
        failures
            .extend(step.precondition_failure(current).map(|why| (why, &step.address, current)));
        if let Operation::Move(to) = &step.operation {
            failures.extend(draft.hash(to).map(|taken| (ALREADY_EXISTS_MESSAGE, to, Some(taken))));
        }
    }
    let Some((why, ..)) = failures.first() else { return Ok(()) };
    let conflicts = failures.iter().map(|&(_, address, hash)| wire::conflict(address, hash));
    let message = format!("{why}: re-read the concept and retry with its new hash");
    Err(Error::conflict(message).with_conflicts(conflicts.collect()))
}
