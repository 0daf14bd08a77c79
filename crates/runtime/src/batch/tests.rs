use commonplace_types::Reason;
use futures_util::future::join_all;
use tokio::{sync::Semaphore, task::yield_now};

use super::*;

const REFUSED: usize = 2;
const PANICS: usize = 4;

/// Echoes items, which weigh their value, once the gate lets their batch through.
struct Echo<const MAX_WAITING: usize> {
    gate: Semaphore,
    batches: Mutex<Vec<Vec<usize>>>,
}

impl<const MAX_WAITING: usize> BatchWork for Echo<MAX_WAITING> {
    type Item = usize;
    type Output = usize;
    const NAME: &'static str = "echo";
    const MAX_WEIGHT: usize = 20;
    const MAX_WAITING: usize = MAX_WAITING;

    fn weight(item: &usize) -> usize {
        *item
    }

    async fn run(&self, items: Vec<usize>) -> Result<Vec<Result<usize>>> {
        self.batches.lock().push(items.clone());
        self.gate.acquire().await.unwrap().forget();
        assert!(!items.contains(&PANICS));
        let echo = |item| if item == REFUSED { Err(Error::invalid("no")) } else { Ok(item) };
        Ok(items.into_iter().map(echo).collect())
    }
}

fn echo(open: usize) -> Arc<Batcher<Echo<5>>> {
    Batcher::new(Echo { gate: Semaphore::new(open), batches: Mutex::default() })
}

#[tokio::test]
async fn items_never_join_a_batch_in_flight_and_the_next_takes_them_all() {
    let batcher = echo(0);
    let first = batcher.submit(1);
    yield_now().await;
    let later = [batcher.submit(3), batcher.submit(5)];
    batcher.work().gate.add_permits(2);
    assert_eq!(first.await.unwrap(), 1);
    assert_eq!(join_all(later).await.into_iter().flatten().collect::<Vec<_>>(), [3, 5]);
    assert_eq!(*batcher.work().batches.lock(), [vec![1], vec![3, 5]]);
}

#[tokio::test]
async fn a_bad_item_fails_alone_and_a_heavy_one_runs_alone() {
    let batcher = echo(3);
    let answers = join_all([1, REFUSED, 99, 3].map(|item| batcher.submit(item))).await;
    let answers: Vec<_> = answers.into_iter().map(Result::ok).collect();
    assert_eq!(answers, [Some(1), None, Some(99), Some(3)]);
    assert_eq!(*batcher.work().batches.lock(), [vec![1, REFUSED], vec![99], vec![3]]);
}

#[tokio::test]
async fn a_full_queue_sheds_and_withdrawn_items_do_not_run() {
    let batcher = echo(1);
    let mut waiting: Vec<_> = (0..5).map(|_| batcher.submit(1)).collect();
    assert_eq!(batcher.submit(1).await.unwrap_err().reason(), Reason::Overloaded);
    waiting.truncate(2);
    join_all(waiting).await;
    assert_eq!(*batcher.work().batches.lock(), [vec![1, 1]]);
}

#[tokio::test]
async fn a_long_queue_that_is_late_keeps_its_oldest_and_refuses_the_rest() {
    let gate = Semaphore::new(Semaphore::MAX_PERMITS);
    let batcher = Batcher::new(Echo::<8192> { gate, batches: Mutex::default() });
    let waiting: Vec<_> = (0..LONG_QUEUE_ITEMS + 100).map(|_| batcher.submit(1)).collect();
    {
        let mut queue = batcher.queue.lock();
        let first = queue.waiting[0].queued;
        queue.shed(first + LONGEST_WAIT);
        assert_eq!(queue.waiting.len(), LONG_QUEUE_ITEMS + 100);
        queue.shed(first + 2 * LONGEST_WAIT);
    }
    let answers = join_all(waiting).await;
    let (kept, refused) = answers.split_at(LONG_QUEUE_ITEMS);
    assert!(kept.iter().all(Result::is_ok));
    assert!(refused.iter().all(|it| it.as_ref().unwrap_err().reason() == Reason::Overloaded));
}

#[tokio::test]
async fn a_panic_fails_only_its_own_batch() {
    let batcher = echo(2);
    assert_eq!(batcher.submit(PANICS).await.unwrap_err().reason(), Reason::Internal);
    assert_eq!(batcher.submit(1).await.unwrap(), 1);
}

/// Notes the size of each batch.
struct Overlapping(Mutex<Vec<usize>>);

impl BatchWork for Overlapping {
    type Item = ();
    type Output = ();
    const NAME: &'static str = "overlapping";
    const OVERLAPS: bool = true;

    async fn run(&self, items: Vec<()>) -> Result<Vec<Result<()>>> {
        self.0.lock().push(items.len());
        Ok(items.into_iter().map(Ok).collect())
    }
}

#[tokio::test]
async fn overlapping_work_takes_a_burst_in_halves_and_starts_one_before_answering_the_other() {
    let batcher = Batcher::new(Overlapping(Mutex::default()));
    let mut burst: Vec<_> = (0..64).map(|_| batcher.submit(())).collect();
    burst.remove(0).await.unwrap();
    assert_eq!(*batcher.work().0.lock(), [32, 32]);
    assert!(join_all(burst).await.iter().all(Result::is_ok));
    join_all((0..SMALL_BATCH_ITEMS).map(|_| batcher.submit(()))).await;
    assert_eq!(*batcher.work().0.lock(), [32, 32, SMALL_BATCH_ITEMS]);
}
