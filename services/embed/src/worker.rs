//! Takes documents from the queue, and brings their stored vectors in line with their text.

use std::{convert::Infallible, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use commonplace_markdown::Compiled;
use commonplace_passages::{PassageKey, passages};
use commonplace_runtime::{Cost, Shutdown, log_cause, offload};
use commonplace_store::{
    PgPool,
    embedding::{
        lease::{self, DocumentVectors, Lease, LeasedDocument},
        vectors,
    },
};
use commonplace_types::{Error, Result, TenantName};
use foldhash::{HashMap, HashSet};
use futures_util::FutureExt;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    model::{Embedder, Lane},
    scheduler::Scheduler,
};

/// With two in a lane, the model is busy while one of them waits for Postgres.
const WORKERS_PER_LANE: usize = 2;
/// How often an idle worker looks for documents whose lease has run out.
const IDLE_INTERVAL: Duration = Duration::from_secs(1);
/// An edit that brings more new passages than this to a document becomes bulk work.
const PASSAGES_PER_TURN: usize = 48;
/// So many of its passages are still embedded at once.
const PASSAGES_OF_LONG_EDIT: usize = 8;
/// A long document is embedded in at most this many turns, since each turn reads all of it.
const MAX_TURNS: usize = 64;

/// How much a worker does for one tenant before the next has its turn.
#[derive(Clone, Copy)]
struct Turn {
    lane: Lane,
    documents: usize,
    bytes: usize,
}

const EDITS: Turn = Turn { lane: Lane::Edits, documents: 4, bytes: 8 << 10 };
const BULK: Turn = Turn { lane: Lane::Bulk, documents: 32, bytes: 32 << 10 };

impl Turn {
    /// How many passages to embed, of a document that has `total`, of which `new` have no vector.
    fn passages(self, new: usize, total: usize) -> usize {
        match self.lane {
            Lane::Bulk => PASSAGES_PER_TURN.max(total / MAX_TURNS),
            _ if new <= PASSAGES_PER_TURN => new,
            _ => PASSAGES_OF_LONG_EDIT,
        }
    }
}

/// Starts the workers. Each ends after its current turn once `shutdown` drains.
pub(crate) fn start(
    pool: &PgPool,
    embedder: &Arc<Embedder>,
    scheduler: &Arc<Scheduler>,
    shutdown: &Shutdown,
) -> JoinSet<()> {
    let worker = |turn| Worker {
        pool: pool.clone(),
        embedder: Arc::clone(embedder),
        scheduler: Arc::clone(scheduler),
        turn,
    };
    let turns = [[EDITS, BULK]; WORKERS_PER_LANE].into_iter().flatten();
    turns.map(|turn| worker(turn).run(shutdown.clone())).collect()
}

struct Worker {
    pool: PgPool,
    embedder: Arc<Embedder>,
    scheduler: Arc<Scheduler>,
    turn: Turn,
}

/// How a document's stored vectors differ from those of its text.
struct Difference {
    vectors: DocumentVectors,
    /// The passages that have no vector under the document's address, in order.
    missing: Vec<(PassageKey, String)>,
    total: usize,
}

impl Worker {
    async fn run(self, shutdown: Shutdown) {
        let mut last_tenant = String::new();
        while !shutdown.draining.is_cancelled() {
            let queued = self.scheduler.queued.notified();
            // A panic over one document must not end the work on all the others.
            let turn = AssertUnwindSafe(self.take_turn(&mut last_tenant)).catch_unwind();
            match turn.await.unwrap_or_else(|_| Err(Error::internal("a worker panicked"))) {
                Ok(true) => {}
                Ok(false) => {
                    shutdown.draining.run_until_cancelled(timeout(IDLE_INTERVAL, queued)).await;
                }
                Err(error) => {
                    log_cause(&error);
                    shutdown.draining.run_until_cancelled(sleep(IDLE_INTERVAL)).await;
                }
            }
        }
    }

    /// Works for the next tenant after `last_tenant`. Gives false if the lane has nothing to do.
    async fn take_turn(&self, last_tenant: &mut String) -> Result<bool> {
        let (after, is_bulk) = (std::mem::take(last_tenant), self.turn.lane == Lane::Bulk);
        let lease = Lease::take(&self.pool, self.embedder.id, is_bulk, &after, self.turn.documents);
        let Some(lease) = lease.await? else {
            // The tenants up to `after` have yet to be looked at.
            return Ok(!after.is_empty());
        };
        last_tenant.push_str(&lease.tenant);
        let work = tokio::select! {
            work = self.embed(&lease) => work?,
            never = self.keep_renewing(&lease) => match never {},
        };
        lease.finish(&self.pool, &work).await?;
        if !is_bulk {
            self.scheduler.stored_edits.notify_waiters();
        }
        Ok(true)
    }

    async fn keep_renewing(&self, lease: &Lease) -> Infallible {
        loop {
            sleep(lease::DURATION / 3).await;
            let _ = lease.renew(&self.pool).await.inspect_err(log_cause);
        }
    }

    async fn embed(&self, lease: &Lease) -> Result<Vec<DocumentVectors>> {
        let documents = lease.read(&self.pool, self.turn.bytes).await?;
        let texts = documents.iter().filter_map(|document| document.text.as_ref());
        let cost = texts.map(|text| Cost::text(text.len())).sum();
        let compare = |document| self.compare(&lease.tenant, document);
        let mut differences: Vec<_> =
            offload(cost, || documents.into_iter().map(compare).collect());

        // A passage that was moved or copied has a vector under another address.
        let missing = differences.iter().flat_map(|it| &it.missing);
        let keys: Vec<_> = missing.map(|&(key, _)| key).collect();
        let mut known: HashMap<_, _> =
            vectors::with_keys(&self.pool, &keys).await?.into_iter().collect();
        let mut unknown = HashMap::default();
        for Difference { missing, total, .. } in &differences {
            // The end comes first, since that is where an append puts what is new.
            let new = missing.iter().rev().filter(|(key, _)| !known.contains_key(key));
            let count = self.turn.passages(new.clone().count(), *total);
            unknown.extend(new.take(count).map(|(key, text)| (*key, &**text)));
        }
        let (keys, texts): (Vec<_>, Vec<_>) = unknown.into_iter().unzip();
        known.extend(keys.into_iter().zip(self.embedder.passages(self.turn.lane, &texts).await?));

        for Difference { vectors, missing, .. } in &mut differences {
            let found = missing.iter().filter_map(|(key, _)| Some((*key, known.get(key)?.clone())));
            vectors.added = found.collect();
            vectors.is_complete = vectors.added.len() == missing.len();
        }
        Ok(differences.into_iter().map(|difference| difference.vectors).collect())
    }

    fn compare(&self, tenant: &TenantName, document: LeasedDocument) -> Difference {
        let LeasedDocument { address, text, mut stored } = document;
        let current = text.map_or_else(Vec::new, |text| {
            let compiled = Compiled::new(address.file_name(), &text);
            passages(&compiled, &text[compiled.body_start()..])
        });
        let (total, is_stored) = (current.len(), stored.iter().copied().collect::<HashSet<_>>());
        let (mut keys, mut missing) = (HashSet::default(), Vec::new());
        for passage in current {
            let key = PassageKey::of(self.embedder.id, tenant, &passage.text);
            if keys.insert(key) && !is_stored.contains(&key) {
                missing.push((key, passage.text));
            }
        }
        stored.retain(|key| !keys.contains(key));
        let vectors =
            DocumentVectors { address, added: Vec::new(), removed: stored, is_complete: false };
        Difference { vectors, missing, total }
    }
}
