//! Works out what the network policies allow, since an API server alone enforces none.

use serde_json::{Value, json};

use super::{items, named, of_kind, text};

const SERVICES: [&str; 5] = ["gateway", "commit", "search", "embed", "engram"];

/// One end of a connection.
#[derive(Clone, Copy)]
enum Peer<'a> {
    /// A pod of this namespace, by its labels.
    Pod(&'a Value),
    /// A pod of another namespace, by that namespace's labels.
    Namespace(&'a Value),
    /// A host outside the cluster.
    Outside,
}

pub(super) fn check_policies(objects: &[Value]) {
    let labels = |name: &str| {
        let deployment = named(objects, "Deployment", &format!("commonplace-{name}"));
        &deployment["spec"]["template"]["metadata"]["labels"]
    };
    let enters =
        |peer, service, port: &str| allows(objects, labels(service), "Ingress", peer, &json!(port));
    let callers = |service| -> Vec<_> {
        SERVICES.into_iter().filter(|it| enters(Peer::Pod(labels(it)), service, "grpc")).collect()
    };
    let clients = json!({"commonplace-grpc": "allowed"});
    for service in ["commit", "search", "engram"] {
        assert_eq!(callers(service), ["gateway"]);
        assert!(enters(Peer::Namespace(&clients), service, "grpc"));
    }
    assert_eq!(callers("embed"), ["search"]);
    assert!(!enters(Peer::Namespace(&clients), "embed", "grpc"));
    let prometheus = json!({"commonplace-metrics": "allowed"});
    assert!(SERVICES.into_iter().all(|it| enters(Peer::Namespace(&prometheus), it, "metrics")));

    let embed_reaches =
        |peer, port: u16| allows(objects, labels("embed"), "Egress", peer, &json!(port));
    let has_own_servers = !of_kind(objects, "StatefulSet").is_empty();
    let servers = [("postgres", 5432, true), ("nats", 4222, true), ("redis", 6379, false)]
        .map(|(name, port, is_needed)| (json!({"app.kubernetes.io/name": name}), port, is_needed));
    for (server, port, is_needed) in &servers {
        assert_eq!(embed_reaches(Peer::Pod(server), *port), *is_needed, "{server}");
        assert_eq!(embed_reaches(Peer::Outside, *port), *is_needed && !has_own_servers, "{server}");
    }
    let unlabelled = json!({});
    assert!([53, 4317].into_iter().all(|port| embed_reaches(Peer::Namespace(&unlabelled), port)));
    assert!(![80, 443, 4317].into_iter().any(|port| embed_reaches(Peer::Outside, port)));
}

/// Whether the pod with `labels` may have a connection with `peer`, in `direction`.
fn allows(objects: &[Value], labels: &Value, direction: &str, peer: Peer, port: &Value) -> bool {
    let policies = of_kind(objects, "NetworkPolicy").into_iter().map(|policy| &policy["spec"]);
    let applying: Vec<_> = policies
        .filter(|spec| selects(&spec["podSelector"], labels))
        .filter(|spec| items(&spec["policyTypes"]).contains(&json!(direction)))
        .collect();
    let mut rules = applying.iter().flat_map(|spec| items(&spec[direction.to_lowercase()]));
    let rule_allows = |rule: &Value| {
        let ports = items(&rule["ports"]);
        let peers = items(&rule[if direction == "Ingress" { "from" } else { "to" }]);
        (ports.is_empty() || ports.iter().any(|it| it["port"] == *port))
            && (peers.is_empty() || peers.iter().any(|it| names(it, peer)))
    };
    applying.is_empty() || rules.any(rule_allows)
}

/// Whether one entry of a rule's `from` or `to` covers `peer`.
fn names(entry: &Value, peer: Peer) -> bool {
    match (entry.get("podSelector"), entry.get("namespaceSelector"), peer) {
        (Some(selector), None, Peer::Pod(labels))
        | (None, Some(selector), Peer::Namespace(labels)) => selects(selector, labels),
        (None, Some(selector), Peer::Pod(_)) => selects(selector, &json!({})),
        (Some(_), None, _) | (None, Some(_), _) => false,
        _ => panic!("this test cannot judge {entry}"),
    }
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let mut required = selector["matchLabels"].as_object().into_iter().flatten();
    let holds = |expression: &Value| {
        let is_listed = items(&expression["values"]).contains(&labels[text(&expression["key"])]);
        match text(&expression["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            other => panic!("this test cannot judge {other}"),
        }
    };
    required.all(|(name, value)| labels[name] == *value)
        && items(&selector["matchExpressions"]).iter().all(holds)
}
