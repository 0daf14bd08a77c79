//! Postgres's own load generator, as a baseline on the same server.

use anyhow::{Context, ensure};
use commonplace_harness::Cluster;
use commonplace_local::Dependency;
use tokio::process::Command;

use crate::{load::Load, report::Figure};

/// Transactions a second of `script`, as a prepared statement.
pub(crate) async fn pgbench(cluster: &Cluster, load: Load, script: &str) -> anyhow::Result<Figure> {
    let file = cluster.dir().join("pgbench.sql");
    std::fs::write(&file, script)?;
    let ran = Command::from(cluster.postgres_tool("pgbench", &[]).into_command())
        .args(["--no-vacuum", "--protocol=prepared"])
        .arg(format!("--client={}", load.connections))
        .arg(format!("--time={}", load.duration.as_secs()))
        .arg("--file")
        .arg(&file)
        .arg(cluster.url_of(Dependency::Postgres))
        .output()
        .await?;
    ensure!(ran.status.success(), "pgbench failed: {}", String::from_utf8_lossy(&ran.stderr));
    let output = String::from_utf8(ran.stdout)?;
    let rate = output.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next());
    Ok(Figure::rate(rate.context("pgbench printed no rate")?.parse()?))
}

/// Commits a second of one 400-byte row each.
pub(crate) async fn inserts(cluster: &Cluster, load: Load) -> anyhow::Result<Figure> {
    let table = "CREATE TABLE IF NOT EXISTS baseline_rows (id bigserial PRIMARY KEY, body text)";
    sqlx::query(table).execute(&cluster.sql()).await?;
    pgbench(cluster, load, "INSERT INTO baseline_rows (body) VALUES (repeat('x', 400));").await
}
