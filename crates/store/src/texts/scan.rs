//! Tests every text of a tenant. A delta costs only what follows its first change.

use std::collections::BTreeSet;

use commonplace_postgres::classify;
use commonplace_runtime::{Cost, offload};
use commonplace_types::{DocumentHash, Result, TenantName};
use futures_util::TryStreamExt;
use sqlx::{PgConnection, Row};

use super::delta;
use crate::row::first_hash;

/// Each whole text that is a base, followed by the deltas from it, depth first.
const TREES: &str = "
    WITH RECURSIVE bases AS MATERIALIZED (
        SELECT DISTINCT base FROM stored_texts WHERE tenant = $1 AND base IS NOT NULL
    ), tree AS (
        SELECT base AS hash, 0 AS depth, base AS path FROM bases
        WHERE (SELECT base IS NULL FROM stored_texts WHERE tenant = $1 AND hash = bases.base)
        UNION ALL
        SELECT delta.hash, depth + 1, path || delta.hash FROM tree, LATERAL (
            SELECT tenant, hash FROM stored_texts WHERE base = tree.hash OFFSET 0
        ) delta WHERE delta.tenant = $1
    )
    SELECT hash, depth, (SELECT content FROM stored_texts WHERE tenant = $1 AND hash = ordered.hash)
    FROM (SELECT hash, depth FROM tree ORDER BY path OFFSET 0) ordered";

const WHOLE_TEXTS: &str =
    "SELECT hash, 0 AS depth, content FROM stored_texts WHERE tenant = $1 AND base IS NULL";

/// What a test found in the base of the text that it is given.
pub struct Base<'a, T> {
    pub found: &'a T,
    /// How much of the start of the two texts is the same.
    pub unchanged_bytes: usize,
}

/// The hash of every stored text that is damaged, or that `test` gives true for. With that, `test` gives what
/// it wants to know of this text when it comes to the deltas from it.
///
/// The test runs here and not in SQL, because Postgres may log the parameters of a statement.
pub async fn find<T>(
    connection: &mut PgConnection,
    tenant: &TenantName,
    test: impl Fn(DocumentHash, &[u8], Option<Base<'_, T>>) -> (bool, T),
) -> Result<BTreeSet<DocumentHash>> {
    // A delta that no tree reaches has lost its base, so each counts as found until it is tested.
    let deltas =
        sqlx::query("SELECT hash FROM stored_texts WHERE tenant = $1 AND base IS NOT NULL");
    let deltas = deltas.bind(tenant.as_str()).map(first_hash).fetch(&mut *connection);
    let mut found: BTreeSet<_> = deltas.try_collect().await.map_err(classify)?;
    for sql in [WHOLE_TEXTS, TREES] {
        let mut rows = sqlx::query(sql).bind(tenant.as_str()).fetch(&mut *connection);
        let mut walk = Walk { text: Vec::new(), steps: Vec::new() };
        while let Some(row) = rows.try_next().await.map_err(classify)? {
            let (hash, content) =
                (row.get::<[u8; 32], _>("hash").into(), row.get::<&[u8], _>("content"));
            let cost = Cost::text(walk.text.len() + content.len());
            let depth = row.get::<i32, _>("depth") as usize;
            if offload(cost, || walk.visit(depth, content, |text, base| test(hash, text, base))) {
                found.insert(hash);
            } else {
                found.remove(&hash);
            }
        }
    }
    Ok(found)
}

/// One text, which deltas are applied to and taken back from in place.
struct Walk<T> {
    text: Vec<u8>,
    /// One for each link of the chain that leads to `text`. It is `None` from a damaged one on.
    steps: Vec<Option<Step<T>>>,
}

struct Step<T> {
    unchanged_bytes: usize,
    /// What followed those in its base.
    replaced: Vec<u8>,
    found: T,
}

impl<T> Walk<T> {
    /// Goes back to the first `depth` links of its chain, and on with `content`. Gives true if that is damaged.
    fn visit(
        &mut self,
        depth: usize,
        content: &[u8],
        test: impl FnOnce(&[u8], Option<Base<'_, T>>) -> (bool, T),
    ) -> bool {
        for step in self.steps.drain(depth..).rev().flatten() {
            self.text.truncate(step.unchanged_bytes);
            self.text.extend(step.replaced);
        }
        let unchanged_bytes = if depth == 0 { 0 } else { delta::unchanged_bytes(content) };
        let replaced = self.text.get(unchanged_bytes..).unwrap_or_default().to_vec();
        let base = match self.steps.last() {
            None => {
                content.clone_into(&mut self.text);
                None
            }
            Some(Some(base)) if delta::apply(&mut self.text, content).is_ok() => {
                Some(Base { found: &base.found, unchanged_bytes })
            }
            Some(_) => {
                self.steps.push(None);
                return true;
            }
        };
        let (matches, found) = test(&self.text, base);
        self.steps.push(Some(Step { unchanged_bytes, replaced, found }));
        matches
    }
}
