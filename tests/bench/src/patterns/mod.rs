//! What agents do that could make a cost outgrow its job, or one tenant get in another's way.

pub(crate) mod appends;
pub(crate) mod flat;
pub(crate) mod memory;
pub(crate) mod restarts;
pub(crate) mod watchers;

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use commonplace_harness::change;
use serde_json::json;
use tokio::time::sleep;

use crate::load::{Target, Timings};

/// A request that appends `line` to `document`, which it creates if need be.
fn append(target: &Target, document: &str, line: &str) -> Vec<u8> {
    let edit = change("edit", document, json!({"create": true, "edits": [{"append": line}]}));
    target.post("/v1/transact", &json!({"changes": [edit]}))
}

/// Sends `request(number)` again and again, each after `pause`, for as long as `work` takes.
async fn meanwhile<T>(
    target: &Target,
    pause: Duration,
    request: impl Fn(usize) -> Vec<u8>,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<(Timings, T)> {
    let is_done = Cell::new(false);
    let work = async {
        let outcome = work.await;
        is_done.set(true);
        outcome
    };
    let repeat = async {
        let (mut connection, mut timings) = (target.connect().await?, Timings::default());
        while !is_done.get() {
            let (request, began) = (request(timings.each.len()), Instant::now());
            connection.send(&request).await?;
            timings.each.push(began.elapsed());
            sleep(pause).await;
        }
        Ok(timings)
    };
    tokio::try_join!(repeat, work)
}

/// Work for [`meanwhile`] that only takes `time`.
async fn idle(time: Duration) -> anyhow::Result<()> {
    sleep(time).await;
    Ok(())
}
