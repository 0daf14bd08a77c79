//! The models that are in use, and the removal of those that no longer are.

use std::time::Duration;

use commonplace_passages::ModelId;
use commonplace_postgres::TimeLimit;
use commonplace_types::Result;
use sqlx::{PgPool, Row};

use super::vectors;
use crate::{
    pool::{QUICK_TIMEOUT, begin, commit_bulk},
    row::Columns,
};

/// Records that a replica runs `model` just now.
pub async fn mark_used(pool: &PgPool, model: ModelId, name: &str) -> Result<()> {
    let upsert = sqlx::query(
        "INSERT INTO embedding_models (id, name) VALUES ($1, $2)
         ON CONFLICT (id) DO UPDATE SET name = excluded.name, last_used = now()",
    );
    let upsert = upsert.bind(model.0).bind(name).execute(pool);
    upsert.within("postgres mark model", QUICK_TIMEOUT).await.map(drop)
}

/// Deletes the vectors of every model that no replica has run for the time `unused`.
pub async fn delete_unused(pool: &PgPool, unused: Duration) -> Result<()> {
    let cursors = sqlx::query(
        "WITH gone AS (DELETE FROM embedding_models WHERE last_used < now() - $1)
         SELECT tenant, model FROM embedding_cursors
         WHERE model <> ALL (ARRAY(SELECT id FROM embedding_models WHERE last_used >= now() - $1))",
    );
    let cursors = cursors.bind(unused).fetch_all(pool);
    for row in cursors.within("postgres unused models", QUICK_TIMEOUT).await? {
        let mut transaction = begin(pool).await?;
        let model = Some(ModelId(row.get("model")));
        vectors::delete_all(&mut transaction, &row.tenant("tenant")?, model).await?;
        commit_bulk(transaction).await?;
    }
    Ok(())
}
