//! The schema's migrations. A released one is never edited, and a new one either works beside the
//! previous release or makes it fail, so that it never answers wrongly.

use std::time::Duration;

use anyhow::{Context, ensure};
use sqlx::{
    PgPool, SqlSafeStr,
    migrate::{Migration, MigrationType, Migrator},
};

use crate::{DatabaseOptions, TimeLimit};

/// In order; the version of each is its place, counted from one.
const MIGRATIONS: &[(&str, &str)] = &[
    ("knowledge", include_str!("../migrations/0001_knowledge.sql")),
    ("engrams", include_str!("../migrations/0002_engrams.sql")),
    ("sources and keys", include_str!("../migrations/0003_sources_and_keys.sql")),
    ("vectors", include_str!("../migrations/0004_vectors.sql")),
    ("stamps", include_str!("../migrations/0005_stamps.sql")),
    ("deltas", include_str!("../migrations/0006_deltas.sql")),
];

/// Brings the schema up to date. It is safe to run at any time, from any number of processes.
pub async fn migrate(database: &DatabaseOptions) -> anyhow::Result<()> {
    let pool = database.connect(&[]).await?;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&pool).await?;
    ensure!(
        encoding == "UTF8",
        "the database is encoded in {encoding}, and Commonplace needs UTF-8. Make one with: \
         CREATE DATABASE name TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'"
    );
    let migrations = (1..).zip(MIGRATIONS).map(|(version, &(name, sql))| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    // A later release may already have added its own.
    migrator.set_ignore_missing(true);
    migrator.run(&pool).await.context("cannot migrate the database")?;
    pool.close().await;
    Ok(())
}

/// Waits until Postgres answers and has every migration of this release, saying so meanwhile.
pub async fn await_schema(pool: &PgPool) {
    for attempt in 0_u32.. {
        let version = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations WHERE success")
            .fetch_one(pool)
            .within("postgres schema", Duration::from_secs(10));
        let cause = match version.await {
            Ok(Some::<i64>(version)) if version >= MIGRATIONS.len() as i64 => return,
            Ok(_) => "the schema is older than this release".to_owned(),
            Err(error) => error.to_string(),
        };
        if attempt % 20 == 0 {
            tracing::warn!(cause, "waiting for the database; has `commonplace migrate` run?");
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
