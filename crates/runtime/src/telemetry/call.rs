//! One request's identity and trace, from its arrival to its metrics and log line.
//!
//! Nothing here takes a token, content, a query or an address: routes are patterns, and span names
//! are constants.

use std::{borrow::Cow, collections::HashMap, sync::Arc, time::Instant};

use commonplace_types::{Error, Result};
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanKind, Status, TraceContextExt, Tracer},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;

use super::{metrics::METRICS, setup::tracer};

const TRACEPARENT: &str = "traceparent";

tokio::task_local! {
    static CURRENT: Call;
}

/// A request, or an event, that this process is serving.
#[derive(Clone)]
pub struct Call {
    request_id: Arc<str>,
    started: Instant,
    /// `None` unless traces are exported, so that the hot path pays nothing for them.
    trace: Option<Context>,
}

impl Call {
    /// Begins a call, continuing the W3C trace `traceparent` if there is one. Without a
    /// `request_id` from our own gateway, it gets a new one.
    pub fn begin(request_id: Option<&str>, traceparent: Option<&str>) -> Self {
        let request_id = match request_id.filter(|id| is_request_id(id)) {
            Some(id) => id.into(),
            None => format!("{:032x}", rand::random::<u128>()).into(),
        };
        let trace = tracer().map(|tracer| {
            let carrier: HashMap<_, _> =
                traceparent.map(|value| (TRACEPARENT.into(), value.into())).into_iter().collect();
            let parent = TraceContextPropagator::new().extract(&carrier);
            let span = tracer.span_builder("request").with_kind(SpanKind::Server);
            parent.with_span(span.start_with_context(tracer, &parent))
        });
        Self { request_id, started: Instant::now(), trace }
    }

    /// The call that this task is serving.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// The current call within a new span, if its trace is sampled. The span ends when the last
    /// clone is dropped.
    pub(crate) fn in_new_span(name: &'static str) -> Option<Self> {
        let call = CURRENT.try_with(|call| call.is_sampled().then(|| call.clone())).ok()??;
        let (tracer, parent) = (tracer()?, call.trace?);
        let span = tracer.span_builder(name).with_kind(SpanKind::Client);
        let trace = Some(parent.with_span(span.start_with_context(tracer, &parent)));
        Some(Self { trace, ..call })
    }

    /// Records that this call's span waits for a batch of `size` items, whose work is traced under
    /// `leader`.
    pub(crate) fn joins_batch(&self, leader: &Self, size: usize) {
        let (Some(own), Some(leader)) = (&self.trace, &leader.trace) else { return };
        own.span().set_attribute(KeyValue::new("batch_size", size as i64));
        if own.span().span_context() != leader.span().span_context() {
            own.span().add_link(leader.span().span_context().clone(), Vec::new());
        }
    }

    /// Runs `work` as part of this call.
    pub fn scope<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.clone(), work)
    }

    /// The value of `X-Request-ID`.
    pub fn request_id(&self) -> &str {
        &self.request_id
    }

    /// Whether this call's spans are exported.
    fn is_sampled(&self) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.span().span_context().is_sampled())
    }

    /// The header that makes another process continue this trace.
    pub fn traceparent(&self) -> Option<String> {
        let mut carrier = HashMap::new();
        TraceContextPropagator::new().inject_context(self.trace.as_ref()?, &mut carrier);
        carrier.remove(TRACEPARENT)
    }

    pub(super) fn trace_id(&self) -> Option<String> {
        Some(self.trace.as_ref()?.span().span_context().trace_id().to_string())
    }

    /// Counts, times and logs the call. `route` and `status` must come from small, fixed sets.
    pub fn finish(self, route: impl Into<Cow<'static, str>>, status: &'static str, failed: bool) {
        let route = route.into();
        let seconds = self.started.elapsed().as_secs_f64();
        let request_id = self.request_id();
        if self.is_sampled() {
            let trace_id = self.trace_id();
            tracing::info!(request_id, trace_id, %route, status, seconds, "served");
        } else {
            tracing::debug!(request_id, trace_id = self.trace_id(), %route, status, seconds, "served");
        }
        if let Some(trace) = &self.trace {
            let span = trace.span();
            span.update_name(route.clone());
            span.set_attribute(KeyValue::new("status", status));
            span.set_attribute(KeyValue::new("request_id", Arc::clone(&self.request_id)));
            if failed {
                span.set_status(Status::error(status));
            }
            span.end();
        }
        METRICS.served(route, status, failed, seconds);
    }
}

fn is_request_id(id: &str) -> bool {
    id.len() == 32 && id.bytes().all(|b| b.is_ascii_hexdigit())
}

/// Runs `work`, a call to a dependency, in a span of the current trace if that is sampled.
pub async fn traced<F: Future>(name: &'static str, work: F) -> F::Output {
    let _ends_on_drop = Call::in_new_span(name);
    work.await
}

/// Runs `work` as part of the current call, but in a task of its own, so that it is finished even
/// if the caller goes away.
pub async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let task = match Call::current() {
        Some(call) => tokio::spawn(call.scope(work)),
        None => tokio::spawn(work),
    };
    task.await.unwrap_or_else(|_| Err(Error::internal("a task panicked")))
}
