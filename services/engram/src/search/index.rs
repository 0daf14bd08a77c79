//! The segments in Postgres: reading them, adding to them and merging them.
//!
//! New engrams get small segments, which keeps the scanned tail short. Once those add up to a full
//! segment it replaces them, which keeps their number low.

use std::ops::Range;

use commonplace_runtime::{Cost, offload};
use sqlx::{PgConnection, PgExecutor, PgPool};

use super::segment::{self, FULL_BYTES, MAX_ENGRAMS};

/// Fewer engrams than this are scanned, not indexed.
const MIN_ENGRAMS: i64 = 512;
const ROWS_AT_ONCE: i64 = 512;
const PAGES_AT_ONCE: usize = 8;

/// The engrams that hold `word`, as the start and the stored set of each segment in `seqs`.
pub(super) async fn postings(
    connection: &mut PgConnection,
    word: &str,
    seqs: Range<i64>,
) -> sqlx::Result<Vec<(i64, Vec<u8>)>> {
    let query = sqlx::query_as(
        "SELECT s.start, page.members FROM engram_segments s, LATERAL (
             SELECT members[array_position(words, $1)] AS members FROM engram_postings
             WHERE segment = s.start AND last_word >= $1 ORDER BY last_word LIMIT 1
         ) page
         WHERE s.start > $2 - $4 AND s.stop > $2 AND s.start < $3 AND page.members IS NOT NULL",
    );
    let query = query.bind(word).bind(seqs.start).bind(seqs.end).bind(MAX_ENGRAMS);
    query.fetch_all(connection).await
}

/// Keeps others from changing the index until the transaction ends.
pub(crate) async fn lock(connection: &mut PgConnection) -> sqlx::Result<()> {
    let query = sqlx::query("SELECT pg_advisory_xact_lock('engrams'::regclass::integer, 1)");
    query.execute(connection).await.map(drop)
}

/// Builds one segment if one is due and no other replica is at it. Tells whether it did.
pub(crate) async fn advance(pool: &PgPool) -> sqlx::Result<bool> {
    if due(pool).await?.is_none() {
        return Ok(false);
    }
    let mut transaction = pool.begin().await?;
    let lock =
        sqlx::query_scalar("SELECT pg_try_advisory_xact_lock('engrams'::regclass::integer, 1)");
    let locked: bool = lock.fetch_one(&mut *transaction).await?;
    let Some(plan) = due(&mut *transaction).await?.filter(|_| locked) else { return Ok(false) };
    build(&mut transaction, plan).await?;
    transaction.commit().await?;
    Ok(true)
}

/// Builds anew the segment that covers `seq`, if one does. The caller holds the [`lock`].
pub(crate) async fn rebuild_around(connection: &mut PgConnection, seq: i64) -> sqlx::Result<()> {
    let query = sqlx::query_as(
        "SELECT start, stop, settled FROM engram_segments WHERE start <= $1 AND stop > $1",
    );
    let Some((start, stop, settled)) = query.bind(seq).fetch_optional(&mut *connection).await?
    else {
        return Ok(());
    };
    build(connection, Plan { start, at_least: stop, at_most: stop, settled }).await
}

/// A segment to build. It stops between `at_least` and `at_most`, as soon as it is full.
struct Plan {
    start: i64,
    /// The end of the segments that it replaces.
    at_least: i64,
    at_most: i64,
    settled: bool,
}

async fn due(database: impl PgExecutor<'_>) -> sqlx::Result<Option<Plan>> {
    let query = sqlx::query_as(
        "SELECT settled.stop, coalesce(loose.stop, settled.stop), coalesce(loose.bytes, 0),
             coalesce((SELECT max(seq) + 1 FROM engrams), 0)
         FROM coalesce(
             (SELECT stop FROM engram_segments WHERE settled ORDER BY start DESC LIMIT 1), 0
         ) settled (stop), LATERAL (
             SELECT max(stop) AS stop, sum(bytes)::bigint AS bytes
             FROM engram_segments WHERE start >= settled.stop
         ) loose",
    );
    let (settled, indexed, loose_bytes, end): (i64, i64, i64, i64) =
        query.fetch_one(database).await?;
    let merge = end - settled >= MAX_ENGRAMS || loose_bytes >= FULL_BYTES;
    let start = if merge { settled } else { indexed };
    let at_most = end.min(start + MAX_ENGRAMS);
    let plan = Plan { start, at_least: indexed, at_most, settled: merge };
    Ok((merge || end - indexed >= MIN_ENGRAMS).then_some(plan))
}

async fn build(connection: &mut PgConnection, plan: Plan) -> sqlx::Result<()> {
    let (mut vocabularies, mut stop, mut bytes) = (Vec::<String>::new(), plan.start, 0);
    while stop < plan.at_least || stop < plan.at_most && bytes < FULL_BYTES {
        let next = (stop + ROWS_AT_ONCE).min(plan.at_most);
        let query = sqlx::query_scalar(
            "SELECT words::text FROM engrams WHERE seq >= $1 AND seq < $2 ORDER BY seq",
        );
        let rows: Vec<String> = query.bind(stop).bind(next).fetch_all(&mut *connection).await?;
        bytes += rows.iter().map(|words| words.len() as i64).sum::<i64>();
        vocabularies.extend(rows);
        stop = next;
    }
    let pages = offload(Cost::text(bytes as usize), || segment::pages(plan.start, &vocabularies));

    let replaced = sqlx::query(
        "WITH pages AS (DELETE FROM engram_postings WHERE segment >= $1 AND segment < $2)
         DELETE FROM engram_segments WHERE start >= $1 AND start < $2",
    );
    replaced.bind(plan.start).bind(stop).execute(&mut *connection).await?;
    let added = sqlx::query("INSERT INTO engram_segments VALUES ($1, $2, $3, $4)");
    added
        .bind(plan.start)
        .bind(stop)
        .bind(bytes)
        .bind(plan.settled)
        .execute(&mut *connection)
        .await?;
    for pages in pages.chunks(PAGES_AT_ONCE) {
        insert(connection, plan.start, pages).await?;
    }
    Ok(())
}

/// Postgres has no ragged arrays, so the pages travel joined, with the bounds of each.
async fn insert(
    connection: &mut PgConnection,
    segment: i64,
    pages: &[segment::Page<'_>],
) -> sqlx::Result<()> {
    let (mut words, mut members) = (Vec::<&str>::new(), Vec::new());
    let (mut firsts, mut lasts) = (Vec::new(), Vec::new());
    for page in pages {
        firsts.push(words.len() as i32 + 1);
        words.extend(&page.words);
        members.extend(page.members.iter().map(Vec::as_slice));
        lasts.push(words.len() as i32);
    }
    let query = sqlx::query(
        "INSERT INTO engram_postings
         SELECT $1, ($2::text[])[last], ($2::text[])[first:last], ($3::bytea[])[first:last]
         FROM unnest($4::integer[], $5::integer[]) page (first, last)",
    );
    let query = query.bind(segment).bind(words).bind(members).bind(firsts).bind(lasts);
    query.execute(connection).await.map(drop)
}
