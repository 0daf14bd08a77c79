//! Ranking alone: our index beside tantivy, in this process and on one thread.

use std::time::Instant;

use anyhow::ensure;
use commonplace_index::{DocumentTerms, Fields, Index};

use crate::{
    Bench,
    report::{Figure, Goal, grouped},
    tantivy_baseline::Tantivy,
};

const K: usize = 8;
/// Each is asked once. The first half only warms the engine up.
const QUERIES: usize = 20_000;

pub(crate) fn measure(bench: &Bench) -> anyhow::Result<()> {
    let queries = bench.prose.queries(QUERIES);
    for concepts in [bench.options.concepts, bench.options.large] {
        let texts = bench.prose.concepts(concepts);
        let mut index = Index::default();
        for (slot, text) in (0..).zip(&texts) {
            index.insert(slot, &document_terms(text));
        }
        let ours = rate(&queries, |q| {
            Ok(index.rank(&index.query(q), K, |_| true, |a, b| a.cmp(&b)).len())
        })?;
        let mut tantivy = Tantivy::of(&texts)?;
        let baseline = rate(&queries, |q| tantivy.rank(q, K))?;

        let work = format!("Ranking alone, top {K} of {}", grouped(concepts));
        bench.report.compare(&work, &ours, "tantivy", &baseline, Goal::AtLeast(2.0));
        let work = format!("Compaction of the index, {} concepts", grouped(concepts));
        bench.report.note(&work, compact(&mut index, &texts));
    }
    Ok(())
}

fn document_terms(text: &str) -> DocumentTerms {
    DocumentTerms::of(Fields { body: text, ..Fields::default() })
}

/// Replaces concepts until a compaction is due, and times that.
fn compact(index: &mut Index, texts: &[String]) -> Figure {
    let mut edits = 0;
    while !index.needs_compaction() {
        let slot = edits * 7919 % texts.len();
        let terms = document_terms(&texts[slot]);
        index.remove(slot as u32, &terms);
        index.insert(slot as u32, &terms);
        edits += 1;
    }
    let started = Instant::now();
    index.compact();
    Figure::time(started.elapsed()).with(format_args!("once in {} edits", grouped(edits)))
}

/// Queries a second of `rank`, which gives its number of hits.
fn rate(
    queries: &[String],
    mut rank: impl FnMut(&str) -> anyhow::Result<usize>,
) -> anyhow::Result<Figure> {
    let (warm_up, timed) = queries.split_at(queries.len() / 2);
    let mut hits =
        |queries: &[String]| queries.iter().map(|q| rank(q)).sum::<anyhow::Result<usize>>();
    hits(warm_up)?;
    let started = Instant::now();
    ensure!(hits(timed)? > timed.len(), "the queries found next to nothing");
    Ok(Figure::rate(timed.len() as f64 / started.elapsed().as_secs_f64()))
}
