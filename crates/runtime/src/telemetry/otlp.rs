//! Where traces go, from `--otlp-endpoint` and OpenTelemetry's standard variables.
//!
//! Other tools export those variables too, so nothing in them may keep a service from starting.

use std::env;

use anyhow::{Context, ensure};
use http::Uri;
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithTonicConfig};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use crate::tls::read;

/// The exporter to `own_endpoint`, or else to the standard variables' collector, if traces are on.
pub(crate) fn exporter(own_endpoint: Option<&str>) -> anyhow::Result<Option<SpanExporter>> {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value == "true") {
        return Ok(None);
    }
    let exporter = match own_endpoint.filter(|endpoint| !endpoint.is_empty()) {
        Some(endpoint) => {
            check_endpoint(endpoint).context("--otlp-endpoint is not usable")?;
            connect(endpoint).map(Some)
        }
        None => inherited_exporter(),
    };
    Ok(exporter.unwrap_or_else(|cause| {
        tracing::warn!(cause = format!("{cause:#}"), "traces are not exported");
        None
    }))
}

fn inherited_exporter() -> anyhow::Result<Option<SpanExporter>> {
    let Some(endpoint) = setting("ENDPOINT") else { return Ok(None) };
    let exporters = variable("OTEL_TRACES_EXPORTER");
    if exporters.is_some_and(|list| !list.split(',').any(|name| name.trim() == "otlp")) {
        return Ok(None);
    }
    ensure!(
        setting("PROTOCOL").is_none_or(|protocol| protocol.eq_ignore_ascii_case("grpc")),
        "OTEL_EXPORTER_OTLP_PROTOCOL is not grpc: give the collector's gRPC port as --otlp-endpoint"
    );
    check_endpoint(&endpoint).context("OTEL_EXPORTER_OTLP_ENDPOINT is not usable")?;
    connect(&endpoint).map(Some)
}

/// The exporter's own errors would quote the URL, which may hold a password.
fn check_endpoint(endpoint: &str) -> anyhow::Result<()> {
    let usable = endpoint.starts_with("unix://")
        || endpoint.parse::<Uri>().is_ok_and(|uri| {
            matches!(uri.scheme_str(), None | Some("http" | "https")) && uri.host().is_some()
        });
    ensure!(usable, "expected http://host:port or https://host:port");
    ensure!(!endpoint.contains(['@', '?']), "a login belongs in OTEL_EXPORTER_OTLP_HEADERS");
    Ok(())
}

fn connect(endpoint: &str) -> anyhow::Result<SpanExporter> {
    let mut builder = SpanExporter::builder().with_tonic().with_endpoint(endpoint);
    if !endpoint.starts_with("http://") && !endpoint.starts_with("unix://") {
        builder = builder.with_tls_config(tls()?);
    }
    Ok(builder.build()?)
}

fn tls() -> anyhow::Result<ClientTlsConfig> {
    let file = |name| setting(name).map(|path| read(path.as_ref())).transpose();
    let tls = match file("CERTIFICATE")? {
        Some(authority) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authority)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    Ok(match file("CLIENT_CERTIFICATE")?.zip(file("CLIENT_KEY")?) {
        Some((certificate, key)) => tls.identity(Identity::from_pem(certificate, key)),
        None => tls,
    })
}

/// A setting of the exporter. The one for traces beats the one for all signals, and empty is unset.
fn setting(name: &str) -> Option<String> {
    let names = [format!("OTEL_EXPORTER_OTLP_TRACES_{name}"), format!("OTEL_EXPORTER_OTLP_{name}")];
    names.iter().filter_map(|name| env::var(name).ok()).find(|value| !value.is_empty())
}

/// A variable that holds keywords, whose case does not matter.
fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_ascii_lowercase()).filter(|value| !value.is_empty())
}
