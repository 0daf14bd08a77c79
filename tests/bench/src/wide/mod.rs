//! Every other route, gRPC call, MCP tool and command, on a small input and a large one.

mod document;
mod many;
mod tenant;

use commonplace_harness::Request;

use crate::{Bench, load::Timings, report::Figure};

/// Each operation's name and median time, in the same order for both inputs.
#[derive(Default)]
struct Times(Vec<(String, Figure)>);

impl Times {
    /// Times `operation` a few times, or once if it is slow.
    async fn of<T>(&mut self, name: &str, mut operation: impl AsyncFnMut() -> T) {
        let mut timings = Timings::default();
        while timings.each.len() < 15 && timings.elapsed.as_millis() < 1000 {
            let began = std::time::Instant::now();
            operation().await;
            timings.each.push(began.elapsed());
            timings.elapsed += began.elapsed();
        }
        self.0.push((name.into(), timings.latency()));
    }

    async fn of_request(&mut self, name: &str, request: impl Fn() -> Request) {
        self.of(name, async || request().await.ok()).await;
    }

    /// Times something that cannot be done twice.
    async fn once<T>(&mut self, name: &str, operation: impl IntoFuture<Output = T>) -> T {
        let began = std::time::Instant::now();
        let outcome = operation.await;
        self.0.push((name.into(), Figure::time(began.elapsed())));
        outcome
    }
}

fn report(bench: &Bench, columns: [&str; 2], [small, large]: [Times; 2]) {
    let rows =
        small.0.into_iter().zip(large.0).map(|((name, small), (_, large))| (name, [small, large]));
    bench.report.side_by_side(columns, rows);
}

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    tenant::measure(bench, &cluster).await?;
    document::measure(bench, &cluster).await;
    many::files(bench, &cluster).await?;
    many::tenants_and_backlinks(bench, &cluster).await
}
