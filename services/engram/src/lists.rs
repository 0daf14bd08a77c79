//! Paging, and the lists that are a walk along one index.

use commonplace_postgres::{DedicatedConnection, TimeLimit};
use commonplace_proto::v1::{EngramPage, ListedEngram, Paging};
use commonplace_runtime::BatchWork;
use commonplace_types::{Error, Result};
use sqlx::{PgExecutor, PgPool};

use crate::{id::Id, options::Limits, read::READ_TIMEOUT};

const DEFAULT_LIMIT: usize = 20;

/// An engram's id, and its content if that was asked for.
pub(crate) type Item = (Id, Option<String>);

/// A checked request for a page.
#[derive(Clone, Copy)]
pub(crate) struct PageRequest {
    limit: usize,
    /// Only smaller ids are listed.
    pub(crate) below: Id,
    pub(crate) with_content: bool,
}

impl PageRequest {
    pub(crate) fn new(paging: Option<Paging>, limits: &Limits) -> Result<Self> {
        let Paging { limit, after, include_content } = paging.unwrap_or_default();
        let most = limits.engram_max_results;
        let limit = limit.map_or(DEFAULT_LIMIT.min(most), |limit| limit as usize);
        if !(1..=most).contains(&limit) {
            return Err(
                Error::invalid(format!("limit must be from 1 to {most}")).in_field("paging.limit")
            );
        }
        let below = after.map_or(Ok(Id::MAX), |after| Id::parse("after", &after));
        let below = below.map_err(|error| error.in_field("paging.after"))?;
        Ok(Self { limit, below, with_content: include_content })
    }

    /// One more than the page holds, to learn whether another follows.
    pub(crate) fn rows(&self) -> usize {
        self.limit + 1
    }

    pub(crate) fn page(&self, rows: &[Item]) -> EngramPage {
        let item = |(id, content): &Item| ListedEngram {
            id: id.to_string(),
            created_at: Some(id.created_at()),
            content: content.as_ref().filter(|_| self.with_content).cloned(),
        };
        EngramPage {
            items: rows.iter().take(self.limit).map(item).collect(),
            next_cursor: (rows.len() > self.limit).then(|| rows[self.limit - 1].0.to_string()),
        }
    }
}

/// The first page of recent engrams, which everyone asks for: one query serves all who wait.
pub(crate) struct Newest(pub(crate) DedicatedConnection);

impl BatchWork for Newest {
    type Item = PageRequest;
    type Output = EngramPage;

    const NAME: &'static str = "engram_recent";

    async fn run(&self, pages: Vec<PageRequest>) -> Result<Vec<Result<EngramPage>>> {
        let all = PageRequest {
            limit: pages.iter().map(|page| page.limit).max().unwrap_or_default(),
            below: Id::MAX,
            with_content: pages.iter().any(|page| page.with_content),
        };
        let rows =
            self.0.read(READ_TIMEOUT, |connection| Box::pin(recent_rows(connection, all))).await?;
        Ok(pages.iter().map(|wanted| Ok(wanted.page(&rows))).collect())
    }
}

pub(crate) async fn recent(pool: &PgPool, wanted: PageRequest) -> Result<EngramPage> {
    Ok(wanted.page(&recent_rows(pool, wanted).within("postgres recent", READ_TIMEOUT).await?))
}

async fn recent_rows(
    database: impl PgExecutor<'_>,
    wanted: PageRequest,
) -> sqlx::Result<Vec<Item>> {
    let query = sqlx::query_as(
        "SELECT id, CASE WHEN $3 THEN content END FROM engrams
         WHERE id < $1 AND state = 'visible' ORDER BY id DESC LIMIT $2",
    );
    let query = query.bind(wanted.below).bind(wanted.rows() as i64).bind(wanted.with_content);
    query.fetch_all(database).await
}

pub(crate) async fn backlinks(
    pool: &PgPool,
    target: Id,
    wanted: PageRequest,
) -> Result<EngramPage> {
    // No row for an unknown target, and one of nulls for a target without backlinks.
    let query = sqlx::query_as(
        "SELECT link.id, link.content FROM engrams target LEFT JOIN LATERAL (
             SELECT source.id, CASE WHEN $4 THEN source.content END AS content
             FROM engram_backlinks b,
                 LATERAL (SELECT * FROM engrams WHERE id = b.source LIMIT 1) source
             WHERE target.state = 'visible' AND b.target = target.id AND b.source < $2
                 AND source.state = 'visible'
             ORDER BY b.source DESC LIMIT $3
         ) link ON true
         WHERE target.id = $1 ORDER BY link.id DESC",
    );
    let query =
        query.bind(target).bind(wanted.below).bind(wanted.rows() as i64).bind(wanted.with_content);
    let rows: Vec<(Option<Id>, Option<String>)> =
        query.fetch_all(pool).within("postgres backlinks", READ_TIMEOUT).await?;
    if rows.is_empty() {
        return Err(target.not_found());
    }
    let items: Vec<Item> = rows.into_iter().filter_map(|(id, text)| Some((id?, text))).collect();
    Ok(wanted.page(&items))
}
