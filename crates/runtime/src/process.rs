//! Runs a service's process: starts its runtime and telemetry, and shuts it down gracefully.

use std::{net::SocketAddr, num::NonZero, time::Duration};

use anyhow::Context;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use crate::{
    install_crypto,
    telemetry::{metrics, otlp, setup},
};

/// How long requests in flight get to finish once the listeners have closed.
const SHUTDOWN_GRACE_PERIOD: Duration = Duration::from_secs(20);

/// The settings that every service has.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Process")]
pub struct ProcessOptions {
    /// Serve Prometheus metrics at /metrics on this address, which should not be public
    #[arg(long, env = "COMMONPLACE_METRICS_LISTEN", value_name = "ADDR")]
    pub metrics_listen: Option<SocketAddr>,
    /// Send traces to this OTLP/gRPC collector [default: $OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, env = "COMMONPLACE_OTLP_ENDPOINT", value_name = "URL")]
    pub otlp_endpoint: Option<String>,
    /// The least level to log; debug logs every request
    #[arg(long, env = "COMMONPLACE_LOG", value_name = "LEVEL", default_value = "info")]
    pub log: tracing::Level,
    /// After SIGTERM, fail readiness but keep serving for this long
    #[arg(long, env = "COMMONPLACE_DRAIN_SECONDS", value_name = "SECONDS", default_value_t = 2)]
    pub drain_seconds: u64,
    /// Threads that serve requests; heavy work has others [default: half the cores]
    #[arg(long, env = "COMMONPLACE_THREADS", value_name = "N")]
    pub threads: Option<NonZero<usize>>,
}

/// The two steps by which a process ends.
#[derive(Clone, Default)]
pub struct Shutdown {
    /// Cancelled on SIGTERM or Ctrl-C: fail readiness, but keep serving.
    pub draining: CancellationToken,
    /// Cancelled after the drain: stop accepting, end open-ended streams, finish the rest.
    pub closing: CancellationToken,
}

impl ProcessOptions {
    /// Runs `serve` as this process's one service, until it fails or has shut down.
    pub fn run(
        &self,
        service: &'static str,
        serve: impl AsyncFnOnce(Shutdown) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        setup::start_logs(self.log);
        install_crypto();
        let cores = crate::cores();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(self.threads.map_or(cores.div_ceil(2), NonZero::get))
            .enable_all()
            .build()?;

        let traces = {
            let _in_runtime = runtime.enter();
            let exporter = otlp::exporter(self.otlp_endpoint.as_deref())?;
            exporter.map(|exporter| setup::start_traces(service, exporter))
        };

        let outcome = runtime.block_on(async {
            if let Some(address) = self.metrics_listen {
                let listener = TcpListener::bind(address).await;
                let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
                tokio::spawn(axum::serve(listener, metrics::router()).into_future());
            }
            let shutdown = Shutdown::default();
            tokio::select! {
                biased;
                outcome = self.stop_on_signal(&shutdown) => outcome,
                outcome = serve(shutdown.clone()) => outcome,
            }
        });
        if let Some(Err(error)) = traces.map(|traces| traces.shutdown()) {
            tracing::warn!(%error, "the last spans were not exported");
        }
        runtime.shutdown_background();
        outcome
    }

    async fn stop_on_signal(&self, shutdown: &Shutdown) -> anyhow::Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("draining");
        shutdown.draining.cancel();
        sleep(Duration::from_secs(self.drain_seconds)).await;
        shutdown.closing.cancel();
        sleep(SHUTDOWN_GRACE_PERIOD).await;
        tracing::warn!("exiting with requests still in flight");
        Ok(())
    }
}
