//! Batches what is waiting, and never waits to batch.

use std::{
    collections::VecDeque,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;
use tokio::{join, sync::oneshot, task::yield_now};

use crate::{Error, Result, metrics::METRICS};

/// More items than this make a queue long. A short one is never shed, however slow its work.
const LONG_QUEUE: usize = 512;
/// Once its oldest item has waited this long, the next to arrive cuts a long queue short.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// Overlapping work takes this many items together, however few came before.
const SMALL_BATCH: usize = 16;

/// Work that is cheaper done for many items at once.
pub trait BatchWork: Send + Sync + 'static {
    /// One caller's request.
    type Item: Send + 'static;
    /// One caller's answer.
    type Output: Send + 'static;

    /// The label of this work in metrics.
    const NAME: &'static str;
    /// The most weight in one batch. An item that weighs more runs alone.
    const MAX_WEIGHT: usize = 256;
    /// The most items that may wait; more are shed.
    const MAX_WAITING: usize = 8192;
    /// Whether this process has much to do for each item, before or after the work. If one batch
    /// held every caller, the two would take turns to idle, so batches are kept alike in size.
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
pub struct Batcher<W: BatchWork> {
    work: W,
    queue: Mutex<Queue<W>>,
    sizes: Histogram,
}

struct Queue<W: BatchWork> {
    waiting: VecDeque<(W::Item, Reply<W>, Instant)>,
    draining: bool,
}

impl<W: BatchWork> Queue<W> {
    /// Refuses the newest items, as many as there is no room for at `now`.
    fn shed(&mut self, now: Instant) {
        let is_late = self.waiting.front().is_some_and(|(.., queued)| now - *queued > LONGEST_WAIT);
        let capacity = if is_late { LONG_QUEUE.min(W::MAX_WAITING) } else { W::MAX_WAITING };
        for (_, reply, _) in self.waiting.drain(capacity.min(self.waiting.len())..) {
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
        let (mut queue, now) = (self.queue.lock(), Instant::now());
        queue.waiting.push_back((item, reply, now));
        queue.shed(now);
        if !std::mem::replace(&mut queue.draining, true) {
            tokio::spawn(Arc::clone(self).drain());
        }
        answer.map(|answer| answer.unwrap_or_else(|_| Err(Error::internal("a batch panicked"))))
    }

    async fn drain(self: Arc<Self>) {
        let mut done = Vec::new();
        while let Some((items, replies)) = self.take(done.len()) {
            self.sizes.observe(items.len() as f64);
            let deliver_last = async {
                // This batch gets on its way before the callers of the last one take the thread.
                if W::OVERLAPS && !done.is_empty() {
                    yield_now().await;
                }
                deliver(&mut done);
            };
            let ((), outcome) = join!(biased; deliver_last, self.run(items));
            done.extend(replies.into_iter().zip(outcome));
        }
        deliver(&mut done);
    }

    /// A panic gives no answers, which fails this batch's callers. The next batch still runs.
    async fn run(&self, items: Vec<W::Item>) -> Vec<Result<W::Output>> {
        let count = items.len();
        match AssertUnwindSafe(self.work.run(items)).catch_unwind().await {
            Ok(Ok(answers)) => answers,
            Ok(Err(error)) => (0..count).map(|_| Err(error.clone())).collect(),
            Err(_panic) => Vec::new(),
        }
    }

    /// The next batch, after one of `previous` items.
    #[expect(clippy::type_complexity, reason = "two parallel lists, used once")]
    fn take(&self, previous: usize) -> Option<(Vec<W::Item>, Vec<Reply<W>>)> {
        let mut queue = self.queue.lock();
        let (mut items, mut replies, mut weight) = (Vec::new(), Vec::new(), 0_usize);
        let even = SMALL_BATCH.max((previous + queue.waiting.len()).div_ceil(2));
        while !(W::OVERLAPS && items.len() == even)
            && let Some((item, reply, queued)) = queue.waiting.pop_front()
        {
            if reply.is_closed() {
                continue;
            }
            weight = weight.saturating_add(W::weight(&item));
            if weight > W::MAX_WEIGHT && !items.is_empty() {
                queue.waiting.push_front((item, reply, queued));
                break;
            }
            items.push(item);
            replies.push(reply);
        }
        queue.draining = !items.is_empty();
        queue.draining.then_some((items, replies))
    }
}

fn deliver<T>(answers: &mut Vec<(oneshot::Sender<T>, T)>) {
    for (reply, answer) in answers.drain(..) {
        let _ = reply.send(answer);
    }
}

#[cfg(test)]
mod tests;
