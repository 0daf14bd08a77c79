//! The conversions between JSON and gRPC that more than one route or tool needs.

use commonplace_api as api;
use commonplace_proto::{
    convert::from_proto_time,
    v1::{self, change::Operation, edit::Kind},
};
use commonplace_types::{Error, Result};

/// `value` for a gRPC field in which empty means absent, so that empty itself has to be refused.
pub(super) fn optional_field(name: &str, value: Option<String>) -> Result<String> {
    if value.as_deref() == Some("") {
        return Err(Error::invalid_field(name, "must not be empty"));
    }
    Ok(value.unwrap_or_default())
}

/// The value for a gRPC request's field `at`.
pub(super) fn at(query: api::At) -> Result<String> {
    optional_field("at", query.at)
}

/// A gRPC response's field `revision`, unless the tenant has no commits.
pub(super) fn committed(revision: String) -> Option<String> {
    Some(revision).filter(|revision| !revision.is_empty())
}

/// An instant in UTC, to the millisecond.
pub(crate) fn timestamp(instant: Option<prost_types::Timestamp>) -> Option<String> {
    instant.and_then(from_proto_time).map(|instant| format!("{instant:.3}"))
}

/// The fields `updated` and `author`.
pub(super) fn stamp(stamp: Option<v1::Stamp>) -> (Option<String>, Option<String>) {
    stamp.and_then(|stamp| timestamp(stamp.updated).zip(Some(stamp.author))).unzip()
}

pub(crate) fn filter(filter: api::Filter) -> v1::Filter {
    let api::Filter { kind, tags, status, path, fields, since, until, author } = filter;
    let fields =
        fields.into_iter().flatten().map(|(key, value)| (key, value.to_string())).collect();
    v1::Filter { kind, tags: tags.unwrap_or_default(), status, path, fields, since, until, author }
}

pub(crate) fn passage(passage: v1::Passage) -> api::Passage {
    let v1::Passage { id, section, status, start, end, total, text, superseded_by, .. } = passage;
    let (updated, author) = stamp(passage.stamp);
    api::Passage { id, section, status, start, end, total, text, superseded_by, updated, author }
}

pub(crate) fn version(v1::Version { bundle, path, hash }: v1::Version) -> api::Version {
    api::Version { bundle, path, hash }
}

pub(super) fn receipt(receipt: Option<v1::Receipt>) -> api::Receipt {
    let v1::Receipt {
        revision,
        snapshot,
        concepts,
        bundles,
        more_bundles,
        diagnostics,
        diagnostic_count,
    } = receipt.unwrap_or_default();
    let (revision, diagnostics) =
        (committed(revision), diagnostics.into_iter().map(diagnostic).collect());
    let more_bundles = (more_bundles > 0).then_some(more_bundles);
    api::Receipt {
        revision,
        snapshot,
        concepts,
        bundles,
        more_bundles,
        diagnostic_count,
        diagnostics,
    }
}

pub(super) fn diagnostic(diagnostic: v1::Diagnostic) -> api::Diagnostic {
    let level =
        if diagnostic.level() == v1::Level::Info { api::Level::Info } else { api::Level::Warn };
    let v1::Diagnostic { bundle, path, line, message, .. } = diagnostic;
    api::Diagnostic { level, bundle, path, line, message }
}

pub(super) fn revision(entry: v1::Revision) -> api::Revision {
    api::Revision {
        revision: entry.revision,
        parent: entry.parent,
        snapshot: entry.snapshot,
        created: timestamp(entry.created).unwrap_or_default(),
        concepts: entry.concepts,
        bundles: entry.bundles,
        more_bundles: (entry.more_bundles > 0).then_some(entry.more_bundles),
        author: entry.author,
        message: entry.message,
    }
}

pub(crate) fn history_entry(mut entry: v1::Revision) -> api::HistoryEntry {
    let change = |v1::ChangedPath { bundle, path, before, hash, moved_from }| api::ChangedPath {
        bundle,
        path,
        before,
        hash,
        moved_from,
    };
    let changes = entry.changes.drain(..).map(change).collect();
    api::HistoryEntry { changes, change_count: entry.change_count, revision: revision(entry) }
}

pub(crate) fn reversion(
    input: api::Reversion,
    tenant: String,
    idempotency_key: String,
) -> v1::RevertRequest {
    let api::Reversion { revision, bundle, path, expected_revision, message, .. } = input;
    v1::RevertRequest {
        tenant,
        revision,
        bundle,
        path,
        expected_revision,
        message,
        idempotency_key,
        all_conflicts: true,
        ..Default::default()
    }
}

pub(crate) fn restoration(
    input: api::Restoration,
    tenant: String,
    idempotency_key: String,
) -> v1::RestoreRequest {
    let api::Restoration { revision, expected_revision, message, .. } = input;
    v1::RestoreRequest {
        tenant,
        revision,
        expected_revision,
        message,
        idempotency_key,
        ..Default::default()
    }
}

pub(crate) fn transaction(
    input: api::Transaction,
    tenant: String,
    idempotency_key: String,
) -> Result<v1::TransactRequest> {
    let api::Transaction { changes, expected_revision, message, .. } = input;
    let changes = changes.into_iter().enumerate().map(|(index, input)| {
        change(input).map_err(|error| error.within(format_args!("changes[{index}]")))
    });
    Ok(v1::TransactRequest {
        tenant,
        changes: changes.collect::<Result<_>>()?,
        expected_revision,
        message,
        idempotency_key,
        all_conflicts: true,
        ..Default::default()
    })
}

/// A refusal's field is relative to the change.
pub(crate) fn change(mut input: api::Change) -> Result<v1::Change> {
    let missing = |field| Error::invalid_field(field, "is required");
    let operation = match input.operation {
        api::Operation::Write => Operation::Write(v1::Write {
            content: input.content.take().ok_or_else(|| missing("content"))?,
        }),
        api::Operation::Delete => {
            // The API that ours is compatible with ignores `content` here.
            input.content = None;
            Operation::Delete(v1::Delete {})
        }
        api::Operation::Edit => {
            let edits = input.edits.take().ok_or_else(|| missing("edits"))?.into_iter().enumerate();
            let create = input.create.take().unwrap_or(false);
            Operation::Edit(v1::Edits { edits: edits.map(edit).collect::<Result<_>>()?, create })
        }
        api::Operation::Move => {
            let api::Destination { bundle, path, .. } =
                input.to.take().ok_or_else(|| missing("to"))?;
            Operation::Move(v1::Move { bundle, path })
        }
    };
    // Whatever the operation has not taken would be lost.
    let api::Change { bundle, path, replaces, content, edits, create, to, .. } = input;
    let unused = [
        ("content", content.is_some()),
        ("edits", edits.is_some()),
        ("create", create == Some(true)),
        ("to", to.is_some()),
    ];
    if let Some((field, _)) = unused.into_iter().find(|&(_, is_given)| is_given) {
        let rule = "belongs to another operation: make that change in a commit of its own";
        return Err(Error::invalid_field(field, rule));
    }
    Ok(v1::Change { bundle, path, replaces, operation: Some(operation) })
}

fn edit((index, input): (usize, api::Edit)) -> Result<v1::Edit> {
    let kind = match (input.old, input.new, input.section, input.content, input.append) {
        (Some(old), Some(new), None, None, None) => Kind::ReplaceText(v1::ReplaceText { old, new }),
        (None, None, Some(section), Some(content), None) => {
            Kind::ReplaceSection(v1::ReplaceSection { section, content })
        }
        (None, None, section, None, Some(text)) => Kind::Append(v1::Append { text, section }),
        _ => {
            let rule = "must be {old, new}, {section, content} or {append, section?}";
            return Err(Error::invalid_field(&format!("edits[{index}]"), rule));
        }
    };
    Ok(v1::Edit { kind: Some(kind) })
}
