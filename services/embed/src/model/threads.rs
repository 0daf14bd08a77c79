//! The threads that run a model. Each lane has its own, and the kernel decides between them, so a
//! question never waits for a passage to finish, and an import uses only what other processes leave.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    thread,
};

use commonplace_types::{Error, Result};
use parking_lot::Mutex;
use rten::ThreadPool;
use tokio::sync::oneshot;

use super::{Embedding, Lane, onnx::OnnxModel};

struct Job {
    text: String,
    reply: oneshot::Sender<Result<Embedding>>,
}

/// The threads of one lane, which take texts in order. Their callers bound how many wait.
pub(super) struct Threads(mpsc::Sender<Job>);

impl Threads {
    pub(super) fn start(model: &Arc<OnnxModel>, lane: Lane, count: usize) -> Self {
        let (sender, jobs) = mpsc::channel();
        let jobs = Arc::new(Mutex::new(jobs));
        for _ in 0..count {
            let (model, jobs) = (Arc::clone(model), Arc::clone(&jobs));
            thread::spawn(move || {
                // The pool's one thread inherits the priority, and then runs the model with no hand-over.
                lower_priority(lane);
                let pool = Arc::new(ThreadPool::with_num_threads(1));
                pool.run(|| work(&model, &jobs, &pool));
            });
        }
        Self(sender)
    }

    /// Queues `text` at once. Dropping the future withdraws it.
    pub(super) fn embed(&self, text: String) -> impl Future<Output = Result<Embedding>> + use<> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send(Job { text, reply });
        async { answer.await.unwrap_or_else(|_| Err(Error::internal("the model panicked"))) }
    }
}

fn work(model: &OnnxModel, jobs: &Mutex<mpsc::Receiver<Job>>, pool: &Arc<ThreadPool>) {
    let next = || jobs.lock().recv().ok();
    while let Some(Job { text, reply }) = next() {
        if !reply.is_closed()
            && let Ok(embedding) = catch_unwind(AssertUnwindSafe(|| model.embed(&text, pool)))
        {
            let _ =
                reply.send(embedding.map_err(|error| Error::internal(format_args!("{error:#}"))));
        }
    }
}

fn lower_priority(lane: Lane) {
    let niceness = match lane {
        Lane::Queries => return,
        Lane::Edits => 8,
        Lane::Bulk => 19,
    };
    // Only on Linux does a thread have a niceness of its own. Elsewhere this would slow the questions too.
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(niceness);
    }
}
