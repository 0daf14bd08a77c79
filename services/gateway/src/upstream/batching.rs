//! Which calls join a batch.

use std::sync::Arc;

use commonplace_runtime::{BatchWork, Batcher, Call, Error, Result};

/// A traced request runs as a batch of one, in its own task, so that its trace follows it.
pub(super) async fn batched<W: BatchWork>(
    batcher: &Arc<Batcher<W>>,
    item: W::Item,
) -> Result<W::Output> {
    if !Call::current().is_some_and(|call| call.is_sampled()) {
        return batcher.submit(item).await;
    }
    let answers = Box::pin(batcher.work().run(vec![item])).await?;
    answers.into_iter().next().unwrap_or_else(|| Err(Error::internal("a batch had no answer")))
}
