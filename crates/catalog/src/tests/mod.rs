mod cost;
mod ids;
mod links;
mod manifest;
mod moves;
mod properties;
mod random;

use std::{collections::BTreeMap, sync::Arc};

use commonplace_types::{Address, DocumentHash};
use jiff::Timestamp;

use crate::{Catalog, Change, Document};

type Texts = BTreeMap<Address, String>;

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

fn put(at: &str, text: &str) -> Change {
    Change::Put(Arc::new(Document::compile(address(at), DocumentHash::of(text.as_bytes()), text)))
}

fn remove(at: &str) -> Change {
    Change::Remove(address(at))
}

fn catalog(files: &[(&str, &str)]) -> Catalog {
    let mut catalog = Catalog::default();
    catalog.apply(files.iter().map(|(at, text)| put(at, text)).collect());
    catalog
}

fn cold(texts: &Texts) -> Catalog {
    catalog(&texts.iter().map(|(at, text)| (at.as_str(), text.as_str())).collect::<Vec<_>>())
}

/// Midnight of a day in March 2031.
fn day(day: u32) -> Timestamp {
    format!("2031-03-{day:02}T00:00:00Z").parse().unwrap()
}

/// Where each of a document's links leads, navigation files included.
fn targets(catalog: &Catalog, source: &Address) -> Vec<Option<Address>> {
    let edges = catalog.graph.edges(catalog.slot(source).unwrap());
    edges.iter().map(|edge| Some(catalog.table[edge.target()?].address().clone())).collect()
}
