//! What a tenant's log makes possible: safe retries, edits, moves, diffs, the feed and redaction.

mod batch;
mod deltas;
mod diff;
mod edits;
mod feed;
mod imports;
mod maintenance;
mod moves;
mod redaction;
mod retries;
mod spellings;
mod staging;
mod tokens;

use commonplace_harness::Cluster;
use sqlx::AssertSqlSafe;

/// The tables that hold `text` in any column, as text or as bytes.
async fn tables_holding(cluster: &Cluster, text: &str) -> Vec<String> {
    let sql = cluster.sql();
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' OR tablename = 'pg_statistic'";
    let tables: Vec<String> = sqlx::query_scalar(tables).fetch_all(&sql).await.unwrap();
    assert!(tables.contains(&"stored_texts".into()));
    let mut holding = Vec::new();
    for table in tables {
        let holds = format!(
            "SELECT EXISTS (SELECT FROM {table} t
             WHERE strpos(t::text, $1) > 0 OR strpos(t::text, encode(convert_to($1, 'UTF8'), 'hex')) > 0)"
        );
        if sqlx::query_scalar(AssertSqlSafe(holds)).bind(text).fetch_one(&sql).await.unwrap() {
            holding.push(table);
        }
    }
    holding
}
