//! Finds the newest engrams that hold every word of a query.
//!
//! Postgres's `tsvector @@ tsquery` decides what matches. The question is which rows to put to it.
//! A walk from the newest is slow for a rare word. GIN has no order, so it is slow for a common
//! one, and it taxes every write. So the newest few hundred engrams are scanned, and the rest are
//! indexed in segments, where the engrams that hold a word are a short list or a bitmap. A search
//! intersects those over ever longer stretches of the past, until its page is full.

pub(crate) mod index;
mod members;
mod segment;

use std::ops::Range;

use commonplace_postgres::TimeLimit;
use commonplace_types::Result;
use sqlx::{PgConnection, PgPool};

use self::members::Candidates;
use crate::{
    lists::{Item, PageRequest},
    read::READ_TIMEOUT,
    words::Words,
};

const FIRST_WINDOW_ENGRAMS: i64 = 1 << 13;
const MAX_WINDOW_ENGRAMS: i64 = 1 << 22;
/// With this many candidates or fewer, checking each is quicker than narrowing by another word.
const FEW_CANDIDATES: usize = 32;
/// The most candidates in one statement.
const CHECKED_AT_ONCE: usize = 256;

/// The rows for a page, newest first.
pub(crate) async fn find(pool: &PgPool, words: &Words, wanted: PageRequest) -> Result<Vec<Item>> {
    if words.tsvector().is_empty() {
        return Ok(Vec::new());
    }
    let search = async {
        let connection = &mut *pool.acquire().await?;
        let tsquery = words.tsquery();
        Search { connection, tsquery, wanted, found: Vec::new() }.run(words).await
    };
    search.within("postgres search", READ_TIMEOUT).await
}

/// Its statements need no common snapshot: they name engrams by `seq`, never by segment, and what
/// the index has once covered stays covered.
struct Search<'c> {
    connection: &'c mut PgConnection,
    tsquery: String,
    wanted: PageRequest,
    found: Vec<Item>,
}

impl Search<'_> {
    async fn run(mut self, words: &Words) -> sqlx::Result<Vec<Item>> {
        let (indexed, end) = self.bounds().await?;
        self.scan(indexed..end).await?;

        let words = words.longest_first();
        let (mut end, mut length) = (end.min(indexed), FIRST_WINDOW_ENGRAMS);
        while end > 0 && self.missing() > 0 {
            let start = (end - length).max(0);
            let candidates = self.narrow(start..end, &words).await?;
            self.check(&candidates).await?;
            (end, length) = (start, (length * 16).min(MAX_WINDOW_ENGRAMS));
        }
        Ok(self.found)
    }

    fn missing(&self) -> i64 {
        (self.wanted.rows() - self.found.len()) as i64
    }

    /// Where the index ends, and where the engrams before the cursor do.
    async fn bounds(&mut self) -> sqlx::Result<(i64, i64)> {
        let query = sqlx::query_as(
            "SELECT coalesce((SELECT stop FROM engram_segments ORDER BY start DESC LIMIT 1), 0),
                 coalesce((SELECT seq + 1 FROM engrams WHERE id < $1 ORDER BY id DESC LIMIT 1), 0)",
        );
        query.bind(self.wanted.below).fetch_one(&mut *self.connection).await
    }

    async fn scan(&mut self, seqs: Range<i64>) -> sqlx::Result<()> {
        // The subquery has the `tsquery` parsed once, not for each row.
        let query = sqlx::query_as(
            "SELECT id, CASE WHEN $3 THEN content END FROM engrams
             WHERE seq >= $4 AND seq < $5 AND state = 'visible' AND words @@ (SELECT $1::tsquery)
             ORDER BY seq DESC LIMIT $2",
        );
        let query = query.bind(&self.tsquery).bind(self.missing()).bind(self.wanted.with_content);
        let query = query.bind(seqs.start).bind(seqs.end);
        self.found.extend(query.fetch_all(&mut *self.connection).await?);
        Ok(())
    }

    async fn narrow(&mut self, seqs: Range<i64>, words: &[&str]) -> sqlx::Result<Candidates> {
        let mut candidates = Candidates::all(seqs);
        for word in words {
            let Some(span) = candidates.span() else { break };
            candidates.keep(&index::postings(self.connection, word, span).await?);
            if candidates.count() <= FEW_CANDIDATES {
                break;
            }
        }
        Ok(candidates)
    }

    async fn check(&mut self, candidates: &Candidates) -> sqlx::Result<()> {
        let mut candidates = candidates.newest_first();
        while self.missing() > 0 {
            let some: Vec<i64> = candidates.by_ref().take(CHECKED_AT_ONCE).collect();
            if some.is_empty() {
                break;
            }
            let query = sqlx::query_as(
                "SELECT id, CASE WHEN $3 THEN content END FROM engrams
                 WHERE seq = ANY ($4) AND state = 'visible' AND words @@ (SELECT $1::tsquery)
                 ORDER BY seq DESC LIMIT $2",
            );
            let query =
                query.bind(&self.tsquery).bind(self.missing()).bind(self.wanted.with_content);
            self.found.extend(query.bind(some).fetch_all(&mut *self.connection).await?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
