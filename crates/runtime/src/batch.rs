//! Runs the items that are already queued as one batch, and never delays one to fill a batch.

use std::{
    collections::VecDeque,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_types::{Error, Result};
use futures_util::FutureExt;
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;
use tokio::{join, sync::oneshot, task::yield_now};

use crate::{Call, metrics::METRICS};

/// More items than this make a queue long. A short one is never shed, however slow its work.
const LONG_QUEUE_ITEMS: usize = 512;
/// Once the oldest item has waited this long, the items past [`LONG_QUEUE_ITEMS`] are refused.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// Up to this many waiting items are never split, even if the work [overlaps](BatchWork::OVERLAPS).
const SMALL_BATCH_ITEMS: usize = 16;

/// Work that is cheaper done for many items at once.
pub trait BatchWork: Send + Sync + 'static {
    /// One caller's request.
    type Item: Send + 'static;
    /// One caller's answer.
    type Output: Send + 'static;

    /// The name of this work in metrics and traces.
    const NAME: &'static str;
    /// The most weight in one batch. An item that weighs more runs alone.
    const MAX_WEIGHT: usize = 256;
    /// The most items that may wait; more are shed.
    const MAX_WAITING: usize = 8192;
    /// Set this if each item also costs this process much time, as a proxied request does. A burst
    /// is then split in halves, so that this process handles one half while the other is in flight.
    const OVERLAPS: bool = false;

    /// How much of a batch an item takes up.
    fn weight(_item: &Self::Item) -> usize {
        1
    }

    /// Answers each item, in order, or fails them all. It must end in bounded time, since the next
    /// batch waits for it. It is never cancelled, and never runs twice at once.
    fn run(
        &self,
        items: Vec<Self::Item>,
    ) -> impl Future<Output = Result<Vec<Result<Self::Output>>>> + Send;
}

/// Runs one batch at a time: while it is in flight, items queue, and the next batch takes them all.
///
/// An item never joins a batch that has begun, so its work always starts after it was submitted.
/// Fresh reads rest on that. An idle batcher holds no task.
///
/// A sampled call is batched like any other. The batch's work appears in the trace of the first such
/// call, and the spans of the others link to it.
pub struct Batcher<W: BatchWork> {
    work: W,
    queue: Mutex<Queue<W>>,
    sizes: Histogram,
}

struct Queue<W: BatchWork> {
    waiting: VecDeque<Waiting<W>>,
    draining: bool,
}

struct Waiting<W: BatchWork> {
    item: W::Item,
    reply: Reply<W>,
    queued: Instant,
    /// Only for a sampled call.
    span: Option<Box<Call>>,
}

/// The items of one batch, with their callers.
struct Batch<W: BatchWork> {
    items: Vec<W::Item>,
    replies: Vec<Reply<W>>,
    spans: Vec<Call>,
}

impl<W: BatchWork> Queue<W> {
    /// Refuses the newest items, as many as the queue may not hold at `now`.
    fn shed(&mut self, now: Instant) {
        let is_late = self.waiting.front().is_some_and(|oldest| now - oldest.queued > LONGEST_WAIT);
        let capacity = if is_late { LONG_QUEUE_ITEMS.min(W::MAX_WAITING) } else { W::MAX_WAITING };
        for Waiting { reply, .. } in self.waiting.drain(capacity.min(self.waiting.len())..) {
            METRICS.refused("queue");
            let _ = reply.send(Err(Error::overloaded("too many requests are waiting")));
        }
    }
}

type Reply<W> = oneshot::Sender<Result<<W as BatchWork>::Output>>;

impl<W: BatchWork> Batcher<W> {
    /// A batcher with nothing waiting.
    pub fn new(work: W) -> Arc<Self> {
        let queue = Mutex::new(Queue { waiting: VecDeque::new(), draining: false });
        let sizes = METRICS.batch_size.get_or_create(&[("batch", W::NAME)]).clone();
        Arc::new(Self { work, queue, sizes })
    }

    /// The work that it runs.
    pub fn work(&self) -> &W {
        &self.work
    }

    /// Queues `item` at once, and waits for its answer. Dropping the future withdraws the item
    /// unless its batch has begun.
    pub fn submit(
        self: &Arc<Self>,
        item: W::Item,
    ) -> impl Future<Output = Result<W::Output>> + use<W> {
        let (reply, answer) = oneshot::channel();
        let span = Call::in_new_span(W::NAME).map(Box::new);
        let (mut queue, now) = (self.queue.lock(), Instant::now());
        queue.waiting.push_back(Waiting { item, reply, queued: now, span });
        queue.shed(now);
        if !std::mem::replace(&mut queue.draining, true) {
            tokio::spawn(Arc::clone(self).drain());
        }
        answer.map(|answer| answer.unwrap_or_else(|_| Err(Error::internal("a batch panicked"))))
    }

    async fn drain(self: Arc<Self>) {
        let mut done = Vec::new();
        while let Some(Batch { items, replies, spans }) = self.take(done.len()) {
            self.sizes.observe(items.len() as f64);
            let deliver_last = async {
                // Yielding sends this batch off before the previous batch's callers are woken.
                if W::OVERLAPS && !done.is_empty() {
                    yield_now().await;
                }
                deliver(&mut done);
            };
            let ((), outcome) = join!(biased; deliver_last, self.run(items, spans));
            done.extend(replies.into_iter().zip(outcome));
        }
        deliver(&mut done);
    }

    /// A panic gives no answers, which fails this batch's callers. The next batch still runs.
    async fn run(&self, items: Vec<W::Item>, spans: Vec<Call>) -> Vec<Result<W::Output>> {
        let count = items.len();
        let work = self.work.run(items);
        let work = match spans.first() {
            Some(leader) => {
                spans.iter().for_each(|span| span.joins_batch(leader, count));
                leader.scope(work).left_future()
            }
            None => work.right_future(),
        };
        match AssertUnwindSafe(work).catch_unwind().await {
            Ok(Ok(answers)) => answers,
            Ok(Err(error)) => (0..count).map(|_| Err(error.clone())).collect(),
            Err(_panic) => Vec::new(),
        }
    }

    /// The next batch, after one of `previous` items.
    fn take(&self, previous: usize) -> Option<Batch<W>> {
        let mut queue = self.queue.lock();
        let mut batch = Batch { items: Vec::new(), replies: Vec::new(), spans: Vec::new() };
        let half = SMALL_BATCH_ITEMS.max((previous + queue.waiting.len()).div_ceil(2));
        let mut weight = 0_usize;
        while !(W::OVERLAPS && batch.items.len() == half)
            && let Some(next) = queue.waiting.pop_front()
        {
            if next.reply.is_closed() {
                continue;
            }
            weight = weight.saturating_add(W::weight(&next.item));
            if weight > W::MAX_WEIGHT && !batch.items.is_empty() {
                queue.waiting.push_front(next);
                break;
            }
            batch.items.push(next.item);
            batch.replies.push(next.reply);
            batch.spans.extend(next.span.map(|span| *span));
        }
        queue.draining = !batch.items.is_empty();
        queue.draining.then_some(batch)
    }
}

fn deliver<T>(answers: &mut Vec<(oneshot::Sender<T>, T)>) {
    for (reply, answer) in answers.drain(..) {
        let _ = reply.send(answer);
    }
}

#[cfg(test)]
mod tests;
