//! The reads, on a model alone.

mod context;
mod convergence;
mod filters;
mod grep;
mod reading;
mod search;
mod succession;
mod written;

use commonplace_models::{Model, Update};
use commonplace_proto::v1::{GetContextRequest, Passage, SearchRequest};
use commonplace_types::{Address, DocumentHash, Result, RevisionId, Stamp};
use jiff::{SignedDuration, Timestamp};

use crate::{
    effort::Effort,
    meaning::Meaning,
    model::{PreparedDocument, SearchModel},
    read::{Read, ReadContext},
};

/// 2030-01-01.
const NOW: Timestamp = Timestamp::constant(1_893_456_000, 0);

/// Writes `text` at `bundle/path`, or deletes what is there.
fn update(address: &str, text: Option<&str>) -> Update<PreparedDocument> {
    let address: Address = address.parse().unwrap();
    match text {
        Some(text) => Update::Put(
            SearchModel::prepare(address, DocumentHash::of(text.as_bytes()), text),
            Some(stamp(text)),
        ),
        None => Update::Remove(address),
    }
}

/// Each text was written by one of two authors, as many hours ago as it has bytes.
fn stamp(text: &str) -> Stamp {
    let updated = NOW - SignedDuration::from_hours(text.len() as i64);
    Stamp { updated, author: ["even", "odd (editor)"][text.len() % 2].into() }
}

fn model(documents: &[(&str, &str)]) -> SearchModel {
    let mut model = SearchModel::default();
    model.apply(documents.iter().map(|&(address, text)| update(address, Some(text))).collect());
    model
}

fn read_context(model: &SearchModel) -> ReadContext<'_> {
    ReadContext {
        model,
        tenant: "acme",
        revision: RevisionId::ABSENT,
        redacted: 0,
        now: NOW,
        meaning: &Meaning::Unused,
    }
}

fn read<R: Read>(model: &SearchModel, request: &R) -> Result<R::Answer> {
    request.check()?;
    Ok(read_context(model).attempt(request, &mut Effort::unlimited())?.unwrap())
}

fn query(q: &str) -> SearchRequest {
    SearchRequest { q: q.into(), ..SearchRequest::default() }
}

/// The id and `pos` of each row, joined by `@`.
fn rows(model: &SearchModel, request: &SearchRequest) -> Vec<String> {
    let table = read(model, request).unwrap().table;
    let rows = table.lines().skip_while(|line| line.starts_with('#')).skip(1);
    let cells = rows.map(|row| row.split('\t').collect::<Vec<_>>());
    cells
        .inspect(|cells| assert_eq!(cells.len(), 8))
        .map(|cells| format!("{}@{}", cells[0], cells[7]))
        .collect()
}

fn passages(model: &SearchModel, q: &str, budget: i64) -> Vec<Passage> {
    let request = GetContextRequest { q: q.into(), budget: Some(budget), ..Default::default() };
    read(model, &request).unwrap().passages
}
