//! Brings a model up to its tenant's head.

use std::{sync::Arc, time::Instant};

use commonplace_postgres::Query;
use commonplace_runtime::{Error, Result, metrics::METRICS, offload, time::from_micros, traced};
use futures_util::StreamExt;
use jiff::Timestamp;
use sqlx::{PgConnection, Row, postgres::PgRow};
use tokio::sync::OwnedRwLockWriteGuard;

use crate::{
    Model, RevisionId, Size, TenantModels,
    cache::Key,
    rows::{Documents, QUICK},
};

/// A catch-up over more than this is one of the few large loads that may run at once.
const LARGE_LOAD_BYTES: u64 = 8 << 20;

/// One statement reads the head together with `$documents`, so both are of one moment. `follows`
/// says whether the log passes through the revision `$3`, whose counter is `$2`.
macro_rules! head_with {
    ($documents:literal) => {
        concat!(
            "SELECT document.address, document.hash, text.content, head.follows, head.revision,
                    (extract(epoch FROM head.committed) * 1000000)::bigint,
                    head.redaction, head.documents, head.bytes, head.incarnation
             FROM (
                 SELECT *, revision = $3 OR EXISTS (
                     SELECT FROM revisions WHERE tenant = $1 AND seq = $2 + 1 AND parent = $3
                 ) AS follows
                 FROM tenants WHERE name = $1 LIMIT 1
             ) head
             LEFT JOIN LATERAL (",
            $documents,
            ") document ON true
             LEFT JOIN LATERAL (
                 SELECT content FROM texts WHERE tenant = $1 AND hash = document.hash LIMIT 1
             ) text ON true"
        )
    };
}

const EVERYTHING: &str = head_with!("SELECT address, hash FROM documents WHERE tenant = $1");

/// Only the latest version of what changed, so that no text that was redacted since is needed.
const WHAT_CHANGED: &str = head_with!(
    "SELECT changed.address,
            (SELECT hash FROM documents WHERE tenant = $1 AND address = changed.address) AS hash
     FROM (
         SELECT DISTINCT address FROM changes WHERE tenant = $1 AND seq > $2 AND head.follows
     ) changed OFFSET 0"
);

/// The point of a tenant's log that a model stands at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogPosition {
    /// As in [`Head::incarnation`](crate::Head::incarnation).
    pub incarnation: Option<i64>,
    pub revision: RevisionId,
    pub committed: Timestamp,
    /// The latest redaction.
    pub redaction: Option<RevisionId>,
    pub size: Size,
}

impl LogPosition {
    const ABSENT: Self = Self {
        incarnation: None,
        revision: RevisionId::ABSENT,
        committed: Timestamp::UNIX_EPOCH,
        redaction: None,
        size: Size { documents: 0, bytes: 0 },
    };

    fn of(row: &PgRow) -> Self {
        Self {
            incarnation: row.get(9),
            revision: row.get::<[u8; 32], _>(4).into(),
            committed: from_micros(row.get(5)),
            redaction: row.get::<Option<[u8; 32]>, _>(6).map(RevisionId::from),
            size: Size::stored(row.get(7), row.get(8)),
        }
    }
}

/// A model and where it stands.
#[derive(Default)]
pub(crate) struct State<M> {
    pub(crate) model: M,
    /// `None` until loaded, and while the model is being changed: a failure or panic halfway
    /// leaves it to be loaded afresh.
    pub(crate) position: Option<LogPosition>,
    /// The position was the head at some moment after this.
    pub(crate) confirmed: Option<Instant>,
    /// Documents that a past model lacks because their text was erased.
    pub(crate) redacted: usize,
}

impl<M> State<M> {
    /// Whether the model may answer for a head of `revision` that was read after `asked`.
    ///
    /// A larger counter proves nothing, since the database may have been restored meanwhile.
    pub(crate) fn is_fresh(&self, revision: RevisionId, asked: Instant) -> bool {
        self.position.is_some_and(|at| at.revision == revision || self.confirmed > Some(asked))
    }
}

/// The sole right to change a tenant's model.
pub struct ModelGuard<M: Model> {
    pub(crate) models: Arc<TenantModels<M>>,
    pub(crate) key: Key,
    pub(crate) state: OwnedRwLockWriteGuard<State<M>>,
}

impl<M: Model> ModelGuard<M> {
    /// Where the model stands, unless it has yet to be loaded.
    pub fn position(&self) -> Option<LogPosition> {
        self.state.position
    }

    /// Gives the model to change. It counts as not loaded until [`Self::finish_change`].
    pub fn begin_change(&mut self) -> &mut M {
        self.state.position = None;
        &mut self.state.model
    }

    /// Declares that the model stands at `position`.
    pub fn finish_change(&mut self, position: LogPosition) {
        self.state.position = Some(position);
        self.models.cache.record_size(&self.key, self.state.model.heap_bytes(), position.redaction);
    }

    /// Makes room in the memory budget for the tenant to have `size`.
    pub fn reserve(&self, size: Size) -> Result<()> {
        self.models.cache.reserve(&self.key, M::estimate(size))
    }

    /// Advances to the head, which is expected to have `size`. `trigger` says why, for metrics.
    pub async fn catch_up(&mut self, size: Size, trigger: &'static str) -> Result<LogPosition> {
        self.reserve(size)?;
        let models = Arc::clone(&self.models);
        let held = self.position().map_or(0, |at| at.size.bytes);
        let large = size.bytes.abs_diff(held) > LARGE_LOAD_BYTES;
        let _turn = if large { models.large_loads.acquire().await.ok() } else { None };
        let mut connection = models.pool.acquire().within("postgres connect", QUICK).await?;
        let position = self.catch_up_on(&mut connection).await?;
        METRICS.catch_ups.get_or_create(&[("trigger", trigger)]).inc();
        Ok(position)
    }

    /// Advances to the head as `connection` sees it.
    pub async fn catch_up_on(&mut self, connection: &mut PgConnection) -> Result<LogPosition> {
        let began = Instant::now();
        let held = self.position().filter(|at| at.size.documents > 0);
        let mut position = None;
        if let Some(held) = held {
            position = traced("postgres catch up", self.fetch(connection, Some(held))).await?;
            if let Some(now) = position.filter(|now| now.revision != held.revision) {
                let lag = Timestamp::now().duration_since(now.committed);
                METRICS.index_lag_seconds.observe(lag.as_secs_f64().max(0.0));
            }
        }
        if position.is_none() {
            let old = std::mem::take(self.begin_change());
            tokio::task::spawn_blocking(|| drop(old));
            position = traced("postgres load", self.fetch(connection, None)).await?;
        }
        let position = position.unwrap_or(LogPosition::ABSENT);
        self.finish_change(position);
        self.state.confirmed = Some(began);
        Ok(position)
    }

    /// Applies what follows `held`, or everything. Gives `None` if the log does not pass through
    /// `held`, or the tenant does not exist.
    async fn fetch(
        &mut self,
        connection: &mut PgConnection,
        held: Option<LogPosition>,
    ) -> Result<Option<LogPosition>> {
        let from = held.map_or(RevisionId::ABSENT, |at| at.revision);
        let query = sqlx::query(if held.is_some() { WHAT_CHANGED } else { EVERYTHING });
        let query = query.bind(&*self.key.tenant).bind(from.seq()).bind(from.as_bytes());
        let mut documents = Documents(query.fetch(connection).fuse().boxed());

        let (mut position, mut ready, mut cost) = (None, Vec::new(), 0);
        while let Some(chunk) = documents.next_chunk().await? {
            if held.is_some() && !chunk.rows[0].get::<bool, _>(3) {
                continue;
            }
            if chunk.redacted() > 0 {
                return Err(Error::internal("a current document has no text: run `verify`"));
            }
            position = Some(LogPosition::of(&chunk.rows[0]));
            let prepare = || chunk.updates::<M>();
            ready = if ready.is_empty() {
                prepare()?
            } else {
                // Applying takes one core, so the others prepare the next chunk meanwhile.
                let model = self.begin_change();
                offload(cost, || rayon::join(|| model.apply(ready), prepare)).1?
            };
            cost = chunk.cost;
        }
        if !ready.is_empty() {
            let model = self.begin_change();
            offload(cost, || model.apply(ready));
        }
        Ok(position)
    }
}
