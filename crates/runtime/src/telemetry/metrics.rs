//! Every metric that a process exposes, and the private port that serves them.

use std::{borrow::Cow, sync::LazyLock};

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

/// This process's metrics.
pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// One label, whose values are constants.
pub type Label = [(&'static str, &'static str); 1];
type RouteLabels<const N: usize> = [(&'static str, Cow<'static, str>); N];

/// See `Metrics::registry` for what each one means.
pub struct Metrics {
    requests: Family<RouteLabels<2>, Counter>,
    request_errors: Family<RouteLabels<1>, Counter>,
    request_seconds: Family<RouteLabels<1>, Histogram>,
    pub(crate) batch_size: Family<Label, Histogram>,
    refusals: Family<Label, Counter>,
    dependency_up: Family<Label, Gauge>,
    pub disk_full_errors: Counter,
    pub catch_ups: Family<Label, Counter>,
    pub index_lag_seconds: Histogram,
    pub tenants_resident: Gauge,
    pub tenant_memory_bytes: Gauge,
    pub tenant_memory_budget_bytes: Gauge,
    pub evictions: Counter,
    pub embedded_texts: Family<Label, Counter>,
    pub embedded_tokens: Counter,
    pub embedding_queue_documents: Gauge,
    pub degraded_reads: Counter,
}

fn latency() -> Histogram {
    Histogram::new(exponential_buckets(0.000_1, 2.5, 14))
}

impl Metrics {
    fn new() -> Self {
        Self {
            requests: Family::default(),
            request_errors: Family::default(),
            request_seconds: Family::new_with_constructor(latency),
            batch_size: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(1.0, 2.0, 10))
            }),
            refusals: Family::default(),
            dependency_up: Family::default(),
            disk_full_errors: Counter::default(),
            catch_ups: Family::default(),
            index_lag_seconds: latency(),
            tenants_resident: Gauge::default(),
            tenant_memory_bytes: Gauge::default(),
            tenant_memory_budget_bytes: Gauge::default(),
            evictions: Counter::default(),
            embedded_texts: Family::default(),
            embedded_tokens: Counter::default(),
            embedding_queue_documents: Gauge::default(),
            degraded_reads: Counter::default(),
        }
    }

    /// Names and describes the metrics.
    #[rustfmt::skip]
    fn registry(&self) -> Registry {
        let mut all = Registry::with_prefix("commonplace");
        all.register("requests", "Requests answered, by route and status", self.requests.clone());
        all.register("request_errors", "Requests that failed on our side, by route", self.request_errors.clone());
        all.register("request_seconds", "Time until an answer began, by route", self.request_seconds.clone());
        all.register("batch_size", "Items in a batch, by kind of batch", self.batch_size.clone());
        all.register("refusals", "Requests turned away by a limit, by cause", self.refusals.clone());
        all.register("dependency_up", "Whether a dependency answered when last asked", self.dependency_up.clone());
        all.register("disk_full_errors", "Statements that failed because Postgres's disk is full", self.disk_full_errors.clone());
        all.register("catch_ups", "Times a tenant in memory was advanced, by trigger", self.catch_ups.clone());
        all.register("index_lag_seconds", "Age of a commit when this replica had applied it", self.index_lag_seconds.clone());
        all.register("tenants_resident", "Tenants and past revisions in memory", self.tenants_resident.clone());
        all.register("tenant_memory_bytes", "Estimated memory that they hold", self.tenant_memory_bytes.clone());
        all.register("tenant_memory_budget_bytes", "Memory that they may hold", self.tenant_memory_budget_bytes.clone());
        all.register("evictions", "Idle tenants dropped to make room", self.evictions.clone());
        all.register("embedded_texts", "Questions and passages given to the model, by lane", self.embedded_texts.clone());
        all.register("embedded_tokens", "Tokens in those texts", self.embedded_tokens.clone());
        all.register("embedding_queue_documents", "Documents of all tenants that wait to be embedded", self.embedding_queue_documents.clone());
        all.register("degraded_reads", "Hybrid reads that were answered by words alone", self.degraded_reads.clone());
        if let Some(bytes) = resident_bytes() {
            all.register("resident_memory_bytes", "Resident memory of the process, on Linux", ConstGauge::new(bytes));
        }
        all
    }

    pub(crate) fn served(
        &self,
        route: Cow<'static, str>,
        status: &'static str,
        failed: bool,
        seconds: f64,
    ) {
        self.requests.get_or_create(&[("route", route.clone()), ("status", status.into())]).inc();
        let route = [("route", route)];
        self.request_seconds.get_or_create(&route).observe(seconds);
        self.request_errors.get_or_create(&route).inc_by(failed.into());
    }

    /// Counts a request that a limit turned away.
    pub fn refused(&self, cause: &'static str) {
        self.refusals.get_or_create(&[("cause", cause)]).inc();
    }

    /// Records whether `dependency` answered.
    pub fn set_dependency_up(&self, dependency: &'static str, up: bool) {
        self.dependency_up.get_or_create(&[("dependency", dependency)]).set(up.into());
    }
}

/// Serves `/metrics`.
pub(crate) fn router() -> Router {
    const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Router::new().route("/metrics", get(async || ([(CONTENT_TYPE, OPENMETRICS)], render())))
}

fn render() -> String {
    let mut text = String::new();
    encode(&mut text, &METRICS.registry()).expect("writing to a string cannot fail");
    text
}

fn resident_bytes() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<i64>().ok()? * 1024)
}
