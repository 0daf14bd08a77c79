//! Sets up logs and the export of traces.

use std::{
    io::{IsTerminal, stderr},
    sync::OnceLock,
};

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{
    Resource,
    trace::{SdkTracer, SdkTracerProvider},
};
use tracing_subscriber::EnvFilter;

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// The tracer, if traces are exported.
pub(crate) fn tracer() -> Option<&'static SdkTracer> {
    TRACER.get()
}

/// Logs to stderr: as text on a terminal, else as JSON lines.
pub(crate) fn start_logs(level: tracing::Level) {
    // Libraries stay at `error`, as their chattier levels hold addresses and statements.
    let filter = EnvFilter::new(format!("error,commonplace={level}"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    if stderr().is_terminal() {
        logs.init();
    } else {
        logs.json().flatten_event(true).with_current_span(false).with_span_list(false).init();
    }
}

/// Sends spans to `exporter`. The standard `OTEL_TRACES_SAMPLER` variables choose which.
pub(crate) fn start_traces(service: &str, exporter: SpanExporter) -> SdkTracerProvider {
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(exporter)
        .with_resource(
            Resource::builder().with_service_name(format!("commonplace-{service}")).build(),
        )
        .build();
    TRACER.get_or_init(|| provider.tracer("commonplace"));
    provider
}
