//! How much of a question's evidence `context` gives within its default budget, over HTTP.
//!
//! A conversation is a folder with its Markdown in `notes/`, and `questions.jsonl` (`question`, and
//! `evidence` as a list of paragraphs). A paragraph counts if one passage holds all of it.

use std::fs;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::{Bench, corpus, relevance::records};

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let Some(folder) = &bench.options.conversations else {
        eprintln!("conversations needs questions with their evidence: name --conversations");
        return Ok(());
    };
    let cluster = bench.cluster().with_embed().start().await;
    let mut asked = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            let tenant = corpus::imported(&cluster, &path.join("notes")).await;
            corpus::embedded(&tenant).await;
            asked.extend(
                records(&path.join("questions.jsonl"))?.into_iter().map(|it| (tenant.clone(), it)),
            );
        }
    }
    ensure!(!asked.is_empty(), "{} has no questions", folder.display());
    for mode in ["words", "hybrid"] {
        let (mut found, mut characters) = (0.0, 0);
        for (tenant, question) in &asked {
            let request = json!({"q": question["question"], "mode": mode});
            let answer = tenant.post("/v1/context", request).await.ok().json();
            let passages = answer["passages"].as_array().context("an answer has no passages")?;
            let texts: Vec<_> = passages.iter().filter_map(|it| it["text"].as_str()).collect();
            let evidence = question["evidence"].as_array().context("a question has no evidence")?;
            let is_given = |paragraph: &&str| texts.iter().any(|text| text.contains(paragraph));
            found += evidence.iter().filter_map(Value::as_str).filter(is_given).count() as f64
                / evidence.len() as f64;
            characters += texts.iter().map(|text| text.chars().count()).sum::<usize>();
        }
        let (share, characters) = (found / asked.len() as f64, characters / asked.len());
        let work = format!("Evidence within 4,000 characters, {} questions, {mode}", asked.len());
        bench.report.note(&work, format_args!("{share:.3} in {characters} characters"));
    }
    Ok(())
}
