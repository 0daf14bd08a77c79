//! The threads that run a model.
//!
//! Questions have threads of their own, so that one never waits for a passage to finish. Passages share a few
//! threads of low priority. A low priority alone would not do: the kernel weighs it only within one session or
//! container, and a busy thread keeps its core for milliseconds from Postgres, which is in another.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use commonplace_types::{Error, Result};
use parking_lot::{Condvar, Mutex};
use rten::ThreadPool;
use tokio::sync::oneshot;

use super::{Embedding, Lane, onnx::OnnxModel};

/// Bulk work gets one text in this many even while edits wait, so that an import always ends.
const TEXTS_PER_BULK_TURN: u32 = 8;
const PASSAGE_NICENESS: i32 = 10;

struct Job {
    text: String,
    reply: oneshot::Sender<Result<Embedding>>,
}

/// All the threads of one model. Their callers bound how many texts wait.
pub(super) struct Threads {
    questions: Arc<Queue>,
    passages: Arc<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: Mutex<Waiting>,
    has_jobs: Condvar,
}

#[derive(Default)]
struct Waiting {
    urgent: VecDeque<Job>,
    bulk: VecDeque<Job>,
    taken: u32,
}

impl Threads {
    pub(super) fn start(model: &Arc<OnnxModel>, for_questions: usize, for_passages: usize) -> Self {
        Self {
            questions: spawn(model, for_questions, 0),
            passages: spawn(model, for_passages, PASSAGE_NICENESS),
        }
    }

    /// Queues `text` at once. Dropping the future withdraws it.
    pub(super) fn embed(
        &self,
        lane: Lane,
        text: String,
    ) -> impl Future<Output = Result<Embedding>> + use<> {
        let (reply, answer) = oneshot::channel();
        let queue = if lane == Lane::Queries { &self.questions } else { &self.passages };
        let mut waiting = queue.waiting.lock();
        let jobs = if lane == Lane::Bulk { &mut waiting.bulk } else { &mut waiting.urgent };
        jobs.push_back(Job { text, reply });
        queue.has_jobs.notify_one();
        async { answer.await.unwrap_or_else(|_| Err(Error::internal("the model panicked"))) }
    }
}

impl Queue {
    fn next(&self) -> Job {
        let mut waiting = self.waiting.lock();
        loop {
            let Waiting { urgent, bulk, taken } = &mut *waiting;
            *taken = (*taken + 1) % TEXTS_PER_BULK_TURN;
            let [first, second] = if *taken == 0 { [bulk, urgent] } else { [urgent, bulk] };
            match first.pop_front().or_else(|| second.pop_front()) {
                Some(job) => return job,
                None => self.has_jobs.wait(&mut waiting),
            }
        }
    }
}

/// Starts `count` threads that work on one queue for as long as the process lives.
fn spawn(model: &Arc<OnnxModel>, count: usize, niceness: i32) -> Arc<Queue> {
    let queue = Arc::<Queue>::default();
    for _ in 0..count {
        let (model, queue) = (Arc::clone(model), Arc::clone(&queue));
        thread::spawn(move || {
            // Only on Linux does a thread have a niceness of its own. Elsewhere this would slow the questions too.
            if cfg!(target_os = "linux") {
                let _ = rustix::process::nice(niceness);
            }
            // The pool's one thread inherits the priority, and then runs the model with no hand-over.
            let pool = Arc::new(ThreadPool::with_num_threads(1));
            pool.run(|| work(&model, &queue, &pool));
        });
    }
    queue
}

fn work(model: &OnnxModel, queue: &Queue, pool: &Arc<ThreadPool>) {
    loop {
        let Job { text, reply } = queue.next();
        if !reply.is_closed()
            && let Ok(embedding) = catch_unwind(AssertUnwindSafe(|| model.embed(&text, pool)))
        {
            let _ =
                reply.send(embedding.map_err(|error| Error::internal(format_args!("{error:#}"))));
        }
    }
}
