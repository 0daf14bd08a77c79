//! Planning, on a catalog alone.

mod imports;
mod model;
mod redactions;
mod repeats;
mod transactions;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use commonplace_catalog::Catalog;
use commonplace_proto::v1::{self, change::Operation, edit::Kind};
use commonplace_store::{Head, LogPosition, Size, append::NewRows};
use commonplace_types::{
    Address, DocumentHash, Error, Principal, Reason, Result, RevisionId, Scope, TokenHash,
};
use jiff::Timestamp;

use super::*;

/// A tenant whose database is in memory.
struct Tenant {
    catalog: Catalog,
    head: LogPosition,
    /// All that has been stored.
    stored: NewRows,
    /// The texts that each stop asked for.
    fetches: Vec<Vec<DocumentHash>>,
}

impl Tenant {
    /// A tenant with one commit, which wrote `documents`.
    fn with(documents: &[(&str, &str)]) -> Self {
        let head = LogPosition { revision: RevisionId::new([7; 32], 0), ..LogPosition::ABSENT };
        let mut tenant = Self {
            catalog: Catalog::default(),
            head,
            stored: NewRows::default(),
            fetches: Vec::new(),
        };
        if !documents.is_empty() {
            tenant.transact(documents.iter().map(|(at, text)| write(at, text))).unwrap();
        }
        tenant
    }

    fn transact(&mut self, changes: impl IntoIterator<Item = v1::Change>) -> Result<Outcome> {
        self.send(caller(None), request(changes))
    }

    fn send(&mut self, caller: Arc<Head>, request: v1::TransactRequest) -> Result<Outcome> {
        self.batch(&[Write::transact(caller, request)?]).remove(0)
    }

    /// Plans transactions on one draft, and stores the result.
    fn batch(&mut self, writes: &[Write]) -> Vec<Result<Outcome>> {
        let (mut draft, stored) =
            (Draft::new(&mut self.catalog, self.head, u64::MAX), &self.stored);
        let mut fetch = |draft: &mut Draft<'_>, hashes: Vec<DocumentHash>| {
            draft.discard();
            hashes.iter().for_each(|hash| draft.texts.add(*hash, stored.texts[hash].clone()));
            self.fetches.push(hashes);
        };
        let answer = |write: &Write| {
            let Intent::Transact(transaction) = &write.intent else { panic!("not a transaction") };
            let planned = loop {
                let attempt = match write.find_repeat(&stored.answers, &draft)? {
                    Some(Repeat::Certain(answer)) => return Ok(answer),
                    Some(Repeat::IfStillApplied(_, answer)) => {
                        match transaction.is_still_applied(&draft, &answer.documents) {
                            Ok(true) => return Ok(answer),
                            other => other.and_then(|_| transaction.plan(&mut draft)),
                        }
                    }
                    None => transaction.plan(&mut draft),
                };
                match attempt {
                    Ok(outcome) => break Ok(outcome),
                    Err(Stop::Refused(error)) => break Err(error),
                    Err(Stop::NeedsTexts(hashes)) => fetch(&mut draft, hashes),
                }
            };
            write.finish(&mut draft, planned)
        };
        let answers = writes.iter().map(answer).collect();
        let Draft { head, rows, .. } = draft;
        self.head = head;
        self.stored.revisions.extend(rows.revisions);
        self.stored.texts.extend(rows.texts);
        self.stored.answers.splice(..0, rows.answers);
        answers
    }

    fn draft(&mut self) -> Draft<'_> {
        Draft::new(&mut self.catalog, self.head, u64::MAX)
    }

    /// The current documents, from the stored log alone.
    fn documents(&self) -> BTreeMap<String, String> {
        let mut documents = BTreeMap::new();
        for change in self.stored.revisions.iter().flat_map(|revision| &revision.changes) {
            let before = match change.after {
                Some(hash) => documents
                    .insert(change.address.to_string(), self.stored.texts[&hash].to_string()),
                None => documents.remove(change.address.as_str()),
            };
            assert_eq!(before.as_deref().map(hash), change.before);
        }
        documents
    }
}

/// A caller that may write to `bundle`, or else to all.
fn caller(bundle: Option<&str>) -> Arc<Head> {
    let principal = Principal {
        tenant: Some("acme".parse().unwrap()),
        name: "agent".into(),
        token: TokenHash(*hash(bundle.unwrap_or_default()).as_bytes()),
        scope: Scope::Admin,
        bundles: bundle.map(|bundle| vec![bundle.into()]),
    };
    Arc::new(Head {
        tenant: "acme".parse().unwrap(),
        principal,
        incarnation: None,
        revision: RevisionId::ABSENT,
        size: Size::default(),
        now: Timestamp::constant(1_893_456_000, 0),
        checked_at: Instant::now(),
    })
}

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

fn hash(text: &str) -> DocumentHash {
    DocumentHash::of(text.as_bytes())
}

fn request(changes: impl IntoIterator<Item = v1::Change>) -> v1::TransactRequest {
    v1::TransactRequest { changes: changes.into_iter().collect(), ..Default::default() }
}

fn change(at: &str, operation: Operation) -> v1::Change {
    let (bundle, path) = at.split_once('/').unwrap();
    v1::Change {
        bundle: bundle.into(),
        path: path.into(),
        replaces: None,
        operation: Some(operation),
    }
}

fn write(at: &str, content: &str) -> v1::Change {
    change(at, Operation::Write(v1::Write { content: content.into() }))
}

fn edit(at: &str, kind: Kind) -> v1::Change {
    change(
        at,
        Operation::Edit(v1::Edits { create: false, edits: vec![v1::Edit { kind: Some(kind) }] }),
    )
}

fn append(at: &str, text: &str) -> v1::Change {
    edit(at, Kind::Append(v1::Append { text: text.into(), section: None }))
}

fn replace(at: &str, old: &str, new: &str) -> v1::Change {
    edit(at, Kind::ReplaceText(v1::ReplaceText { old: old.into(), new: new.into() }))
}

fn move_to(from: &str, to: &str) -> v1::Change {
    let (bundle, path) = to.split_once('/').unwrap();
    change(from, Operation::Move(v1::Move { bundle: bundle.into(), path: path.into() }))
}

/// `change`, on the condition that its document holds `text`.
fn replacing(text: &str, change: v1::Change) -> v1::Change {
    v1::Change { replaces: Some(hash(text).to_string()), ..change }
}

fn conflicting_paths(error: &Error) -> Vec<&str> {
    assert_eq!(error.reason(), Reason::Conflict, "{error}");
    error.conflicts().iter().map(|conflict| conflict.path.as_str()).collect()
}
