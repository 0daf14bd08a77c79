//! The way to a collector, and OpenTelemetry's standard variables.

use std::fs;

use commonplace_harness::{Authority, Client, Cluster, Service};
use tonic::transport::{Certificate, Identity, ServerTlsConfig};

use super::collector::Collector;

/// Runs a gateway with `settings` for one request. Gives whether `collector` got that request's
/// span, and the gateway's log.
async fn exports(collector: &Collector, settings: &[(&str, &str)]) -> (bool, String) {
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    for (name, value) in settings {
        gateway.set_env(name, value);
    }
    gateway.start().await;
    let request_id = Client::new(gateway.url()).get("/llms.txt").await.ok().header("x-request-id");
    gateway.stop().await;
    assert!(gateway.exited().await.success(), "{settings:?}: {}", gateway.log());
    (collector.dump().contains(&request_id), gateway.log())
}

#[tokio::test]
async fn spans_reach_an_https_collector_only_under_a_trusted_certificate() {
    let (authority, other) = (Authority::default(), Authority::default());
    let (server, client) = (authority.issue("127.0.0.1"), authority.issue("gateway"));
    let read = |path: &str| fs::read(path).unwrap();
    let tls = ServerTlsConfig::new()
        .identity(Identity::from_pem(read(&server.certificate), read(&server.key)))
        .client_ca_root(Certificate::from_pem(read(&authority.certificate)));
    let collector = Collector::start_with(Some(tls));
    for (variable, trusted, expected) in [
        ("SSL_CERT_FILE", &authority, true),
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", &authority, true),
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", &other, false),
    ] {
        let settings = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector.url),
            ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", &client.certificate),
            ("OTEL_EXPORTER_OTLP_CLIENT_KEY", &client.key),
            (variable, &trusted.certificate),
        ];
        let (exported, log) = exports(&collector, &settings).await;
        assert_eq!(exported, expected, "{variable}: {log}");
    }
}

#[tokio::test]
async fn no_standard_variable_keeps_a_service_from_serving() {
    let collector = Collector::start();
    for (name, value, expected) in [
        ("OTEL_SDK_DISABLED", "TRUE", false),
        ("OTEL_SDK_DISABLED", "false", true),
        ("OTEL_TRACES_EXPORTER", "none", false),
        ("OTEL_TRACES_EXPORTER", "console,otlp", true),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf", false),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", true),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", false),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://me:hunter@not a host", false),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "", true),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip", true),
        ("OTEL_EXPORTER_OTLP_HEADERS", "bad name=hunter,=,x-bin=%ff,é=é", true),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s", true),
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", "/no/such/file", true),
        ("OTEL_RESOURCE_ATTRIBUTES", "broken,=", true),
        ("OTEL_TRACES_SAMPLER", "xray", true),
        ("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "-1", true),
        ("COMMONPLACE_OTLP_ENDPOINT", "", true),
    ] {
        let settings = [("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector.url), (name, value)];
        let (exported, log) = exports(&collector, &settings).await;
        assert_eq!(exported, expected, "{name}={value}: {log}");
        assert!(!log.contains("hunter"), "{log}");
    }
}

#[tokio::test]
async fn our_own_endpoint_beats_other_tools_settings_but_not_the_off_switch() {
    let collector = Collector::start();
    let own = ("COMMONPLACE_OTLP_ENDPOINT", &*collector.url);
    assert!(exports(&collector, &[own, ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")]).await.0);
    assert!(!exports(&collector, &[own, ("OTEL_SDK_DISABLED", "true")]).await.0);

    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_OTLP_ENDPOINT", collector.url.replace("http", "htps"));
    gateway.spawn();
    assert_eq!(gateway.exited().await.code(), Some(1));
    assert!(gateway.log().contains("--otlp-endpoint is not usable"));
}
