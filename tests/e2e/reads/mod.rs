//! What the search service answers, as callers of the gateway see it.

mod batch;
mod get;
mod manifest;
mod past;
mod search;

use commonplace_harness::{Client, Cluster};
use serde_json::{Value, json};

const INVOICES: &str = "---\ntype: BigQuery Table\nstatus: draft\ngrain: invoice_id\ntags: [billing]\n\
    description: One row per invoice.\n---\nSee [refunds](refunds.md) and [[payers]].\n\n\
    # Schema\n\nThe key is invoice_id.\n\n## Notes\n\nAmounts are in cents.\n\n# Examples\n\nNone.\n";

/// A new tenant that holds `documents`, each given as `bundle/path` and text.
async fn tenant_with(documents: &[(&str, &str)]) -> Client {
    let client = Cluster::shared().await.tenant().await;
    create(&client, documents).await;
    client
}

async fn sales() -> Client {
    tenant_with(&[
        ("sales/tables/invoices.md", INVOICES),
        ("sales/tables/refunds.md", "---\nstatus: stable\n---\nMoney given back. More."),
        ("sales/payers.md", "---\nstale_after: 2020-01-01\n---\n"),
        ("sales/index.md", "- [Payers](payers.md)\n"),
        ("ops/oncall.md", "---\ntype: Runbook\n---\nWho to page."),
    ])
    .await
}

/// Commits new documents, and gives the revision.
async fn create(client: &Client, documents: &[(&str, &str)]) -> String {
    let changes =
        documents.iter().map(|(address, text)| commonplace_harness::create(address, text));
    client.transact(changes).await.ok().header("x-revision")
}

/// The rows of a manifest or a search, without the comments and the column line.
fn rows(table: &str) -> Vec<&str> {
    table.lines().skip_while(|line| line.starts_with('#')).skip(1).collect()
}

fn id_of(row: &str) -> &str {
    row.split('\t').next().unwrap()
}

async fn found(client: &Client, request: Value) -> Vec<String> {
    let table = client.post("/v1/search", request).await.ok().text();
    rows(&table).into_iter().map(|row| id_of(row).to_owned()).collect()
}
