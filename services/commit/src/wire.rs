//! Converts the catalog's and the store's types to the messages of the gRPC contract.

use commonplace_catalog::{Catalog, Diagnostic, Level};
use commonplace_proto::{
    convert::{revision_field, to_proto_time},
    v1,
};
use commonplace_store::{
    DocumentChange,
    history::{BundleList, Revision},
};
use commonplace_types::{Address, Conflict, DocumentHash, RevisionId};
use jiff::Timestamp;

/// How many small items go in one message of a stream.
pub(crate) const ITEMS_PER_MESSAGE: usize = 1000;

pub(crate) fn version(address: &Address, hash: Option<DocumentHash>) -> v1::Version {
    let hash = hash.map(|hash| hash.to_string());
    v1::Version { bundle: address.bundle().into(), path: address.path().into(), hash }
}

pub(crate) fn conflict(address: &Address, hash: Option<DocumentHash>) -> Conflict {
    let v1::Version { bundle, path, hash } = version(address, hash);
    Conflict { bundle, path, hash }
}

pub(crate) fn diagnostic(diagnostic: Diagnostic) -> v1::Diagnostic {
    let level = match diagnostic.level {
        Level::Warn => v1::Level::Warn,
        Level::Info => v1::Level::Info,
    };
    let Diagnostic { bundle, path, line, message, .. } = diagnostic;
    v1::Diagnostic { level: level.into(), bundle, path, line, message }
}

/// A receipt without its lists.
pub(crate) fn receipt(catalog: &Catalog, revision: RevisionId, now: Timestamp) -> v1::Receipt {
    v1::Receipt {
        revision: revision_field(revision),
        snapshot: hex::encode(catalog.snapshot(now)),
        concepts: catalog.concepts() as u32,
        diagnostic_count: catalog.diagnostic_count() as u32,
        ..v1::Receipt::default()
    }
}

pub(crate) fn bundles(catalog: &Catalog) -> BundleList {
    let (first, more) = catalog.first_bundles();
    BundleList { first: first.into_iter().map(String::from).collect(), more: more as u32 }
}

pub(crate) fn revision(revision: Revision) -> v1::Revision {
    v1::Revision {
        revision: revision.id.to_string(),
        parent: revision.parent.committed().map(|parent| parent.to_string()),
        snapshot: hex::encode(revision.snapshot),
        created: Some(to_proto_time(revision.created)),
        concepts: revision.concepts,
        bundles: revision.bundles.first,
        more_bundles: revision.bundles.more,
        author: revision.author,
        message: revision.message,
        ..v1::Revision::default()
    }
}

pub(crate) fn changed_path(change: &DocumentChange) -> v1::ChangedPath {
    let v1::Version { bundle, path, hash } = version(&change.address, change.after);
    let before = change.before.map(|hash| hash.to_string());
    v1::ChangedPath {
        bundle,
        path,
        before,
        hash,
        moved_from: change.origin.as_ref().map(Address::to_string),
    }
}
