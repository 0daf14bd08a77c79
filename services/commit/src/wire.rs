//! Converts between the catalog's types and the messages of the gRPC contract.

use commonplace_catalog::{Address, Catalog, Diagnostic, DocumentHash, Level};
use commonplace_models::RevisionId;
use commonplace_proto::v1;
use commonplace_runtime::{Error, Result};
use jiff::Timestamp;

/// How many small items go in one message of a stream.
pub(crate) const ITEMS_PER_MESSAGE: usize = 1000;

/// Checks an address. `field` is what leads to its parts in the request, such as `changes[0].`.
pub(crate) fn address(field: impl std::fmt::Display, bundle: &str, path: &str) -> Result<Address> {
    Address::new(bundle, path).map_err(|invalid| Error::invalid(format!("{field}{invalid}")))
}

pub(crate) fn version(address: &Address, hash: Option<DocumentHash>) -> v1::Version {
    let hash = hash.map(|hash| hash.to_string());
    v1::Version { bundle: address.bundle().into(), path: address.path().into(), hash }
}

pub(crate) fn conflict(address: &Address, hash: Option<DocumentHash>) -> v1::Conflict {
    let v1::Version { bundle, path, hash } = version(address, hash);
    v1::Conflict { bundle, path, hash }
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
        revision: revision.to_string(),
        snapshot: hex::encode(catalog.snapshot(now)),
        concepts: catalog.concepts() as u32,
        diagnostic_count: catalog.diagnostic_count() as u32,
        ..v1::Receipt::default()
    }
}

pub(crate) fn bundles(catalog: &Catalog) -> Vec<String> {
    catalog.bundles().map(String::from).collect()
}
