//! How well search ranks: nDCG@10 over HTTP, on test collections with judged queries.
//!
//! A collection is a folder of `docs.jsonl` (`id`, `title`, `text`), `queries.jsonl` (`id`, `text`)
//! and `qrels.tsv` (query, document, grade). A document's gain is its grade, and 0 if it has none.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, ensure};
use commonplace_harness::{Client, Scratch};
use serde_json::{Value, json};

use crate::{Bench, corpus};

const DEPTH: usize = 10;

/// By query, then by document.
type Grades = HashMap<String, HashMap<String, f64>>;

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    if bench.options.collection.is_empty() {
        eprintln!("relevance needs judged queries: name a --collection");
        return Ok(());
    }
    let cluster = bench.cluster().with_embed().start().await;
    for collection in &bench.options.collection {
        let folder = Scratch::default();
        let documents = write_concepts(collection, &folder.path().join("docs"))?;
        let tenant = corpus::imported(&cluster, folder.path()).await;
        corpus::embedded(&tenant).await;
        let (grades, queries) = (grades(collection)?, records(&collection.join("queries.jsonl"))?);
        for mode in ["words", "hybrid"] {
            let mut scores = Vec::new();
            for query in &queries {
                let Some(grades) = grades.get(&field(query, "id")) else { continue };
                let hits = search(&tenant, &field(query, "text"), mode).await;
                let gains =
                    hits.iter().map(|hit| grades.get(&documents[hit]).copied().unwrap_or(0.0));
                scores.push(discounted(gains) / ideal(grades));
            }
            ensure!(!scores.is_empty(), "{} has no judged query", collection.display());
            let name = collection.file_name().unwrap_or_default().display();
            let mean = scores.iter().sum::<f64>() / scores.len() as f64;
            let work = format!("nDCG@10 on {name}, {} queries, {mode}", scores.len());
            bench.report.note(&work, format_args!("{mean:.3}"));
        }
    }
    Ok(())
}

/// Writes each document as a concept, and gives the documents' ids by those of the concepts.
fn write_concepts(collection: &Path, bundle: &Path) -> anyhow::Result<HashMap<String, String>> {
    fs::create_dir(bundle)?;
    let mut ids = HashMap::new();
    for (number, document) in records(&collection.join("docs.jsonl"))?.iter().enumerate() {
        // A collection's own ids need not be file names. A JSON string is a YAML string.
        let (id, title) = (format!("d{number}"), json!(field(document, "title")));
        fs::write(
            bundle.join(format!("{id}.md")),
            format!("---\ntitle: {title}\n---\n{}\n", field(document, "text")),
        )?;
        ids.insert(id, field(document, "id"));
    }
    Ok(ids)
}

async fn search(tenant: &Client, q: &str, mode: &str) -> Vec<String> {
    let table = tenant
        .post("/v1/search", json!({"q": q, "k": DEPTH, "expand": false, "mode": mode}))
        .await
        .ok()
        .text();
    corpus::rows(&table).map(|cells| cells[0].to_owned()).collect()
}

fn discounted(gains: impl Iterator<Item = f64>) -> f64 {
    gains.take(DEPTH).zip(2..).map(|(gain, place)| gain / f64::from(place).log2()).sum()
}

fn ideal(grades: &HashMap<String, f64>) -> f64 {
    let mut gains: Vec<_> = grades.values().copied().collect();
    gains.sort_by(|a, b| b.total_cmp(a));
    discounted(gains.into_iter())
}

/// Only the grades of relevant documents, so a query without any is not judged.
fn grades(collection: &Path) -> anyhow::Result<Grades> {
    let mut grades = Grades::new();
    for line in lines(&collection.join("qrels.tsv"))? {
        let malformed = || format!("qrels.tsv: expected query, document and grade, not {line:?}");
        let cells: Vec<_> = line.split('\t').collect();
        let [query, document, grade] = cells.try_into().ok().with_context(malformed)?;
        let grade: f64 = grade.trim().parse().with_context(malformed)?;
        if grade > 0.0 {
            grades.entry(query.into()).or_default().insert(document.into(), grade);
        }
    }
    Ok(grades)
}

pub(crate) fn records(file: &Path) -> anyhow::Result<Vec<Value>> {
    let records: Result<_, _> =
        lines(file)?.iter().map(|line| serde_json::from_str(line)).collect();
    records.with_context(|| format!("{} is not JSON lines", file.display()))
}

fn lines(file: &Path) -> anyhow::Result<Vec<String>> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let lines = text.trim_start_matches('\u{feff}').lines();
    Ok(lines.filter(|line| !line.trim().is_empty()).map(str::to_owned).collect())
}

fn field(record: &Value, name: &str) -> String {
    match &record[name] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
