//! Serves gRPC the same way in every service: health, reflection, TLS, telemetry and shedding.

use std::{net::SocketAddr, time::Duration};

use anyhow::Context;
use axum::{
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
};
use tonic::{Code, service::Routes, transport::Server};
use tonic_health::{ServingStatus, server::HealthReporter};

use super::{response_budget::hold_until_sent, status::status};
use crate::{Call, Capacity, Shutdown, TlsOptions, readiness};

const MAX_CALLS: usize = 4096;
const KEEPALIVE: Duration = Duration::from_secs(10);

/// Serves `routes`, whose full service names are `names`, until `shutdown` closes and the calls in
/// flight have ended.
pub async fn serve(
    listen: SocketAddr,
    tls: &TlsOptions,
    routes: Routes,
    names: &[&'static str],
    shutdown: Shutdown,
) -> anyhow::Result<()> {
    let (health, health_service) = tonic_health::server::health_reporter();
    set_health(&health, names, ServingStatus::Serving).await;

    let reflection = || {
        let builder = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(commonplace_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
            .with_service_name("grpc.health.v1.Health");
        names.iter().fold(builder, |builder, name| builder.with_service_name(*name))
    };
    // Added after the layer, so that probes are neither shed nor counted.
    let observed = middleware::from_fn_with_state(Capacity::new("calls", MAX_CALLS), observe);
    let routes = Routes::from(routes.into_axum_router().route_layer(observed))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);

    let mut server = Server::builder()
        .tcp_nodelay(true)
        .initial_stream_window_size(1 << 20)
        .initial_connection_window_size(16 << 20)
        .max_frame_size(256 << 10)
        .max_concurrent_streams(None)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE));
    if let Some(tls) = tls.for_grpc()? {
        server = server.tls_config(tls).context("the TLS certificate or key is not usable")?;
    }
    tracing::info!(port = listen.port(), "serving");
    let closed = report_health(health, names, shutdown);
    let served = server.add_routes(routes).serve_with_shutdown(listen, closed).await;
    served.with_context(|| format!("cannot serve on {listen}"))
}

/// Reports the services as serving while a primary answers and the process is not draining. It
/// returns when `shutdown` closes.
async fn report_health(mut health: HealthReporter, names: &[&str], shutdown: Shutdown) {
    let mut has_primary = readiness::has_primary();
    while !shutdown.draining.is_cancelled() {
        let ready = *has_primary.borrow_and_update();
        let status = if ready { ServingStatus::Serving } else { ServingStatus::NotServing };
        set_health(&health, names, status).await;
        shutdown.draining.run_until_cancelled(has_primary.changed()).await;
    }
    set_health(&health, names, ServingStatus::NotServing).await;
    shutdown.closing.cancelled().await;
    // This ends every open `Watch`, which would otherwise hold up the shutdown.
    for name in names.iter().chain(&[""]) {
        health.clear_service_status(name).await;
    }
}

async fn set_health(health: &HealthReporter, names: &[&str], status: ServingStatus) {
    for name in names.iter().chain(&[""]) {
        health.set_service_status(name, status).await;
    }
}

async fn observe(State(calls): State<Capacity>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let call = Call::begin(header("x-request-id"), header("traceparent"));
    let method = request.uri().path().trim_start_matches('/').to_owned();
    let response = match calls.reserve(1) {
        Ok(_held) => hold_until_sent(call.scope(next.run(request)).await),
        Err(error) => status(error).into_http(),
    };
    // A failed call answers with trailers only, so its status is among the headers.
    let status = response.headers().get("grpc-status");
    let code = status.map_or(Code::Ok, |status| Code::from_bytes(status.as_bytes()));
    let (status, failed) = describe(code);
    // Callers choose the path, so only those of real methods become labels.
    let route = if code == Code::Unimplemented { "unknown".to_owned() } else { method };
    call.finish(route, status, failed);
    response
}

/// A status's label, and whether it is a failure on our side.
fn describe(code: Code) -> (&'static str, bool) {
    match code {
        Code::Ok => ("OK", false),
        Code::InvalidArgument => ("INVALID_ARGUMENT", false),
        Code::Unauthenticated => ("UNAUTHENTICATED", false),
        Code::PermissionDenied => ("PERMISSION_DENIED", false),
        Code::NotFound => ("NOT_FOUND", false),
        Code::Aborted => ("ABORTED", false),
        Code::OutOfRange => ("OUT_OF_RANGE", false),
        Code::FailedPrecondition => ("FAILED_PRECONDITION", false),
        Code::Unimplemented => ("UNIMPLEMENTED", false),
        Code::Cancelled => ("CANCELLED", false),
        Code::ResourceExhausted => ("RESOURCE_EXHAUSTED", true),
        Code::Unavailable => ("UNAVAILABLE", true),
        Code::Internal => ("INTERNAL", true),
        _ => ("UNKNOWN", true),
    }
}
