//! Group commit: the drafts that are waiting become one statement and one sync.

use std::time::Duration;

use commonplace_postgres::TimeLimit;
use commonplace_proto::v1::Engram;
use commonplace_runtime::BatchWork;
use commonplace_types::{Error, Result};
use foldhash::HashMap;
use sqlx::PgPool;

use crate::{id::Id, new_engram::NewEngram, read::visible};

/// Longer than the session's `statement_timeout`, so that a live server reports its own refusal.
const WRITE_TIMEOUT: Duration = Duration::from_secs(6);

pub(crate) struct Writes(pub(crate) PgPool);

pub(crate) enum Written {
    Added(Engram),
    /// The request was a retry of this earlier write.
    Earlier(Id),
}

impl BatchWork for Writes {
    type Item = NewEngram;
    type Output = Written;

    const NAME: &'static str = "engram_write";
    const MAX_WEIGHT: usize = 512;
    const MAX_WAITING: usize = 4096;

    fn weight(draft: &NewEngram) -> usize {
        1 + draft.content.len() / 1024 + draft.references.len() / 8
    }

    async fn run(&self, drafts: Vec<NewEngram>) -> Result<Vec<Result<Written>>> {
        // A retry that shares a batch with its first attempt is sent once.
        let mut sent = Vec::new();
        let mut retries = HashMap::default();
        let mut indexes = Vec::new();
        for draft in &drafts {
            let next = sent.len();
            let index = draft.retry.map_or(next, |retry| *retries.entry(retry).or_insert(next));
            if index == next {
                sent.push(draft);
            }
            indexes.push(index);
        }
        let outcomes = self.add(&sent).await?;
        let answer = |(draft, index): (NewEngram, usize)| {
            let (outcome, id) = &outcomes[index];
            match outcome.as_str() {
                "added" => {
                    Ok(Written::Added(visible(*id, draft.content, draft.parent, &draft.references)))
                }
                "earlier" => Ok(Written::Earlier(*id)),
                _ => Err(Error::invalid(format!("the reference {id} is not a visible engram"))),
            }
        };
        Ok(drafts.into_iter().zip(indexes).map(answer).collect())
    }
}

impl Writes {
    async fn add(&self, drafts: &[&NewEngram]) -> Result<Vec<(String, Id)>> {
        let (mut targets, mut firsts, mut lasts) = (Vec::<Id>::new(), Vec::new(), Vec::new());
        for draft in drafts {
            firsts.push(targets.len() as i32 + 1);
            targets.extend(&draft.references);
            lasts.push(targets.len() as i32);
        }
        let query = sqlx::query_as("SELECT * FROM add_engrams($1, $2, $3, $4, $5, $6, $7, $8, $9)")
            .bind(column(drafts, |draft| draft.content.as_str()))
            .bind(column(drafts, |draft| draft.words.tsvector()))
            .bind(column(drafts, |draft| draft.parent))
            .bind(firsts)
            .bind(lasts)
            .bind(column(drafts, |draft| draft.retry.map(|retry| retry.key)))
            .bind(column(drafts, |draft| draft.retry.map(|retry| retry.request)))
            .bind(column(drafts, |_| rand::random::<i64>()))
            .bind(targets);
        let mut connection = self.0.acquire().within("postgres connect", WRITE_TIMEOUT).await?;
        query
            .fetch_all(&mut *connection)
            .commits_within("postgres add engrams", WRITE_TIMEOUT)
            .await
    }
}

fn column<'d, T>(drafts: &[&'d NewEngram], field: impl Fn(&'d NewEngram) -> T) -> Vec<T> {
    drafts.iter().map(|draft| field(draft)).collect()
}
