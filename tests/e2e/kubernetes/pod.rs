//! Runs each Deployment's container as a process, with its own arguments, variables and probes.

use std::{collections::BTreeMap, net::SocketAddr};

use commonplace_harness::{Cli, Client, Cluster, Dependency, Service, eventually};
use serde_json::Value;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use super::{items, named, of_kind, text};

type Variables = BTreeMap<String, String>;

pub(super) async fn check_services(objects: &[Value]) {
    let cluster = Cluster::shared().await;
    let mut help = String::new();
    for service in Service::ALL {
        help += &Cli::new(&["serve", service.name(), "--help"]).await.ok();
    }
    for service in Service::ALL {
        let name = format!("commonplace-{}", service.name());
        let template = &named(objects, "Deployment", &name)["spec"]["template"];
        let autoscaler = named(objects, "HorizontalPodAutoscaler", &name);
        assert_eq!(autoscaler["spec"]["scaleTargetRef"]["name"], name);
        let budget = named(objects, "PodDisruptionBudget", &name);
        assert_eq!(budget["spec"]["selector"]["matchLabels"], template["metadata"]["labels"]);
        for container in items(&template["spec"]["initContainers"]) {
            let variables = variables(objects, container);
            assert!(variables.contains_key(Dependency::Postgres.variable()));
            cluster.cli(&arguments(container)).await.ok();
        }

        let container = &template["spec"]["containers"][0];
        assert_eq!(arguments(container), ["serve", service.name()]);
        let variables = variables(objects, container);
        for name in variables.keys().filter(|name| !name.starts_with("OTEL_")) {
            let mut known = help.split([' ', '=', ']', '\n']);
            assert!(known.any(|word| word == name), "no service reads {name}");
        }
        check_service_object(named(objects, "Service", &name), template, &variables);
        match service {
            Service::Gateway => check_gateway(objects, &variables),
            Service::Search => check_upstream(objects, &variables, "embed"),
            _ => {}
        }
        run(cluster, service, container, &variables).await;
    }
}

fn arguments(container: &Value) -> Vec<&str> {
    items(&container["args"]).iter().map(text).collect()
}

/// The container's environment. A secret's value is left empty.
fn variables(objects: &[Value], container: &Value) -> Variables {
    let mut variables = Variables::new();
    for source in items(&container["envFrom"]) {
        let map = named(objects, "ConfigMap", text(&source["configMapRef"]["name"]));
        variables.extend(serde_json::from_value::<Variables>(map["data"].clone()).unwrap());
    }
    for variable in items(&container["env"]) {
        if let Some(source) = variable["valueFrom"].get("secretKeyRef") {
            let secret = named(objects, "Secret", text(&source["name"]));
            assert!(secret["data"].get(text(&source["key"])).is_some(), "no {source}");
        }
        let value = variable["value"].as_str().unwrap_or_default();
        variables.insert(text(&variable["name"]).into(), value.into());
    }
    variables
}

/// The number of a port that is given by number or by name.
fn port_number(container: &Value, port: &Value) -> u64 {
    let declared = items(&container["ports"]).iter();
    let mut matching = declared.filter(|it| it["name"] == *port || it["containerPort"] == *port);
    matching.next().unwrap_or_else(|| panic!("no port {port}"))["containerPort"].as_u64().unwrap()
}

fn port_in(variables: &Variables, name: &str) -> u64 {
    let address: SocketAddr = variables[name].parse().unwrap();
    assert!(address.ip().is_unspecified(), "other pods cannot reach {address}");
    address.port().into()
}

fn check_service_object(service: &Value, template: &Value, variables: &Variables) {
    for (label, value) in service["spec"]["selector"].as_object().unwrap() {
        assert_eq!(template["metadata"]["labels"][label], *value);
    }
    let target = &service["spec"]["ports"][0]["targetPort"];
    let target = port_number(&template["spec"]["containers"][0], target);
    assert_eq!(target, port_in(variables, "COMMONPLACE_LISTEN"));
}

/// The caller that has `variables` must see each pod of the service `name`.
fn check_upstream(objects: &[Value], variables: &Variables, name: &str) {
    let spec = &named(objects, "Service", &format!("commonplace-{name}"))["spec"];
    assert_eq!(spec["clusterIP"], "None");
    let url = format!("http://commonplace-{name}:{}", spec["ports"][0]["port"]);
    assert_eq!(variables[&format!("COMMONPLACE_{}_URL", name.to_uppercase())], url);
}

fn check_gateway(objects: &[Value], variables: &Variables) {
    for name in ["commit", "search", "engram"] {
        check_upstream(objects, variables, name);
    }
    let host = text(&of_kind(objects, "Ingress")[0]["spec"]["rules"][0]["host"]);
    assert_eq!(variables["COMMONPLACE_PUBLIC_URL"], format!("https://{host}"));
    assert!(!variables["COMMONPLACE_TRUSTED_PROXIES"].is_empty());
    assert_eq!(variables["COMMONPLACE_BEHIND_TLS_PROXY"], "true");
}

/// Starts the container's command with only its variables, addresses and secrets replaced by the
/// test cluster's, and asks it what the kubelet would.
async fn run(cluster: &Cluster, service: Service, container: &Value, variables: &Variables) {
    let replica = cluster.extra(service);
    replica.retain_env(|name| variables.contains_key(name));
    for (name, value) in variables {
        if !value.is_empty() && !name.ends_with("_LISTEN") && !value.starts_with("http://") {
            replica.set_env(name, value);
        }
    }
    replica.start().await;

    for probe in [&container["readinessProbe"], &container["livenessProbe"]] {
        let action = probe.get("httpGet").unwrap_or(&probe["grpc"]);
        let url = match port_number(container, &action["port"]) {
            port if port == port_in(variables, "COMMONPLACE_LISTEN") => replica.url(),
            port if port == port_in(variables, "COMMONPLACE_METRICS_LISTEN") => {
                replica.metrics_url()
            }
            port => panic!("nothing listens on {port}"),
        };
        if let Some(path) = action["path"].as_str() {
            let client = Client::new(url);
            eventually(path, async || client.get(path).await.status == 200).await;
        } else {
            assert_eq!(url, replica.url());
            let request = HealthCheckRequest { service: text(&action["service"]).into() };
            let health = HealthClient::new(replica.grpc("")).check(request).await.unwrap();
            assert_eq!(health.get_ref().status(), ServingStatus::Serving);
        }
    }
}
